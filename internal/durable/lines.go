package durable

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"runtime"
	"slices"
	"sync"
)

// EncodeLines writes JSON Lines.
func EncodeLines[T any](w io.Writer, values []T) error {
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	for _, value := range values {
		if err := encoder.Encode(value); err != nil {
			return err
		}
	}
	return nil
}

// maxLineBytes is above any line made of inputs that are within their own limits.
const maxLineBytes = 128 << 20

// ReadLines decodes a log, which may not exist yet. A last line with no line
// end is a write that did not finish, and is left out.
func ReadLines[T any](path string, each func(T) error) error {
	file, err := os.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	defer file.Close()
	lines := bufio.NewScanner(file)
	lines.Buffer(make([]byte, 1<<16), maxLineBytes)
	lines.Split(func(data []byte, _ bool) (int, []byte, error) { return bufio.ScanLines(data, false) })
	var batch []line[T]
	for number, held, more := 1, 0, true; more; number++ {
		if more = lines.Scan(); more && len(bytes.TrimSpace(lines.Bytes())) > 0 {
			batch, held = append(batch, line[T]{number: number, text: bytes.Clone(lines.Bytes())}), held+len(lines.Bytes())
		}
		if more && held < batchBytes {
			continue
		}
		for _, l := range decode(batch) {
			if l.err == nil {
				l.err = each(l.value)
			}
			if l.err != nil {
				return fmt.Errorf("%s:%d: %w; mend or delete that line", path, l.number, l.err)
			}
		}
		if batch, held = batch[:0], 0; errors.Is(lines.Err(), bufio.ErrTooLong) {
			return fmt.Errorf("%s:%d: the line is longer than the limit of %d MiB; mend or delete that line", path, number, maxLineBytes>>20)
		}
	}
	return lines.Err()
}

// batchBytes of lines are decoded together, on all cores.
const batchBytes = 1 << 20

type line[T any] struct {
	number int
	text   []byte
	value  T
	err    error
}

func decode[T any](batch []line[T]) []line[T] {
	var decoding sync.WaitGroup
	for part := range slices.Chunk(batch, len(batch)/runtime.GOMAXPROCS(0)+1) {
		decoding.Go(func() {
			for i := range part {
				part[i].err = json.Unmarshal(part[i].text, &part[i].value)
			}
		})
	}
	decoding.Wait()
	return batch
}
