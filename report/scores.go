package report

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"framewise/bench"
	"framewise/run"
	"framewise/score"
)

const (
	maxTagRows     = 60
	maxFailureRows = 10
	// quotedEnd is how much of a reply's end stands beside a disagreement.
	quotedEnd = 80
)

const tooFewVideos = "too few videos"

func (m Metric) interval() string {
	if m.TooFewVideos() {
		return tooFewVideos
	}
	return fmt.Sprintf("%5.1f to %5.1f", m.Low, m.High)
}

func (s *Summary) writeScores(w io.Writer) {
	if s.Benchmark != "" {
		fmt.Fprintln(w, s.Benchmark)
	}
	if len(s.Metrics) == 0 {
		return
	}
	var labels []string
	if s.Shard != "" {
		labels = append(labels, "shard "+s.Shard)
	}
	if !s.Complete {
		labels = append(labels, "INCOMPLETE")
	}
	other, otherName := s.OfficialMetrics, "\tofficial"
	if s.protocol.Official {
		other, otherName = s.CarefulMetrics, "\t careful"
	} else if other == nil {
		otherName = ""
	}
	fmt.Fprintf(w, "%s\tscore\t95%% interval\tquestions\tvideos%s\n", strings.Join(labels, ", "), otherName)
	for _, metric := range s.protocol.Metrics() {
		m, ok := s.Metrics[metric.Name]
		if !ok {
			continue
		}
		fmt.Fprintf(w, "%s\t%5.1f\t%s\t%9d\t%6d", metric.Name, m.Value, m.interval(), m.N, m.Videos)
		if second, ok := other[metric.Name]; ok {
			fmt.Fprintf(w, "\t%8.1f", second.Value)
		}
		fmt.Fprintln(w)
	}
}

// writeTags has a column for each main metric, and intervals if there is only one.
func (s *Summary) writeTags(w io.Writer) {
	shown := s.Metrics.Names(MainMetrics(s.protocol))
	if len(s.Tags) == 0 || len(shown) == 0 {
		return
	}
	header := shown
	if len(shown) == 1 {
		header = []string{shown[0], "95% interval"}
	}
	fmt.Fprintf(w, "\t%s\tquestions\n", strings.Join(header, "\t"))
	for _, name := range slices.Sorted(maps.Keys(s.Tags)) {
		if len(s.Tags[name]) > maxTagRows {
			fmt.Fprintf(w, "%s: %d values%s\tsee --json\n", cell(name), len(s.Tags[name]), strings.Repeat("\t", len(header)))
			continue
		}
		for _, value := range slices.Sorted(maps.Keys(s.Tags[name])) {
			metrics, questions := s.Tags[name][value], 0
			fmt.Fprint(w, cell(name+": "+value))
			for _, metric := range shown {
				text := "-"
				if m, ok := metrics[metric]; ok {
					text, questions = fmt.Sprintf("%.1f", m.Value), max(questions, m.N)
				}
				fmt.Fprintf(w, "\t%*s", max(5, len(metric)), text)
			}
			if len(shown) == 1 {
				fmt.Fprint(w, "\t", metrics[shown[0]].interval())
			}
			fmt.Fprintf(w, "\t%9d\n", questions)
		}
	}
}

func (s *Summary) writeCounts(w io.Writer) {
	say := func(applies bool, format string, args ...any) {
		if applies {
			fmt.Fprintf(w, format+"\n", args...)
		}
	}
	var counts []string
	for _, status := range statuses {
		if status != score.Refused || s.Counts[status] > 0 { // only served models refuse
			counts = append(counts, fmt.Sprintf("%d %s", s.Counts[status], strings.ReplaceAll(string(status), "_", " ")))
		}
	}
	say(true, "Questions: %s.", strings.Join(counts, ", "))
	scored := len(s.Metrics) > 0
	say(scored && s.Counts[score.Unparsed]+s.Counts[score.CutOff] > 0, "Replies from which no answer could be read score 0.")
	say(scored && s.Counts[score.Refused] > 0 && !s.protocol.ExcusesRefusals(), "Refusals score 0.")
	say(scored && s.Counts[score.Refused] > 0 && s.protocol.ExcusesRefusals(), "Refusals are left out, as the protocol has it.")
	say(scored && s.Counts[score.Failed]+s.Counts[score.Missing] > 0, "Failed and missing questions are left out.")
	m, hasAccuracy := s.Metrics[bench.Accuracy]
	say(hasAccuracy && s.unansweredPicks > 0, "Counted as wrong, they would make the accuracy %.1f.", m.Value*float64(m.N)/float64(m.N+s.unansweredPicks))
	say(s.Disagreeing > 0 && s.Disagreements == nil, "Replies that the two parsers read differently: %d. `framewise score --disagreements` lists them.", s.Disagreeing)
	say(s.unjudged > 0, "Replies that wait for a judge: %d. Without one, the scores above stand alone; --judge adds theirs, also to a finished run.", s.unjudged)
	if j := s.Judge; j != nil {
		say(true, "Judged by %s: %d graded, %d failed, %d missing.", cell(j.Model), j.Counts[score.Graded], j.Counts[score.Failed], j.Counts[score.Missing])
		say(j.Counts[score.Failed]+j.Counts[score.Missing] > 0, "Failed and missing judgements are left out, not counted as 0.")
	}
	say(s.Shard != "", "This is only shard %s: `framewise merge` joins the shards and scores the whole run.", s.Shard)
	say(len(s.ServedModels) > 1, "WARNING: these answers come from more than one model.")
	for _, name := range slices.Sorted(maps.Keys(s.ServedModels)) {
		say(true, "Answered by %s: %d.", cell(name), s.ServedModels[name])
	}
}

func (s *Summary) writeDepartures(w io.Writer) {
	for i, departure := range s.Departures {
		if i == 0 {
			fmt.Fprintln(w, "Departures from the published protocol:")
		}
		fmt.Fprintln(w, "-", cell(departure))
	}
}

func (s *Summary) writeDisagreements(w io.Writer) {
	for i, d := range s.Disagreements {
		if i == 0 {
			fmt.Fprintln(w, "id\tcareful\tofficial\tend of the reply")
		}
		reply := []rune(cell(d.Response))
		fmt.Fprintf(w, "%s\t%s\t%s\t%s\n", cell(d.ID), d.Careful, d.Official, string(reply[max(0, len(reply)-quotedEnd):]))
	}
}

func (s *Summary) writeFailures(w io.Writer) {
	if writeCauses(w, "Failed", s.Failures); s.Judge != nil {
		writeCauses(w, "Not judged", s.Judge.Failures)
	}
}

// writeCauses gives each cause one line, with the first few questions that it stopped.
func writeCauses(w io.Writer, label string, failures []run.Failure) {
	var causes []string
	ids := map[string][]string{}
	for _, failure := range failures {
		if ids[failure.Error] == nil {
			causes = append(causes, failure.Error)
		}
		ids[failure.Error] = append(ids[failure.Error], failure.ID)
	}
	for _, cause := range causes[:min(len(causes), maxFailureRows)] {
		fmt.Fprintf(w, "%s (%s): %s\n", label, cell(someOf(ids[cause])), cell(cause))
	}
	if len(causes) > maxFailureRows {
		fmt.Fprintf(w, "And %d more causes: see --json.\n", len(causes)-maxFailureRows)
	}
}

// someOf lists the first few names, and counts the rest.
func someOf(names []string) string {
	if len(names) > 4 {
		return fmt.Sprintf("%s, %d more", strings.Join(names[:3], ", "), len(names)-3)
	}
	return strings.Join(names, ", ")
}
