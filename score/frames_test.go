package score

import (
	"testing"

	"framewise/models"
)

func TestFrameNumbersBecomeTimes(t *testing.T) {
	for reply, want := range map[string]Span{
		`{"start_time": 2, "end_time": 4}`:   {6, 20},
		`{"start_frame": 1, "end_frame": 1}`: {2, 2},
		"From frame 1 to Frame #3.":          {2, 10},
		"Frames 2-3":                         {6, 10},
		"between frames 0 and 2.5":           {0, 8},
		"[4, 6]":                             {20, 40},
		"from 3 to 4 seconds":                {3, 4},
	} {
		if got := (Interval{Frames: []float64{2, 6, 10, 20}}).Score(models.Response{Text: reply}); got.Status != Graded || got.Span != want {
			t.Errorf("%s: %+v, want %v", reply, got, want)
		}
	}
}
