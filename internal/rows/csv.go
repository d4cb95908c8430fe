package rows

import (
	"bytes"
	"encoding/csv"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
)

// maxTitleRows is how many rows may stand above the header.
const maxTitleRows = 20

// maxNameBytes limits a column's name, which every row repeats.
const maxNameBytes = 1 << 10

// findHeader tries each separator, and returns a reader that has just passed a row with an id or question column.
func findHeader(text []byte) (*csv.Reader, []string) {
	for _, separator := range ",;\t|" {
		reader := csv.NewReader(bytes.NewReader(text))
		reader.Comma, reader.FieldsPerRecord, reader.TrimLeadingSpace = separator, -1, separator != '\t'
		for range maxTitleRows {
			names, _ := reader.Read()
			if len(names) > 1 && slices.ContainsFunc(names, func(name string) bool { return key(name) == "id" || key(name) == "question" }) {
				return reader, names
			}
		}
	}
	return nil, nil
}

// eachCSV gives every cell as text.
func eachCSV(path string, text []byte, visit visitor) error {
	number := 0
	for line := range bytes.Lines(text) { // before the reader makes a cell of every separator
		if number++; len(line) > maxRowBytes {
			return At(path, number, errLongRow)
		}
	}
	reader, names := findHeader(text)
	if reader == nil {
		return fmt.Errorf(`%s is neither JSON nor a table whose header names an "id" or "question" column`, path)
	}
	if slices.ContainsFunc(names, func(name string) bool { return len(name) > maxNameBytes }) {
		return fmt.Errorf("%s has a column whose name is longer than the limit of %d bytes", path, maxNameBytes)
	}
	for {
		cells, err := reader.Read()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return fmt.Errorf("%s: %w", path, err)
		}
		line, _ := reader.FieldPos(0)
		row, err := nameCells(names, cells)
		if err != nil {
			return At(path, line, err)
		}
		if len(row) == 0 || slices.Equal(cells, names) { // joined files repeat the header
			continue
		}
		object, _ := json.Marshal(row) // text always encodes
		if err := visit(line, object); err != nil {
			return err
		}
	}
}

func nameCells(names, cells []string) (map[string]string, error) {
	if strings.TrimSpace(strings.Join(cells, "")) == "" {
		return nil, nil
	}
	row := map[string]string{}
	for i, cell := range cells {
		cell = strings.TrimSpace(cell)
		if i >= len(names) && cell != "" {
			return nil, fmt.Errorf("the row has more cells than the header's %d: put quotes around a cell that holds the separator", len(names))
		}
		if i >= len(names) || key(names[i]) == "" { // such as the index that pandas writes
			continue
		}
		if _, twice := row[names[i]]; twice {
			return nil, fmt.Errorf("the column %q is given twice", names[i])
		}
		row[names[i]] = cell
	}
	return row, nil
}
