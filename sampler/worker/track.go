package worker

import (
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"io"
	"time"

	"framewise/media"
	"framewise/sampler/child"
)

// soundPiece is what ServeTrack sends: first the duration, and then samples.
type soundPiece struct {
	Duration time.Duration
	NoSound  bool
	Samples  []byte // gob's own floats are slow
}

const sampleBytes = 4

// ServeTrack is the child's side of OpenTrack.
func ServeTrack(open func(ctx context.Context, path string, pulse func()) (media.Track, error), path string, patience time.Duration) error {
	return child.Produce(patience, func(pulse func(), send func(soundPiece) error) error {
		ctx := context.Background()
		track, err := open(ctx, path, pulse)
		if errors.Is(err, media.ErrNoSound) {
			return send(soundPiece{NoSound: true})
		} else if err != nil {
			return err
		}
		defer track.Close()
		piece, samples := soundPiece{Duration: track.Duration()}, make([]float32, media.SampleRate)
		for {
			if err := send(piece); err != nil {
				return err
			}
			n, err := track.Read(ctx, samples)
			if errors.Is(err, io.EOF) {
				return nil
			} else if err != nil {
				return err
			}
			piece.Samples, _ = binary.Append(piece.Samples[:0], binary.NativeEndian, samples[:n]) // floats have a fixed size
		}
	})
}

type pipedTrack struct {
	*child.Stream[soundPiece]
	duration time.Duration
	ready    []byte
	err      error
}

// OpenTrack gives the sound that command decodes, which must call ServeTrack with the same patience.
// Errors leave it to the caller to name the file.
func OpenTrack(ctx context.Context, command []string, patience time.Duration) (media.Track, error) {
	pieces, err := child.Open[soundPiece](ctx, command, patience)
	if err != nil {
		return nil, err
	}
	first, err := pieces.Next()
	if first.NoSound {
		err = media.ErrNoSound
	}
	if err != nil {
		pieces.Close()
		return nil, err
	}
	return &pipedTrack{Stream: pieces, duration: first.Duration}, nil
}

func (t *pipedTrack) Duration() time.Duration { return t.duration }

func (t *pipedTrack) Read(ctx context.Context, samples []float32) (n int, _ error) {
	for n < len(samples) && t.err == nil {
		if len(t.ready) == 0 {
			piece, err := t.Next()
			t.ready, t.err = piece.Samples, cmp.Or(err, ctx.Err())
		}
		count := min(len(samples)-n, len(t.ready)/sampleBytes)
		_, _ = binary.Decode(t.ready, binary.NativeEndian, samples[n:n+count]) // there are that many
		n, t.ready = n+count, t.ready[count*sampleBytes:]
	}
	if n > 0 && errors.Is(t.err, io.EOF) {
		return n, nil
	}
	return n, cmp.Or(ctx.Err(), t.err)
}
