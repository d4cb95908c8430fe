package page

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"framewise/report"
	"framewise/report/table"
	"framewise/run"
)

// A pass is the work behind one run, or behind all the variants of an ablation.
type pass struct {
	run.Usage
	name  string
	place int
}

func (b *Board) passes() (passes []pass) {
	counted, ablations := map[time.Time]bool{}, 0
	for _, e := range b.entries {
		var starts []run.Usage
		p := pass{name: e.name, place: e.place}
		for _, start := range e.Usage {
			if start.Variants > 1 && counted[start.Started.UTC()] {
				continue
			}
			if starts = append(starts, start); start.Variants > 1 {
				counted[start.Started.UTC()], p.Variants = true, start.Variants
			}
		}
		if p.Variants > 1 {
			if p.name, p.place = fmt.Sprintf("all %d variants", p.Variants), 0; ablations > 0 {
				p.name += " with " + e.name
			}
			ablations++
		}
		if p.Usage = report.TotalUsage(starts); starts != nil {
			passes = append(passes, p)
		}
	}
	return passes
}

func (p pass) stages() []stage {
	m := p.Model
	work := func(count int, unit string, d time.Duration) string {
		if d <= 0 {
			return ""
		}
		return fmt.Sprintf("%d %s, %.1f a second", count, unit, float64(count)/d.Seconds())
	}
	local := m.Served == nil
	return []stage{
		{"checking videos", p.Checking, "", true}, {"loading the model", p.Loading, "", local},
		{"answering", p.Answering, work(p.Answers, "answers", p.Answering), true},
		{"answering: vision", m.Vision, work(m.Pictures, "pictures", m.Vision), local},
		{"answering: prefill", m.Prefill, work(m.PrefillTokens, "tokens", m.Prefill), local},
		{"answering: decode", m.Decode, work(m.OutputTokens, "tokens", m.Decode), local},
		{"answering: starved of frames", m.Starved, "", true}, {"sampling frames", p.Sampling, "", true},
	}
}

type stage struct {
	name    string
	took    time.Duration
	work    string
	applies bool
}

func (b *Board) usage() {
	passes := b.passes()
	if passes == nil {
		return
	}
	t := b.start("time", "Time per stage", "", "stage", "run")
	t.Add(table.Amount, "seconds")
	t.Add(table.Text, "work")
	addNote(t, "Sampling runs beside the model, and is summed over threads. The model's stages are summed over devices, and all are summed over a run's starts.")
	for i := range passes[0].stages() {
		for _, p := range passes {
			if s := p.stages()[i]; s.applies {
				addRow(t, p.place, s.name, p.name, s.took.Seconds(), s.work)
			}
		}
	}
	t = b.start("resources", "Devices and memory", "", "run", "device")
	t.Add(table.Amount, "GPU busy, %", "GPU memory, GB", "host memory, GB")
	t.Add(table.Count, "requests", "prompt tokens", "output tokens")
	for _, p := range passes {
		var busy, memory, requests, prompt, output any
		if gpu := p.Model.GPU; gpu != nil {
			busy, memory = 100*gpu.BusyShare, float64(gpu.PeakMemory)/1e9
		}
		if served := p.Model.Served; served != nil {
			p.Device = "a server" // its address is not for a page that is passed around
			requests, prompt, output = served.Requests, served.PromptTokens, p.Model.OutputTokens
		}
		addRow(t, p.place, p.name, p.Device, busy, memory, float64(p.PeakMemory)/1e9, requests, prompt, output)
	}
}

func (e *entry) settings() run.Settings {
	all := run.Settings{"model": e.Manifest.Model}
	add := func(prefix string, settings run.Settings) {
		for name, value := range settings {
			all[prefix+name] = value
		}
	}
	add("", e.Manifest.Settings)
	if add("model.", e.Manifest.ModelSettings); e.Judge != nil {
		all["judge"] = e.Judge.Model
		add("judge.", e.Judge.Settings)
		add("judge.model.", e.Judge.ModelSettings)
	}
	return all
}

func (b *Board) settings() {
	differing, shared := b.start("settings", "Settings", "differing", "setting", "run", "value"), b.start("settings", "Settings", "shared", "setting", "value")
	all, names := make([]run.Settings, len(b.entries)), run.Settings{}
	for i, e := range b.entries {
		all[i] = e.settings()
		maps.Copy(names, all[i])
	}
	for _, name := range slices.Sorted(maps.Keys(names)) {
		first := all[0][name]
		other := slices.IndexFunc(all, func(s run.Settings) bool { return s[name] != first })
		if other < 0 && first != "" && !strings.Contains(name, "prompt.") { // each question shows its prompt
			addRow(shared, 0, name, first)
		}
		for i := 0; other > 0 && i < len(all); i++ {
			rival := map[bool]string{true: all[other][name], false: first}[all[i][name] == first]
			addRow(differing, i+1, name, b.entries[i].name, report.Abbreviate(all[i][name], rival))
		}
	}
}

func (b *Board) departures() {
	t := b.start("departures", "Departures from the published protocol", "", "departure", "runs")
	var lines []string
	runs := map[string][]string{}
	for _, e := range b.entries {
		for _, line := range e.summary.Departures {
			if runs[line] = append(runs[line], e.name); len(runs[line]) == 1 {
				lines = append(lines, line)
			}
		}
	}
	for _, line := range lines {
		addRow(t, 0, line, map[bool]string{true: "all", false: strings.Join(runs[line], ", ")}[len(runs[line]) == len(b.entries)])
	}
}
