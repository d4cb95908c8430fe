package media

import (
	"context"
	"errors"
	"time"
)

// SampleRate is that of all sound, which is mono.
const SampleRate = 16000

// Sound is samples from -1 to 1, the first of them at the container's start. It is read-only once
// built, so its address is its identity, as a Picture's is.
type Sound struct{ Samples []float32 }

// Duration is how long the sound lasts.
func (s *Sound) Duration() time.Duration { return SampleTime(len(s.Samples)) }

// SampleTime is when sample n starts.
func SampleTime(n int) time.Duration { return time.Duration(n) * (time.Second / SampleRate) }

// Track is the sound of an open file, read once from start to end. Where the stream starts late or
// has a gap there is silence, so that sample n is always at SampleTime(n) on the frames' clock.
type Track interface {
	// Duration is what the file says of itself, or 0.
	Duration() time.Duration
	// Read fills samples, or fewer only at the end, after which it returns 0 and io.EOF.
	Read(ctx context.Context, samples []float32) (int, error)
	Close()
}

// ErrNoSound is the cause when a file has no track to open.
var ErrNoSound = errors.New("it has no audio track")
