// Framewise evaluates video-language models on long videos.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"

	"github.com/alecthomas/kong"

	"framewise/bench"
	"framewise/models"
	"framewise/models/local"
	"framewise/report"
)

// commands is the command line. Each command has a method Run(*app) error.
type commands struct {
	Run          runCmd          `cmd:"" help:"Answer and score a benchmark or a question file. Run it again to resume."`
	Ask          askCmd          `cmd:"" help:"Ask one question about one video."`
	Score        scoreCmd        `cmd:"" help:"Score, judge or export a run folder, or replies made elsewhere."`
	Merge        mergeCmd        `cmd:"" help:"Join the shards of a run, and score it."`
	Ablate       ablateCmd       `cmd:"" help:"Run every variant of some settings in one pass, and compare them."`
	Compare      compareCmd      `cmd:"" help:"Give the paired differences of runs from the first."`
	Report       reportCmd       `cmd:"" help:"Write runs as one HTML file, or their tables as CSV, Markdown or LaTeX."`
	Transcribe   transcribeCmd   `cmd:"" help:"Turn a video's speech into timed cues."`
	Describe     describeCmd     `cmd:"" help:"Describe a video in timed text, for models that cannot see."`
	Pull         pullCmd         `cmd:"" help:"Download a model or a benchmark."`
	Check        checkCmd        `cmd:"" help:"Find problems with the set-up, a benchmark's files or a model."`
	Sample       sampleCmd       `cmd:"" help:"List the frames sampled from a video, or save them."`
	Profile      profileCmd      `cmd:"" help:"Measure frame sampling, stage by stage."`
	Completion   completionCmd   `cmd:"" help:"Print the script that completes commands and flags in a shell."`
	Candidates   candidatesCmd   `cmd:"" hidden:"" passthrough:""`
	DecodeWorker decodeWorkerCmd `cmd:"" hidden:""`
	ShotsWorker  shotsWorkerCmd  `cmd:"" hidden:""`
	SoundWorker  soundWorkerCmd  `cmd:"" hidden:""`

	Version versionFlag `help:"Print the versions of Framewise and its libraries."`
}

// app is what every command gets: results go to stdout, progress and messages to stderr.
type app struct {
	ctx            context.Context
	stdout, stderr io.Writer
	openModel      func(context.Context, models.Options) (models.Model, error)
	given          map[string]bool // the flags on the command line, by name
}

// note prints a message, which may quote any text.
func (a *app) note(message string) { fmt.Fprintln(a.stderr, report.Printable(message)) }

func (a *app) printJSON(v any) error {
	encoder := json.NewEncoder(a.stdout)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	return encoder.Encode(v)
}

const (
	exitError       = 1
	exitUsage       = 2
	exitSomeFailed  = 3
	exitInterrupted = 130
)

// statusError is an error that ends the program with a status other than exitError.
type statusError struct {
	error
	status int
}

// usageErrorf reports flags or arguments that cannot be right.
func usageErrorf(format string, args ...any) error {
	return statusError{fmt.Errorf(format, args...), exitUsage}
}

// interruptible returns a context that Ctrl-C ends.
func interruptible() context.Context {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // a second Ctrl-C ends the program at once
	return ctx
}

func main() {
	os.Exit(execute(&app{ctx: interruptible(), stdout: os.Stdout, stderr: os.Stderr, openModel: local.Open}, os.Args[1:]))
}

func benchmarkList() string { return strings.Join(bench.Names(), ", ") }

func newParser(options ...kong.Option) *kong.Kong {
	return kong.Must(&commands{}, append(options,
		kong.Name("framewise"),
		kong.Description("Evaluates video-language models on long videos."),
		kong.PostBuild(adjustFlags),
		kong.Vars{"benchmarks": benchmarkList()})...)
}

// adjustFlags lets each command change the flags that it shares with others.
func adjustFlags(parser *kong.Kong) error {
	for _, command := range parser.Model.Children {
		if c, ok := command.Target.Addr().Interface().(interface{ adjustFlags(*kong.Node) }); ok {
			c.adjustFlags(command)
		}
	}
	return nil
}

// flagOf returns a flag that the command has.
func flagOf(command *kong.Node, name string) *kong.Flag {
	return command.Flags[slices.IndexFunc(command.Flags, func(flag *kong.Flag) bool { return flag.Name == name })]
}

func makeModelOptional(command *kong.Node) { flagOf(command, "model").Required = false }

// execute runs a command line and returns the exit status.
func execute(a *app, args []string) int {
	if len(args) == 0 {
		args = []string{"--help"}
	}
	helped := false
	command, err := newParser(kong.Writers(a.stdout, a.stderr), kong.Exit(func(int) { helped = true })).Parse(args)
	switch {
	case helped:
		return 0
	case err != nil:
		err = usageErrorf("%w (see --help)", err)
	default:
		a.given = map[string]bool{}
		for _, step := range command.Path {
			if step.Flag != nil {
				a.given[step.Flag.Name] = true
			}
		}
		err = command.Run(a)
	}
	if err == nil {
		return 0
	}
	if a.ctx.Err() != nil {
		a.note("framewise: interrupted")
		return exitInterrupted
	}
	a.note("framewise: " + err.Error())
	if status, ok := errors.AsType[statusError](err); ok {
		return status.status
	}
	return exitError
}
