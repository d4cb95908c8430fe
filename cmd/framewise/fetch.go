package main

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"framewise/hub"
	"framewise/models"
	"framewise/models/hf"
	"framewise/models/local"
)

// A downloader gets some or all of a repository's files.
type downloader = func(ctx context.Context, name string) (hub.Snapshot, error)

// hub returns a client that shows its progress.
func (a *app) hub() *hub.Client {
	client := hub.New()
	client.Progress = a.stderr
	return client
}

// fetch finds the model's folders, downloading what is missing. A served model has none.
func (f *modelFlags) fetch(app *app) (models.Options, error) { return f.fetchBy(app, runnable) }

func (f *modelFlags) fetchBy(app *app, download func(*hub.Client) downloader) (models.Options, error) {
	if f.isServed() {
		return models.Options{}, nil
	}
	o := models.Options{Device: f.Device, Thinking: f.Thinking, DecodeAttention: f.DecodeAttention}
	client := app.hub()
	model, base, err := locateWithBase(app.ctx, f.Model, download(client))
	if err != nil {
		return o, err
	}
	if o.Dir, o.BaseDir = model.Dir, base.Dir; base.Dir == "" {
		o.Revision = model.Revision
	}
	if f.Processor != "" {
		processor, err := locate(app.ctx, f.Processor, client.Processor)
		if err != nil {
			return o, fmt.Errorf("--processor: %w", err)
		}
		o.Processor, o.Revision = processor.Dir, ""
	}
	return o, nil
}

// runnable downloads a model's weights only once its small files show that a family runs it.
func runnable(client *hub.Client) downloader {
	return func(ctx context.Context, name string) (hub.Snapshot, error) {
		if small, err := supported(ctx, client, name); err != nil {
			return small, err
		}
		return client.Model(ctx, name)
	}
}

func supported(ctx context.Context, client *hub.Client, name string) (hub.Snapshot, error) {
	small, err := client.Processor(ctx, name)
	if err != nil {
		return small, err
	}
	_, isAdapter, err := hf.AdapterBase(small.Dir)
	if err == nil && !isAdapter {
		err = local.CheckFamily(small.Dir)
	}
	if err != nil {
		return small, fmt.Errorf("%s: %w", name, err)
	}
	return small, nil
}

// isPath tells a place on disk from a Hugging Face name, which is owner/name.
func isPath(name string) bool {
	_, err := os.Stat(name)
	repository, _, _ := strings.Cut(name, "@")
	return err == nil || strings.Count(repository, "/") != 1 || strings.IndexAny(name, "./~") == 0
}

func locate(ctx context.Context, name string, download downloader) (hub.Snapshot, error) {
	if !isPath(name) {
		return download(ctx, name)
	}
	info, err := os.Stat(name)
	if errors.Is(err, fs.ErrNotExist) || err == nil && !info.IsDir() {
		err = fmt.Errorf("%s is neither a folder nor a Hugging Face name of the form owner/name", name)
	}
	return hub.Snapshot{Dir: name}, err
}

// locateWithBase also finds an adapter's base model. That of any other model has no Dir.
func locateWithBase(ctx context.Context, name string, download downloader) (model, base hub.Snapshot, err error) {
	if model, err = locate(ctx, name, download); err != nil {
		return model, base, err
	}
	baseName, isAdapter, err := hf.AdapterBase(model.Dir)
	if err != nil || !isAdapter {
		return model, base, err
	}
	if base, err = locate(ctx, baseName, download); err != nil {
		err = fmt.Errorf("the base model of the adapter %s: %w", name, err)
	}
	return model, base, err
}

// stamp changes whenever the device or a file of the model does. It reads no file.
func stamp(o models.Options) string {
	hash := sha256.New()
	fmt.Fprintln(hash, o.Device, o.DecodeAttention)
	for _, dir := range []string{o.Dir, o.BaseDir, o.Processor} {
		entries, _ := os.ReadDir(dir) // loading reports a folder that cannot be read
		for _, entry := range entries {
			if info, err := os.Stat(filepath.Join(dir, entry.Name())); err == nil && !info.IsDir() {
				fmt.Fprintln(hash, dir, entry.Name(), info.Size(), info.ModTime().UnixNano())
			}
		}
	}
	return fmt.Sprintf("%x", hash.Sum(nil)[:8])
}
