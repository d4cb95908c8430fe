package bench

import (
	"slices"
	"testing"

	"framewise/internal/testenv"
	"framewise/score"
)

func TestEvidence(t *testing.T) {
	for step, want := range map[string]Evidence{
		"She leaves [00:07:14->00:07:54]":                  {{434, 474}},
		"Note: twice [01:00:00 -> 01:00:02][2:05→2:06.5].": {{3600, 3602}, {125, 126.5}},
		"They meet (0:10 - 0:20, 0:30 to 0:40)":            {{10, 20}, {30, 40}},
		"He works (hard) from 9:00 to 17:00.":              nil,
		"Backwards [00:02:00->00:01:00]":                   nil,
		"She may not want it.":                             nil,
	} {
		if got := (&Item{Steps: []string{step}}).Evidence(); !slices.Equal(got, want) {
			t.Errorf("%s: got %v, want %v", step, got, want)
		}
	}
	boxed := (&Item{Span: score.Span{2.4, 5}, BoxTimes: []float64{2, 3, 4}}).Evidence()
	if !boxed.Seen([]float64{0, 2}) || !boxed.Seen([]float64{5}) || boxed.Seen([]float64{1.9, 5.1}) || boxed.Seen(nil) {
		t.Error(boxed)
	}
}

// The published rows have 28 steps with a time.
func TestEvidenceOfPublishedSteps(t *testing.T) {
	protocol, _ := Choose("vrbench", nil)
	items, err := protocol.Load(testenv.Shared(t, "annotations/vrbench"))
	spans := 0
	for i := range items {
		spans += len(items[i].Evidence())
	}
	if err != nil || spans != 28 {
		t.Error(spans, err)
	}
}
