// Package rows reads the tables that people supply: JSON Lines, a JSON array, CSV and Parquet.
package rows

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// The limits, each far above real use.
const (
	maxBytes     = 1 << 30  // of a table
	maxRowBytes  = 8 << 20  // of one of its rows
	maxTextBytes = 16 << 20 // of any other text, such as subtitles or a prompt
)

var (
	errLongRow = fmt.Errorf("the row is longer than the limit of %d MiB", maxRowBytes>>20)
	errNotText = errors.New("not UTF-8 text: save the file as UTF-8")
)

// visitor gets each row as a JSON object, which may be malformed, and its line, or in Parquet its number.
type visitor = func(line int, object []byte) error

// Each calls visit with every row. Errors name the file and the line.
func Each(path string, visit visitor) error {
	located := func(line int, object []byte) error {
		if len(object) > maxRowBytes {
			return At(path, line, errLongRow)
		}
		return At(path, line, visit(line, object))
	}
	extension := strings.ToLower(filepath.Ext(path))
	if extension == ".parquet" {
		return eachParquet(path, located)
	}
	text, err := readText(path, maxBytes)
	if err != nil {
		return err
	}
	if start := bytes.TrimSpace(text); len(start) > 0 && start[0] != '{' && start[0] != '[' && !strings.HasPrefix(extension, ".json") {
		return eachCSV(path, text, located)
	}
	return eachJSON(path, text, located)
}

// Decode calls visit with every row as a T.
func Decode[T any](path string, visit func(T) error) error {
	return Each(path, func(_ int, object []byte) error {
		var row T
		if err := json.Unmarshal(object, &row); err != nil {
			return err
		}
		return visit(row)
	})
}

// At adds a place in a file to an error, which may be nil.
func At(path string, line int, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s:%d: %w", path, line, err)
}

// ReadText returns a text file as UTF-8, with LF for its line ends.
func ReadText(path string) ([]byte, error) { return readText(path, maxTextBytes) }

func readText(path string, limit int64) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	tooLarge := fmt.Errorf("%s is larger than the limit of %d MiB", path, limit>>20)
	if info.Size() > limit {
		return nil, tooLarge
	}
	reader := bufio.NewReader(transform.NewReader(io.LimitReader(file, limit+1), unicode.BOMOverride(transform.Nop)))
	// A video or a device, named by mistake, is refused unread.
	start, _ := reader.Peek(reader.Size())
	if before, _, binary := bytes.Cut(start, []byte{0}); binary {
		return nil, At(path, 1+bytes.Count(before, []byte("\n")), errNotText)
	}
	buffer := bytes.NewBuffer(make([]byte, 0, info.Size()+bytes.MinRead))
	if _, err := buffer.ReadFrom(reader); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	text := buffer.Bytes()
	if int64(len(text)) > limit {
		return nil, tooLarge
	}
	for _, change := range [][2]string{{"\r\n", "\n"}, {"\r", "\n"}, {"\n\ufeff", "\n"}} { // joined files have a mark each
		if bytes.Contains(text, []byte(change[0])) {
			text = bytes.ReplaceAll(text, []byte(change[0]), []byte(change[1]))
		}
	}
	number := 0
	for line := range bytes.Lines(text) {
		if number++; !utf8.Valid(line) || bytes.IndexByte(line, 0) >= 0 {
			return nil, At(path, number, errNotText)
		}
	}
	return text, nil
}

var errNotObject = errors.New("not a JSON object: the file must be JSON Lines, or one JSON array of {...} objects")

func eachJSON(path string, text []byte, visit visitor) error {
	first, _, _ := bytes.Cut(bytes.TrimSpace(text), []byte("\n"))
	if len(first) > 0 && (first[0] == '[' || first[0] == '{' && !json.Valid(first)) {
		return eachValue(path, text, first[0] == '[', visit)
	}
	number := 0
	for line := range bytes.Lines(text) {
		if number, line = number+1, bytes.TrimSpace(line); len(line) == 0 {
			continue
		}
		if line[0] != '{' {
			return At(path, number, errNotObject)
		}
		if err := visit(number, line); err != nil {
			return err
		}
	}
	return nil
}

// eachValue reads objects that may span lines: those of an array, or one after another.
func eachValue(path string, text []byte, array bool, visit visitor) error {
	// The decoder copies a row, so it may not read far past the limit.
	window := &io.LimitedReader{R: bytes.NewReader(text), N: 2 * maxRowBytes}
	decoder := json.NewDecoder(window)
	if array {
		_, _ = decoder.Token() // the bracket has been seen
	}
	line, counted := 1, 0
	nextLine := func() int {
		start := len(text) - len(bytes.TrimLeft(text[decoder.InputOffset():], ", \t\n"))
		line, counted = line+bytes.Count(text[counted:start], []byte("\n")), start
		return line
	}
	for decoder.More() {
		nextLine()
		var object json.RawMessage
		window.N = 2 * maxRowBytes
		if err := decoder.Decode(&object); err != nil && window.N == 0 {
			return At(path, line, errLongRow)
		} else if err != nil {
			return At(path, line, fmt.Errorf("the row that starts here is not valid JSON: %w", err))
		}
		if object[0] != '{' {
			return At(path, line, errNotObject)
		}
		if err := visit(line, object); err != nil {
			return err
		}
	}
	if rest := string(bytes.TrimSpace(text[decoder.InputOffset():])); array && rest != "]" || !array && rest != "" {
		return At(path, nextLine(), errors.New("the JSON is cut off, or has text after its end"))
	}
	return nil
}
