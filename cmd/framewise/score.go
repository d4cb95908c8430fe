package main

import (
	"cmp"
	"fmt"
	"strings"

	"framewise/bench"
	"framewise/internal/fspath"
	"framewise/report"
	"framewise/run"
)

type scoreCmd struct {
	Path          string   `arg:"" help:"A run folder or, with --predictions, a benchmark or a question file."`
	Predictions   string   `placeholder:"FILE" help:"Replies made elsewhere: rows of id and response, a benchmark's official output, or a sample log of lmms-eval."`
	Out           string   `placeholder:"DIR" help:"Also store the predictions as a run folder."`
	Export        string   `placeholder:"DIR" help:"Also write the replies in the benchmark's official output format."`
	Disagreements bool     `help:"List the replies that the official parser reads differently."`
	JSON          bool     `help:"Print the result as one JSON object."`
	BaseURL       []string `hidden:""` // as in run, it serves a judge that has no --judge-base-url

	Bench   benchFlags `embed:"" group:"Benchmarks"`
	Judging judgeFlags `embed:"" group:"Judge"`
}

func (*scoreCmd) Help() string {
	return `Examples:

  framewise score runs/first
  framewise score video-mme --data Video-MME --predictions results.json --out runs/imported`
}

func (c *scoreCmd) Run(app *app) error {
	judge, err := c.Judging.judgeModel(app, &modelFlags{Server: serverFlags{BaseURL: c.BaseURL}})
	if err != nil {
		return err
	}
	var results *run.Results
	if c.Predictions == "" {
		results, err = c.scoreFolder(app, c.Path, judge)
	} else {
		results, err = c.scorePredictions(app, judge)
	}
	if err != nil {
		return err
	}
	if c.Export != "" {
		paths, err := results.Export(c.Export)
		if err != nil {
			return err
		}
		app.note("Wrote " + strings.Join(paths, " and ") + ".")
	}
	return printResults(app, report.Summarize(results, c.Disagreements), c.JSON, "")
}

func (c *scoreCmd) scoreFolder(app *app, dir string, judge *modelFlags) (*run.Results, error) {
	if c.Predictions == "" {
		chosen := c.Out + c.Bench.Data
		for _, value := range c.Bench.options() {
			chosen += value
		}
		if chosen != "" || fspath.IsFile(dir) {
			return nil, usageErrorf("give a run folder, which has its own settings, or a benchmark or question file with --predictions")
		}
	}
	if judge != nil {
		if err := c.judge(app, dir, judge); err != nil {
			return nil, err
		}
	}
	return run.Read(dir, c.Bench.Parser)
}

func (c *scoreCmd) judge(app *app, dir string, judge *modelFlags) error {
	store, err := run.Reopen(dir)
	if err != nil {
		return err
	}
	defer store.Close()
	protocol, err := bench.Reopen(store.Settings())
	if err != nil {
		return err
	}
	if fspath.IsFile(c.Bench.Prompt) {
		return usageErrorf("a judge's prompts come in a folder, under their rubrics' names")
	}
	_, templates, err := protocol.Templates(store.Items(), c.Bench.Prompt)
	if err != nil {
		return err
	}
	pass, err := prepareJudging(app, judge, store, templates)
	if err != nil {
		return err
	}
	return pass()
}

func (c *scoreCmd) scorePredictions(app *app, judge *modelFlags) (*run.Results, error) {
	if judge != nil && c.Out == "" {
		return nil, usageErrorf("--judge needs --out, to store the judgements")
	}
	protocol, data, err := c.Bench.choose(c.Path)
	if err != nil {
		return nil, err
	}
	items, err := protocol.Load(data)
	if err != nil {
		return nil, err
	}
	replies, err := protocol.ReadPredictions(c.Predictions, items)
	if app.passNotes(protocol); err != nil {
		return nil, err
	}
	if c.Out == "" {
		return run.Grade(protocol, items, replies), nil
	}
	store, err := run.Open(c.Out, c.Path, items, protocol.Settings)
	if err != nil {
		return nil, err
	}
	if err := cmp.Or(store.Import(replies), store.Close()); err != nil {
		return nil, err
	}
	return c.scoreFolder(app, c.Out, judge)
}

// printResults returns exitSomeFailed, with the advice, if any question or judgement failed.
func printResults(app *app, summary *report.Summary, asJSON bool, advice string) (err error) {
	if asJSON {
		err = app.printJSON(summary)
	} else {
		_, err = fmt.Fprint(app.stdout, summary.Table())
	}
	questions := 0
	for _, count := range summary.Counts {
		questions += count
	}
	switch {
	case err != nil:
		return err
	case len(summary.Failures) > 0:
		return statusError{fmt.Errorf("%d of %d questions failed%s", len(summary.Failures), questions, advice), exitSomeFailed}
	case summary.Judge != nil && len(summary.Judge.Failures) > 0:
		return statusError{fmt.Errorf("%d judgements failed; judging again tries them again", len(summary.Judge.Failures)), exitSomeFailed}
	}
	return nil
}
