package main

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"strings"

	"framewise/bench"
	"framewise/internal/fspath"
	"framewise/models"
	"framewise/report"
	"framewise/run"
)

type runCmd struct {
	Benchmark    string   `arg:"" help:"A question file, or with --data one of: ${benchmarks}."`
	Out          string   `placeholder:"DIR" help:"The run folder. The same command resumes it. Only --dry-run can do without."`
	Videos       string   `placeholder:"DIR" help:"Where the videos are (default: --data, or the question file's folder)."`
	Limit        int      `placeholder:"N" help:"Take only this many videos, chosen by --seed, with all their questions."`
	Shard        string   `placeholder:"I/N" help:"Answer only the i-th of n parts, for merge to join (default: all, or this task's part of a Slurm job array)."`
	DryRun       bool     `help:"Count the requests and images that are left, and ask nothing."`
	JSON         bool     `help:"Print the result as one JSON object."`
	Answer       string   `default:"text" enum:"text,likelihood" help:"text, or likelihood for the most probable option letter of a local model."`
	Boxes        string   `default:"model" enum:"model,grid,pixels" help:"Ask for and read boxes on a grid to 1000, in the frames' pixels, or as the model was trained."`
	FrameSize    sizeRule `default:"model" help:"WxH or the longest side, which the model then fits to its input; or model."`
	Descriptions string   `placeholder:"DIR|off" help:"Give the model the text that describe wrote there for each video. --frames is then 0 by default."`
	modelFlags
	frameFlags
	viewFlags
	Bench   benchFlags `embed:"" group:"Benchmarks"`
	Judging judgeFlags `embed:"" group:"Judge"`
}

// Help is the example.
func (*runCmd) Help() string {
	return "Example:\n\n\tframewise run questions.jsonl --model HuggingFaceTB/SmolVLM2-256M-Video-Instruct --frames 8 --out runs/first"
}

// A setup is a run as the command line resolves it.
type setup struct {
	*bench.Prompter
	dir            string
	items          []bench.Item
	view           run.View
	shard          bench.Shard
	judge          *modelFlags
	judgeTemplates bench.Templates
}

func (c *runCmd) Run(app *app) error {
	s, err := c.resolve(app, nil)
	if err != nil {
		return err
	}
	if app.noteUnused(s.Settings); c.DryRun {
		app.note(report.Settings("Dry run of "+c.Benchmark, s.Settings))
		return c.preview(app, s)
	}
	err = c.answer(app, func() error {
		app.note(report.Settings(fmt.Sprintf("Run of %s in %s (%s)", c.Benchmark, c.Out, s.extent()), s.Settings))
		return nil
	}, s)
	if err != nil {
		return err
	}
	results, err := run.Read(c.Out, c.Bench.Parser)
	if err != nil {
		return err
	}
	return printResults(app, report.Summarize(results, false), c.JSON, tryAgain)
}

const tryAgain = "; the same command tries them again"

func (s setup) extent() string {
	ours := s.shard.Of(s.items)
	return fmt.Sprintf("questions: %d, videos: %d", len(ours), len(bench.ByVideo(ours)))
}

// resolve reads the questions, unless it is given a setup that has them.
func (c *runCmd) resolve(app *app, like *setup) (s setup, err error) {
	protocol, data, err := c.Bench.choose(c.Benchmark)
	if err != nil {
		return s, err
	}
	if strings.EqualFold(c.Descriptions, "off") {
		c.Descriptions = ""
	}
	c.takeDefaults(app, protocol)
	if s.judge, err = c.Judging.judgeModel(app, &c.modelFlags); err != nil {
		return s, err
	}
	if err := cmp.Or(c.checkModelFlags(), c.checkFrameFlags(), c.checkViewFlags(), c.checkRunFlags()); err != nil {
		return s, err
	}
	if s.dir = c.Out; like != nil {
		s.shard, s.items = like.shard, like.items
	} else if s.shard, s.items, err = c.chooseItems(app, protocol, data); err != nil {
		return s, err
	}
	own := run.Settings{"limit": unlessZero(c.Limit), "shard": s.shard.String(), "answer": c.Answer, "boxes": c.Boxes, "frame_size": c.FrameSize.String()}
	view, shown := c.view(&c.frameFlags, &c.modelFlags, c.FrameSize)
	for _, settings := range []run.Settings{own, shown, c.modelSettings(), c.frameSettings(), {"audio": "", "max_audio": "", "transcripts": "", "descriptions": ""}} {
		maps.Copy(protocol.Settings, settings)
	}
	templates, judgeTemplates, err := protocol.Templates(s.items, c.Bench.Prompt)
	if err != nil {
		return s, err
	}
	s.Prompter, s.view, s.judgeTemplates = protocol.NewPrompter(templates, data, c.Videos), view, judgeTemplates
	if path := c.Bench.transcripts(); path != "" {
		err = s.UseTranscripts(path, s.items)
	}
	if err == nil && c.Descriptions != "" {
		err = s.UseDescriptions(c.Descriptions, s.items)
	}
	if err != nil {
		return s, err
	}
	s.view.Hearing, err = protocol.ChooseHearing(c.Audio)
	if err := cmp.Or(err, protocol.Check(s.items)); err != nil {
		return s, usageErrorf("%w", err)
	}
	if s.view.Hearing != bench.Deaf && c.MaxAudio > 0 {
		s.Settings["max_audio"] = fmt.Sprint(c.MaxAudio)
	}
	return s, s.CheckSubtitles(s.items)
}

func (c *runCmd) chooseItems(app *app, protocol *bench.Protocol, data string) (shard bench.Shard, items []bench.Item, err error) {
	if shard, err = chooseShard(app, c.Shard); err != nil {
		return shard, nil, err
	}
	items, err = protocol.Load(data)
	if app.passNotes(protocol); err == nil && c.Limit > 0 {
		items = bench.Limit(items, c.Limit, c.Seed)
	}
	return shard, items, err
}

// takeDefaults gives the flags that the user left alone the protocol's values.
func (c *runCmd) takeDefaults(app *app, protocol *bench.Protocol) {
	for name, field := range map[string]any{
		"frames": &c.Frames, "fps": &c.FPS, "sampling": &c.Sampling, "frames_as": &c.FramesAs, "frame_size": &c.FrameSize,
		"max_tokens": &c.MaxTokens, "temperature": &c.Temperature, "boxes": &c.Boxes,
	} {
		value := protocol.Default(name)
		if value == "" || app.given[strings.ReplaceAll(name, "_", "-")] {
			continue
		}
		if rule, ok := field.(*sizeRule); ok {
			_ = rule.UnmarshalText([]byte(value)) // a test runs every protocol's defaults
		} else {
			_, _ = fmt.Sscan(value, field)
		}
	}
	if c.Descriptions != "" && !app.given["frames"] {
		c.Frames = 0
	}
	if c.isServed() { // its own limit would shrink the protocol's frames
		c.MaxPixels = cmp.Or(c.MaxPixels, c.FrameSize.pixels())
	}
}

func (c *runCmd) checkRunFlags() error {
	switch {
	case c.Out == "" && !c.DryRun:
		return usageErrorf("--out is missing: name a folder for the run")
	case c.Limit < 0:
		return usageErrorf("--limit must not be negative")
	case c.Videos != "" && c.Frames > 0 && !fspath.IsFolder(c.Videos):
		return fmt.Errorf("--videos: %s is not a folder", c.Videos)
	}
	return nil
}

// answer fills the setups' folders in one pass, and has them judged. It calls opened once none has refused its settings.
func (c *runCmd) answer(app *app, opened func() error, setups ...setup) error {
	var variants []*run.Variant
	for _, s := range setups {
		store, err := run.Open(s.dir, c.Benchmark, s.items, s.Settings)
		if err != nil {
			return err
		}
		defer store.Close()
		variants = append(variants, &run.Variant{Store: store, Prompter: s.Prompter, View: s.view})
	}
	if err := opened(); err != nil {
		return err
	}
	if err := c.preflight(app, setups); err != nil {
		return err
	}
	passes := []func() error{func() error { return c.ask(app, variants) }}
	for i, s := range setups { // a judge loads once the model has been unloaded
		judge, err := prepareJudging(app, s.judge, variants[i].Store, s.judgeTemplates)
		if err != nil {
			return err
		}
		passes = append(passes, judge)
	}
	for _, pass := range passes {
		if err := pass(); err != nil {
			if app.ctx.Err() != nil {
				app.note("The answers so far are stored: the same command resumes.")
			}
			return err
		}
	}
	return nil
}

func (c *runCmd) ask(app *app, variants []*run.Variant) error {
	options, err := c.fetch(app)
	if err != nil {
		return err
	}
	frames := 0
	for _, v := range variants {
		if err := v.Store.Require(run.Settings{run.RevisionSetting: options.Revision}); err != nil {
			return err
		}
		frames = max(frames, v.View.Frames)
	}
	job, stop, err := c.startJob(app, variants)
	if err != nil {
		return err
	}
	defer stop()
	job.ModelStamp = stamp(options)
	job.Load = func(ctx context.Context) (models.Model, error) {
		if c.isServed() {
			app.note("Asking " + strings.Join(c.Server.BaseURL, ", ") + ".")
			return c.load(ctx, app, options, frames)
		}
		app.note("Loading " + c.Model + ".")
		model, err := c.load(ctx, app, options, frames)
		if err == nil {
			app.note(report.Settings("Loaded on "+model.Info().Device, model.Info().Settings))
		}
		return model, err
	}
	return job.Answer(app.ctx)
}

// startJob returns a job that lacks only its model.
func (c *runCmd) startJob(app *app, variants []*run.Variant) (job run.Job, stop func(), err error) {
	frames, stopSampler, err := c.startSampler(app)
	if err != nil {
		return job, nil, err
	}
	display := report.NewDisplay(app.stderr)
	job = run.Job{Variants: variants, Sampler: frames, Generation: c.generation(), Model: c.Model, Watcher: display}
	return job, func() { display.Close(); stopSampler() }, nil
}

func (c *runCmd) preview(app *app, setups ...setup) error {
	var variants []*run.Variant
	for _, s := range setups {
		store, err := run.Peek(s.dir, s.items, s.Settings)
		if err != nil {
			return err
		}
		variants = append(variants, &run.Variant{Store: store, Prompter: s.Prompter, View: s.view})
	}
	job, stop, err := c.startJob(app, variants)
	if err != nil {
		return err
	}
	defer stop()
	plan, err := job.Preview(app.ctx)
	switch {
	case err != nil:
		return err
	case c.JSON:
		err = app.printJSON(plan)
	default:
		_, err = fmt.Fprint(app.stdout, report.Plan(plan))
	}
	if err == nil && len(plan.Failures) > 0 {
		err = statusError{fmt.Errorf("%d questions would fail, since their files cannot be read", len(plan.Failures)), exitSomeFailed}
	}
	return err
}
