// Package table holds tables of results, and writes them as CSV, Markdown and LaTeX.
package table

import "slices"

// Table is a titled grid. Every row has a cell for each column.
type Table struct {
	Benchmark string   `json:"benchmark"`
	Kind      string   `json:"kind"`
	Title     string   `json:"title"`
	Part      string   `json:"part"` // tells tables of one kind apart: a tag, or a metric
	Columns   []Column `json:"columns"`
	Rows      []Row    `json:"rows"`
	Notes     []string `json:"notes"`
}

// Type is what a column holds.
type Type string

// The types of column. Only text is ever a user's or a model's.
const (
	Text       Type = "text"
	Count      Type = "count"
	Amount     Type = "amount"
	PValue     Type = "p"
	Score      Type = "score"      // a percentage, with or without an interval
	Difference Type = "difference" // of two scores
)

// Column is a heading and the type of the cells below it.
type Column struct {
	Name string `json:"name"`
	Type Type   `json:"type"`
}

// Row is a line of cells.
type Row struct {
	Cells []Cell `json:"cells"`
	// Run is the place, from 1, of the run that the row is about. A published row has none.
	Run int `json:"run,omitempty"`
}

// Cell is text, a number, or if it has neither, empty.
type Cell struct {
	Text     string    `json:"text,omitempty"`
	Value    *float64  `json:"value,omitempty"`
	Interval []float64 `json:"interval,omitempty"` // its two ends
}

// Number makes a cell without an interval.
func Number[T int | float64](value T) Cell { return Cell{Value: new(float64(value))} }

// Add appends columns of one type.
func (t *Table) Add(of Type, names ...string) {
	for _, name := range names {
		t.Columns = append(t.Columns, Column{name, of})
	}
}

// DropEmptyColumns removes those that have nothing in any row.
func (t *Table) DropEmptyColumns() {
	for i := len(t.Columns) - 1; i >= 0; i-- {
		if slices.ContainsFunc(t.Rows, func(row Row) bool { return row.Cells[i].Text != "" || row.Cells[i].Value != nil }) {
			continue
		}
		t.Columns = slices.Delete(t.Columns, i, i+1)
		for r := range t.Rows {
			t.Rows[r].Cells = slices.Delete(t.Rows[r].Cells, i, i+1)
		}
	}
}
