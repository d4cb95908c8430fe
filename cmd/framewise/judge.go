package main

import (
	"context"
	"fmt"

	"framewise/bench"
	"framewise/models"
	"framewise/report"
	"framewise/run"
)

// judgeFlags name the model that marks reasoning and open answers.
type judgeFlags struct {
	Judge            string      `placeholder:"NAME" help:"The model that judges reasoning and open answers, named as for --model."`
	JudgeDevice      string      `default:"auto" help:"Where a local judge runs; auto follows --device."`
	JudgeThinking    string      `default:"auto" enum:"auto,on,off" help:"Whether a local judge thinks first."`
	JudgeMaxTokens   int         `default:"2048" help:"The longest judgement, in tokens."`
	JudgeTemperature float64     `default:"0" help:"The judge's temperature."`
	JudgeServer      serverFlags `embed:"" prefix:"judge-"`
}

// judgeModel returns the judge's flags as a model's, or nil if there is no judge.
func (f *judgeFlags) judgeModel(app *app, model *modelFlags) (*modelFlags, error) {
	return judgeRole.beside(app, model, modelFlags{
		Model: f.Judge, Device: f.JudgeDevice, Thinking: f.JudgeThinking, Server: f.JudgeServer, MaxTokens: f.JudgeMaxTokens, Temperature: f.JudgeTemperature,
	})
}

// prepareJudging fetches the judge and checks it against the folder, and loads nothing. It returns the pass to run.
func prepareJudging(app *app, judge *modelFlags, store *run.Store, templates bench.Templates) (pass func() error, err error) {
	if judge == nil {
		return func() error { return nil }, nil
	}
	if len(templates) == 0 {
		return nil, usageErrorf("none of these questions is for a judge: leave out --judge")
	}
	options, err := judge.fetch(app)
	if err != nil {
		return nil, judgeRole.blame(err)
	}
	settings := judge.modelSettings()
	for _, name := range []string{"frames_as", "max_pixels", "image_format", "seed"} {
		delete(settings, name)
	}
	settings["hub_revision"] = options.Revision
	for name, text := range templates {
		settings["prompt."+name] = text
	}
	display := report.NewDisplay(app.stderr)
	job := run.Judging{
		Judge: run.Judge{Model: judge.Model, Settings: settings, ModelStamp: stamp(options)}, Templates: templates, Generation: judge.generation(), Watcher: display,
		Load: func(ctx context.Context) (models.Model, error) {
			app.note(report.Settings(fmt.Sprintf("Judge %s", judge.Model), settings))
			return judge.load(ctx, app, options, 0)
		},
	}
	return func() error {
		defer display.Close()
		return judgeRole.blame(store.Judge(app.ctx, job))
	}, store.CheckJudge(&job.Judge)
}
