package rows

import (
	"bytes"
	"encoding/csv"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"unicode/utf8"
)

// Whatever a file holds, its rows come in order and its errors name it.
func FuzzEach(f *testing.F) {
	for _, seed := range []string{"title\nid;question\n1;\"a\nb\"\n", "[{\"id\":1},\n{\"ID\":[2]}]", "{\n}{}", "\xff\xfe{\x00}\x00\r\x00"} {
		f.Add(seed)
	}
	path := filepath.Join(f.TempDir(), "rows")
	f.Fuzz(func(t *testing.T, content string) {
		if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
		last := 1
		err := Each(path, func(line int, object []byte) error {
			if line < last {
				t.Errorf("line %d follows line %d", line, last)
			}
			last = line
			row, err := Parse(object)
			for name := range row {
				_, _ = row.Text(name)
				Nested(row[name])
			}
			return err
		})
		if err != nil && !strings.HasPrefix(err.Error(), path) {
			t.Errorf("the error does not name the file: %v", err)
		}
	})
}

// A list that a table holds as text comes back, in JSON's quotes and in Python's.
func FuzzNested(f *testing.F) {
	f.Add(`it's "a\b"`, "'")
	f.Fuzz(func(t *testing.T, a, b string) {
		if !utf8.ValidString(a) || !utf8.ValidString(b) || strings.ContainsFunc(b, func(r rune) bool { return r < ' ' }) {
			return
		}
		first, _ := json.Marshal(a)
		cell, _ := json.Marshal("[" + string(first) + ", '" + strings.ReplaceAll(strings.ReplaceAll(b, `\`, `\\`), `'`, `\'`) + "']")
		var got [2]string
		if err := json.Unmarshal(Nested(cell), &got); err != nil || got != [2]string{a, b} {
			t.Errorf("%s gives %q, %v", cell, got, err)
		}
	})
}

// Any cell that a spreadsheet writes is read back.
func FuzzCells(f *testing.F) {
	f.Add("a, \"b\"\nc;d")
	f.Fuzz(func(t *testing.T, cell string) {
		if !utf8.ValidString(cell) || strings.Contains(cell, "\r") {
			return
		}
		var text bytes.Buffer
		if err := csv.NewWriter(&text).WriteAll([][]string{{"id", "question"}, {"1", cell}}); err != nil {
			t.Fatal(err)
		}
		var row struct{ ID, Question string }
		err := eachCSV("table", text.Bytes(), func(_ int, object []byte) error { return json.Unmarshal(object, &row) })
		if err != nil || row.ID != "1" || row.Question != strings.TrimSpace(cell) {
			t.Errorf("%q gives %q, %v", cell, row, err)
		}
	})
}
