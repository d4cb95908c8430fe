// Package stats computes 95% intervals and paired tests on plain numbers, treating each video as one observation.
package stats

import (
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/mathext"
)

// MinVideos is the fewest videos from which an interval is estimated.
const MinVideos = 5

const (
	resamples = 2000
	// maxDraws bounds a resample's cost. Beyond it the spread of smaller resamples is scaled down,
	// which is accurate with that many videos.
	maxDraws = 1000
)

// Estimate is a value and its 95% interval.
type Estimate struct{ Value, Low, High float64 }

// Mean estimates the mean score per question, for scores from 0 to 1. Each video gives the sum of its
// scores and their count, which is not 0. With too few videos the interval is the whole range.
func Mean(videos [][]float64) Estimate {
	e := Combined(videos, func(means []float64) float64 { return means[0] })
	e.High = min(1, e.High)
	return e
}

// Combined estimates a rising function of several means, which gives 0 to 1 or more. Each video gives a sum
// and a count for each mean; some video has a count for each. With too few videos behind any of them, or where
// a resample makes the function infinite, the interval is the whole range.
func Combined(videos [][]float64, combine func(means []float64) float64) Estimate {
	totals := sum(videos)
	whole, means := make([]float64, len(totals)/2), make([]float64, len(totals)/2)
	for i := range whole {
		whole[i] = totals[2*i] / totals[2*i+1]
	}
	value := combine(whole)
	unknown := Estimate{value, 0, max(1, value)}
	if fewest, _ := support(videos); fewest < MinVideos {
		return unknown
	}
	e := bootstrap(videos, func(totals []float64) float64 {
		for i := range means {
			if means[i] = whole[i]; totals[2*i+1] > 0 { // a resample may lack one of the parts
				means[i] = totals[2*i] / totals[2*i+1]
			}
		}
		return combine(means)
	})
	// A bootstrap cannot show outcomes that the sample lacks, so near 0 and 1 it is far too tight.
	// Each mean's own least interval moves the function; those moves add up as if they were independent.
	var reach [2]float64
	for i := range whole {
		copy(means, whole)
		for side, end := range leastInterval(videos, i, whole[i]) {
			means[i] = end
			reach[side] = math.Hypot(reach[side], combine(means)-value)
		}
	}
	if e.High = max(e.High, value+reach[1]); !(e.High < math.Inf(1)) {
		return unknown
	}
	return Estimate{value, max(0, min(e.Low, value-reach[0])), e.High}
}

// leastInterval is Wilson's for one of the means, as if its questions were independent.
func leastInterval(videos [][]float64, part int, mean float64) [2]float64 {
	var having, n, squares float64
	fractional := false
	for _, video := range videos {
		if total, count := video[2*part], video[2*part+1]; count > 0 {
			having, n, squares = having+1, n+count, squares+(total-mean*count)*(total-mean*count)
			fractional = fractional || total != math.Trunc(total)
		}
	}
	variance := max(0, mean*(1-mean))
	if squares < 1e-18 { // where all videos agree, nothing shows that a video's questions are more than one observation
		n = having
	} else if fractional { // such scores vary less than those of 0 or 1
		variance = min(variance, squares/n)
	}
	z := criticalValue(int(having))
	center, half := mean+z*z/(2*n), z*math.Sqrt(variance/n+z*z/(4*n*n))
	return [2]float64{max(0, (center-half)/(1+z*z/n)), min(1, (center+half)/(1+z*z/n))}
}

// bootstrap resamples whole videos, with a fixed seed, for any metric of the per-video sums. It takes
// the expanded percentiles of Hesterberg (2015), since plain ones are too narrow on small samples.
func bootstrap(videos [][]float64, metric func(totals []float64) float64) Estimate {
	totals := sum(videos)
	value := metric(totals)
	random := rand.NewPCG(1, 2)
	n, draws := float64(len(videos)), min(len(videos), maxDraws)
	columns := make([][][2]float64, len(totals)/2) // of a sum and its count
	for _, video := range videos {
		for c := range columns {
			columns[c] = append(columns[c], [2]float64(video[2*c:]))
		}
	}
	values, drawn := make([]float64, resamples), make([]uint32, draws+1)
	for i := range values {
		for j := 0; j < draws; j += 2 { // each half of a random word picks a video
			word := random.Uint64()
			drawn[j], drawn[j+1] = uint32(word>>32*uint64(len(videos))>>32), uint32(uint64(uint32(word))*uint64(len(videos))>>32)
		}
		for c, column := range columns {
			var total, count float64
			for _, video := range drawn[:draws] {
				total, count = total+column[video][0], count+column[video][1]
			}
			totals[2*c], totals[2*c+1] = total, count
		}
		values[i] = value + (metric(totals)-value)*math.Sqrt(float64(draws)/n)
	}
	slices.Sort(values)
	z := criticalValue(len(videos)) * math.Sqrt(n/(n-1))
	tail := int(math.Erfc(z/math.Sqrt2) / 2 * resamples)
	return Estimate{value, values[tail], values[resamples-1-tail]}
}

// criticalValue is Student's t for 95%. Gonum's distuv has it too, but links a megabyte of linear algebra.
func criticalValue(videos int) float64 {
	freedom := float64(videos - 1)
	return math.Sqrt(freedom * (1/mathext.InvRegIncBeta(freedom/2, 0.5, 0.05) - 1))
}

func sum(videos [][]float64) []float64 {
	totals := make([]float64, len(videos[0]))
	for _, video := range videos {
		for i, value := range video {
			totals[i] += value
		}
	}
	return totals
}
