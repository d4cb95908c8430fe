package sampler

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"framewise/media"
)

// DefaultRule takes the frame on screen in the middle of each of N equal stretches of time.
const DefaultRule = "centers"

// A rule picks frame i of n. It returns the frame with its times set, and no picture.
type rule func(video media.Video, i, n int) (media.Frame, error)

var rules = map[string]rule{
	DefaultRule:   center,
	"keyframes":   nearestKeyframe,
	"omnicompass": interior,

	// These repeat other tools' floating-point arithmetic step by step, since exact arithmetic
	// would sometimes give the next frame.
	"vrbench": byNumber(func(i, n, total int) int {
		return (linspace(total, n+1, i) + linspace(total, n+1, i+1)) / 2
	}),
	"lmms-eval":     byNumber(endToEnd),
	"vllm":          byNumber(endToEnd),
	"vlmevalkit":    byNumber(func(i, n, total int) int { return int(float64(i+1) * (float64(total) / float64(n+1))) }),
	"qwen-vl-utils": byNumber(func(i, n, total int) int { return roundedTorchLinspace(total-1, n, i) }),
}

// Rules returns the names of the sampling rules, sorted.
func Rules() []string { return slices.Sorted(maps.Keys(rules)) }

func (s Spec) rule() (rule, error) {
	pick, ok := rules[cmp.Or(s.Rule, DefaultRule)]
	if !ok {
		return nil, fmt.Errorf("unknown sampling rule %q: choose from %s", s.Rule, strings.Join(Rules(), ", "))
	}
	return pick, nil
}

// asked is how many frames the spec wants from a video.
func (s Spec) asked(duration time.Duration) int {
	n := s.Frames
	if s.FPS > 0 {
		n = int(min(float64(n), max(1, duration.Seconds()*s.FPS+1e-6)))
	}
	if s.Rule == "qwen-vl-utils" && n > 0 {
		n = max(2, 2*int(math.RoundToEven(float64(n)/2))) // it takes frames in pairs
	}
	return n
}

// choose returns the spec's frames, without their pictures, and how many it wanted.
func (s Spec) choose(video media.Video) (frames []media.Frame, asked int, err error) {
	if asked = len(s.Times); asked > 0 {
		frames, err = pickAll(video, func(video media.Video, i, _ int) (media.Frame, error) { return onScreen(video, s.Times[i]) }, asked)
		return frames, asked, err
	}
	pick, err := s.rule()
	if err != nil {
		return nil, 0, err
	}
	asked = s.asked(video.Info().Duration)
	frames, err = choose(video, pick, asked)
	return frames, asked, err
}

// choose returns up to n frames, in order and each once, without their pictures.
func choose(video media.Video, pick rule, n int) ([]media.Frame, error) {
	frames, err := pickAll(video, pick, n)
	if err != nil || len(frames) == n {
		return frames, err
	}
	// Only now is it worth counting, which can mean reading the whole file.
	total, err := video.Count()
	if err != nil || total >= n {
		return frames, err
	}
	return pickAll(video, byNumber(endToEnd), total)
}

func pickAll(video media.Video, pick rule, n int) ([]media.Frame, error) {
	var frames []media.Frame
	for i := range n {
		frame, err := pick(video, i, n)
		if err != nil {
			return nil, err
		}
		frames = append(frames, frame)
	}
	slices.SortStableFunc(frames, media.ByTime)
	return slices.CompactFunc(frames, func(a, b media.Frame) bool { return a.Time == b.Time }), nil
}

// rounding covers the error in times that are held in whole nanoseconds, so that a time exactly on
// the border between two frames always gets the one that starts there.
const rounding = 2 * time.Nanosecond

// fraction is num/den of the way through the video.
func fraction(video media.Video, num, den int) time.Duration {
	whole, n, d := video.Info().Duration, time.Duration(num), time.Duration(den)
	return whole/d*n + whole%d*n/d
}

func center(video media.Video, i, n int) (media.Frame, error) {
	return onScreen(video, fraction(video, 2*i+1, 2*n))
}

func onScreen(video media.Video, wanted time.Duration) (media.Frame, error) {
	found, err := video.OnScreen(wanted + rounding)
	return media.Frame{Wanted: wanted, Time: found}, err
}

func interior(video media.Video, i, n int) (media.Frame, error) {
	wanted := fraction(video, i+1, n+1)
	found, err := video.AtOrAfter(wanted - rounding)
	return media.Frame{Wanted: wanted, Time: found}, err
}

func nearestKeyframe(video media.Video, i, n int) (media.Frame, error) {
	wanted := fraction(video, 2*i+1, 2*n)
	keyframes, err := video.Keyframes(wanted)
	if err != nil {
		return media.Frame{}, err
	}
	from, to := fraction(video, i, n)-rounding, fraction(video, i+1, n)-rounding
	keyframes = slices.DeleteFunc(keyframes, func(t time.Duration) bool { return t < from || t >= to })
	if len(keyframes) == 0 {
		return center(video, i, n)
	}
	nearest := slices.MinFunc(keyframes, func(a, b time.Duration) int {
		return cmp.Compare((a - wanted).Abs(), (b - wanted).Abs())
	})
	return media.Frame{Wanted: wanted, Time: nearest}, nil
}

// byNumber makes a rule from a formula for the number of frame i of n, in a video of total frames.
func byNumber(number func(i, n, total int) int) rule {
	return func(video media.Video, i, n int) (media.Frame, error) {
		total, err := video.Count()
		if err != nil {
			return media.Frame{}, err
		}
		found, err := video.Nth(number(i, n, total))
		return media.Frame{Wanted: found, Time: found}, err
	}
}

func endToEnd(i, n, total int) int { return linspace(total-1, n, i) }

// linspace is element i of NumPy's linspace(0, last, n, dtype=int).
func linspace(last, n, i int) int {
	switch i {
	case 0:
		return 0
	case n - 1:
		return last
	}
	return int(float64(i) * (float64(last) / float64(n-1)))
}

// roundedTorchLinspace is element i of PyTorch's linspace(0, last, n).round(), for n above 1. That
// works in 32 bits, from each end towards the middle, with a fused multiply-add.
func roundedTorchLinspace(last, n, i int) int {
	step := float64(float32(last) / float32(n-1))
	value := step * float64(i)
	if i >= n/2 {
		value = float64(last) - step*float64(n-1-i)
	}
	return int(math.RoundToEven(float64(float32(value))))
}
