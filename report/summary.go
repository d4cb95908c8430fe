// Package report turns a run's results and progress into tables for the terminal.
package report

import (
	"framewise/bench"
	"framewise/run"
	"framewise/score"
)

// Summary is the outcome of a run, in the form that --json prints.
type Summary struct {
	Benchmark string  `json:"benchmark,omitempty"` // with its options
	Metrics   Metrics `json:"metrics"`
	// Tags holds the metrics by a tag's name, then by its value.
	Tags   map[string]map[string]Metrics `json:"tags"`
	Counts map[score.Status]int          `json:"counts"`
	// Complete says that no question or judgement failed or is missing. Those are left out of the metrics.
	Complete   bool          `json:"complete"`
	Departures []string      `json:"departures,omitempty"`
	Failures   []run.Failure `json:"failures,omitempty"`

	// Where replies are read in two ways, one of these has the metrics by the way that is not the main one.
	OfficialMetrics Metrics `json:"official_metrics,omitempty"`
	CarefulMetrics  Metrics `json:"careful_metrics,omitempty"`
	// Disagreeing counts the replies that the two read differently, and Disagreements lists them on request.
	Disagreeing   int            `json:"disagreeing,omitempty"`
	Disagreements []Disagreement `json:"disagreements,omitempty"`

	Evidence *Coverage `json:"evidence,omitempty"`
	Shift    *Movement `json:"shift,omitempty"` // from the true spans

	Judge *Judging    `json:"judge,omitempty"`
	Usage []run.Usage `json:"usage,omitempty"`
	// Shard, as i/n, says that all this is of one part of a run.
	Shard        string         `json:"shard,omitempty"`
	ServedModels map[string]int `json:"served_models,omitempty"`

	protocol        *bench.Protocol
	unansweredPicks int // multiple-choice questions that failed or are missing
	unjudged        int // replies that have a rubric, in a run with no judge
}

// Judging is what became of the replies that have a rubric.
type Judging struct {
	Model    string               `json:"model"`
	Counts   map[score.Status]int `json:"counts"`
	Failures []run.Failure        `json:"failures,omitempty"`
}

// Disagreement is a reply that Framewise and a benchmark's own parser read differently.
type Disagreement struct {
	ID       string `json:"id"`
	Careful  string `json:"careful"`
	Official string `json:"official"`
	Response string `json:"response"`
}

var statuses = []score.Status{score.Graded, score.Unparsed, score.CutOff, score.Refused, score.Unscored, score.Failed, score.Missing}

// Summarize computes the metrics, overall and for each tag.
func Summarize(results *run.Results, listDisagreements bool) *Summary {
	p := results.Protocol
	s := &Summary{
		Benchmark: p.Title(), Counts: map[score.Status]int{}, Departures: p.Departures(), Failures: results.Failures, Usage: results.Usage,
		Shard: results.Shard.String(), ServedModels: results.ServedModels, protocol: p,
	}
	for _, status := range statuses {
		s.Counts[status] = 0
	}
	if results.Judge != nil {
		s.Judge = &Judging{results.Judge.Model, map[score.Status]int{score.Graded: 0, score.Failed: 0, score.Missing: 0}, results.JudgeFailures}
	}
	for i := range results.Outcomes {
		s.count(&results.Outcomes[i], listDisagreements)
	}
	s.Complete = s.Counts[score.Failed]+s.Counts[score.Missing] == 0 && (s.Judge == nil || s.Judge.Counts[score.Failed]+s.Judge.Counts[score.Missing] == 0)
	outcomes := byVideo(results.Outcomes)
	s.estimate(outcomes)
	s.Evidence, s.Shift = coverage(p, outcomes), offsetFromTruth(p, outcomes)
	return s
}

func (s *Summary) count(o *bench.Outcome, listDisagreements bool) {
	s.Counts[o.Score.Status]++
	switch {
	case !o.Score.Replied():
		if o.Task == bench.Choice {
			s.unansweredPicks++
		}
		return
	case s.protocol.Rubric(o.Item) == nil:
	case s.Judge == nil:
		s.unjudged++
	default:
		s.Judge.Counts[o.Judgement.Status]++
	}
	careful, official := o.Score, o.Other
	if s.protocol.Official {
		careful, official = official, careful
	}
	if !s.protocol.HasOfficialParser() || sameReading(careful, official) {
		return
	}
	if s.Disagreeing++; listDisagreements {
		s.Disagreements = append(s.Disagreements, Disagreement{o.ID, careful.Reading(), official.Reading(), o.Reply.Text})
	}
}
