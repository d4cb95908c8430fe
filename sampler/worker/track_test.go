package worker

import (
	"context"
	"errors"
	"io"
	"os"
	"testing"
	"time"

	"framewise/media"
)

const rampLength = 2*media.SampleRate + 123

// ramp is a track whose samples are their own numbers. It ends with its error.
type ramp struct {
	next int
	end  error
}

func openRamp(_ context.Context, path string, _ func()) (media.Track, error) {
	switch path {
	case "mute":
		return nil, media.ErrNoSound
	case "cut":
		return &ramp{end: errors.New("cut off")}, nil
	}
	return &ramp{end: io.EOF}, nil
}

func (*ramp) Duration() time.Duration { return time.Minute }
func (*ramp) Close()                  {}

func (r *ramp) Read(_ context.Context, samples []float32) (n int, _ error) {
	if r.next == rampLength {
		return 0, r.end
	}
	for ; n < len(samples) && r.next < rampLength; n, r.next = n+1, r.next+1 {
		samples[n] = float32(r.next)
	}
	return n, nil
}

func TestTrackComesThroughWhole(t *testing.T) {
	open := func(path string) (media.Track, error) {
		return OpenTrack(t.Context(), []string{os.Args[0], path, "sound"}, time.Minute)
	}
	if _, err := open("mute"); !errors.Is(err, media.ErrNoSound) {
		t.Errorf("mute: %v", err)
	}
	for path, end := range map[string]string{"whole": io.EOF.Error(), "cut": "cut off"} {
		track, err := open(path)
		if err != nil {
			t.Fatal(err)
		}
		defer track.Close()
		total, samples := 0, make([]float32, 7001)
		for n := 0; err == nil; total += n {
			n, err = track.Read(t.Context(), samples)
			for i, sample := range samples[:n] {
				if sample != float32(total+i) {
					t.Fatalf("%s: sample %d is %v", path, total+i, sample)
				}
			}
		}
		if total != rampLength || err.Error() != end || track.Duration() != time.Minute {
			t.Errorf("%s: %d samples of %v, and then %v", path, total, track.Duration(), err)
		}
	}
}
