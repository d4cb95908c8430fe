package sampler

import (
	"context"
	"errors"
	"io"
	"slices"

	"framewise/media"
)

// Listener opens the sound of a file, as an Opener does its frames.
type Listener func(ctx context.Context, path string, pulse func()) (media.Track, error)

// soundStep is how many samples are read at a time.
const soundStep = 10 * media.SampleRate

// hear fills in a clip of sound.
func (c *call) hear(ctx context.Context, path string, spec Spec, clip *media.Clip) error {
	track, err := c.Listen(ctx, path, c.pulse)
	if errors.Is(err, media.ErrNoSound) && spec.MayBeSilent {
		return nil
	} else if err != nil {
		return err
	}
	defer track.Close()
	most := max(1, int(spec.Sound/media.SampleTime(1)))
	samples := make([]float32, 0, min(most, max(0, int(track.Duration()/media.SampleTime(1)))+soundStep))
	for len(samples) < most && err == nil {
		step := min(soundStep, most-len(samples))
		samples = slices.Grow(samples, step)
		var n int
		n, err = track.Read(ctx, samples[len(samples):][:step])
		samples = samples[:len(samples)+n]
	}
	if err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	clip.Sound = &media.Sound{Samples: samples}
	if clip.Duration = clip.Sound.Duration(); err == nil {
		clip.Duration = max(clip.Duration, track.Duration())
	}
	return nil
}
