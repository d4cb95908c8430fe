package main

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"os"
	"strings"

	"framewise/bench"
	"framewise/models"
	"framewise/report"
	"framewise/run"
)

type runCmd struct {
	Benchmark string   `arg:"" help:"A question file, or with --data one of: ${benchmarks}."`
	Out       string   `placeholder:"DIR" help:"The run folder. The same command resumes it. Only --dry-run can do without."`
	Videos    string   `placeholder:"DIR" help:"Where the videos are (default: --data, or the question file's folder)."`
	Limit     int      `placeholder:"N" help:"Take only this many videos, chosen by --seed, with all their questions."`
	Shard     string   `placeholder:"I/N" help:"Answer only the i-th of n parts, for merge to join (default: all, or this task's part of a Slurm job array)."`
	DryRun    bool     `help:"Count the requests and images that are left, and ask nothing."`
	JSON      bool     `help:"Print the result as one JSON object."`
	Answer    string   `default:"text" enum:"text,likelihood" help:"text, or likelihood for the most probable option letter of a local model."`
	Boxes     string   `default:"model" enum:"model,grid,pixels" help:"Ask for and read boxes on a grid to 1000, in the frames' pixels, or as the model was trained."`
	FrameSize sizeRule `default:"model" help:"WxH or the longest side, which the model then fits to its input; or model."`
	modelFlags
	frameFlags
	Bench   benchFlags `embed:"" group:"Benchmarks"`
	Judging judgeFlags `embed:"" group:"Judge"`
}

// A setup is a run as the command line resolves it.
type setup struct {
	*bench.Prompter
	items          []bench.Item
	shard          bench.Shard
	judge          *modelFlags
	judgeTemplates bench.Templates
}

func (c *runCmd) Run(app *app) error {
	s, err := c.resolve(app)
	if err != nil {
		return err
	}
	if c.DryRun {
		return c.preview(app, s)
	}
	store, err := run.Open(c.Out, c.Benchmark, s.items, s.Settings)
	if err != nil {
		return err
	}
	defer store.Close()
	ours := s.shard.Of(s.items)
	title := fmt.Sprintf("Run of %s in %s (questions: %d, videos: %d)", c.Benchmark, c.Out, len(ours), len(bench.ByVideo(ours)))
	app.note(report.Settings(title, s.Settings))
	judge, err := prepareJudging(app, s.judge, store, s.judgeTemplates)
	if err != nil {
		return err
	}
	if err = c.answer(app, store, s); err == nil {
		err = judge() // the model has been unloaded
	}
	if err != nil {
		if app.ctx.Err() != nil {
			app.note("The answers so far are stored: the same command resumes.")
		}
		return err
	}
	results, err := run.Read(c.Out, c.Bench.Parser)
	if err != nil {
		return err
	}
	return printResults(app, report.Summarize(results, false), c.JSON, "; the same command tries them again")
}

func (c *runCmd) resolve(app *app) (s setup, err error) {
	protocol, data, err := c.Bench.choose(c.Benchmark)
	if err != nil {
		return s, err
	}
	c.takeDefaults(app, protocol)
	if s.judge, err = c.Judging.judgeModel(app, &c.modelFlags); err != nil {
		return s, err
	}
	if err := cmp.Or(c.checkModelFlags(), c.checkFrameFlags(), c.checkRunFlags()); err != nil {
		return s, err
	}
	if s.shard, err = chooseShard(app, c.Shard); err != nil {
		return s, err
	}
	s.items, err = protocol.Load(data)
	if app.passNotes(protocol); err != nil {
		return s, err
	}
	if c.Limit > 0 {
		s.items = bench.Limit(s.items, c.Limit, c.Seed)
	}
	own := run.Settings{"limit": unlessZero(c.Limit), "shard": s.shard.String(), "answer": c.Answer, "boxes": c.Boxes, "frame_size": c.FrameSize.String()}
	for _, settings := range []run.Settings{own, c.modelSettings(), c.frameSettings()} {
		maps.Copy(protocol.Settings, settings)
	}
	if err := protocol.Check(s.items); err != nil {
		return s, usageErrorf("%w", err)
	}
	templates, judgeTemplates, err := protocol.Templates(s.items, c.Bench.Prompt)
	if err != nil {
		return s, err
	}
	s.Prompter, s.judgeTemplates = protocol.NewPrompter(templates, data, c.Videos), judgeTemplates
	return s, s.CheckSubtitles(s.items)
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
	if c.isServed() { // its own limit would shrink the protocol's frames
		c.MaxPixels = cmp.Or(c.MaxPixels, c.FrameSize.pixels())
	}
}

func (c *runCmd) checkRunFlags() error {
	switch info, err := os.Stat(c.Videos); {
	case c.Out == "" && !c.DryRun:
		return usageErrorf("--out is missing: name a folder for the run")
	case c.Limit < 0:
		return usageErrorf("--limit must not be negative")
	case c.Videos != "" && c.Frames > 0 && (err != nil || !info.IsDir()):
		return fmt.Errorf("--videos: %s is not a folder", c.Videos)
	}
	return nil
}

func (c *runCmd) answer(app *app, store *run.Store, s setup) error {
	options, err := c.fetch(app)
	if err != nil {
		return err
	}
	if err := store.Require(run.Settings{"hub_revision": options.Revision}); err != nil {
		return err
	}
	job, stop, err := c.startJob(app, s)
	if err != nil {
		return err
	}
	defer stop()
	job.ModelStamp = stamp(options)
	job.Load = func(ctx context.Context) (models.Model, error) {
		if c.isServed() {
			app.note("Asking " + strings.Join(c.Server.BaseURL, ", ") + ".")
			return c.load(ctx, app, options, c.Frames)
		}
		app.note("Loading " + c.Model + ".")
		model, err := c.load(ctx, app, options, c.Frames)
		if err == nil {
			app.note(report.Settings("Loaded on "+model.Info().Device, model.Info().Settings))
		}
		return model, err
	}
	return store.Answer(app.ctx, job)
}

// startJob returns a job that lacks only its model.
func (c *runCmd) startJob(app *app, s setup) (job run.Job, stop func(), err error) {
	frames, stopSampler, err := c.startSampler(app)
	if err != nil {
		return job, nil, err
	}
	display := report.NewDisplay(app.stderr)
	job = run.Job{
		Prompter: s.Prompter, FrameSize: c.FrameSize.apply, Sampler: frames, Spec: c.spec(), Framing: c.framing(), Generation: c.generation(),
		Model: c.Model, Watcher: display,
	}
	return job, func() { display.Close(); stopSampler() }, nil
}

func (c *runCmd) preview(app *app, s setup) error {
	app.note(report.Settings("Dry run of "+c.Benchmark, s.Settings))
	job, stop, err := c.startJob(app, s)
	if err != nil {
		return err
	}
	defer stop()
	plan, err := run.Preview(app.ctx, c.Out, s.items, s.Settings, job)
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
