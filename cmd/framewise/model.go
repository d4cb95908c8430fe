package main

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"math"
	"regexp"
	"strings"

	"framewise/models"
	"framewise/run"
)

// modelFlags are the flags of every command that asks a model.
type modelFlags struct {
	Model           string  `required:"" placeholder:"NAME" help:"A Hugging Face name, optionally with @revision; a checkpoint folder; or openai:NAME for a served model."`
	Processor       string  `placeholder:"NAME" help:"A name or folder to take the tokenizer and processor files from, if the checkpoint lacks them."`
	Device          string  `default:"auto" help:"auto, cpu, cuda, or chosen GPUs as in cuda:0,1."`
	FramesAs        string  `default:"auto" enum:"auto,video,images" help:"Give frames as one video, or as separate images. auto is video, but for a served model images."`
	MaxPixels       int     `placeholder:"N" help:"The most pixels in a frame (default: the checkpoint's own, or 230400 for a served model)."`
	Thinking        string  `default:"auto" enum:"auto,on,off" help:"Whether a reasoning model thinks first: on, off, or auto to follow its template."`
	DecodeAttention string  `default:"auto" enum:"auto,plain,folded" help:"The form of attention while answering: auto, plain or folded. It changes speed and rounding only."`
	MaxTokens       int     `default:"1024" help:"The longest answer, in tokens."`
	Temperature     float64 `default:"0" help:"0 always takes the likeliest token."`
	Seed            uint64  `default:"0" help:"Seeds all random choices."`

	Server      serverFlags `embed:"" group:"Served models"`
	ImageFormat string      `default:"jpeg" enum:"jpeg,png" group:"Served models" help:"How frames are sent: jpeg, or png for exact pixels."`
}

var deviceName = regexp.MustCompile(`^(auto|cpu|cuda(:\d+(,\d+)*)?)$`)

func checkDevice(device string) error {
	if !deviceName.MatchString(device) {
		return usageErrorf("unknown device %q: choose auto, cpu, cuda, or GPUs as in cuda:0,1", device)
	}
	return nil
}

func (f *modelFlags) checkModelFlags() error {
	switch badDevice := checkDevice(f.Device); {
	case f.Model == "":
		return usageErrorf("--model is empty")
	case badDevice != nil:
		return badDevice
	case f.MaxPixels < 0:
		return usageErrorf("--max-pixels must not be negative")
	case f.MaxTokens < 1:
		return usageErrorf("--max-tokens must be at least 1")
	case !(f.Temperature >= 0) || math.IsInf(f.Temperature, 0):
		return usageErrorf("--temperature must be 0 or more")
	case f.isServed():
		return f.checkServed()
	case len(f.Server.BaseURL) > 0 || f.Server.Extra.fields != nil:
		return usageErrorf("--base-url and --extra go with a served model: --model %s%s", servedPrefix, f.Model)
	}
	return nil
}

func (f *modelFlags) isServed() bool { return strings.HasPrefix(f.Model, servedPrefix) }

func (f *modelFlags) servedName() string { return strings.TrimPrefix(f.Model, servedPrefix) }

// checkServed refuses the flags that a server would not follow.
func (f *modelFlags) checkServed() error {
	switch {
	case f.Processor != "" || f.Device != "auto" || f.DecodeAttention != "auto":
		return usageErrorf("--processor, --device and --decode-attention do not apply to a served model")
	case f.FramesAs == string(models.AsVideo):
		return usageErrorf("a served model takes frames only as images")
	case f.Thinking != "auto":
		return usageErrorf(`each server has its own field for --thinking; for vLLM, SGLang and llama.cpp it is --extra '{"chat_template_kwargs":{"enable_thinking":%t}}'`, f.Thinking == "on")
	}
	if err := f.Server.checkServerFlags(); err != nil {
		return err
	}
	model, err := f.openServed()
	if err != nil {
		return err
	}
	return model.Close()
}

func (f *modelFlags) framesAs() models.FramesAs {
	if f.isServed() || f.FramesAs == string(models.AsImages) {
		return models.AsImages
	}
	return models.AsVideo
}

func (f *modelFlags) framing() models.Framing {
	if f.isServed() {
		return models.Framing{FramesAs: models.AsImages, MaxPixels: cmp.Or(f.MaxPixels, servedPixels)}
	}
	return models.Framing{FramesAs: f.framesAs(), MaxPixels: f.MaxPixels}
}

func (f *modelFlags) generation() models.Generation {
	return models.Generation{MaxTokens: f.MaxTokens, Temperature: f.Temperature, Seed: f.Seed}
}

// modelSettings names what the flags alone say about an answer. A folder is known by its content,
// which only the loaded model reports.
func (f *modelFlags) modelSettings() run.Settings {
	settings := run.Settings{
		"frames_as": string(f.framesAs()), "thinking": f.Thinking, "max_pixels": unlessZero(f.MaxPixels), "hub_model": "", "served_model": "",
		"max_tokens": fmt.Sprint(f.MaxTokens), "temperature": fmt.Sprint(f.Temperature), "seed": fmt.Sprint(f.Seed),
	}
	if f.isServed() {
		maps.Copy(settings, f.servedSettings())
	} else if !isPath(f.Model) {
		settings["hub_model"], _, _ = strings.Cut(f.Model, "@")
	}
	return settings
}

func unlessZero(n int) string {
	if n == 0 {
		return ""
	}
	return fmt.Sprint(n)
}

// load opens the model, and refuses one that cannot use the frames asked for.
func (f *modelFlags) load(ctx context.Context, app *app, o models.Options, frames int) (models.Model, error) {
	if f.isServed() {
		return f.openServed()
	}
	model, err := app.openModel(ctx, o)
	if err != nil {
		return nil, err
	}
	if frames > 0 && !model.Info().Sees {
		model.Close()
		return nil, fmt.Errorf("%s takes only text: add --frames 0 to ask it without the video", f.Model)
	}
	return model, nil
}
