package main

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"time"

	"github.com/alecthomas/kong"

	"framewise/describe"
	"framewise/models"
	"framewise/sampler"
)

type describeCmd struct {
	Path   string `arg:"" name:"video" help:"A video file, or a folder to search for them."`
	Shots  bool   `help:"Only list the shots. This needs no model."`
	Out    string `placeholder:"DIR" help:"Write a .json and a .txt there for each video, in place of printing. Run it again to resume."`
	Detail string `default:"full" enum:"film,chapters,segments,full" help:"What the text holds: the film's summary; also the chapters'; also the segments'; or full, with captions and speech in place of those."`
	JSON   bool   `help:"Print one JSON object at the end."`

	Frames     int           `default:"4" help:"Frames to take from each segment."`
	MinSegment time.Duration `default:"4s" help:"Shorter shots are joined to their neighbours."`
	MaxSegment time.Duration `default:"20s" help:"Longer shots are divided."`
	Chapter    time.Duration `default:"5m" help:"About how long a chapter is."`
	Context    int           `placeholder:"TOKENS" help:"The context that a summary may use (default: the model's, up to 32768)."`

	Subtitles   string `placeholder:"PATH" xor:"speech" help:"Take the speech from a subtitle file, or from a folder with one for each video."`
	Transcriber string `placeholder:"NAME" xor:"speech" help:"Take the speech from this Whisper model, such as openai/whisper-small."`
	Language    string `placeholder:"CODE" help:"The language that the transcriber hears, such as de (default: detect it)."`

	modelFlags
	Summarizer         string      `placeholder:"NAME" help:"The model that writes the summaries, if not --model."`
	SummarizerThinking string      `default:"auto" enum:"auto,on,off" help:"Whether a local summarizer thinks first."`
	SummarizerServer   serverFlags `embed:"" prefix:"summarizer-" group:"Served summarizer"`
	decoderFlags
}

func (*describeCmd) Help() string {
	return `Finds the shots, captions each segment, and summarises segments, chapters and the whole video. "run --descriptions DIR" gives the text to a model.

Examples:

  framewise describe film.mp4 --shots
  framewise describe videos --model Qwen/Qwen3-VL-8B-Instruct --transcriber openai/whisper-small --out descriptions`
}

// adjustFlags lets --shots go without --model.
func (*describeCmd) adjustFlags(command *kong.Node) { makeModelOptional(command) }

// maxSegmentFrames is far above what a caption needs.
const maxSegmentFrames = 256

func (c *describeCmd) check() error {
	switch err := c.checkDecoderFlags(); {
	case err != nil:
		return usageErrorf("%w", err)
	case c.Shots && cmp.Or(c.Model, c.Out, c.Subtitles, c.Transcriber, c.Summarizer) != "":
		return usageErrorf("--shots only prints the shots: it takes no model, subtitles or --out")
	case c.Shots:
		return nil
	case c.Model == "":
		return usageErrorf("give --model, or --shots to list the shots alone")
	case c.Language != "" && c.Transcriber == "":
		return usageErrorf("--language goes with --transcriber")
	case c.Frames < 1 || c.Frames > maxSegmentFrames:
		return usageErrorf("--frames must be from 1 to %d", maxSegmentFrames)
	case c.MinSegment < 0 || c.MaxSegment < max(c.MinSegment, 100*time.Millisecond):
		return usageErrorf("--max-segment must be at least 100ms and --min-segment, which must not be negative")
	case c.Chapter < time.Second:
		return usageErrorf("--chapter must be at least 1s")
	case c.Context != 0 && c.Context < describe.MinContext:
		return usageErrorf("--context must be at least %d", describe.MinContext)
	}
	return nil
}

func (c *describeCmd) Run(app *app) error {
	if err := c.check(); err != nil {
		return err
	}
	info, err := os.Stat(c.Path)
	if err != nil {
		return err
	}
	var videos []describe.Video
	if err := videoFiles.find([]string{c.Path}, func(path, name string) { videos = append(videos, describe.Video{Path: path, Name: name}) }); err != nil {
		return err
	}
	results := &describeResults{app: app, json: c.JSON, folder: info.IsDir(), headed: info.IsDir() && c.Out == "", values: map[string]any{}, failed: []failedVideo{}}
	if c.Shots {
		err = c.listShots(app, videos, results)
	} else {
		err = c.describe(app, videos, results)
	}
	if err != nil {
		return err
	}
	return results.end(len(videos))
}

func (c *describeCmd) describe(app *app, videos []describe.Video, results *describeResults) error {
	summarizer, err := summarizerRole.beside(app, &c.modelFlags, modelFlags{
		Model: c.Summarizer, Device: "auto", Thinking: c.SummarizerThinking, Server: c.SummarizerServer, MaxTokens: c.MaxTokens, Temperature: c.Temperature, Seed: c.Seed,
	})
	if err := cmp.Or(err, c.checkModelFlags()); err != nil {
		return err
	}
	frames, stop, err := (&frameFlags{decoderFlags: c.decoderFlags}).startSampler(app)
	if err != nil {
		return err
	}
	defer stop()
	job := describe.Job{
		Videos: videos, Out: c.Out, Detail: describe.Detail(c.Detail), FindShots: c.findShots, Sampler: frames,
		MinSegment: c.MinSegment, MaxSegment: c.MaxSegment, Chapter: c.Chapter, Context: c.Context,
		Frames: c.Frames, Framing: c.framing(), Generation: c.generation(), Progress: app.note,
		Finished: func(video describe.Video, d *describe.Description, err error) { c.finished(results, video, d, err) },
	}
	if !results.folder { // a wrong file should not cost a download
		if _, err := sampler.One(app.ctx, frames, c.Path, sampler.Spec{}); err != nil {
			return err
		}
	}
	if err := c.hear(app, &job); err != nil {
		return err
	}
	if job.Captioner, err = prepare(app, &c.modelFlags, role{}); err != nil {
		return err
	}
	maps.Copy(job.Captioner.Settings, pixelSettings())
	if summarizer != nil {
		if job.Summarizer, err = prepare(app, summarizer, summarizerRole); err != nil {
			return err
		}
	}
	if c.Out == "" {
		if job.Out, err = os.MkdirTemp("", "framewise-describe-"); err != nil {
			return err
		}
		defer os.RemoveAll(job.Out)
	}
	return job.Run(app.ctx)
}

// prepare fetches the captioner, whose role is the zero one, or the summarizer.
func prepare(app *app, flags *modelFlags, r role) (describe.Role[models.Model], error) {
	options, err := flags.fetch(app)
	load := func(ctx context.Context) (loaded describe.Loaded[models.Model], err error) {
		model, err := flags.load(ctx, app, options, 0)
		if err != nil {
			return loaded, r.blame(err)
		}
		if r != summarizerRole && !model.Info().Sees {
			model.Close()
			return loaded, fmt.Errorf("%s takes only text: give it as --summarizer, and a model that sees as --model", flags.Model)
		}
		app.note(fmt.Sprintf("Running %s on %s.", flags.Model, model.Info().Device))
		return describe.Loaded[models.Model]{Model: inRole{model, r}, Settings: model.Info().Settings, Close: model.Close}, nil
	}
	return describe.Role[models.Model]{Name: flags.Model, Settings: flags.modelSettings(), Stamp: stamp(options), Load: load}, r.blame(err)
}

func (c *describeCmd) finished(results *describeResults, video describe.Video, d *describe.Description, err error) {
	if err != nil {
		results.fail(video, err)
		return
	}
	if count := d.Incomplete(); count > 0 {
		results.app.note(fmt.Sprintf("%s: %d of its captions and summaries are cut off, refused or empty.", video.Path, count))
	}
	text := d.Text(describe.Detail(c.Detail))
	if c.Out != "" {
		text = filepath.Join(c.Out, video.Stem()+".txt") + "\n"
	}
	results.add(video, text, d)
}
