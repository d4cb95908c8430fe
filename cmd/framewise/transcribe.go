package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"framewise/internal/fspath"
	"framewise/models/whisper"
	"framewise/transcribe"
)

type transcribeCmd struct {
	Videos        []string      `arg:"" name:"video-or-folder" help:"Video or audio files, or folders of them."`
	Model         string        `required:"" placeholder:"NAME" help:"A Whisper checkpoint: a Hugging Face name, optionally with @revision, or a folder."`
	Language      string        `placeholder:"CODE" help:"The language spoken, such as de (default: detect it)."`
	Out           string        `placeholder:"PATH" help:"A folder for the transcripts; or for one video, a file ending in .srt, .vtt or .json."`
	Format        string        `placeholder:"srt" help:"srt, vtt or json (default: that of --out, or srt)."`
	Device        string        `default:"auto" help:"auto, cpu, cuda, or chosen GPUs as in cuda:0,1."`
	DecodeTimeout time.Duration `default:"60s" help:"Give up on a file when decoding makes no progress for this long."`
	JSON          bool          `help:"Print the cues as one JSON object."`
}

func (*transcribeCmd) Help() string {
	return `With --out DIR, each file's transcript is named after its path within the folder given. Run it again to do only the files that have none.

Examples:

	framewise transcribe film.mp4 --model openai/whisper-large-v3-turbo > film.srt
	framewise transcribe videos --model openai/whisper-large-v3-turbo --out transcripts`
}

func (c *transcribeCmd) single() bool { return len(c.Videos) == 1 && !fspath.IsFolder(c.Videos[0]) }

// outFormat is the format that --out names, if it is a file.
func (c *transcribeCmd) outFormat() string {
	if format := strings.TrimPrefix(strings.ToLower(filepath.Ext(c.Out)), "."); slices.Contains(transcribe.Formats(), format) && !fspath.IsFolder(c.Out) {
		return format
	}
	return ""
}

func (c *transcribeCmd) checkFlags() error {
	switch c.Format = cmp.Or(c.Format, c.outFormat(), "srt"); {
	case c.Model == "":
		return usageErrorf("--model is empty")
	case !slices.Contains(transcribe.Formats(), c.Format):
		return usageErrorf("unknown format %q: choose srt, vtt or json", c.Format)
	case c.Format != cmp.Or(c.outFormat(), c.Format):
		return usageErrorf("--format %s disagrees with --out %s", c.Format, c.Out)
	case !c.single() && (c.outFormat() != "" || c.Out == "" && !c.JSON):
		return usageErrorf("several files need a folder for their transcripts: add --out DIR")
	}
	return cmp.Or(checkDevice(c.Device), checkDecodeTimeout(c.DecodeTimeout))
}

func (c *transcribeCmd) Run(app *app) error {
	if err := c.checkFlags(); err != nil {
		return err
	}
	job := &transcribe.Job{
		Format: c.Format, Language: c.Language, KeepCues: c.JSON || c.single(), ReadBack: c.JSON,
		OpenTrack: trackOpener(c.DecodeTimeout), Progress: app.note,
		Failed: func(f *transcribe.File) {
			if !c.single() {
				app.note(f.Video + ": " + f.Error)
			}
		},
	}
	err := soundFiles.find(c.Videos, func(path, name string) { job.Files = append(job.Files, &transcribe.File{Video: path, Name: name}) })
	if err == nil && c.single() { // a wrong name should not cost a download
		_, err = os.Stat(c.Videos[0])
	}
	if err != nil {
		return err
	}
	checkpoint, err := fetchWhisper(app, c.Model)
	if err != nil {
		return err
	}
	job.Load = func(ctx context.Context) (*whisper.Model, error) { return checkpoint.load(ctx, c.Device, c.Language) }
	if c.outFormat() != "" {
		job.Files[0].Out = c.Out
	} else if job.Folder = c.Out; c.Out != "" {
		revision, err := checkpoint.revision(app.ctx)
		if err != nil {
			return err
		}
		if err := transcribe.ClaimFolder(c.Out, c.Model, revision); err != nil {
			return err
		}
	}
	tally, err := job.Run(app.ctx)
	if err != nil {
		return err
	}
	return c.print(app, job.Files, tally)
}

func (c *transcribeCmd) print(app *app, files []*transcribe.File, tally transcribe.Tally) (err error) {
	first := files[0]
	switch {
	case c.single() && first.Error != "":
		return errors.New(first.Video + ": " + first.Error)
	case c.single() && !first.Skipped:
		app.note(fmt.Sprintf("%s: %d cues; language: %s", first.Video, len(first.Cues), cmp.Or(first.Language, "none, as no speech was heard")))
	default:
		app.note(fmt.Sprintf("%d transcribed, %d already done, %d failed", tally.Done, tally.Skipped, tally.Failed))
	}
	switch {
	case c.JSON && c.single():
		err = first.Write(app.stdout, "json")
	case c.JSON:
		err = app.printJSON(transcribe.Join(files))
	case c.Out == "":
		err = first.Write(app.stdout, c.Format)
	}
	if err == nil && tally.Failed > 0 {
		return statusError{fmt.Errorf("%d of %d files failed", tally.Failed, len(files)), exitSomeFailed}
	}
	return err
}
