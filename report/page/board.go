// Package page turns runs into tables, and into one HTML file that also browses their questions.
package page

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"

	"framewise/bench"
	"framewise/report"
	"framewise/report/table"
	"framewise/run"
)

// Board is the runs of one benchmark.
type Board struct {
	Title  string
	Tables []*table.Table

	entries   []*entry
	questions []*question
	byID      map[string][]*question
}

// An entry is one run on a board.
type entry struct {
	*run.Results
	name     string
	place    int // from 1
	summary  *report.Summary
	compared *report.ComparedRun // nil if it cannot be paired with the first
}

// A question has an outcome for each entry, which is nil if that run does not ask it.
type question struct {
	*bench.Item
	outcomes []*bench.Outcome
}

// Boards groups runs by benchmark, in the order given. The first run of each is its baseline.
func Boards(names []string, runs []*run.Results, published []Published) ([]*Board, error) {
	var boards []*Board
	for i, results := range runs {
		at := slices.IndexFunc(boards, func(b *Board) bool { return b.takes(results) })
		if at < 0 {
			at, boards = len(boards), append(boards, &Board{Title: titleOf(results), byID: map[string][]*question{}})
		}
		boards[at].add(names[i], results)
	}
	for i, b := range boards {
		if slices.ContainsFunc(boards[:i], func(other *Board) bool { return other.Title == b.Title }) {
			b.Title += fmt.Sprintf(" (%s)", b.entries[0].name)
		}
		if err := b.tabulate(published); err != nil {
			return nil, err
		}
	}
	return boards, nil
}

func benchmarkOf(r *run.Results) string {
	return cmp.Or(r.Protocol.Settings["benchmark"], filepath.Base(r.Manifest.Benchmark))
}

// titleOf adds the options that make other questions, or give the metrics another meaning.
func titleOf(r *run.Results) string {
	title := benchmarkOf(r)
	for _, option := range []string{"track", "protocol"} {
		if value := r.Protocol.Settings[option]; value != "" {
			title += fmt.Sprintf(", %s %s", value, option)
		}
	}
	return title
}

// takes goes by the questions themselves where they come from a file, since its name says little.
func (b *Board) takes(r *run.Results) bool {
	if r.Protocol.Settings["benchmark"] != "" || b.entries[0].Protocol.Settings["benchmark"] != "" {
		return r.Protocol.Settings["benchmark"] == b.entries[0].Protocol.Settings["benchmark"] && titleOf(r) == b.Title
	}
	return slices.ContainsFunc(r.Outcomes, func(o bench.Outcome) bool { return b.find(o.Item) != nil })
}

func (b *Board) find(item *bench.Item) *question {
	for _, q := range b.byID[item.ID] {
		if report.SameQuestion(q.Item, item) {
			return q
		}
	}
	return nil
}

func (b *Board) add(name string, r *run.Results) {
	b.entries = append(b.entries, &entry{Results: r, name: name, place: len(b.entries) + 1, summary: report.Summarize(r, false)})
	for _, q := range b.questions {
		q.outcomes = append(q.outcomes, nil)
	}
	for i := range r.Outcomes {
		q := b.find(r.Outcomes[i].Item)
		if q == nil {
			q = &question{r.Outcomes[i].Item, make([]*bench.Outcome, len(b.entries))}
			b.questions, b.byID[q.ID] = append(b.questions, q), append(b.byID[q.ID], q)
		}
		q.outcomes[len(b.entries)-1] = &r.Outcomes[i]
	}
}

// compare pairs the first run with each that has answered some of its questions.
func (b *Board) compare() (*report.Comparison, error) {
	var paired []*entry
	var names []string
	var runs []*run.Results
	for i, e := range b.entries {
		if i == 0 || slices.ContainsFunc(b.questions, func(q *question) bool { return replied(q.outcomes[0]) && replied(q.outcomes[i]) }) {
			paired, names, runs = append(paired, e), append(names, e.name), append(runs, e.Results)
		}
	}
	comparison, err := report.Compare(names, runs)
	if err != nil {
		return nil, err
	}
	for i, e := range paired {
		e.compared = comparison.Runs[i]
	}
	return comparison, nil
}

func replied(o *bench.Outcome) bool { return o != nil && o.Score.Replied() }

// Kinds lists those of tables, in the order that they come.
func Kinds() []string {
	return []string{"leaderboard", "metrics", "differences", "shift", "breakdown", "evidence", "time", "resources", "settings", "departures"}
}

func (b *Board) tabulate(published []Published) error {
	comparison, err := b.compare()
	if err != nil {
		return err
	}
	if published, err = b.matching(published); err != nil {
		return err
	}
	b.leaderboard(published)
	b.allMetrics()
	b.differences(comparison)
	b.shift()
	b.breakdowns()
	b.evidence()
	b.usage()
	b.settings()
	b.departures()
	b.Tables = slices.DeleteFunc(b.Tables, func(t *table.Table) bool { return len(t.Rows)+len(t.Notes) == 0 })
	for _, t := range b.Tables {
		t.DropEmptyColumns()
	}
	return nil
}

// start adds a table, with its leading columns of text.
func (b *Board) start(kind, title, part string, columns ...string) *table.Table {
	t := &table.Table{Benchmark: b.Title, Kind: kind, Title: title, Part: part}
	t.Add(table.Text, columns...)
	b.Tables = append(b.Tables, t)
	return t
}

// addRow takes strings, whole and real numbers, metrics, cells, and nil for a cell with nothing in it.
func addRow(t *table.Table, run int, values ...any) {
	row := table.Row{Run: run, Cells: make([]table.Cell, len(values))}
	for i, value := range values {
		switch value := value.(type) {
		case string:
			row.Cells[i].Text = value
		case int:
			row.Cells[i] = table.Number(value)
		case float64:
			row.Cells[i] = table.Number(value)
		case *float64:
			row.Cells[i].Value = value
		case table.Cell:
			row.Cells[i] = value
		case report.Metric:
			if value.N > 0 {
				row.Cells[i] = estimate(t, value, !value.TooFewVideos())
			}
		}
	}
	t.Rows = append(t.Rows, row)
}

func estimate(t *table.Table, m report.Metric, enoughVideos bool) table.Cell {
	cell := table.Number(m.Value)
	if enoughVideos {
		cell.Interval = []float64{m.Low, m.High}
	} else {
		addNote(t, "A measured figure with no interval comes from too few videos to have one.")
	}
	return cell
}

// addNote says a thing once.
func addNote(t *table.Table, format string, args ...any) {
	if note := fmt.Sprintf(format, args...); !slices.Contains(t.Notes, note) {
		t.Notes = append(t.Notes, note)
	}
}
