package check

import (
	"context"
	"time"

	"framewise/media"
	"framewise/run"
	"framewise/sampler"
)

// assumedRate is the frames a second of a video that is known only by its duration.
const assumedRate = 30

// estimate returns the clip that a picking would take from such a video.
func estimate(ctx context.Context, picking run.Picking, seconds float64) (*media.Clip, error) {
	video := steady{duration: time.Duration(seconds * float64(time.Second))}
	open := func(context.Context, string, func()) (media.Video, error) { return video, nil }
	return sampler.One(ctx, sampler.NewPool(open, sampler.Budget{Threads: 1, Patience: time.Minute}), "", picking.Spec(nil))
}

// steady is a video at the assumedRate, with no keyframes, that can only tell its frames' times.
type steady struct {
	media.Video
	duration time.Duration
}

func (s steady) last() int { return int((s.duration - 1) * assumedRate / time.Second) }

func (s steady) Nth(n int) (time.Duration, error) {
	return time.Duration(min(max(n, 0), s.last())) * time.Second / assumedRate, nil
}

func (s steady) OnScreen(t time.Duration) (time.Duration, error) {
	return s.Nth(int(t * assumedRate / time.Second))
}

func (s steady) AtOrAfter(t time.Duration) (time.Duration, error) {
	return s.OnScreen(t + time.Second/assumedRate)
}

func (s steady) Info() media.VideoInfo                          { return media.VideoInfo{Duration: s.duration} }
func (s steady) Count() (int, error)                            { return s.last() + 1, nil }
func (steady) Keyframes(time.Duration) ([]time.Duration, error) { return nil, nil }
func (steady) Plan([]time.Duration) ([]media.Run, error)        { return nil, nil }
func (steady) Close()                                           {}
