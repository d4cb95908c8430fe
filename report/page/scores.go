package page

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"framewise/report"
	"framewise/report/table"
	"framewise/score"
)

const (
	// A leaderboard with more metrics than this keeps only the main ones.
	maxLeaderboardMetrics = 5
	maxTagValues          = 60
)

// metrics names those that some run has.
func (b *Board) metrics(mainOnly bool) (names []string) {
	for _, metric := range b.entries[0].Protocol.Metrics() {
		if (metric.Main || !mainOnly) && slices.ContainsFunc(b.entries, func(e *entry) bool { return e.summary.Metrics[metric.Name].N > 0 }) {
			names = append(names, metric.Name)
		}
	}
	return names
}

func (b *Board) leadingMetrics() []string {
	return b.metrics(len(b.metrics(false)) > maxLeaderboardMetrics)
}

// ranking is the first metric on which every run could be compared with the first, or empty.
func (b *Board) ranking() string {
	for _, name := range b.leadingMetrics() {
		if !slices.ContainsFunc(b.entries[1:], func(e *entry) bool { return e.compared == nil || e.compared.Differences[name] == nil }) {
			return name
		}
	}
	return ""
}

func (e *entry) answered() (n int) {
	return len(e.Outcomes) - e.summary.Counts[score.Failed] - e.summary.Counts[score.Missing]
}

// caveats is what a reader must know before quoting a run's score.
func (e *entry) caveats() string {
	var said []string
	say := func(applies bool, format string, args ...any) {
		if applies {
			said = append(said, fmt.Sprintf(format, args...))
		}
	}
	s, settings := e.summary, e.Protocol.Settings
	say(!s.Complete, "INCOMPLETE")
	say(s.Shard != "", "shard %s", s.Shard)
	say(settings["limit"] != "", "limit %s", settings["limit"])
	say(settings["video_only"] == "on", "video only")
	say(settings["transcripts"] != "", "with transcripts")
	say(settings["descriptions"] != "", "with descriptions")
	say(settings["frames"] == "0", "no frames")
	say(settings["max_audio"] != "", "sound cut at %s s", settings["max_audio"])
	say(len(s.ServedModels) > 1, "answers from %d models", len(s.ServedModels))
	for _, status := range []score.Status{score.Unparsed, score.CutOff, score.Refused, score.Failed, score.Missing} {
		say(s.Counts[status] > 0, "%d %s", s.Counts[status], strings.ReplaceAll(string(status), "_", " "))
	}
	if s.Judge != nil {
		unjudged := s.Judge.Counts[score.Failed] + s.Judge.Counts[score.Missing]
		say(unjudged > 0, "%d not judged", unjudged)
	}
	return strings.Join(said, ", ")
}

func (b *Board) leaderboard(published []Published) {
	t, metrics, ranking := b.start("leaderboard", "Leaderboard", "", "run", "model"), b.leadingMetrics(), b.ranking()
	t.Add(table.Score, metrics...)
	t.Add(table.Count, "answered")
	t.Add(table.Text, "notes")
	addNote(t, "Scores are percentages, with 95%% intervals that resample whole videos. Unparsed and cut-off replies score 0; failed and missing questions are left out.")
	ranked := slices.Clone(b.entries)
	slices.SortStableFunc(ranked, func(x, y *entry) int {
		return cmp.Compare(y.summary.Metrics[ranking].Value, x.summary.Metrics[ranking].Value)
	})
	// One model for all is said once, to leave the room to the chart.
	model := b.entries[0].Manifest.Model
	oneModel := len(b.entries) > 1 && model != "" && !slices.ContainsFunc(b.entries, func(e *entry) bool { return e.Manifest.Model != model })
	if oneModel {
		addNote(t, "The measured model is %s.", model)
	}
	judged := map[string][]string{}
	for _, e := range ranked {
		row := []any{e.name, map[bool]string{false: e.Manifest.Model}[oneModel]}
		for _, name := range metrics {
			row = append(row, e.summary.Metrics[name])
		}
		if addRow(t, e.place, append(row, e.answered(), e.caveats())...); e.Judge != nil {
			judged[e.Judge.Model] = append(judged[e.Judge.Model], e.name)
		}
		if e.compared != nil && e.compared.Contrast != nil {
			for _, note := range e.compared.Notes {
				addNote(t, "%s: %s", e.name, note)
			}
		}
	}
	for _, judge := range slices.Sorted(maps.Keys(judged)) {
		if len(judged[judge]) == len(b.entries) {
			addNote(t, "The judge is %s.", judge)
		} else {
			addNote(t, "%s judged %s.", judge, strings.Join(judged[judge], ", "))
		}
	}
	if len(b.entries) > 1 && ranking != "" {
		addNote(t, "Measured runs are in order of %s.", ranking)
	}
	if slices.ContainsFunc(b.questions, func(q *question) bool { return slices.Contains(q.outcomes, nil) }) {
		addNote(t, "The runs do not all have the same questions, so only their paired differences compare like with like.")
	}
	addPublished(t, metrics, published)
}

func (b *Board) allMetrics() {
	metrics := b.metrics(false)
	if len(metrics) == len(b.leadingMetrics()) && !b.entries[0].Protocol.HasOfficialParser() {
		return
	}
	t := b.start("metrics", "All metrics", "", "metric", "run")
	t.Add(table.Score, "score", "by the official parser", "by the careful parser")
	t.Add(table.Count, "questions", "videos")
	for _, name := range metrics {
		for _, e := range b.entries {
			if m, ok := e.summary.Metrics[name]; ok {
				addRow(t, e.place, name, e.name, m, e.summary.OfficialMetrics[name], e.summary.CarefulMetrics[name], m.N, m.Videos)
			}
		}
	}
}

func (b *Board) differences(c *report.Comparison) {
	if len(b.entries) < 2 {
		return
	}
	// Questions are gained and lost over all tasks, while a metric may concern one.
	scope := map[bool]string{true: ", all tasks"}[slices.ContainsFunc(b.questions, func(q *question) bool { return q.Task != b.questions[0].Task })]
	for _, name := range b.leadingMetrics() {
		t := b.start("differences", "Paired differences from "+b.entries[0].name, name, "run")
		t.Add(table.Difference, "difference")
		t.Add(table.PValue, "p", "Holm's p")
		t.Add(table.Count, "questions", "gained"+scope, "lost"+scope)
		addNote(t, "Points on the questions that both runs answered, with 95%% intervals. %s", c.Correction)
		for _, e := range b.entries[1:] {
			if e.compared == nil {
				addNote(t, "%s has no answered question in common with it.", e.name)
				continue
			}
			if d := e.compared.Differences[name]; d != nil {
				addRow(t, e.place, e.name, estimate(t, d.Metric, d.P != nil), d.P, d.PHolm, d.N, len(e.compared.Gained), len(e.compared.Lost))
			}
			for _, note := range e.compared.Notes {
				addNote(t, "%s: %s", e.name, note)
			}
		}
	}
}

func (b *Board) shift() {
	t := b.start("shift", "Response to shifted labels", "", "run", "measured from")
	t.Add(table.Difference, "mean movement")
	t.Add(table.Amount, "median", "shift")
	t.Add(table.Text, "unit")
	t.Add(table.Count, "questions")
	for _, e := range b.entries {
		m := e.summary.Shift
		if e.compared != nil {
			m = cmp.Or(e.compared.Shift, m)
		}
		if m == nil {
			continue
		}
		addNote(t, "How much later the middles of the predicted spans lie. A model that reads the labels moves by the shift.")
		mean := report.Metric{Value: m.Mean}
		if m.Low != nil {
			mean.Low, mean.High = *m.Low, *m.High
		}
		addRow(t, e.place, e.name, cmp.Or(m.Against, "the true spans"), estimate(t, mean, m.Low != nil), m.Median, m.Shift, m.Unit, m.N)
	}
}

func (b *Board) breakdowns() {
	metrics, tags := b.metrics(true), map[string]map[string]bool{}
	for _, e := range b.entries {
		for name, values := range e.summary.Tags {
			if tags[name] == nil {
				tags[name] = map[string]bool{}
			}
			for value := range values {
				tags[name][value] = true
			}
		}
	}
	// Tags with too many values come last, so that the first shown has a chart.
	crowded := func(name string) int { return map[bool]int{true: 1}[len(tags[name]) > maxTagValues] }
	for _, name := range slices.SortedFunc(maps.Keys(tags), func(x, y string) int { return cmp.Or(crowded(x)-crowded(y), cmp.Compare(x, y)) }) {
		t := b.start("breakdown", "Scores by tag", name, "value", "run")
		t.Add(table.Score, metrics...)
		t.Add(table.Count, "questions")
		if crowded(name) > 0 {
			addNote(t, "This tag has %d values, and a table takes %d. “framewise score --json” gives them all.", len(tags[name]), maxTagValues)
			continue
		}
		for _, value := range slices.Sorted(maps.Keys(tags[name])) {
			for _, e := range b.entries {
				row, questions := []any{value, e.name}, 0
				for _, metric := range metrics {
					m := e.summary.Tags[name][value][metric]
					row, questions = append(row, m), max(questions, m.N)
				}
				if questions > 0 {
					addRow(t, e.place, append(row, questions)...)
				}
			}
		}
	}
}

func (b *Board) evidence() {
	timed := slices.DeleteFunc(slices.Clone(b.entries), func(e *entry) bool { return e.summary.Evidence == nil })
	if len(timed) == 0 {
		return
	}
	t := b.start("evidence", "Evidence coverage", "coverage", "run")
	t.Add(table.Score, "coverage")
	t.Add(table.Count, "questions")
	addNote(t, "Of the answered questions that have evidence times, the percentage with a sampled frame inside the evidence.")
	for _, e := range timed {
		addRow(t, e.place, e.name, e.summary.Evidence.Share, e.summary.Evidence.Share.N)
	}
	for _, name := range b.metrics(true) {
		t := b.start("evidence", "Evidence coverage", name+", seen or not", "evidence", "run")
		t.Add(table.Score, name)
		t.Add(table.Count, "questions")
		for _, side := range []string{"seen", "not seen"} {
			for _, e := range timed {
				if m, ok := map[string]report.Metrics{"seen": e.summary.Evidence.Seen, "not seen": e.summary.Evidence.Unseen}[side][name]; ok {
					addRow(t, e.place, side, e.name, m, m.N)
					addNote(t, "The score on the questions whose evidence was in a sampled frame, and on those whose evidence was in none.")
				}
			}
		}
	}
}
