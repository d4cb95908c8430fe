package media

import (
	"math"
	"runtime"
	"slices"

	"golang.org/x/sync/errgroup"
	"gonum.org/v1/gonum/dsp/fourier"
)

const (
	// MelHop is the number of samples from one frame of features to the next: 10 ms.
	MelHop = 160
	// melWindow is the number of samples in a frame, which is centred on its time.
	melWindow = 400
	// melFloor is the log10 of the least power, and melRange how far below the loudest a value may lie.
	melFloor, melRange = -10, 8
	// melJob is the number of frames that one goroutine takes.
	melJob = 500
)

// LogMel returns the features that transformers' WhisperFeatureExtractor gives for samples, but as
// [frames, bins], with len(samples)/MelHop frames. A caller whose model pads its input pads first.
func LogMel(samples []float32, bins int) []float32 {
	frames := len(samples) / MelHop
	if frames == 0 {
		return nil
	}
	features, filters := make([]float32, frames*bins), melFilters(bins)
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for first := 0; first < frames; first += melJob {
		group.Go(func() error {
			logPowers(features[first*bins:min(first+melJob, frames)*bins], samples, first, filters)
			return nil
		})
	}
	_ = group.Wait() // no job fails
	least := slices.Max(features) - melRange
	for i, value := range features {
		features[i] = (max(value, least) + 4) / 4
	}
	return features
}

// logPowers fills features with the log10 of each filter's power, from frame first on.
func logPowers(features, samples []float32, first int, filters []melFilter) {
	var hann, frame [melWindow]float64
	for i := range hann {
		hann[i] = (1 - math.Cos(2*math.Pi*float64(i)/melWindow)) / 2
	}
	fft, spectrum := fourier.NewFFT(melWindow), make([]complex128, melWindow/2+1)
	start := first*MelHop - melWindow/2
	for row := range slices.Chunk(features, len(filters)) {
		heard := mirrored(samples, start)
		start += MelHop
		if !slices.ContainsFunc(heard, func(sample float32) bool { return sample != 0 }) {
			for bin := range row { // padding, most often
				row[bin] = melFloor
			}
			continue
		}
		for i, sample := range heard {
			frame[i] = float64(sample) * hann[i]
		}
		fft.Coefficients(spectrum, frame[:])
		for bin, filter := range filters {
			power := 0.0
			for i, c := range spectrum[filter.first:][:len(filter.weights)] {
				power += filter.weights[i] * (real(c)*real(c) + imag(c)*imag(c))
			}
			row[bin] = max(float32(math.Log(power)*math.Log10E), melFloor)
		}
	}
}

// mirrored returns a frame's samples, reflected where it reaches past either end.
func mirrored(samples []float32, start int) []float32 {
	if start >= 0 && start+melWindow <= len(samples) {
		return samples[start : start+melWindow]
	}
	frame, period := make([]float32, melWindow), 2*(len(samples)-1)
	for i := range frame {
		at := (start + i + period) % period
		frame[i] = samples[min(at, period-at)]
	}
	return frame
}

// melFilter is a triangle over the spectrum's lines from first on.
type melFilter struct {
	first   int
	weights []float64
}

// melFilters are of equal area and evenly spaced on Slaney's scale, which is linear up to 1 kHz
// (15 mel) and logarithmic above.
func melFilters(bins int) []melFilter {
	step := math.Log(6.4) / 27
	top := 15 + math.Log(SampleRate/2/1000)/step
	hertz := func(edge int) float64 {
		mel := top * float64(edge) / float64(bins+1)
		if mel < 15 {
			return mel * 1000 / 15
		}
		return 1000 * math.Exp(step*(mel-15))
	}
	const line = SampleRate / melWindow // in Hz
	filters := make([]melFilter, bins)
	for bin := range filters {
		low, peak, high := hertz(bin), hertz(bin+1), hertz(bin+2)
		filter := &filters[bin]
		filter.first = int(low/line) + 1
		for f := float64(filter.first * line); f < high; f += line {
			filter.weights = append(filter.weights, min((f-low)/(peak-low), (high-f)/(high-peak))*2/(high-low))
		}
	}
	return filters
}
