package decode

import (
	"context"
	"errors"
	"testing"
	"time"

	"framewise/internal/testvideo"
	"framewise/media"
)

var thumbnail = media.Size{Width: 48, Height: 32}

func skimTimes(t *testing.T, path string) (times []time.Duration) {
	t.Helper()
	if _, err := Skim(t.Context(), path, thumbnail, 3, func() {}, func(frame media.Frame) { times = append(times, frame.Time) }); err != nil {
		t.Fatal(err)
	}
	return times
}

func TestSkimGivesEachFrameItsOwnPixels(t *testing.T) {
	for name, o := range map[string]testvideo.Options{
		"open groups":     {Frames: 300, Args: open264},
		"counted":         {Frames: 300, Args: open264, Name: "v.avi"},
		"rolling refresh": {Frames: 300, Args: x264 + "keyint=25:intra-refresh=1:bframes=0"},
		"one long group":  {Frames: 2*skimBacklog + 50, Args: x264 + "keyint=infinite"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			n := 0
			_, err := Skim(t.Context(), testvideo.Make(t, o), thumbnail, 3, func() {}, func(frame media.Frame) {
				if got := testvideo.Number(frame.Picture); got != n || frame.Size != thumbnail {
					t.Errorf("frame %d shows %d at %v", n, got, frame.Size)
				}
				n++
			})
			if err != nil || n != o.Frames {
				t.Errorf("%d frames, and %v", n, err)
			}
		})
	}
}

func TestSkimGoesOnAfterDamage(t *testing.T) {
	for _, name := range []string{"v.mp4", "v.mkv", "v.ts", "v.avi"} {
		path := rewrite(t, testvideo.Make(t, testvideo.Options{Name: name, Frames: 400, Args: groups}), func(data []byte) []byte {
			clear(data[len(data)/3:][:len(data)/10])
			return data
		})
		if times := skimTimes(t, path); len(times) < 250 || !near(times[len(times)-1], 399*time.Second/25) {
			t.Errorf("%s: %v", name, times)
		}
	}
}

func TestSkimStopsWithItsContext(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	_, err := Skim(ctx, testvideo.Make(t, testvideo.Options{Frames: 1000, Args: groups}), thumbnail, 1, func() {}, func(media.Frame) { cancel() })
	if !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}
