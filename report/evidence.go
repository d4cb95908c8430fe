package report

import (
	"fmt"
	"io"
	"slices"

	"framewise/bench"
)

// Coverage tells a question whose evidence the model never saw from one that it saw and failed.
type Coverage struct {
	// Share is of the answered questions that have evidence times: those with a sampled frame inside the evidence.
	Share Metric `json:"coverage"`
	// The main metrics, on those questions and on the others that have evidence times.
	Seen   Metrics `json:"seen"`
	Unseen Metrics `json:"unseen"`
}

// coverage is nil if no question has evidence times, or the frames are not known. Outcomes come by video.
func coverage(p *bench.Protocol, outcomes []bench.Outcome) *Coverage {
	share, seen := sightings(p, outcomes)
	if share == nil {
		return nil
	}
	split := map[bool]*sums{true: newSums(), false: newSums()}
	p.Measure(outcomes, false, func(item *bench.Item, measure string, value float64) {
		if saw, timed := seen[unitOf(item)]; timed {
			split[saw].add(measure, item.Video, value)
		}
	})
	return &Coverage{*share, split[true].metrics(MainMetrics(p)), split[false].metrics(MainMetrics(p))}
}

// sightings gives the coverage, and for each unit with evidence times whether it was seen.
func sightings(p *bench.Protocol, outcomes []bench.Outcome) (share *Metric, seen map[unit]bool) {
	if p.Settings["frames"] != "0" && !slices.ContainsFunc(outcomes, func(o bench.Outcome) bool { return len(o.Reply.FrameTimes) > 0 }) {
		return nil, nil
	}
	const measure = "seen"
	counts, seen := newSums(), map[unit]bool{}
	for i := range outcomes {
		o := &outcomes[i]
		if evidence := o.Evidence(); o.Score.Replied() && len(evidence) > 0 {
			saw := evidence.Seen(o.Reply.FrameTimes)
			seen[unitOf(o.Item)] = saw
			counts.add(measure, o.Video, map[bool]float64{true: 1}[saw])
		}
	}
	if m, ok := counts.metric(bench.Metric{Name: measure}); ok {
		return &m, seen
	}
	return nil, nil
}

func (s *Summary) writeEvidence(w io.Writer) {
	e := s.Evidence
	if e == nil {
		return
	}
	fmt.Fprintf(w, "Evidence coverage: %.1f%% (%s) of the %d questions with evidence times had a frame inside the evidence.\n", e.Share.Value, cell(e.Share.interval()), e.Share.N)
	if len(e.Seen)+len(e.Unseen) > 0 {
		fmt.Fprintln(w, "\tscore\t95% interval\tquestions")
	}
	for _, metric := range MainMetrics(s.protocol) {
		for i, part := range []Metrics{e.Seen, e.Unseen} {
			if m, ok := part[metric.Name]; ok {
				fmt.Fprintf(w, "%s, %s\t%5.1f\t%s\t%9d\n", metric.Name, []string{"seen", "unseen"}[i], m.Value, m.interval(), m.N)
			}
		}
	}
}
