package durable

import (
	"bytes"
	"errors"
	"io"
	"os"
)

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
