package main

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"strings"

	"framewise/bench"
	"framewise/hub"
	"framewise/models/whisper"
	"framewise/report"
)

type pullCmd struct {
	Name           string `arg:"" help:"A model as owner/name, or one of: ${benchmarks}. Either can end in @revision."`
	Out            string `placeholder:"DIR" help:"A benchmark's folder (default: its name). Models go to the Hugging Face cache."`
	Unpack         bool   `help:"Download nothing, and unpack the archives that you have put in --out."`
	DeleteArchives bool   `help:"Delete your own archives too, each part as soon as it is unpacked."`
	NoWeights      bool   `help:"Take only a model's tokenizer and processor files, as --processor needs."`
	JSON           bool   `help:"Print the result as one JSON object."`
}

func (*pullCmd) Help() string {
	return `Run it again to resume. A gated repository needs HF_TOKEN.

Examples:

  framewise pull Qwen/Qwen3-VL-8B-Instruct
  framewise pull vrbench --out /data/VRBench
  framewise pull charades-sta --out /data/Charades --unpack`
}

type pullResult struct {
	Dir      string `json:"dir"`
	Revision string `json:"revision,omitempty"`
	Command  string `json:"command,omitempty"`
}

func (c *pullCmd) Run(app *app) error {
	client := app.hub()
	pull := c.model
	if !strings.Contains(strings.Split(c.Name, "@")[0], "/") {
		pull = c.benchmark
	}
	result, err := pull(app, client)
	switch {
	case err != nil && app.ctx.Err() != nil:
		app.note("What has arrived is kept: the same command resumes.")
		return err
	case err != nil:
		return err
	case c.JSON:
		return app.printJSON(result)
	}
	_, err = fmt.Fprintln(app.stdout, report.Printable(cmp.Or(result.Command, result.Dir)))
	return err
}

func (c *pullCmd) model(app *app, client *hub.Client) (pullResult, error) {
	if c.Out != "" || c.Unpack || c.DeleteArchives {
		return pullResult{}, usageErrorf("--out, --unpack and --delete-archives are for benchmarks: a model goes to the Hugging Face cache, which HF_HOME places")
	}
	download := func(ctx context.Context, name string) (hub.Snapshot, error) {
		small, err := client.Processor(ctx, name)
		switch {
		case err != nil || c.NoWeights:
			return small, err
		case whisper.Recognises(small.Dir): // it is for transcribe, and no family runs it
			return client.Model(ctx, name)
		}
		return runnable(client)(ctx, name)
	}
	model, _, err := locateWithBase(app.ctx, c.Name, download)
	return pullResult{Dir: model.Dir, Revision: model.Revision}, err
}

func (c *pullCmd) benchmark(app *app, client *hub.Client) (result pullResult, err error) {
	given, _, _ := strings.Cut(c.Name, "@")
	name, revision := strings.ToLower(given), c.Name[len(given):]
	source, known := bench.Sources()[name]
	result.Dir = cmp.Or(c.Out, name)
	switch {
	case !known:
		return result, usageErrorf("%s is neither a model, whose name has the form owner/name, nor one of %s", c.Name, benchmarkList())
	case c.NoWeights:
		return result, usageErrorf("--no-weights is for models")
	case c.Unpack:
		var archives int
		if archives, err = client.Unpack(app.ctx, result.Dir, c.DeleteArchives); err == nil && archives == 0 {
			app.note(result.Dir + " has no zip or tar archives left to unpack.")
		}
	case source.Repository == "":
		err = fmt.Errorf("the authors of %s publish it outside the Hugging Face hub: %s. Put those in a folder, and run: framewise pull %s --unpack --out %s",
			name, source.Elsewhere, name, shellWord(result.Dir))
	default:
		result.Revision, err = client.Pull(app.ctx, hub.Dataset{Name: source.Repository + revision, Only: source.Only, Dir: result.Dir, DeleteArchives: c.DeleteArchives})
	}
	if err != nil {
		return result, err
	}
	protocol, err := bench.Choose(name, nil)
	if err != nil {
		return result, err
	}
	items, err := protocol.Load(result.Dir)
	if err != nil {
		return result, fmt.Errorf("the files are in place, but the questions cannot be read: %w", err)
	}
	app.note(fmt.Sprintf("%s is in %s (questions: %d, videos: %d). To run it:", name, result.Dir, len(items), len(bench.ByVideo(items))))
	result.Command = fmt.Sprintf("framewise run %s --data %s --model MODEL --out runs/%s", name, shellWord(result.Dir), name)
	return result, nil
}

var plainWord = regexp.MustCompile(`^[\w./][\w./@+,-]*$`)

// shellWord writes a path so that a shell passes it on as it is, and it is not taken for a flag.
func shellWord(path string) string {
	if strings.HasPrefix(path, "-") {
		path = "./" + path
	}
	if plainWord.MatchString(path) {
		return path
	}
	return "'" + strings.ReplaceAll(path, "'", `'\''`) + "'"
}
