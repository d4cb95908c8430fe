package report

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"framewise/bench"
	"framewise/models"
	"framewise/run"
	"framewise/score"
	"framewise/score/stats"
)

// Comparison sets every run against the first, in the form that --json prints.
type Comparison struct {
	// Metrics are the last run's differences.
	Metrics Differences    `json:"metrics"`
	Runs    []*ComparedRun `json:"runs"`
	// Main and Secondary name the metrics that some run has, in the order to show them.
	Main      []string `json:"main_metrics"`
	Secondary []string `json:"secondary_metrics,omitempty"`
	// Correction says over which comparisons the p-values are corrected.
	Correction string `json:"correction,omitempty"`
}

// Differences are by the metric's name.
type Differences map[string]*Difference

// ComparedRun is one run of a comparison.
type ComparedRun struct {
	Name string `json:"name"`
	Dir  string `json:"dir,omitempty"`
	// Metrics and Coverage are its own, on all that it answered.
	Metrics  Metrics `json:"metrics"`
	Coverage *Metric `json:"coverage,omitempty"`
	Answered int     `json:"answered"`
	// Unanswered counts the questions that failed or are missing.
	Unanswered int `json:"unanswered"`
	// Unread counts those that were unparsed or cut off: a run can lose by the form of its replies alone.
	Unread int `json:"unread"`
	// Settings has its values of those that differ between any of the runs.
	Settings run.Settings `json:"settings"`
	Shift    *Movement    `json:"shift,omitempty"`
	// Contrast is nil for the first run.
	*Contrast
}

// Contrast is how a run differs from the first, on the Common questions that both answered.
type Contrast struct {
	Common      int         `json:"common"`
	Differences Differences `json:"differences"`
	// The ids of the questions that only this run, or only the first, has right.
	Gained []string `json:"gained"`
	Lost   []string `json:"lost"`
	// Conflicts are ids that stand for another question or truth in each run, and are left out.
	Conflicts []string `json:"conflicts,omitempty"`
	Notes     []string `json:"notes,omitempty"`
}

// Compare pairs every run with the first. It changes none of them.
func Compare(names []string, runs []*run.Results) (*Comparison, error) {
	if len(runs) == 0 || len(names) != len(runs) {
		return nil, errors.New("there are no runs to compare")
	}
	c, sides := &Comparison{Metrics: Differences{}}, make([]baseline, len(runs))
	settings := make([]run.Settings, len(runs))
	for i, r := range runs {
		if own, first := benchmarkOf(r), benchmarkOf(runs[0]); own != first {
			return nil, fmt.Errorf("%s is a run of %s, and %s of %s: only runs of one benchmark can be compared", names[0], first, names[i], own)
		}
		sides[i], settings[i] = readLike(runs[0], r), settingsOf(r)
	}
	varying, failures := worthListing(settings), make([]error, len(runs))
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i, side := range sides {
		own := &ComparedRun{Name: names[i], Dir: runs[i].Dir, Settings: run.Settings{}}
		for _, name := range varying {
			own.Settings[name] = settings[i][name]
		}
		c.Runs = append(c.Runs, own)
		group.Go(func() error {
			own.describe(side)
			if from := shiftReference(settings, i); from != i && isShifted(side.protocol) {
				own.Shift = sides[from].movementOf(side, names[from])
			}
			if i > 0 {
				own.Contrast, failures[i] = contrast(sides[0], side, runs[0], runs[i])
			}
			return nil
		})
	}
	_ = group.Wait() // none fails
	for i, err := range failures {
		if err != nil {
			return nil, fmt.Errorf("%s and %s %w", names[0], names[i], err)
		}
	}
	if last := c.Runs[len(runs)-1]; last.Contrast != nil {
		c.Metrics = last.Differences
	}
	c.listMetrics(runs[0].Protocol)
	c.correct()
	return c, nil
}

func benchmarkOf(r *run.Results) string {
	return cmp.Or(r.Protocol.Settings["benchmark"], "a question file")
}

// readLike scores a run by the first one's parser, so that no difference is the parsers'.
func readLike(first, r *run.Results) baseline {
	outcomes := byVideo(r.Outcomes)
	if r.Protocol.Official != first.Protocol.Official {
		outcomes = slices.Clone(outcomes)
		for i := range outcomes {
			if o := &outcomes[i]; o.Score.Replied() {
				o.Score, o.Other = o.Other, o.Score
			}
		}
	}
	return baseline{r.Protocol, outcomes}
}

func (c *ComparedRun) describe(own baseline) {
	c.Metrics = measured(own.protocol, own.outcomes, false).metrics(own.protocol.Metrics())
	c.Coverage, _ = sightings(own.protocol, own.outcomes)
	for i := range own.outcomes {
		if own.outcomes[i].Score.Replied() {
			c.Answered++
		} else {
			c.Unanswered++
		}
		if status := own.outcomes[i].Score.Status; status == score.Unparsed || status == score.CutOff {
			c.Unread++
		}
	}
}

func contrast(first, other baseline, firstRun, otherRun *run.Results) (*Contrast, error) {
	c := &Contrast{Differences: Differences{}, Gained: []string{}, Lost: []string{}}
	if firstRun.Protocol.Official != otherRun.Protocol.Official {
		c.Notes = append(c.Notes, "Its replies are read by the first run's parser, not by its own protocol's.")
	}
	if obstacle := judgingObstacle(firstRun, otherRun); obstacle != "" {
		c.Notes = append(c.Notes, "Judged scores are not compared: "+obstacle+".")
		other.outcomes = slices.Clone(other.outcomes)
		for i := range other.outcomes {
			other.outcomes[i].Judgement = score.Score{}
		}
	}
	p := first.pair(other.outcomes)
	c.Common, c.Conflicts = len(p.pairs), p.conflicts
	if len(p.conflicts) > 0 {
		c.Notes = append(c.Notes, fmt.Sprintf("Ids that have another question, video or truth in the first run are left out: %d, such as %q.", len(p.conflicts), p.conflicts[0]))
	}
	switch {
	case c.Common == 0 && len(p.conflicts) > 0:
		return nil, fmt.Errorf("have no answered question in common: ids such as %q have another question, video or truth in each", p.conflicts[0])
	case c.Common == 0:
		return nil, errors.New("have no answered question in common")
	}
	before, after := first.sums(p.pairs)
	for _, metric := range first.protocol.Metrics() {
		if d, ok := difference(before, after, metric, 100); ok {
			c.Differences[metric.Name] = &d
		}
	}
	for _, pair := range p.pairs {
		was, knownBefore := first.protocol.Right(pair[0])
		switch is, known := first.protocol.Right(pair[1]); {
		case !knownBefore || !known || was == is:
		case is:
			c.Gained = append(c.Gained, pair[0].ID)
		default:
			c.Lost = append(c.Lost, pair[0].ID)
		}
	}
	return c, nil
}

// judgingObstacle says why two runs' judgements cannot be compared, if they cannot.
func judgingObstacle(a, b *run.Results) string {
	switch {
	case a.Judge == nil && b.Judge == nil:
		return ""
	case a.Judge == nil || b.Judge == nil:
		return "only one of it and the first run has a judge"
	case a.Protocol.Settings["protocol"] != b.Protocol.Settings["protocol"]:
		return "its protocol has other rubrics than the first run's"
	}
	first, other := judgeSettings(a.Judge), judgeSettings(b.Judge)
	differing := slices.DeleteFunc(varyingSettings(first, other), func(name string) bool {
		return strings.HasPrefix(name, promptPrefix) && (first[name] == "" || other[name] == "") // a rubric that none of a run's questions needs
	})
	if len(differing) == 0 {
		return ""
	}
	return "its judge differs from the first run's in " + strings.Join(differing, ", ")
}

// judgeSettings has the judge's name only if no loaded model has told its content, since a folder may move.
func judgeSettings(j *run.Judge) run.Settings {
	settings := run.Settings{}
	if len(j.ModelSettings) == 0 {
		settings["model"] = j.Model
	}
	maps.Copy(settings, j.ModelSettings)
	maps.Copy(settings, j.Settings)
	return settings
}

// settingsOf joins a run's settings, its model's and the model's name.
func settingsOf(r *run.Results) run.Settings {
	settings := run.Settings{modelSetting: r.Manifest.Model}
	maps.Copy(settings, r.Protocol.Settings)
	for name, value := range r.Manifest.ModelSettings {
		settings[modelSetting+"."+name] = value
	}
	if settings["frames"] != "" {
		settings[timeModeSetting] = cmp.Or(settings[timeModeSetting], string(models.Native))
	}
	return settings
}

const (
	modelSetting = "model"
	promptPrefix = "prompt."
)

// varyingSettings names those that are not the same in all.
func varyingSettings(all ...run.Settings) []string {
	varying := map[string]bool{}
	for _, settings := range all {
		for name, value := range settings {
			if slices.ContainsFunc(all, func(other run.Settings) bool { return other[name] != value }) {
				varying[name] = true
			}
		}
	}
	return slices.Sorted(maps.Keys(varying))
}

// worthListing names the settings that vary, but for built-in prompts that vary only because they describe the timestamps.
func worthListing(all []run.Settings) []string {
	varying := varyingSettings(all...)
	sameTiming := func(a, b run.Settings) bool {
		return a[timeModeSetting] == b[timeModeSetting] && a[timeFormatSetting] == b[timeFormatSetting]
	}
	return slices.DeleteFunc(varying, func(name string) bool {
		return strings.HasPrefix(name, promptPrefix) && !slices.ContainsFunc(all, func(a run.Settings) bool {
			return a["prompts"] != "built-in" || slices.ContainsFunc(all, func(b run.Settings) bool { return sameTiming(a, b) && a[name] != b[name] })
		})
	})
}

// shiftReference is the run that has true labels and is otherwise the same, or else the first.
func shiftReference(settings []run.Settings, shifted int) int {
	return max(0, slices.IndexFunc(settings, func(other run.Settings) bool {
		return other[timeModeSetting] == string(models.Text) && !slices.ContainsFunc(varyingSettings(other, settings[shifted]), func(name string) bool {
			return name != timeModeSetting && name != timeShiftSetting && name != modelSetting
		})
	}))
}

// movementOf measures a shifted run's spans from the baseline's.
func (b baseline) movementOf(shifted baseline, name string) *Movement {
	m := movement(shifted.protocol, func(yield func(*bench.Outcome, score.Span) bool) {
		for _, pair := range b.pair(shifted.outcomes).pairs {
			if statesSpan(pair[0]) && !yield(pair[1], pair[0].Score.Span) {
				return
			}
		}
	})
	if m != nil {
		m.Against = name
	}
	return m
}

func (c *Comparison) listMetrics(p *bench.Protocol) {
	c.Main = []string{}
	for _, metric := range p.Metrics() {
		switch {
		case !slices.ContainsFunc(c.Runs, func(r *ComparedRun) bool { return r.Metrics[metric.Name].N > 0 }):
		case metric.Main:
			c.Main = append(c.Main, metric.Name)
		default:
			c.Secondary = append(c.Secondary, metric.Name)
		}
	}
}

// correct keeps the secondary metrics apart: there can be dozens, and they would drown a finding on a main one.
func (c *Comparison) correct() {
	var families []string
	for i, names := range [][]string{c.Main, c.Secondary} {
		var members []*Difference
		var p []float64
		for _, r := range c.Runs[1:] {
			for _, name := range names {
				if d := r.Differences[name]; d != nil && d.P != nil {
					members, p = append(members, d), append(p, *d.P)
				}
			}
		}
		for j, corrected := range stats.Holm(p) {
			members[j].PHolm = &corrected
		}
		if len(p) > 0 {
			families = append(families, fmt.Sprintf("%d on %s metrics", len(p), []string{"main", "secondary"}[i]))
		}
	}
	if len(families) > 0 {
		c.Correction = "Holm's p corrects for all runs' tests: " + strings.Join(families, ", and separately ") + "."
	}
}
