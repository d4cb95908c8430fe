package media

import (
	"encoding/json"
	"math"
	"os"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
)

// signal is that of tools/reference/whisper.py.
func signal(length int) []float32 {
	samples := make([]float32, length)
	for i := range samples {
		if n, all := float64(i), float64(length); i/4000 != 2 {
			samples[i] = float32(0.5 * math.Sin(n*n*1.5/all+1) * math.Pow(0.01, n/all))
		}
	}
	return samples
}

func TestLogMelEqualsTransformers(t *testing.T) {
	type summary struct {
		Bins, Length                int
		ByFrame, ByBin, First, Last []float32
	}
	var cases []summary
	data, _ := os.ReadFile("testdata/mel.json")
	if err := json.Unmarshal(data, &cases); err != nil {
		t.Fatal(err)
	}
	for _, want := range cases {
		bins, features := want.Bins, LogMel(signal(want.Length), want.Bins)
		frames := len(features) / bins
		got := summary{bins, want.Length, make([]float32, frames), make([]float32, bins), features[:bins], features[len(features)-bins:]}
		for i, value := range features {
			got.ByFrame[i/bins] += value / float32(bins)
			got.ByBin[i%bins] += value / float32(frames)
		}
		if diff := cmp.Diff(want, got, cmpopts.EquateApprox(0, 2e-4)); diff != "" {
			t.Errorf("%d bins, %d samples:\n%s", bins, want.Length, diff)
		}
	}
}

func BenchmarkLogMel(b *testing.B) {
	samples := signal(30 * SampleRate)
	for b.Loop() {
		LogMel(samples, 80)
	}
}
