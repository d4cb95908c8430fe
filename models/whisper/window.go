package whisper

import (
	"context"
	"errors"
	"io"
	"math"
	"slices"

	"framewise/media"
)

// Loudness is measured in blocks of one tick, 20 ms.
const (
	second = media.SampleRate / tick
	// A burst is a tenth of a second that is burstRatio times louder, in some band, than a moment
	// within burstReach on either side. Speech is made of bursts at any volume; silence, hum and
	// steady noise have none.
	burstReach = second / 2
	burstRatio = 4 // 6 dB
	// faintest is the power of the least sound in 16-bit samples.
	faintest = 1e-10
	// margin is kept around bursts, for the soft edges of words. Less than slack beyond it is not worth cutting.
	margin, slack = second / 4, second / 2
	// A window ends at a pause between these blocks. Whisper leaves out, as unfinished, speech that goes on much later.
	earliestCut, latestCut = 20 * second, 28*second + second/2
)

// A window is a stretch of a track, of 30 s at most.
type window struct {
	start   int // in the track, in samples
	samples []float32
	level   []float64 // of each block, in dB
	burst   []bool
}

// bandCentres, in Hz, cover the frequencies at which speech is strong.
var bandCentres = [...]float64{300, 700, 1500, 3000}

func measure(start int, samples []float32) window {
	powers := bandPowers(samples)
	w := window{start, samples, make([]float64, len(powers)), make([]bool, len(powers))}
	for band := range bandCentres {
		// There is silence past both ends.
		smooth := slices.Repeat([]float64{faintest}, len(powers)+2)
		for i, power := range powers {
			w.level[i] += 10 * math.Log10(power[band]+faintest) / float64(len(bandCentres))
			near := powers[max(i-2, 0):min(i+3, len(powers))]
			for _, power := range near {
				smooth[i+1] += power[band] / float64(len(near))
			}
		}
		for i := 1; i <= len(powers); i++ {
			before, after := smooth[max(i-burstReach, 0):i], smooth[i+1:min(i+1+burstReach, len(smooth))]
			w.burst[i-1] = w.burst[i-1] || smooth[i] > burstRatio*max(slices.Min(before), slices.Min(after))
		}
	}
	return w
}

// bandPowers passes samples through a two-pole band-pass filter for each band.
func bandPowers(samples []float32) [][len(bandCentres)]float64 {
	var filters [len(bandCentres)]struct{ gain, a1, a2, s1, s2 float64 }
	for band, centre := range bandCentres {
		sin, cos := math.Sincos(2 * math.Pi * centre / media.SampleRate)
		width, f := sin/3, &filters[band]
		f.gain, f.a1, f.a2 = width/(1+width), 2*cos/(1+width), (width-1)/(1+width)
	}
	powers := make([][len(bandCentres)]float64, (len(samples)+tick-1)/tick)
	for i, sample := range samples {
		for band := range filters {
			f := &filters[band]
			state := float64(sample) + 1e-20 + f.a2*f.s2 + f.a1*f.s1 // the offset keeps silence from slow, denormal numbers
			out := f.gain * (state - f.s2)
			f.s1, f.s2 = state, f.s1
			powers[i/tick][band] += out * out * (1.0 / tick)
		}
	}
	return powers
}

func (w window) blocks() int { return len(w.level) }

// part returns the blocks from first up to end.
func (w window) part(first, end int) window {
	first, end = min(first, w.blocks()), min(end, w.blocks())
	return window{w.start + first*tick, w.samples[min(first*tick, len(w.samples)):min(end*tick, len(w.samples))], w.level[first:end], w.burst[first:end]}
}

// active returns the blocks from just before the first burst to just after the last. They are
// equal, and at the end, if there is none.
func (w window) active() (first, end int) {
	if first = slices.Index(w.burst, true); first < 0 {
		return w.blocks(), w.blocks()
	}
	for end = w.blocks(); !w.burst[end-1]; {
		end--
	}
	if first -= margin; first < slack {
		first = 0
	}
	if end += margin; end > w.blocks()-slack {
		end = w.blocks()
	}
	return first, end
}

// pause returns the middle of the quietest 0.3 s between two blocks. A second later counts as eager dB quieter.
func (w window) pause(first, end int, eager float64) (best int) {
	const reach = second * 3 / 20
	least := math.Inf(1)
	for i := max(first, reach); i < min(end, w.blocks()-reach); i++ {
		level := -eager * float64(i) / second
		for _, block := range w.level[i-reach : i+reach] {
			level += block / (2 * reach)
		}
		if level <= least {
			best, least = i, level
		}
	}
	return best
}

// A cutter divides a track into windows that start where something is heard, and end at a pause.
type cutter struct {
	track media.Track
	start int       // of the samples ahead
	ahead []float32 // never written over, since windows refer to it
	ended bool
}

// next returns io.EOF after the last window.
func (c *cutter) next(ctx context.Context) (window, error) {
	for {
		if err := c.fill(ctx); err != nil {
			return window{}, err
		}
		w := measure(c.start, c.ahead)
		first, _ := w.active()
		switch {
		case c.ended && first == w.blocks():
			return window{}, io.EOF
		case c.ended:
			c.pass(w)
			return w.part(first, w.blocks()), nil
		case first > 0:
			c.pass(w.part(0, min(first, w.blocks()-second))) // a burst may be just beginning
		default:
			w = w.part(0, w.pause(earliestCut, latestCut, 1))
			c.pass(w)
			return w, nil
		}
	}
}

func (c *cutter) pass(w window) { c.start, c.ahead = c.start+len(w.samples), c.ahead[len(w.samples):] }

func (c *cutter) fill(ctx context.Context) error {
	samples := make([]float32, windowSamples)
	n := copy(samples, c.ahead)
	for n < len(samples) && !c.ended {
		more, err := c.track.Read(ctx, samples[n:])
		if n, c.ended = n+more, errors.Is(err, io.EOF); err != nil && !c.ended {
			return err
		}
	}
	c.ahead = samples[:n]
	return nil
}
