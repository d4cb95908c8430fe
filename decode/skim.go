package decode

import (
	"context"
	"errors"
	"iter"
	"slices"
	"strconv"
	"time"

	"github.com/asticode/go-astiav"
	"golang.org/x/sync/errgroup"

	"framewise/media"
)

const (
	// stretchFrames is the least that a thread takes at once, so that starting a decoder costs little beside it.
	stretchFrames = 48
	// skimBacklog is how many frames a thread may be ahead of its turn.
	skimBacklog = 1024
	// A first window of longHead packets is kept: it grew because seeking failed, and would again.
	longHead = 4096
)

var errLateStart = errors.New("the keyframe is not a true starting point")

// Skim passes every frame of a video to each, in order, as a rough thumbnail of the given size: as
// stored and not upright, from a few of its pixels, and without the codec's loop filter. Frames that
// cannot be decoded are left out. Stretches between keyframes are decoded on several threads.
func Skim(ctx context.Context, path string, size media.Size, threads int, pulse func(), each func(media.Frame)) (media.VideoInfo, error) {
	group, ctx := errgroup.WithContext(ctx)
	opened, err := Open(ctx, path, pulse)
	if err != nil {
		return media.VideoInfo{}, err
	}
	defer opened.Close()
	v := opened.(*video)
	s := skimmer{v, *v.windows[0], size, threads}
	turns := make(chan chan media.Frame, 4*threads)
	group.SetLimit(threads + 1)
	group.Go(func() error {
		defer close(turns)
		for r, err := range s.stretches() {
			if err != nil {
				return err
			}
			frames := make(chan media.Frame, min(len(r.targets), skimBacklog))
			turns <- frames
			group.Go(func() error {
				defer close(frames)
				return s.skim(r, frames)
			})
		}
		return nil
	})
	decoded := false
	for frames := range turns {
		for frame := range frames {
			decoded = true
			each(frame)
		}
	}
	if err = group.Wait(); err == nil && !decoded {
		err = errors.New("none of its frames can be decoded")
	}
	return s.info, err
}

type skimmer struct {
	*video
	head    window // as the survey left it
	size    media.Size
	threads int
}

func (s skimmer) stretches() iter.Seq2[run, error] {
	return func(yield func(run, error) bool) {
		for from := -endOfTime; from != noTime; {
			r, next, err := s.stretch(from, false)
			if from = next; !yield(r, err) || err != nil {
				return
			}
		}
	}
}

// forget drops what earlier stretches read, or memory would grow with the video.
func (s skimmer) forget() {
	s.windows, s.reading = s.windows[:1], nil
	if len(s.windows[0].packets) < longHead {
		head := s.head
		head.packets, head.shown = slices.Clone(head.packets), slices.Clone(head.shown)
		s.windows[0] = &head
	}
}

// stretch plans the frames from a time to a later keyframe, whose time it returns, or else noTime.
func (s skimmer) stretch(from time.Duration, runUp bool) (_ run, next time.Duration, err error) {
	s.demuxing.Lock()
	defer s.demuxing.Unlock()
	s.forget()
	start := from
	if runUp {
		start--
	}
	w, err := s.span(start, from)
	if err != nil {
		return run{}, 0, err
	}
	var targets []int
	next = noTime
	for n := w.upTo(from - 1); ; n++ {
		if err := s.extend(w, func() bool { return w.knows(n) }); err != nil {
			return run{}, 0, err
		}
		if n == len(w.shown) {
			break
		}
		if len(targets) >= stretchFrames && w.frame(n).opensRun() && w.frame(n).at > w.frame(n-1).at {
			next = w.frame(n).at
			break
		}
		targets = append(targets, int(w.shown[n]))
	}
	if len(targets) == 0 {
		return run{}, 0, errors.New("its timestamps run backwards")
	}
	r := s.newRun(w, w.runStart(slices.Min(targets)), targets, runUp)
	r.packets = slices.Clone(r.packets) // the window goes on changing
	return r, next, nil
}

func (s skimmer) skim(r run, frames chan<- media.Frame) error {
	first := endOfTime
	for _, i := range r.targets {
		first = min(first, r.packets[i].at)
	}
	if err := s.skimFrom(r, first, frames); !errors.Is(err, errLateStart) {
		return err
	}
	r, _, err := s.stretch(first, true)
	if err != nil {
		return err
	}
	return s.skimFrom(r, endOfTime, frames)
}

// skimFrom returns errLateStart, and sends nothing, unless a frame appears by the time given.
func (s skimmer) skimFrom(r run, by time.Duration, frames chan<- media.Frame) error {
	shrinker := newShrinker(s.size)
	defer shrinker.free()
	p := &pass{video: s.video, run: r, settings: []string{"skip_loop_filter", "all"}}
	if len(r.targets) > 2*skimBacklog { // the other threads will mostly wait for this one
		p.settings = append(p.settings, "threads", strconv.Itoa(min(s.threads, 16)))
	}
	p.glance = func(at time.Duration, frame *astiav.Frame) error {
		if at > by {
			return errLateStart
		}
		by = endOfTime
		picture, err := shrinker.picture(frame)
		if err == nil {
			frames <- media.Frame{Picture: picture, Time: at}
		}
		return err
	}
	if err := p.decode(s.ctx); err != nil || by == endOfTime {
		return err
	}
	return errLateStart
}
