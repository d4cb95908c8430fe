package main

import (
	"fmt"
	"path/filepath"
	"runtime"
	"slices"

	"golang.org/x/sync/errgroup"

	"framewise/report"
	"framewise/run"
)

type compareCmd struct {
	Dirs   []string `arg:"" name:"dir" help:"Two or more run folders, or an ablation's folder. The first run is the baseline."`
	Parser string   `enum:",careful,official" default:"" placeholder:"careful|official" help:"Read all replies by the careful or the official parser. The default is the first run's."`
	JSON   bool     `help:"Print the result as one JSON object."`
}

func (*compareCmd) Help() string {
	return `Pairs the questions that two runs have both answered, and gives each metric's difference with a 95% interval and a p-value.

Example:

	framewise compare runs/16-frames runs/64-frames`
}

func (c *compareCmd) Run(app *app) error {
	dirs, err := run.Expand(c.Dirs)
	if err != nil {
		return err
	}
	if len(dirs) < 2 {
		return usageErrorf("give two or more run folders, or an ablation's folder")
	}
	runs, err := readRuns(dirs, c.Parser)
	if err != nil {
		return err
	}
	return printComparison(app, runNames(dirs), runs, c.JSON)
}

func printComparison(app *app, names []string, runs []*run.Results, asJSON bool) error {
	comparison, err := report.Compare(names, runs)
	if err != nil {
		return err
	}
	if asJSON {
		return app.printJSON(comparison)
	}
	_, err = fmt.Fprint(app.stdout, comparison.Text())
	return err
}

func readRuns(dirs []string, parser string) ([]*run.Results, error) {
	runs := make([]*run.Results, len(dirs))
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i, dir := range dirs {
		group.Go(func() (err error) {
			runs[i], err = run.Read(dir, parser)
			return err
		})
	}
	return runs, group.Wait()
}

// runNames are the folders' own names if those tell them apart, and else the paths as given.
func runNames(dirs []string) []string {
	var names []string
	for _, dir := range dirs {
		if slices.Contains(names, filepath.Base(dir)) {
			return dirs
		}
		names = append(names, filepath.Base(dir))
	}
	return names
}
