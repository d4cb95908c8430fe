package main

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"strings"

	"github.com/alecthomas/kong"
	"golang.org/x/sys/unix"

	"framewise/check"
	"framewise/decode"
	"framewise/hub"
	"framewise/infer/ort"
	"framewise/models"
	"framewise/models/local"
	"framewise/report"
	"framewise/run"
)

// checkCmd takes the command line of a run or an ablation, so that it checks what they would do.
type checkCmd struct {
	ablateCmd
	Decode bool `help:"Also decode the sampled frames, to find damage inside the videos."`
}

// Help says what is checked, with examples.
func (*checkCmd) Help() string {
	return "It takes the flags of run, and the lists of ablate. It loads no model, downloads no weights and makes no run folder.\n\nExamples:\n\n" +
		"\tframewise check\n" +
		"\tframewise check questions.jsonl --model HuggingFaceTB/SmolVLM2-256M-Video-Instruct --out runs/first\n" +
		"\tframewise check omnicompass --data OmniCompass --frames 8,32,64"
}

// adjustFlags lets check go without a benchmark or a model, and take lists.
func (c *checkCmd) adjustFlags(command *kong.Node) {
	c.ablateCmd.adjustFlags(command)
	makeModelOptional(command)
	command.Positional[0].Required = false
	flagOf(command, "dry-run").Hidden = true
	flagOf(command, "out").Help = "The run folder: check its disk, and that the run could resume there."
}

func (c *checkCmd) Run(app *app) error {
	named := c.Model != ""
	c.Model, c.DryRun = cmp.Or(c.Model, "none"), true
	names, setups, err := c.setups(app)
	if err != nil {
		return err
	}
	r := &check.Report{Problems: []check.Problem{}, Warnings: []check.Problem{}}
	checkLibraries(r)
	job := check.Job{Decode: c.Decode, Generation: c.generation()}
	if named {
		job.Model, job.Room = c.checkModel(app, r, "model")
	} else {
		c.checkDevices(app, r, "device")
	}
	if job.Model != nil {
		defer job.Model.Close()
	}
	if len(setups) > 0 && setups[0].judge != nil {
		if judge, _ := setups[0].judge.checkModel(app, r, "judge"); judge != nil {
			judge.Close()
		}
	}
	c.checkFolder(r, setups, named)
	if len(setups) > 0 {
		if err := c.checkQuestions(app, r, job, names, setups); err != nil {
			return err
		}
	}
	return c.print(app, r)
}

// setups has none without a benchmark.
func (c *checkCmd) setups(app *app) (names []string, _ []setup, _ error) {
	switch {
	case c.Benchmark == "" && (c.Bench.Data != "" || c.factors != nil):
		return nil, nil, usageErrorf("name a benchmark or a question file, as in: framewise check questions.jsonl")
	case c.Benchmark == "":
		return nil, nil, c.checkModelFlags()
	case c.factors != nil:
		return c.variants(app)
	}
	s, err := c.resolve(app, nil)
	return []string{""}, []setup{s}, err
}

func checkLibraries(r *check.Report) {
	r.Note("FFmpeg", "%s", decode.Version())
	if version, err := ort.Version(); !r.Stop(check.Library, err, "run make again, or unpack the whole archive again") {
		r.Note("ONNX Runtime", "%s", version)
	}
	r.Note("NVIDIA driver", "%s", cmp.Or(ort.DriverVersion(), "none"))
	if version := ort.CUDAVersion(); version != "" {
		r.Note("CUDA", "%s", version)
	}
}

func (f *modelFlags) checkDevices(app *app, r *check.Report, role string) []local.Device {
	devices, err := local.Devices(app.ctx, f.Device)
	r.Stop(check.Device, err, "see that nvidia-smi shows the GPU, with a driver for CUDA 13 (580 or later); or use --device cpu")
	for _, d := range devices {
		r.Note(role, "%s, %.1f GiB%s", d.Name, float64(d.Bytes)/(1<<30), map[bool]string{true: " free"}[d.GPU])
	}
	return devices
}

// checkModel returns, unless it finds a problem, a model that answers nothing and its room for tokens.
func (f *modelFlags) checkModel(app *app, r *check.Report, role string) (_ models.Model, room int) {
	const remedy = "correct the name, download the checkpoint again, or choose a model that runs and fits here"
	if f.isServed() {
		model, err := f.openServed()
		if r.Stop(check.Model, err, "correct the server's flags") {
			return nil, 0
		}
		r.Note(role, "%s at %s. It was not contacted: `framewise ask` tries it", f.Model, strings.Join(f.Server.BaseURL, ", "))
		return check.Mute{Model: model}, 0
	}
	devices := f.checkDevices(app, r, strings.TrimPrefix(role+" device", "model "))
	options, due, err := f.fetchSettings(app)
	if r.Stop(check.Model, err, remedy) {
		return nil, 0
	}
	if free := hub.FreeBytes(due.cache); due.bytes > 0 {
		r.Note("download", "%s into %s, where %s is free", hub.Size(due.bytes), due.cache, hub.Size(free))
		r.Stop(check.Disk, shortOfSpace("the download", due.bytes, due.cache), "make room, or set HF_HOME to a folder on a larger disk")
	}
	if devices == nil {
		return nil, 0
	}
	survey, err := local.NewSurvey(options, devices, due.bytes == 0)
	if err != nil {
		r.Stop(check.Model, fmt.Errorf("%s: %w", f.Model, err), remedy)
		return nil, 0
	}
	info := survey.Info()
	r.Note(role, "%s (%s) fits: %.2f GiB of weights, and a cache of %d tokens. Its context is %d",
		f.Model, info.Settings["model_type"], float64(survey.WeightBytes)/(1<<30), survey.CacheTokens(), info.ContextLength)
	return survey, min(info.ContextLength, survey.CacheTokens())
}

// checkFolder looks at --out, or without it at the current folder's disk.
func (c *checkCmd) checkFolder(r *check.Report, setups []setup, hasModel bool) {
	dir, _ := filepath.Abs(c.Out)
	if c.Out != "" && len(setups) > 1 {
		r.Stop(check.Settings, run.CheckAblation(c.Out), "choose another --out")
	}
	var need int64
	for _, s := range setups {
		if need += c.folderBytes(s); c.Out != "" && hasModel {
			_, err := run.Peek(s.dir, s.items, s.Settings)
			r.Stop(check.Settings, err, "choose another --out")
		}
	}
	r.Note("disk", "%s free in %s%s", hub.Size(hub.FreeBytes(dir)), dir, map[bool]string{true: "; the run takes about " + hub.Size(need)}[need > 0])
	if c.Out != "" {
		r.Stop(check.Disk, cmp.Or(unwritable(dir), shortOfSpace("the run", need, dir)), "make room, or choose another --out")
	}
}

func unwritable(dir string) error {
	err := unix.Access(dir+"/", unix.W_OK)
	if parent := filepath.Dir(dir); errors.Is(err, fs.ErrNotExist) && parent != dir {
		return unwritable(parent)
	} else if err != nil {
		return fmt.Errorf("cannot write in %s: %w", dir, err)
	}
	return nil
}

func (c *checkCmd) checkQuestions(app *app, r *check.Report, job check.Job, names []string, setups []setup) (err error) {
	job.Items = setups[0].shard.Of(setups[0].items)
	for i, s := range setups {
		job.Variants = append(job.Variants, check.Variant{Name: names[i], Prompter: s.Prompter, View: s.view})
		if job.Model != nil && r.Stop(check.Settings, cmp.Or(s.Admit(job.Model.Info()), s.view.Admit(job.Model)), "change the flags that are named, or the model") {
			job.Model = nil // the files can still be checked
		}
	}
	c.Cache = "" // it would be given frames that no run wants
	frames, stop, err := c.startSampler(app)
	if err != nil {
		return err
	}
	defer stop()
	job.Sampler = frames
	app.note("Checking " + c.Benchmark + " (" + setups[0].extent() + ").")
	return r.Check(app.ctx, job)
}

func (c *checkCmd) print(app *app, r *check.Report) (err error) {
	if c.JSON {
		err = app.printJSON(r)
	} else {
		_, err = fmt.Fprint(app.stdout, report.Printable(r.Text()))
	}
	switch {
	case err != nil || len(r.Problems) == 0:
		return err
	case r.Stopped():
		return errors.New("a run would not start")
	}
	return statusError{fmt.Errorf("%d of %d questions would fail", r.Failing(), r.Questions), exitSomeFailed}
}
