package check

import (
	"testing"
	"time"

	"framewise/decode"
	"framewise/internal/testvideo"
	"framewise/run"
	"framewise/sampler"
)

func TestEstimateEqualsARealVideoAtTheAssumedRate(t *testing.T) {
	path := testvideo.Make(t, testvideo.Options{Frames: 90, Rate: "30"})
	pool := sampler.NewPool(decode.Open, sampler.Budget{Threads: 1, Patience: time.Minute})
	for _, rule := range sampler.Rules() {
		for _, frames := range []int{1, 2, 7, 32, 200} {
			if rule == "keyframes" {
				continue // the estimate knows of none
			}
			picking := run.Picking{Frames: frames, Rule: rule}
			want, err := sampler.One(t.Context(), pool, path, picking.Spec(nil))
			if err != nil {
				t.Fatal(err)
			}
			got, err := estimate(t.Context(), picking, 3)
			if err != nil || len(got.Frames) != len(want.Frames) {
				t.Fatalf("%+v: %v, %v", picking, got, err)
			}
			for i, frame := range got.Frames {
				if (frame.Time - want.Frames[i].Time).Abs() > time.Microsecond {
					t.Errorf("%+v: frame %d is at %v, not %v", picking, i, frame.Time, want.Frames[i].Time)
				}
			}
		}
	}
}
