package report

import (
	"math"
	"slices"

	"framewise/bench"
	"framewise/internal/fspath"
	"framewise/score"
	"framewise/score/stats"
)

// A unit is what is scored together: a group, or an item that has none.
type unit struct{ group, id string }

func unitOf(item *bench.Item) unit {
	if item.Group != "" {
		return unit{group: item.Group}
	}
	return unit{id: item.ID}
}

// SameQuestion reports whether two items ask the same, and have the same truth. The video may be in another folder or format.
func SameQuestion(a, b *bench.Item) bool {
	spanMatters := a.Task == bench.Temporal || a.Task == bench.Spatial
	return a.Task == b.Task && a.Question == b.Question && a.Answer == b.Answer && a.Reference == b.Reference && (a.Span == b.Span || !spanMatters) &&
		slices.Equal(a.Options, b.Options) && slices.Equal(a.Boxes, b.Boxes) && slices.Equal(a.BoxTimes, b.BoxTimes) &&
		(a.Video == b.Video || fspath.Stem(a.Video) == fspath.Stem(b.Video))
}

// Changed reports whether two runs both replied to an item, and gave different answers. Where no answer is read, the texts count.
func Changed(a, b *bench.Outcome) bool {
	switch {
	case !a.Score.Replied() || !b.Score.Replied():
		return false
	case a.Task == bench.Open || a.Task == bench.Unscored:
		return a.Reply.Text != b.Reply.Text
	}
	return a.Score.Status != b.Score.Status || !sameReading(a.Score, b.Score)
}

func sameReading(a, b score.Score) bool {
	return a.Answer == b.Answer && a.Span == b.Span && slices.Equal(a.Boxes, b.Boxes)
}

// A baseline is a run that others are paired with. Its outcomes come by video.
type baseline struct {
	protocol *bench.Protocol
	outcomes []bench.Outcome
}

// A pairing is the items that a baseline and another run have both answered.
type pairing struct {
	pairs     [][2]*bench.Outcome // in the baseline's order
	conflicts []string            // ids that stand for another question in each
}

// pair leaves out the whole unit of a conflict.
func (b baseline) pair(outcomes []bench.Outcome) (p pairing) {
	byID, spoilt := make(map[string]*bench.Outcome, len(outcomes)), map[unit]bool{}
	for i := range outcomes {
		byID[outcomes[i].ID] = &outcomes[i]
	}
	for i := range b.outcomes {
		switch first, other := &b.outcomes[i], byID[b.outcomes[i].ID]; {
		case other == nil:
		case !SameQuestion(first.Item, other.Item):
			p.conflicts, spoilt[unitOf(first.Item)] = append(p.conflicts, first.ID), true
		case first.Score.Replied() && other.Score.Replied():
			p.pairs = append(p.pairs, [2]*bench.Outcome{first, other})
		}
	}
	p.pairs = slices.DeleteFunc(p.pairs, func(pair [2]*bench.Outcome) bool { return spoilt[unitOf(pair[0].Item)] })
	return p
}

// sums adds up both runs' values, where both have one: a judgement may have failed, or a refusal be excused, in one alone.
func (b baseline) sums(pairs [][2]*bench.Outcome) (before, after *sums) {
	type value struct {
		measure string
		number  float64
	}
	before, after = newSums(), newSums()
	var sides [2][]bench.Outcome
	var earlier []value
	for rest := b.outcomes; len(pairs) > 0; {
		// A unit keeps its shape, with what either run lacks as missing from both.
		sides[0], sides[1], earlier = sides[0][:0], sides[1][:0], earlier[:0]
		for current := unitOf(rest[0].Item); len(rest) > 0 && unitOf(rest[0].Item) == current; rest = rest[1:] {
			first := bench.Outcome{Item: rest[0].Item, Score: score.Score{Status: score.Missing}}
			other := first
			if len(pairs) > 0 && pairs[0][0] == &rest[0] {
				first, other, pairs = *pairs[0][0], *pairs[0][1], pairs[1:]
				other.Item = first.Item
			}
			sides[0], sides[1] = append(sides[0], first), append(sides[1], other)
		}
		b.protocol.Measure(sides[0], false, func(_ *bench.Item, measure string, number float64) { earlier = append(earlier, value{measure, number}) })
		b.protocol.Measure(sides[1], false, func(item *bench.Item, measure string, number float64) {
			if i := slices.IndexFunc(earlier, func(v value) bool { return v.measure == measure }); i >= 0 {
				before.add(measure, item.Video, earlier[i].number)
				after.add(measure, item.Video, number)
			}
		})
	}
	return before, after
}

// Difference is a run's metric minus the first run's, in points, on the questions that both answered.
type Difference struct {
	Metric
	// First and Other are the two runs' scores on those questions.
	First float64 `json:"first"`
	Other float64 `json:"other"`
	// P is two-sided, and PHolm is corrected for its family. With too few videos both are nil, and the interval is the whole range.
	P     *float64 `json:"p"`
	PHolm *float64 `json:"p_holm"`
}

func onlyMean(means []float64) float64 { return means[0] }

// difference gives its figures times the scale. It has no value where the metric has none.
func difference(before, after *sums, metric bench.Metric, scale float64) (d Difference, ok bool) {
	earlier, n := before.table(metric)
	later, _ := after.table(metric)
	if n == 0 {
		return d, false
	}
	combine, bound := metric.Combine, math.Inf(1)
	if combine == nil {
		combine, bound = onlyMean, 1
	}
	e, enough := stats.Paired(earlier, later, combine)
	if enough {
		d.P = &e.P
	} else {
		e.Low, e.High = min(-1, e.Value), max(1, e.Value)
	}
	d.Metric = Metric{scale * e.Value, scale * max(-bound, e.Low), scale * min(bound, e.High), n, len(earlier)}
	d.First, d.Other = scale*e.Before, scale*e.After
	return d, !math.IsInf(e.Before+e.After, 0)
}
