package page

import (
	"bytes"
	"cmp"
	_ "embed"
	"encoding/csv"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"framewise/bench"
	"framewise/internal/rows"
	"framewise/report/table"
)

//go:embed published.csv
var publishedCSV []byte

// Published is a model's scores as someone else reported them.
type Published struct {
	model, benchmark, frames, source string
	options                          map[string]string // that a run must have, for the scores to stand beside it
	scores                           map[string]float64
	place                            func(error) error // names the file and the line; nil for a built-in row
}

// BuiltInPublished returns the figures that come with Framewise.
func BuiltInPublished() (all []Published) {
	lines, _ := csv.NewReader(bytes.NewReader(publishedCSV)).ReadAll() // a test reads every row
	for _, line := range lines[1:] {
		fields := map[string]string{}
		for i, name := range lines[0] {
			fields[name] = line[i]
		}
		p, _ := publishedOf(fields)
		all = append(all, p)
	}
	return all
}

// ReadPublished reads a user's figures, with the columns of published.csv.
func ReadPublished(path string) (all []Published, err error) {
	err = rows.Each(path, func(line int, object []byte) error {
		row, err := rows.Parse(object)
		fields := map[string]string{}
		for name := range row {
			text, unreadable := row.Text(name)
			fields[name], err = strings.TrimSpace(text), cmp.Or(err, unreadable)
		}
		p, invalid := publishedOf(fields)
		p.place = func(err error) error { return rows.At(path, line, err) }
		all = append(all, p)
		return cmp.Or(err, invalid)
	})
	if err == nil && all == nil {
		err = fmt.Errorf("%s has no rows", path)
	}
	return all, err
}

func publishedOf(fields map[string]string) (Published, error) {
	p := Published{model: fields["id"], benchmark: fields["benchmark"], frames: fields["frames"], source: fields["source"], options: map[string]string{}, scores: map[string]float64{}}
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		switch text := fields[name]; {
		case text == "" || slices.Contains([]string{"id", "benchmark", "frames", "source"}, name):
		case slices.Contains([]string{"track", "protocol", "subtitles", "summary"}, name):
			p.options[name] = text
		default:
			value, err := strconv.ParseFloat(strings.Replace(strings.TrimSuffix(text, "%"), ",", ".", 1), 64)
			if p.scores[name] = value; err != nil || !(0 <= value && value <= 100) {
				return p, fmt.Errorf("%q must be a percentage from 0 to 100, not %.40q: a column that is no option is taken for a metric", name, text)
			}
		}
	}
	if p.model == "" || p.benchmark == "" || p.source == "" || len(p.scores) == 0 {
		return p, errors.New(`a published row needs the model's name as "id", a "benchmark", a "source", and a score under its metric's name`)
	}
	if strings.EqualFold(p.benchmark, "omnicompass") && p.options["track"] == "" {
		return p, errors.New(`a row of omnicompass needs a "track"`)
	}
	return p, nil
}

// fits refuses a run without the sound that its questions need, since no published figure is of that.
func (p Published) fits(e *entry) bool {
	for name, value := range p.options {
		if !strings.EqualFold(e.Protocol.Settings[name], value) {
			return false
		}
	}
	return strings.EqualFold(p.benchmark, benchmarkOf(e.Results)) && !e.Protocol.LacksSound()
}

func (b *Board) matching(published []Published) (matched []Published, _ error) {
	known := b.entries[0].Protocol.Metrics()
	for _, p := range published {
		if !slices.ContainsFunc(b.entries, p.fits) {
			continue
		}
		for _, name := range slices.Sorted(maps.Keys(p.scores)) {
			if p.place != nil && !slices.ContainsFunc(known, func(m bench.Metric) bool { return m.Name == name }) {
				return nil, p.place(fmt.Errorf("%s has no metric %q; these runs have: %s", b.Title, name, strings.Join(b.metrics(false), ", ")))
			}
		}
		matched = append(matched, p)
	}
	return matched, nil
}

// Unshown describes the rows of a user's that are on no leaderboard.
func Unshown(boards []*Board, published []Published) (lines []string) {
	for _, p := range published {
		if p.place != nil && !slices.ContainsFunc(boards, func(b *Board) bool { return slices.ContainsFunc(b.entries, p.fits) && p.hasAny(b.leadingMetrics()) }) {
			lines = append(lines, p.place(fmt.Errorf("%s is not shown, since no leaderboard has its benchmark, options and metrics", p.model)).Error())
		}
	}
	return lines
}

func (p Published) hasAny(metrics []string) bool {
	return slices.ContainsFunc(metrics, func(name string) bool { _, ok := p.scores[name]; return ok })
}

// addPublished puts the rows below the measured ones, and never ranks them together.
func addPublished(t *table.Table, metrics []string, published []Published) {
	published = slices.DeleteFunc(slices.Clone(published), func(p Published) bool { return !p.hasAny(metrics) })
	slices.SortStableFunc(published, func(x, y Published) int { return cmp.Compare(y.scores[metrics[0]], x.scores[metrics[0]]) })
	var sources []string
	for _, p := range published {
		if !slices.Contains(sources, p.source) {
			sources = append(sources, p.source)
		}
		number := slices.Index(sources, p.source) + 1
		row, notes := []any{p.model, ""}, []string{fmt.Sprintf("published [%d]", number)}
		for _, name := range metrics {
			value, ok := p.scores[name]
			row = append(row, map[bool]*float64{true: &value}[ok])
		}
		if p.frames != "" {
			notes = append(notes, p.frames+" frames")
		}
		for _, option := range []string{"subtitles", "summary"} {
			if p.options[option] != "" {
				notes = append(notes, option+" "+p.options[option])
			}
		}
		addRow(t, 0, append(row, nil, strings.Join(notes, ", "))...)
		addNote(t, "Published rows were not measured here. Their prompts, frames and judges may differ, and they come with no intervals.")
		addNote(t, "[%d] %s", number, p.source)
	}
}
