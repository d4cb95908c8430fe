package stats

import (
	"math"
	"slices"
	"testing"
)

func TestKnownIntervals(t *testing.T) {
	halves := slices.Repeat([][]float64{{10, 10}, {0, 10}}, 5000)
	for name, c := range map[string]struct {
		videos [][]float64
		want   Estimate
	}{
		"too few videos":                 {[][]float64{{50, 100}, {50, 100}}, Estimate{0.5, 0, 1}},
		"all right: 10 / (10 + 2.262^2)": {slices.Repeat([][]float64{{8, 8}}, 10), Estimate{1, 0.6615, 1}},
		"many: 1.96 x 0.5 / sqrt(10000)": {halves, Estimate{0.5, 0.4902, 0.5098}},
	} {
		got := Mean(c.videos)
		if got.Value != c.want.Value || math.Abs(got.Low-c.want.Low) > 0.001 || math.Abs(got.High-c.want.High) > 0.001 {
			t.Errorf("%s: got %v, want %v", name, got, c.want)
		}
		if again := Mean(c.videos); again != got {
			t.Errorf("%s: got %v, then %v", name, got, again)
		}
	}
}

func near(a, b float64) bool { return math.Abs(a-b) < 1e-6 }

func TestAPartWithTooFewVideos(t *testing.T) {
	videos := append(slices.Repeat([][]float64{{3, 4, 0, 0}, {1, 4, 0, 0}}, 50), []float64{2, 4, 50, 100})
	if e := Combined(videos, average); e != (Estimate{0.5, 0, 1}) {
		t.Error(e)
	}
	if d, enough := Paired(videos, videos, average); enough {
		t.Error(d)
	}
}

// On videos of one size the jackknife is the paired t-test. The figures are those of scipy.stats.ttest_rel.
func TestPairedAgainstScipy(t *testing.T) {
	const questions = 1e7 // so that one more gain and loss add nothing
	var before, after [][]float64
	for range 50 {
		for i, percent := range []float64{31, 52, 18, 77, 64, 40, 25, 59} {
			before = append(before, []float64{percent / 100 * questions, questions})
			after = append(after, []float64{[]float64{45, 30, 39, 80, 51, 28, 47, 57}[i] / 100 * questions, questions})
		}
	}
	d, _ := Paired(before, after, only)
	if !near(d.Low, -0.0014807) || !near(d.High, 0.0289807) || math.Abs(d.P-0.0766925) > 1e-5 {
		t.Error(d)
	}
	if back, _ := Paired(after, before, only); !near(back.Low, -d.High) || !near(back.P, d.P) {
		t.Error(back)
	}
}

func TestFewChanges(t *testing.T) {
	before := slices.Repeat([][]float64{{5, 10}}, 100)
	// If 3% of videos changed wholly, 100 would show none of them 5% of the time.
	if d, _ := Paired(before, before, only); d.Value != 0 || d.P != 1 || d.High < 0.028 || d.Low != -d.High {
		t.Errorf("identical answers: %v", d)
	}
	// By the sign test, 6 gains and no loss are the fewest that show a difference.
	for gains := 1; gains <= len(before); gains++ {
		d, _ := Paired(before, append(slices.Repeat([][]float64{{6, 10}}, gains), before[gains:]...), only)
		if found := d.P < 0.05; found != (d.Low > 0) || found && gains < 6 || !found && gains > 7 {
			t.Errorf("%d gains: %v", gains, d)
		}
	}
}

func TestHolm(t *testing.T) {
	// Sorted and multiplied by 5, 4, 3, 2 and 1, they are 0.025, 0.04, 0.09, 0.08 and 0.6; none may be less than the one before.
	if got := Holm([]float64{0.04, 0.6, 0.005, 0.03, 0.01}); !slices.EqualFunc(got, []float64{0.09, 0.6, 0.025, 0.09, 0.04}, near) {
		t.Error(got)
	}
}
