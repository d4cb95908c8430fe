package main

import (
	"context"
	"time"

	"framewise/bench"
	"framewise/describe"
	"framewise/media"
	"framewise/models"
	"framewise/models/whisper"
	"framewise/sampler"
)

// hear gives the job its source of speech, if the flags name one.
func (c *describeCmd) hear(app *app, job *describe.Job) (err error) {
	switch {
	case c.Subtitles != "":
		job.Subtitles, err = c.subtitles(app, job)
	case c.Transcriber != "":
		job.Transcriber, err = c.transcriber(app)
	}
	return err
}

func (c *describeCmd) subtitles(app *app, job *describe.Job) (func(describe.Video) ([]media.Cue, error), error) {
	paths := make([]string, len(job.Videos))
	for i, video := range job.Videos {
		paths[i] = video.Path
	}
	files, err := bench.FindTranscripts(c.Subtitles, paths)
	return func(video describe.Video) ([]media.Cue, error) {
		missing := files.Missing(video.Path)
		if missing == nil {
			return files.Cues(video.Path)
		}
		// A video with no sound needs no file.
		clip, err := sampler.One(app.ctx, job.Sampler, video.Path, sampler.Spec{Sound: time.Second, MayBeSilent: true})
		if err != nil || clip.Sound == nil {
			return nil, err
		}
		return nil, missing
	}, err
}

func (c *describeCmd) transcriber(app *app) (describe.Role[describe.Transcribe], error) {
	checkpoint, err := fetchWhisper(app, c.Transcriber)
	load := func(ctx context.Context) (loaded describe.Loaded[describe.Transcribe], err error) {
		revision, err := checkpoint.revision(ctx)
		if err != nil {
			return loaded, err
		}
		model, err := checkpoint.load(ctx, c.Device, c.Language)
		if err != nil {
			return loaded, err
		}
		app.note("Running " + c.Transcriber + " on " + model.Device() + ".")
		loaded.Settings, loaded.Close = map[string]string{"revision": revision}, model.Close
		loaded.Model = func(ctx context.Context, path string) ([]media.Cue, error) {
			track, err := trackOpener(c.DecodeTimeout)(ctx, path)
			if err != nil {
				return nil, err
			}
			defer track.Close()
			transcript, err := model.Transcribe(ctx, track, whisper.Request{Language: c.Language})
			return transcript.Cues, err
		}
		return loaded, nil
	}
	return describe.Role[describe.Transcribe]{
		Name: c.Transcriber, Settings: map[string]string{"language": c.Language}, Stamp: stamp(models.Options{Dir: checkpoint.Dir}), Load: load,
	}, err
}
