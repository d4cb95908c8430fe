package stats

import (
	"flag"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

var thorough = flag.Bool("thorough", false, "simulate 2,000 benchmarks of each size, up to 1,000 videos")

// A simulation draws benchmarks whose true scores are known.
type simulation struct {
	*rand.Rand
	videos []simulatedVideo
}

type simulatedVideo struct {
	ease float64
	luck [][2]float64 // of each question, for each of two measures
}

// ease averages 0.5, and makes the answers on one video correlate by 0.27.
func (s *simulation) ease() float64 { return 0.05 + 0.9*s.Float64() }

// draw makes videos of 2 to 14 questions.
func (s *simulation) draw(count int) {
	s.videos = make([]simulatedVideo, count)
	for i := range s.videos {
		s.videos[i].ease = s.ease()
		for range 2 + s.IntN(13) {
			s.videos[i].luck = append(s.videos[i].luck, [2]float64{s.Float64(), s.Float64()})
		}
	}
}

// answer gives each video's sums of two measures: one of 0 or 1 that averages level, and a fractional one that averages
// half of it. A share of the model's ease with a video, and of its luck with a question, is its own.
func (s *simulation) answer(level, own float64) (sums [][]float64) {
	for _, video := range s.videos {
		ease, questions := (1-own)*video.ease+own*s.ease(), float64(len(video.luck))
		row := []float64{0, questions, 0, questions}
		for _, luck := range video.luck {
			if s.Float64() < own {
				luck = [2]float64{s.Float64(), s.Float64()}
			}
			if luck[0] < ease*2*level {
				row[0]++
			}
			row[2] += ease * 2 * level * luck[1]
		}
		sums = append(sums, row)
	}
	return sums
}

func measure(i int, sums [][]float64) (videos [][]float64) {
	for _, row := range sums {
		videos = append(videos, row[2*i:][:2])
	}
	return videos
}

func only(means []float64) float64    { return means[0] }
func average(means []float64) float64 { return (means[0] + means[1]) / 2 }
func logMean(means []float64) float64 { return -(math.Log(1-means[0]) + math.Log(1-means[1])) / 2 }

func (e Estimate) covers(truth float64) bool { return e.Low <= truth && truth <= e.High }

func at(level float64) []float64 { return []float64{level, level / 2} }

// pairedCovers compares a baseline with a run that averages 0.5.
func (s *simulation) pairedCovers(before, own float64, composite bool) bool {
	a, b, combine := s.answer(before, 0), s.answer(0.5, own), average
	if !composite {
		a, b, combine = measure(0, a), measure(0, b), only
	}
	d, _ := Paired(a, b, combine)
	return d.covers(combine(at(0.5)) - combine(at(before)))
}

// anyFinding compares five variants that are no better than their baseline.
func (s *simulation) anyFinding() bool {
	baseline, p := measure(0, s.answer(0.5, 0)), make([]float64, 5)
	for i := range p {
		d, _ := Paired(baseline, measure(0, s.answer(0.5, 0.5)), only)
		p[i] = d.P
	}
	return slices.Min(Holm(p)) < 0.05
}

func TestSimulatedRates(t *testing.T) {
	trials, sizes := 500, []int{10, 30}
	if *thorough {
		trials, sizes = 2000, []int{MinVideos, 10, 30, 100, 1000}
	}
	for _, c := range []struct {
		name        string
		least, most float64
		holds       func(s *simulation) bool
	}{
		{"mean covers", 0.92, 0.98, func(s *simulation) bool { return Mean(measure(0, s.answer(0.5, 0))).covers(0.5) }},
		{"mean near 0 covers", 0.92, 1, func(s *simulation) bool { return Mean(measure(0, s.answer(0.02, 0))).covers(0.02) }},
		{"fractional mean covers", 0.92, 0.98, func(s *simulation) bool { return Mean(measure(1, s.answer(0.5, 0))).covers(0.25) }},
		{"average covers", 0.92, 0.98, func(s *simulation) bool { return Combined(s.answer(0.5, 0), average).covers(average(at(0.5))) }},
		{"average near 0 covers", 0.92, 1, func(s *simulation) bool { return Combined(s.answer(0.02, 0), average).covers(average(at(0.02))) }},
		{"log mean covers", 0.92, 0.98, func(s *simulation) bool { return Combined(s.answer(0.5, 0), logMean).covers(logMean(at(0.5))) }},
		{"difference covers", 0.92, 0.99, func(s *simulation) bool { return s.pairedCovers(0.4, 0.5, false) }},
		{"difference of averages covers", 0.92, 0.99, func(s *simulation) bool { return s.pairedCovers(0.4, 0.5, true) }},
		{"difference of few answers covers", 0.92, 1, func(s *simulation) bool { return s.pairedCovers(0.49, 0, false) }},
		{"false finding", 0.01, 0.07, func(s *simulation) bool { return !s.pairedCovers(0.5, 0.5, false) }},
		{"false finding among five", 0, 0.07, (*simulation).anyFinding},
	} {
		var rates []float64
		for _, size := range sizes {
			s, held := &simulation{Rand: rand.New(rand.NewPCG(7, uint64(size)))}, 0.0
			for range trials {
				if s.draw(size); c.holds(s) {
					held++
				}
			}
			rates = append(rates, 100*held/float64(trials))
			if rate := held / float64(trials); size > MinVideos && (rate < c.least || rate > c.most) {
				t.Errorf("%s, %d videos: %.3f", c.name, size, rate)
			}
		}
		t.Logf("%-34s%5.1f%% with %d videos", c.name, rates, sizes)
	}
}
