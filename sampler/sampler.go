// Package sampler chooses which frames of a video to keep, and assembles them into a clip.
package sampler

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"time"

	"framewise/media"
)

// The limits on one clip. They stop a slip in a flag from exhausting memory.
const (
	MaxFrames    = 16384
	MaxClipBytes = 16 << 30
	MaxSound     = 4 * time.Hour
)

// Spec says which frames to take from a video, and in what format.
type Spec struct {
	// Frames is how many to take. With 0 the video is only opened and checked, which is quick:
	// the clip has its duration and no frames.
	Frames int
	// FPS, if not 0, asks for this many frames a second, with Frames as the cap.
	FPS float64
	// Rule names the sampling rule. Empty means "centers".
	Rule string
	// Times, if any, replace all of the above: the clip has the frames on screen at them, each once.
	Times []time.Duration
	// TimesOnly chooses the frames and decodes none, so they have no pictures.
	TimesOnly bool
	// Sound, if not 0, asks for up to this much of the file's sound, in place of frames. The clip's
	// Duration is then that of all its sound. Having none is an error, unless the file MayBeSilent.
	Sound       time.Duration
	MayBeSilent bool
	// Format gives the format for the count frames that the clip will really have, from the video's
	// display size. Nil keeps each frame's display size.
	Format func(source media.Size, count int) (media.Format, error)
}

// Validate reports a spec that could sample no video.
func (s Spec) Validate() error {
	if n := cmp.Or(len(s.Times), s.Frames); n < 0 || n > MaxFrames {
		return fmt.Errorf("cannot sample %d frames: the range is 0 to %d", n, MaxFrames)
	}
	if s.FPS < 0 || math.IsNaN(s.FPS) || math.IsInf(s.FPS, 0) {
		return fmt.Errorf("cannot sample %v frames a second", s.FPS)
	}
	if s.Sound < 0 || s.Sound > MaxSound {
		return fmt.Errorf("cannot take %v of sound: the limit is %v", s.Sound, MaxSound)
	}
	_, err := s.rule()
	return err
}

// FormatFor calls Format, if there is one.
func (s Spec) FormatFor(source media.Size, count int) (media.Format, error) {
	if s.Format == nil {
		return media.Format{}, nil
	}
	return s.Format(source, count)
}

// Sampler turns video files into clips.
type Sampler interface {
	// Sample returns a clip for each spec, and decodes a frame once however many of them have it.
	// It is safe for concurrent use. Calls share the sampler's threads and memory, and older ones
	// are served first. Unless ctx has ended, an error concerns this video alone, and names it.
	Sample(ctx context.Context, path string, specs ...Spec) ([]*media.Clip, error)
}

// One samples a single clip.
func One(ctx context.Context, s Sampler, path string, spec Spec) (*media.Clip, error) {
	clips, err := s.Sample(ctx, path, spec)
	if err != nil {
		return nil, err
	}
	return clips[0], nil
}
