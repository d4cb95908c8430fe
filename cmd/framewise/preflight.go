package main

import (
	"context"
	"fmt"

	"framewise/bench"
	"framewise/hub"
	"framewise/models"
	"framewise/models/local"
)

// A download is what the Hugging Face cache lacks of a model.
type download struct {
	bytes int64
	cache string
}

// fetchSettings is fetch without the weights.
func (f *modelFlags) fetchSettings(app *app) (_ models.Options, due download, _ error) {
	options, err := f.fetchBy(app, func(client *hub.Client) downloader {
		return func(ctx context.Context, name string) (hub.Snapshot, error) {
			small, err := supported(ctx, client, name)
			if err != nil {
				return small, err
			}
			bytes, cache, err := client.Missing(ctx, name)
			due = download{due.bytes + bytes, cache}
			return small, err
		}
	})
	return options, due, err
}

// refuseUnfit refuses, before its weights are downloaded, a model that could not be loaded.
func (f *modelFlags) refuseUnfit(app *app) error {
	options, due, err := f.fetchSettings(app)
	if err != nil || due.bytes == 0 {
		return err
	}
	devices, err := local.Devices(app.ctx, f.Device)
	if err != nil {
		return err
	}
	if _, err := local.NewSurvey(options, devices, false); err != nil {
		return fmt.Errorf("%s: %w", f.Model, err)
	}
	return nil
}

// preflight is the part of check that a run does not do anyway. Too little space is only an estimate, and loses no answer.
func (c *runCmd) preflight(app *app, setups []setup) error {
	var need int64
	for _, s := range setups {
		need += c.folderBytes(s)
	}
	if err := shortOfSpace("the whole run", need, c.Out); err != nil {
		app.note("Warning: " + err.Error() + ". If the disk fills, make room: the same command resumes.")
	}
	if judge := setups[0].judge; judge != nil {
		if err := judge.refuseUnfit(app); err != nil {
			return judgeRole.blame(err)
		}
	}
	return c.refuseUnfit(app)
}

// folderBytes is roughly the size of a finished run folder.
func (c *runCmd) folderBytes(s setup) int64 {
	const question, token, longAnswer, frameTime, thumbnail = 2000, 4, 1024, 10, 3000
	items := s.shard.Of(s.items)
	return int64(len(items)*(question+token*min(c.MaxTokens, longAnswer)+frameTime*s.view.Frames) + len(bench.ByVideo(items))*thumbnail*s.view.Frames)
}

func shortOfSpace(what string, need int64, dir string) error {
	if free := hub.FreeBytes(dir); need > free {
		return fmt.Errorf("%s takes about %s, and %s has %s free", what, hub.Size(need), dir, hub.Size(free))
	}
	return nil
}
