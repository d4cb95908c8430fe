package bench

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"framewise/internal/fspath"
	"framewise/internal/rows"
	"framewise/models"
)

// An importer collects replies made elsewhere.
type importer struct {
	*Protocol
	items   []Item
	byID    map[string]*Item
	byQuery map[string][]*Item // by video and question, once needed
	replies map[string]Reply
	unknown []string
	lines   idLines
	line    int
}

// ReadPredictions reads replies made elsewhere: rows of id and response such as a run's own records, a
// sample log of lmms-eval, or the benchmark's official output. A null reply gets an Err.
func (p *Protocol) ReadPredictions(path string, items []Item) (map[string]Reply, error) {
	to := &importer{Protocol: p, items: items, byID: make(map[string]*Item, len(items)), replies: make(map[string]Reply, len(items)), lines: make(idLines, len(items))}
	for i := range items {
		to.byID[items[i].ID] = &items[i]
	}
	n := -1
	err := rows.Each(path, func(line int, object []byte) error {
		n, to.line = n+1, line
		row, err := rows.Parse(object)
		switch {
		case err != nil:
			return err
		case row["filtered_resps"] != nil:
			return to.addSample(row)
		case p.importRow != nil && (row["id"] == nil || row["response"] == nil):
			return p.importRow(n, object, to)
		}
		return to.addOwn(row)
	})
	switch {
	case err != nil:
		return nil, err
	case len(to.lines) == 0:
		return nil, fmt.Errorf("%s holds no predictions", path)
	case len(to.replies) == 0:
		return nil, fmt.Errorf("%s: no id belongs to a question: it has ids like %q, and the questions like %q", path, to.unknown[0], items[0].ID)
	case len(to.unknown) > 0:
		p.Notes = append(p.Notes, fmt.Sprintf("%s: ignoring ids that belong to no question (%d), such as %q.", path, len(to.unknown), to.unknown[0]))
	}
	return to.replies, nil
}

func (to *importer) add(id string, reply Reply) error {
	if err := models.CheckReplySize(len(reply.Text)); err != nil {
		return err
	}
	if reply.ID, reply.Stop = id, cmp.Or(reply.Stop, models.Finished); to.byID[id] != nil {
		to.replies[id] = reply
	} else {
		to.unknown = append(to.unknown, id)
	}
	return to.lines.add(id, to.line)
}

// unanswered returns the id of the first item with this video and question that matches and has no reply
// yet, for formats without ids. It is empty if there is none.
func (to *importer) unanswered(video, question string, matches func(*Item) bool) string {
	key := func(video, question string) string { return fspath.Stem(video) + "/" + strings.TrimSpace(question) }
	if to.byQuery == nil {
		to.byQuery = map[string][]*Item{}
		for i := range to.items {
			query := key(to.items[i].Video, to.items[i].Question)
			to.byQuery[query] = append(to.byQuery[query], &to.items[i])
		}
	}
	query := key(video, question)
	for _, item := range to.byQuery[query] {
		_, answered := to.replies[item.ID]
		if answered && item == to.byQuery[query][0] { // so that many copies of a question are not searched again
			to.byQuery[query] = to.byQuery[query][1:]
		} else if !answered && matches(item) {
			return item.ID
		}
	}
	return ""
}

// addText takes a reply as JSON: text, null, or a list whose first element is one of those.
func (to *importer) addText(id string, value json.RawMessage) error {
	reply, err := replyIn(value)
	if err != nil {
		return fmt.Errorf("the reply to %s %w", id, err)
	}
	return to.add(id, reply)
}

func replyIn(value json.RawMessage) (reply Reply, err error) {
	for depth := 0; depth < 2 && len(value) > 0 && value[0] == '['; depth++ {
		var list []json.RawMessage
		if json.Unmarshal(value, &list) != nil || len(list) == 0 || list[0][0] != '"' && list[0][0] != '[' && list[0][0] != 'n' {
			break
		}
		value = list[0]
	}
	switch string(value) {
	case "":
		return reply, errors.New("is missing")
	case "null":
		reply.Err = errors.New("the imported response is null")
	}
	reply.Text, err = rows.Scalar(value)
	return reply, err
}

func (to *importer) addOwn(row rows.Row) error {
	id, err := row.Required("id")
	if err != nil {
		return err
	}
	reply, err := replyIn(row["response"])
	if err != nil {
		return fmt.Errorf(`"response" %w`, err)
	}
	for _, stop := range []models.Stop{models.CutOff, models.Refused} {
		if string(row["stop"]) == `"`+string(stop)+`"` {
			reply.Stop = stop
		}
	}
	reply.InReasoning = string(row["in_reasoning"]) == "true"
	if row.Has("box_space") && (json.Unmarshal(rows.Nested(row["box_space"]), &reply.BoxSpace) != nil || min(reply.BoxSpace[0], reply.BoxSpace[1]) < 1) {
		return errors.New(`"box_space" must be a width and a height, such as [640, 360]`)
	}
	return to.add(id, reply)
}

// File is an exported file. Its Rows are written as JSON Lines, or if there are none its Value as JSON.
type File struct {
	Name  string
	Rows  []any
	Value any
}

// Export returns the outcomes in the benchmark's official output format or, where it has none, as rows of id and response.
func (p *Protocol) Export(outcomes []Outcome) []File {
	if p.export != nil {
		return p.export(p, outcomes)
	}
	file := File{Name: "predictions.jsonl"}
	for _, o := range outcomes {
		if o.Score.Replied() {
			file.Rows = append(file.Rows, fields{"id": o.ID, "response": o.Reply.Text})
		}
	}
	return []File{file}
}

// fields are those of an exported object.
type fields = map[string]any
