package main

import (
	"context"
	"errors"
	"fmt"

	"framewise/hub"
	"framewise/models/hf"
	"framewise/models/whisper"
)

// whisperCheckpoint is one that is on the disk.
type whisperCheckpoint struct{ hub.Snapshot }

// fetchWhisper finds a checkpoint, and downloads its weights only if its small files are Whisper's.
func fetchWhisper(app *app, name string) (whisperCheckpoint, error) {
	client := app.hub()
	small, err := locate(app.ctx, name, client.Processor)
	if err != nil {
		return whisperCheckpoint{}, err
	}
	if err := whisper.Check(small.Dir); err != nil {
		return whisperCheckpoint{}, fmt.Errorf("%s: %w", name, err)
	}
	whole, err := locate(app.ctx, name, client.Model)
	return whisperCheckpoint{whole}, err
}

// revision is the hub's commit, or for a folder a digest of its weights.
func (c whisperCheckpoint) revision(ctx context.Context) (string, error) {
	if c.Revision != "" {
		return c.Revision, nil
	}
	checkpoint, err := hf.Open(c.Dir, hf.Options{})
	if err != nil {
		return "", err
	}
	defer checkpoint.Close()
	return checkpoint.Revision(ctx)
}

// load refuses a language that the model does not know.
func (c whisperCheckpoint) load(ctx context.Context, device, language string) (*whisper.Model, error) {
	model, err := whisper.Open(ctx, whisper.Options{Dir: c.Dir, Device: device})
	if err != nil {
		return nil, err
	}
	if err := model.CheckLanguage(language); err != nil {
		return nil, errors.Join(usageErrorf("--language: %w", err), model.Close())
	}
	return model, nil
}
