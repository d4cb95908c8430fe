package stats

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/mathext"
)

// Difference is an estimate, and the two-sided p-value of its being 0. P is under 0.05 exactly if the interval excludes 0.
type Difference struct {
	Estimate
	P, Before, After float64
}

// Paired estimates how much a function of means rises from before to after. Both hold the same videos and counts,
// laid out as for Combined, and a question's score moves by about 1 at most. With too few videos there is no interval or P.
//
// It resamples by leaving out each video in turn. Unlike a bootstrap, that keeps its level on ten videos, and
// resolves the very small p-values that a correction for many comparisons needs.
func Paired(before, after [][]float64, combine func(means []float64) float64) (d Difference, enough bool) {
	earlier, later := newJackknife(before, combine), newJackknife(after, combine)
	d.Before, d.After, d.Value = earlier.whole, later.whole, later.whole-earlier.whole
	videos, questions := support(before)
	if videos < MinVideos {
		return d, false
	}
	n, changed := float64(len(before)), 0.0
	var total, squares float64
	for i := range before {
		shift := later.without(after[i]) - earlier.without(before[i]) - d.Value
		if total, squares = total+shift, squares+shift*shift; !slices.EqualFunc(before[i], after[i], nearly) {
			changed++
		}
	}
	// No resampling shows changes that the sample lacks, so one gain and one loss are added to the variance.
	// Each is a question; or while hardly any video has changed, nothing shows that it is less than a video.
	unseen := max(1/questions, 1/(float64(videos)*(1+changed)))
	deviation := math.Sqrt((n-1)/n*(squares-total*total/n) + 2*unseen*unseen)
	if math.IsNaN(deviation) { // the function is infinite without some video
		return d, false
	}
	half, t, freedom := criticalValue(videos)*deviation, d.Value/deviation, float64(videos-1)
	d.Low, d.High, d.P = d.Value-half, d.Value+half, mathext.RegIncBeta(freedom/2, 0.5, freedom/(freedom+t*t))
	return d, true
}

func nearly(a, b float64) bool { return math.Abs(a-b) < 1e-9 }

// support is the fewest videos and the most questions behind any of the means.
func support(videos [][]float64) (fewestVideos int, mostQuestions float64) {
	fewestVideos = len(videos)
	for count := 1; count < len(videos[0]); count += 2 {
		having, questions := 0, 0.0
		for _, video := range videos {
			if video[count] > 0 {
				having, questions = having+1, questions+video[count]
			}
		}
		fewestVideos, mostQuestions = min(fewestVideos, having), max(mostQuestions, questions)
	}
	return fewestVideos, mostQuestions
}

// A jackknife gives a function of means, on all videos or without one.
type jackknife struct {
	totals, means []float64
	combine       func(means []float64) float64
	whole         float64
}

func newJackknife(videos [][]float64, combine func(means []float64) float64) *jackknife {
	j := &jackknife{totals: sum(videos), means: make([]float64, len(videos[0])/2), combine: combine}
	j.whole = j.without(make([]float64, len(j.totals)))
	return j
}

func (j *jackknife) without(video []float64) float64 {
	for i := range j.means {
		j.means[i] = (j.totals[2*i] - video[2*i]) / (j.totals[2*i+1] - video[2*i+1])
	}
	return j.combine(j.means)
}

// Holm corrects a family of p-values, so that the chance of any false finding stays at the level that they are held to.
func Holm(p []float64) []float64 {
	order, corrected := make([]int, len(p)), make([]float64, len(p))
	for i := range order {
		order[i] = i
	}
	slices.SortFunc(order, func(a, b int) int { return cmp.Compare(p[a], p[b]) })
	highest := 0.0
	for rank, i := range order {
		highest = max(highest, min(1, float64(len(p)-rank)*p[i]))
		corrected[i] = highest
	}
	return corrected
}
