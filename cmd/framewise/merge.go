package main

import (
	"framewise/report"
	"framewise/run"
)

type mergeCmd struct {
	Shards []string `arg:"" name:"dir" help:"The run folders of all the shards."`
	Out    string   `required:"" placeholder:"DIR" help:"The folder for the whole run."`
	JSON   bool     `help:"Print the result as one JSON object."`
}

func (*mergeCmd) Help() string {
	return `Example:

  framewise merge runs/shard-1 runs/shard-2 --out runs/whole`
}

func (c *mergeCmd) Run(app *app) error {
	if c.Out == "" {
		return usageErrorf("--out is empty")
	}
	if run.IsAblation(c.Shards[0]) {
		if err := run.MergeAblations(c.Out, c.Shards); err != nil {
			return err
		}
		return printAblation(app, c.Out, "", c.JSON)
	}
	if err := run.Merge(c.Out, c.Shards); err != nil {
		return err
	}
	results, err := run.Read(c.Out, "")
	if err != nil {
		return err
	}
	return printResults(app, report.Summarize(results, false), c.JSON, "; resume their shards to try them again, and merge again")
}
