package sampler

import (
	"context"
	"errors"
	"reflect"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"framewise/media"
)

// These tests run on synctest's clock, so their times are exact.

// finishes samples videos of four one-second runs, started a moment apart, and returns when each ended.
func finishes(t *testing.T, budget Budget, memory int64) (ends [3]time.Duration) {
	synctest.Test(t, func(t *testing.T) {
		pool := poolOf(budget, map[string]*fakeVideo{"v": {total: 100, memory: memory, decoding: func(context.Context) { time.Sleep(time.Second) }}})
		start := time.Now()
		var all sync.WaitGroup
		for i := range ends {
			all.Go(func() {
				if _, err := One(t.Context(), pool, "v", Spec{Frames: 4}); err != nil {
					t.Error(err)
				}
				ends[i] = time.Since(start)
			})
			synctest.Wait()
		}
		all.Wait()
	})
	return ends
}

func TestCallsShareTheBudget(t *testing.T) {
	const s = time.Second
	for _, c := range []struct {
		name   string
		budget Budget
		memory int64
		want   [3]time.Duration
	}{
		{"threads", Budget{2, 1 << 20, time.Hour}, 1, [3]time.Duration{2 * s, 4 * s, 6 * s}},
		{"room for all", Budget{12, 1 << 20, time.Hour}, 100, [3]time.Duration{s, s, s}},
		{"bytes for two", Budget{12, 1000, time.Hour}, 100, [3]time.Duration{s, s, 2 * s}},
		{"each over the budget", Budget{12, 10, time.Hour}, 100, [3]time.Duration{s, 2 * s, 3 * s}},
		{"waiting is no stall", Budget{4, 1 << 20, 1500 * time.Millisecond}, 1, [3]time.Duration{s, 2 * s, 3 * s}},
	} {
		// The later two calls open their videos at the same instant, and either may be ready first.
		if got := finishes(t, c.budget, c.memory); got[0] != c.want[0] || max(got[1], got[2]) != c.want[2] || min(got[1], got[2]) < c.want[1] {
			t.Errorf("%s: the calls ended at %v, want %v", c.name, got, c.want)
		}
	}
}

func TestTheOldestCallsTasksRunFirst(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		threads, order := gate{idle: 1}, ""
		threads.submit(0, func() { time.Sleep(time.Second) })
		for _, name := range []string{"3a", "1a", "2a", "1b", "3b"} {
			threads.submit(int64(name[0]), func() { order += name })
		}
		time.Sleep(time.Minute)
		if synctest.Wait(); order != "1a1b2a3a3b" {
			t.Error(order)
		}
	})
}

func TestOnlyWorkWithoutProgressIsAStall(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		stuck := make(chan struct{})
		defer close(stuck)
		pool := NewPool(func(_ context.Context, path string, pulse func()) (media.Video, error) {
			return &fakeVideo{total: 10, decoding: func(context.Context) {
				for range 100 {
					time.Sleep(time.Second)
					pulse()
				}
				if path == "stuck" {
					<-stuck
				}
			}}, nil
		}, Budget{2, 1 << 20, 5 * time.Second})
		if _, err := One(t.Context(), pool, "slow", Spec{Frames: 1}); err != nil {
			t.Error(err)
		}
		if _, err := One(t.Context(), pool, "stuck", Spec{Frames: 1}); !errors.Is(err, ErrStalled) || !strings.HasPrefix(err.Error(), "stuck: ") {
			t.Errorf("got %v", err)
		}
	})
}

func TestACancelledCallFreesItsShare(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		pool := poolOf(Budget{1, 1, time.Hour}, map[string]*fakeVideo{
			"endless": {total: 10, decoding: func(ctx context.Context) { <-ctx.Done() }},
			"quick":   {total: 10},
		})
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		if _, err := One(ctx, pool, "endless", Spec{Frames: 5}); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("got %v", err)
		}
		if _, err := One(t.Context(), pool, "quick", Spec{Frames: 5}); err != nil {
			t.Error(err)
		}
	})
}

func TestASubstituteIsFlaggedAndInTimeOrder(t *testing.T) {
	pool := poolOf(ample, map[string]*fakeVideo{"v": {total: 100, damaged: 25 * frameLength}})
	clip, err := One(t.Context(), pool, "v", Spec{Frames: 2})
	if err != nil {
		t.Fatal(err)
	}
	first, second := clip.Frames[0], clip.Frames[1]
	if first.Substitute || first.RGB[0] != 75 || !second.Substitute || second.RGB[0] != 76 || second.Time != 76*frameLength || second.Wanted != time.Second {
		t.Errorf("got %+v and %+v", first, second)
	}
}

func TestTheFormatIsChosenForTheRealCount(t *testing.T) {
	spec := Spec{Frames: 32, Format: func(source media.Size, count int) (media.Format, error) {
		return media.Format{Size: media.Size{Width: count, Height: 2 * source.Height}}, nil
	}}
	clip, err := One(t.Context(), poolOf(ample, map[string]*fakeVideo{"v": {total: 5}}), "v", spec)
	if err != nil || clip.Asked != 32 || clip.Frames[4].Size != (media.Size{Width: 5, Height: 2}) || len(clip.Frames) != 5 || len(clip.Frames[4].RGB) != 5*2*3 {
		t.Errorf("got %+v, %v", clip, err)
	}
}

func TestClipsOfOneCallShareTheirFrames(t *testing.T) {
	var decoded atomic.Int32
	video := &fakeVideo{total: 120, damaged: 20 * frameLength, decoding: func(context.Context) { decoded.Add(1) }}
	pool := poolOf(ample, map[string]*fakeVideo{"v": video})
	// Frames 60; 20, 60 and 100; 60 and 7; and none.
	specs := []Spec{{Frames: 1}, {Frames: 3}, {Times: []time.Duration{60 * frameLength, 7*frameLength + 1}}, {Frames: 50, TimesOnly: true}}
	clips, err := pool.Sample(t.Context(), "v", specs...)
	if err != nil || decoded.Load() != 4 || len(clips[3].Frames) != 50 || clips[3].Frames[0].Picture != nil {
		t.Fatalf("%v, %d frames decoded", err, decoded.Load())
	}
	for i, spec := range specs {
		if alone, _ := One(t.Context(), pool, "v", spec); !reflect.DeepEqual(alone.Frames, clips[i].Frames) {
			t.Errorf("%+v: %v alone, %v together", spec, alone.Frames, clips[i].Frames)
		}
	}
}
