package bench

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"framewise/internal/rows"
	"framewise/score"
)

// questionFile is the benchmark that a user's own questions make.
var questionFile = &benchmark{
	options: map[string][]string{"subtitles": {"on", "off"}},
	load:    loadQuestions,
	rubric: func(_ *Protocol, item *Item) *score.Rubric {
		if item.Task != Open {
			return nil
		}
		return &sameMeaning
	},
	metrics: slices.Concat([]Metric{mainMetric(Accuracy)}, temporalMetrics, []Metric{mainMetric("box_iou"), mainMetric("judged")}),
}

// sameMeaning passes an open answer that mostly agrees with the reference.
var sameMeaning = score.Rubric{Name: "judge", Marks: []score.Mark{{Tags: []string{"score"}, Weight: 1}}, Top: 3, Pass: 2}

// maxOptionBytes bounds the work of looking for an option's text at each word of a reply.
const maxOptionBytes = 16 << 10

var (
	knownFields = []string{"id", "video", "question", "options", "answer", "span", "boxes", "image", "subtitles", "tags"}
	// optionColumn matches "a", "option_a" and "options.a".
	optionColumn = regexp.MustCompile(`^(?:options?[ ._]?)?([a-z])$`)
)

func loadQuestions(p *Protocol, path string, add func(Item) error) error {
	ignored, ids := map[string]bool{}, idLines{}
	err := rows.Each(path, func(line int, object []byte) error {
		row, err := rows.Parse(object)
		if err != nil {
			return err
		}
		unknown, err := gatherColumns(row)
		if err != nil {
			return err
		}
		item, err := parseItem(row)
		if err != nil {
			return err
		}
		if item.Task == Open && len(unknown) > 0 && loneLetter.MatchString(item.Answer) {
			return fmt.Errorf(`the answer is a letter but the row has no "options": is one of %q meant to be that?`, unknown)
		}
		for _, field := range unknown {
			ignored[field] = true
		}
		if err := ids.add(item.ID, line); err != nil {
			return err
		}
		return add(item)
	})
	if len(ignored) > 0 {
		p.Notes = append(p.Notes, fmt.Sprintf("%s: ignoring the fields %q.", path, slices.Sorted(maps.Keys(ignored))))
	}
	return err
}

// gatherColumns makes fields of a table's columns for options, tags and a span, and returns the fields that are left.
func gatherColumns(row rows.Row) (unknown []string, err error) {
	gathered := map[string]map[string]json.RawMessage{}
	gather := func(field, key, column string) {
		if gathered[field] == nil {
			gathered[field] = map[string]json.RawMessage{}
		}
		gathered[field][key] = row[column]
	}
	for column := range row {
		if slices.Contains(knownFields, column) || !row.Has(column) {
			continue
		}
		if tag, ok := strings.CutPrefix(column, "tags."); ok {
			gather("tags", tag, column)
		} else if match := optionColumn.FindStringSubmatch(column); match != nil && !row.Has("options") {
			gather("options", match[1], column)
		} else if (column == "start" || column == "end") && !row.Has("span") && !row.Has("answer") {
			gather("span", column, column)
		} else {
			unknown = append(unknown, column)
		}
	}
	for field, parts := range gathered {
		if row.Has(field) {
			return nil, fmt.Errorf("%q is given both whole and as columns", field)
		}
		row[field], _ = json.Marshal(parts) // they were decoded from JSON
	}
	slices.Sort(unknown)
	return unknown, nil
}

// idLines remembers where each id of a file stands.
type idLines map[string]int

func (ids idLines) add(id string, line int) error {
	if first, seen := ids[id]; seen {
		return fmt.Errorf("the id %q is already used on line %d", id, first)
	}
	ids[id] = line
	return nil
}

func parseItem(row rows.Row) (item Item, err error) {
	for _, field := range []string{"id", "video", "question"} {
		if _, err := row.Required(field); err != nil {
			return item, err
		}
	}
	for field, text := range map[string]*string{"id": &item.ID, "video": &item.Video, "answer": &item.Answer, "image": &item.Image, "subtitles": &item.Subtitles} {
		if !row.Has(field) {
			continue
		}
		if *text, err = row.Text(field); err != nil {
			return item, err
		}
		*text = strings.TrimSpace(*text)
	}
	item.Video = filepath.Clean(item.Video)
	item.Question, _ = row.Text("question") // as written: the space around it is part of the prompt
	if item.Tags, err = parseTags(row); err != nil {
		return item, err
	}
	if row.Has("span") {
		if item.Span, err = parseSpan(row["span"]); err != nil {
			return item, err
		}
	}
	switch {
	case row.Has("boxes") && (row.Has("options") || !row.Has("span")):
		err = errors.New(`"boxes" need a "span", whose start and end they are at, and no "options"`)
	case row.Has("boxes"):
		item.Task = Spatial
		item.Boxes, err = parseBoxes(row["boxes"])
	case row.Has("options"):
		item.Task = Choice
		if item.Options, err = parseOptions(row["options"]); err == nil {
			item.Answer, err = rightLetter(item.Answer, row["answer"], item.Options)
		}
		if slices.ContainsFunc(item.Options, func(option string) bool { return len(option) > maxOptionBytes }) {
			err = fmt.Errorf("an option is longer than the limit of %d KiB", maxOptionBytes>>10)
		}
	case item.Answer != "":
		item.Task = Open
	case row.Has("span"):
		item.Task = Temporal
	default:
		item.Task = Unscored
	}
	return item, err
}

func parseTags(row rows.Row) (map[string]string, error) {
	if !row.Has("tags") {
		return nil, nil
	}
	var written rows.Row
	if json.Unmarshal(rows.Nested(row["tags"]), &written) != nil {
		return nil, errors.New(`"tags" must be an object such as {"type": "colour"}`)
	}
	tags := map[string]string{}
	for name := range written {
		value, err := written.Text(name)
		if err != nil {
			return nil, fmt.Errorf("the tag %w", err)
		}
		if value = strings.TrimSpace(value); value != "" {
			tags[strings.TrimSpace(name)] = value
		}
	}
	return tags, nil
}

// parseSpan takes a list or {"start", "end"}, of seconds or clock times.
func parseSpan(value json.RawMessage) (span score.Span, err error) {
	var ends []json.RawMessage
	var named struct{ Start, End json.RawMessage }
	if value = rows.Nested(value); json.Unmarshal(value, &ends) != nil && json.Unmarshal(value, &named) == nil {
		ends = []json.RawMessage{named.Start, named.End}
	}
	if len(ends) != len(span) {
		return span, errors.New(`"span" must be a start and an end, such as [12.0, 15.5]`)
	}
	for i, end := range ends {
		text, _ := rows.Scalar(end)
		var ok bool
		if span[i], ok = score.ParseTime(text); !ok && (json.Unmarshal([]byte(text), &span[i]) != nil || span[i] <= 0) { // as in 1.25E+01
			return span, fmt.Errorf(`the span has %q where a time such as 75.5 or 01:15.5 should be`, text)
		}
	}
	if span[0] > span[1] {
		return span, fmt.Errorf("the span %v ends before it starts", span)
	}
	return span, nil
}

func parseBoxes(value json.RawMessage) ([]score.Box, error) {
	var written [][]float64
	if json.Unmarshal(rows.Nested(value), &written) != nil || len(written) != 2 || len(written[0]) != 4 || len(written[1]) != 4 {
		return nil, errors.New(`"boxes" must be two boxes of four numbers, such as [[120,80,340,900], [400,90,610,910]]`)
	}
	boxes := []score.Box{score.Box(written[0]), score.Box(written[1])}
	for _, b := range boxes {
		// A box within 0 to 1 is on another scale.
		if reach := max(b[2], b[3]); min(b[0], b[1]) < 0 || b[0] >= b[2] || b[1] >= b[3] || reach > score.Grid || reach <= 1 {
			return nil, fmt.Errorf("the box %v is not left, top, right and bottom on a grid from 0 to %d", b, score.Grid)
		}
	}
	return boxes, nil
}
