package main

import (
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"framewise/report"
	"framewise/run"
)

// maxVariants is far more than can be read in a table, or told apart after correcting for their number.
const maxVariants = 256

type ablateCmd struct {
	runCmd
	factors []factor
}

// Help says what may vary, with an example.
func (*ablateCmd) Help() string {
	return "It takes the flags of run. Give any of these a list, as in --frames 0,8,32: --" + strings.Join(ablatable, ", --") + ". " +
		"Each combination becomes a run folder in --out, and is compared with the first.\n\n" +
		"Example:\n\n\tframewise ablate questions.jsonl --model HuggingFaceTB/SmolVLM2-256M-Video-Instruct --out runs/times --timestamps none,text,drawn --frames 8,16"
}

func (c *ablateCmd) Run(app *app) error {
	names, setups, err := c.variants(app)
	if err != nil {
		return err
	}
	var all []run.Settings
	for _, s := range setups {
		all = append(all, s.Settings)
	}
	app.noteUnused(all...)
	shared := maps.Clone(all[0])
	maps.DeleteFunc(shared, func(name, value string) bool {
		return slices.ContainsFunc(all, func(s run.Settings) bool { return s[name] != value })
	})
	overview := report.Settings(fmt.Sprintf("Ablation of %s (%s, variants: %d)", c.Benchmark, setups[0].extent(), len(setups)), shared) +
		"\nVariants: " + strings.Join(names, ", ")
	if c.DryRun {
		app.note(overview)
		return c.preview(app, setups...)
	}
	if err := run.CheckAblation(c.Out); err != nil {
		return err
	}
	err = c.answer(app, func() error {
		app.note(overview)
		return run.ListVariants(c.Out, names)
	}, setups...)
	if err != nil {
		return err
	}
	return printAblation(app, c.Out, c.Bench.Parser, c.JSON)
}

// A variant is a setup, and every combination of the factors' values that resolves to it.
type variant struct {
	setup
	choices [][]int
}

// variants resolves each combination as run would, with the last factor changing fastest. Those that ask the
// same are one variant: a blind one, for instance, has no timestamps.
func (c *ablateCmd) variants(app *app) (names []string, setups []setup, _ error) {
	combinations := [][]int{nil}
	for _, f := range c.factors {
		if len(combinations)*len(f.values) > maxVariants {
			return nil, nil, usageErrorf("the lists make more than %d combinations", maxVariants)
		}
		var longer [][]int
		for _, choice := range combinations {
			for i := range f.values {
				longer = append(longer, append(slices.Clone(choice), i))
			}
		}
		combinations = longer
	}
	var variants []variant
	var first *setup
	for _, choice := range combinations {
		for i, f := range c.factors {
			f.field.Set(f.values[choice[i]])
		}
		flags := c.runCmd
		s, err := flags.resolve(app, first)
		if err != nil {
			return nil, nil, err
		}
		same := slices.IndexFunc(variants, func(v variant) bool { return asksTheSame(v.Settings, s.Settings) })
		if first = &s; same < 0 {
			same, variants = len(variants), append(variants, variant{setup: s})
		}
		variants[same].choices = append(variants[same].choices, choice)
	}
	if len(variants) < 2 {
		return nil, nil, usageErrorf("nothing varies: give a flag several values that matter, as in --timestamps none,text or --frames 0,32")
	}
	answered := run.AnsweredIn(c.Out)
	for _, v := range variants {
		name := answered.NameFor(c.nameOf(v), v.Settings)
		if slices.Contains(names, name) {
			return nil, nil, usageErrorf("two variants would both be named %s: rename one of the folders that they take", name)
		}
		if c.Out != "" {
			v.dir = filepath.Join(c.Out, name)
		}
		names, setups = append(names, name), append(setups, v.setup)
	}
	return names, setups, nil
}

func asksTheSame(a, b run.Settings) bool {
	a, b = maps.Clone(a), maps.Clone(b)
	if a["frames"] == "0" {
		for _, name := range []string{"fps", "sampling", "frame_size", "max_pixels", "frames_as"} {
			a[name], b[name] = "", ""
		}
	}
	return maps.Equal(a, b)
}

var unfitForName = regexp.MustCompile(`[^\pL\pN.-]+`)

// nameOf has the factors that make the variant what it is, as in timestamps-text_frames-32.
func (c *ablateCmd) nameOf(v variant) string {
	var words []string
	for i, f := range c.factors {
		own := v.choices[0][i]
		taken := map[int]bool{}
		for _, choice := range v.choices {
			taken[choice[i]] = true
		}
		if len(taken) < len(f.values) {
			words = append(words, f.flag+"-"+unfitForName.ReplaceAllString(filepath.Base(f.texts[own]), ""))
		}
	}
	return strings.Join(words, "_")
}

// printAblation compares the variants in a folder. It returns exitSomeFailed if any question or judgement failed.
func printAblation(app *app, dir, parser string, asJSON bool) error {
	dirs, err := run.Expand([]string{dir})
	if err != nil {
		return err
	}
	runs, err := readRuns(dirs, parser)
	if err != nil {
		return err
	}
	var failed []string
	for _, r := range runs {
		if failures := slices.Concat(r.Failures, r.JudgeFailures); len(failures) > 0 {
			failed = append(failed, fmt.Sprintf("%s: %d, such as %s: %s", r.Dir, len(failures), failures[0].ID, failures[0].Error))
		}
	}
	if usage := report.TotalUsage(runs[0].Usage); usage.Variants > 0 {
		app.note(fmt.Sprintf("All variants together: %d answers in %.1f s, from %d decoded frames, %d encoded pictures and %d prefilled tokens.",
			usage.Answers, usage.Answering.Seconds(), usage.FramesDecoded, usage.Model.Pictures, usage.Model.PrefillTokens))
	}
	if err = printComparison(app, runNames(dirs), runs, asJSON); failed == nil {
		return err
	}
	return statusError{errors.Join(fmt.Errorf("some questions or judgements failed%s:\n  %s", tryAgain, strings.Join(failed, "\n  ")), err), exitSomeFailed}
}
