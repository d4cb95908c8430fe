package child

import (
	"context"
	"encoding/gob"
	"errors"
	"io"
	"sync/atomic"
	"time"
)

// A message has a value or the end. One with neither shows progress.
type message[T any] struct {
	Value         T
	HasValue, End bool
	Err           string
}

// Stream is a process that does one piece of work, and sends its results in order.
type Stream[T any] struct {
	process  *Process
	messages *gob.Decoder
}

// Open starts command, which must call Produce with the same type and patience.
func Open[T any](ctx context.Context, command []string, patience time.Duration) (*Stream[T], error) {
	process, err := Start(ctx, command, patience)
	if err != nil {
		return nil, err
	}
	return &Stream[T]{process, gob.NewDecoder(process)}, nil
}

// Next returns the next value, or after the last the work's error or io.EOF.
func (s *Stream[T]) Next() (none T, _ error) {
	for {
		var m message[T]
		switch err := s.messages.Decode(&m); {
		case err != nil:
			return none, err
		case m.HasValue:
			return m.Value, nil
		case m.Err != "":
			return none, errors.New(m.Err)
		case m.End:
			return none, io.EOF
		}
	}
}

// Close ends the work.
func (s *Stream[T]) Close() { s.process.Close() }

// Produce is the child's side of a Stream. The work calls pulse, from any goroutine, as it makes
// progress. The process must then exit.
func Produce[T any](patience time.Duration, work func(pulse func(), send func(T) error) error) error {
	_, replies := Parent()
	encoder := gob.NewEncoder(replies) // it keeps messages whole
	var pulsed atomic.Bool
	go func() {
		for range time.Tick(patience / 10) {
			if pulsed.Swap(false) {
				_ = encoder.Encode(message[T]{}) // it fails only if the parent is gone
			}
		}
	}()
	end := message[T]{End: true}
	send := func(value T) error { return encoder.Encode(message[T]{Value: value, HasValue: true}) }
	if err := work(func() { pulsed.Store(true) }, send); err != nil {
		end.Err = err.Error()
	}
	return encoder.Encode(end)
}
