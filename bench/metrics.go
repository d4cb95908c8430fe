package bench

import (
	"fmt"
	"iter"

	"framewise/models"
	"framewise/score"
)

// Reply is a model's response, with what is needed to read it.
type Reply struct {
	models.Response
	BoxSpace [2]int // the width and height that its boxes are in; zero is the grid
	// FrameTimes are the seconds of the frames that the model was shown. Blind and imported replies have none.
	FrameTimes []float64
}

// Outcome is what became of an item.
type Outcome struct {
	*Item
	Reply Reply
	// Score is by the main parser, and Other by the second, where there is one.
	Score, Other score.Score
	// Judgement is set for a reply once the run has a judge: Graded, Failed, Missing, or Unscored if it has no rubric.
	// Verdict is what the judge wrote.
	Judgement score.Score
	Verdict   string
}

// Grade fills in the scores of an outcome's reply.
func (p *Protocol) Grade(o *Outcome) {
	var numbered []float64
	if p.numbersFrames() {
		numbered = o.Reply.FrameTimes
	}
	read := func(parser score.Parser) score.Score {
		s := o.scorer(parser, o.Reply.BoxSpace, numbered).Score(o.Reply.Response)
		if o.Task == Choice && o.Answer == "" && s.Status == score.Graded {
			s.Status = score.Unscored
		}
		return s
	}
	if o.Score = read(score.Parser{}); p.official == nil {
		return
	}
	if o.Other = read(*p.official); p.Official {
		o.Score, o.Other = o.Other, o.Score
	}
}

// Rubric is how a judge marks the item's reply, or nil if none does.
func (p *Protocol) Rubric(item *Item) *score.Rubric {
	if p.rubric == nil {
		return nil
	}
	return p.rubric(p, item)
}

// Metric is the mean of the measure of its name, or a function of the means of others. Either way it
// follows from each video's sums, so that any metric can be resampled.
type Metric struct {
	Name    string
	Of      []string // it has a value only if all of these have
	Combine func(means []float64) float64
	Main    bool // shown in breakdowns
}

// Accuracy is the metric of multiple-choice questions.
const Accuracy = "accuracy"

func mainMetric(name string) Metric { return Metric{Name: name, Main: true} }

func meanOf(name string, main bool, of ...string) Metric { return Metric{name, of, mean, main} }

func mean(values []float64) (total float64) {
	for _, value := range values {
		total += value
	}
	return total / float64(len(values))
}

// Metrics lists those that the benchmark can have, in the order to show them.
func (p *Protocol) Metrics() []Metric { return p.metrics }

// A noter takes one value of a measure, from 0 to 1.
type noter = func(measure string, value float64)

// Measure notes every value that the outcomes give, by their main scores or by their others.
func (p *Protocol) Measure(outcomes []Outcome, other bool, note func(item *Item, measure string, value float64)) {
	var current []Outcome
	noteCurrent := func(measure string, value float64) { note(current[0].Item, measure, value) }
	for group := range groups(outcomes) {
		current = append(current[:0], group...)
		for i := range current {
			if other && current[i].Score.Replied() {
				current[i].Score = current[i].Other
			}
		}
		if p.measure != nil {
			p.measure(p, current, noteCurrent)
		} else {
			measureTask(p, current, noteCurrent)
		}
	}
}

func groups(outcomes []Outcome) iter.Seq[[]Outcome] {
	return runs(outcomes, func(a, b *Outcome) bool { return a.Group != "" && a.Group == b.Group })
}

// runs cuts outcomes into stretches of neighbours that belong with their first.
func runs(outcomes []Outcome, together func(a, b *Outcome) bool) iter.Seq[[]Outcome] {
	return func(yield func([]Outcome) bool) {
		for len(outcomes) > 0 {
			n := 1
			for n < len(outcomes) && together(&outcomes[0], &outcomes[n]) {
				n++
			}
			if !yield(outcomes[:n]) {
				return
			}
			outcomes = outcomes[n:]
		}
	}
}

func measureTask(_ *Protocol, group []Outcome, note noter) {
	switch o := &group[0]; {
	case !o.Score.Replied():
	case o.Task == Choice && o.Answer != "":
		note(Accuracy, o.Score.Value)
	case o.Task == Temporal:
		note("miou", o.Score.Value)
		noteRecalls("", o.Score.Value, note)
	case o.Task == Spatial:
		note("box_iou", o.Score.Value)
	case o.Judgement.Status == score.Graded:
		note("judged", o.Judgement.Value)
	}
}

var (
	recallThresholds = []float64{0.3, 0.5, 0.7}
	recallNames      = []string{"r@0.3", "r@0.5", "r@0.7"}
	temporalMetrics  = append([]Metric{mainMetric("miou")}, recallMetrics("")...)
	choiceMetrics    = []Metric{mainMetric(Accuracy)}
)

func recallMetrics(prefix string) (metrics []Metric) {
	for _, name := range recallNames {
		metrics = append(metrics, Metric{Name: prefix + name})
	}
	return metrics
}

func noteRecalls(prefix string, iou float64, note noter) {
	for i, threshold := range recallThresholds {
		note(prefix+recallNames[i], oneIf(iou >= threshold))
	}
}

func oneIf(condition bool) float64 {
	if condition {
		return 1
	}
	return 0
}

// tags makes an item's from names and values in turn, without those that are empty.
func tags(pairs ...any) map[string]string {
	made := map[string]string{}
	for i := 0; i < len(pairs); i += 2 {
		if value := fmt.Sprint(pairs[i+1]); pairs[i+1] != nil && value != "" {
			made[fmt.Sprint(pairs[i])] = value
		}
	}
	return made
}

// lengthGroup names a video's length, given where medium and long ones begin.
func lengthGroup(duration, medium, long float64) string {
	switch {
	case duration < medium:
		return "short"
	case duration < long:
		return "medium"
	}
	return "long"
}
