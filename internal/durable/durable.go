// Package durable writes files that survive a crash, for work that can be resumed.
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
	"path/filepath"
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

// ReplaceFile writes a file so that a crash leaves either all of it or what was there before.
func ReplaceFile(path string, write func(io.Writer) error) error {
	file, err := os.Create(path + ".part")
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	buffer := bufio.NewWriter(file)
	if err = write(buffer); err == nil {
		err = buffer.Flush()
	}
	if err := errors.Join(err, file.Sync(), file.Close()); err != nil {
		return err
	}
	if err := os.Rename(file.Name(), path); err != nil {
		return err
	}
	SyncFolder(filepath.Dir(path))
	return nil
}

// ReplaceLines writes JSON Lines as ReplaceFile does.
func ReplaceLines[T any](path string, values []T) error {
	return ReplaceFile(path, func(w io.Writer) error { return EncodeLines(w, values) })
}

// ReplaceJSON writes an indented value as ReplaceFile does.
func ReplaceJSON(path string, value any) error {
	return ReplaceFile(path, func(w io.Writer) error {
		encoder := json.NewEncoder(w)
		encoder.SetEscapeHTML(false)
		encoder.SetIndent("", "  ")
		return encoder.Encode(value)
	})
}

// SyncFolder makes a folder's names durable, on the file systems that can.
func SyncFolder(path string) {
	if folder, err := os.Open(path); err == nil {
		_ = folder.Sync()
		folder.Close()
	}
}

// logBacklog is how many lines may wait for a slow disk before the run waits too.
const logBacklog = 1 << 14

// Log adds lines to a log on a goroutine of its own, so that the model never waits for the disk.
// Lines that arrive during one write and sync go out together in the next.
type Log[T any] struct {
	lines chan T
	done  chan error
}

// OpenLog cuts off a torn last line and opens the log. It calls fail at the first failed write,
// and writes nothing after it, so that a torn line is always the last.
func OpenLog[T any](path string, fail func(error)) (*Log[T], error) {
	file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE|os.O_APPEND, 0o666)
	if err != nil {
		return nil, err
	}
	if err := dropTornLine(file); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	a := &Log[T]{make(chan T, logBacklog), make(chan error)}
	go func() {
		var failed error
		for line := range a.lines {
			batch := []T{line}
			for range len(a.lines) {
				batch = append(batch, <-a.lines)
			}
			if failed != nil {
				continue
			}
			if failed = appendDurably(file, batch); failed != nil {
				fail(failed)
			}
		}
		a.done <- errors.Join(failed, file.Close())
	}()
	return a, nil
}

func appendDurably[T any](file *os.File, batch []T) error {
	var buffer bytes.Buffer
	if err := EncodeLines(&buffer, batch); err != nil {
		return err
	}
	if _, err := file.Write(buffer.Bytes()); err != nil {
		return err
	}
	return file.Sync()
}

func dropTornLine(file *os.File) error {
	size, err := file.Seek(0, io.SeekEnd)
	if err != nil {
		return err
	}
	block, whole := make([]byte, 1<<16), size
	for whole > 0 {
		start := max(0, whole-int64(len(block)))
		if _, err := file.ReadAt(block[:whole-start], start); err != nil {
			return err
		}
		if whole = start + int64(bytes.LastIndexByte(block[:whole-start], '\n')+1); whole > start {
			break
		}
	}
	if whole == size {
		return nil
	}
	return file.Truncate(whole)
}

// Add queues a line.
func (a *Log[T]) Add(line T) { a.lines <- line }

// Close returns once all lines are on disk.
func (a *Log[T]) Close() error {
	close(a.lines)
	return <-a.done
}
