package main

import (
	"cmp"
	"errors"
	"fmt"
	"runtime"
	"runtime/debug"
	"strconv"
	"strings"
	"time"

	"framewise/decode"
	"framewise/media"
	"framewise/sampler"
	"framewise/sampler/cache"
)

const (
	// samplingVersion must go up with any change that gives other frames or pixels for the same
	// settings, so that caches and half-finished runs do not mix the two.
	samplingVersion = "1"
	// samplingBytes bounds the memory of decoders and unfinished clips.
	samplingBytes = 2 << 30
	// nvdecSessions is how many runs the GPU takes beside the CPU's: the largest GPUs have 7 decoders.
	nvdecSessions = 8
	maxWorkers    = 1024
)

// frameFlags are the flags of every command that samples frames.
type frameFlags struct {
	Frames   int     `default:"32" help:"Frames to take from each video; with --fps, the most to take."`
	FPS      float64 `name:"fps" help:"Take this many frames a second, up to --frames."`
	Sampling string  `default:"centers" help:"Which frames: centers, keyframes, or those of vrbench, omnicompass, lmms-eval, vllm, vlmevalkit or qwen-vl-utils."`
	Cache    string  `placeholder:"DIR" help:"Keep sampled frames in this folder, for later runs."`
	decoderFlags
}

// decoderFlags say how frames are decoded. None of them changes a pixel.
type decoderFlags struct {
	Decoder       string        `default:"cpu" help:"Decode on the cpu, with nvdec, or on both."`
	Workers       int           `help:"Decoding threads (default: one for each core)."`
	DecodeTimeout time.Duration `default:"60s" help:"Give up on a video when decoding makes no progress for this long."`
}

// spec is what the flags ask for, with no Format.
func (f *frameFlags) spec() sampler.Spec {
	return sampler.Spec{Frames: f.Frames, FPS: f.FPS, Rule: f.Sampling}
}

// checkFrameFlags reports a flag that cannot be right. Starting a sampler calls it too.
func (f *frameFlags) checkFrameFlags() error {
	if err := errors.Join(f.spec().Validate(), f.checkDecoderFlags()); err != nil {
		return usageErrorf("%w", err)
	}
	return nil
}

func (f *decoderFlags) checkDecoderFlags() error {
	switch {
	case f.Decoder != "cpu" && f.Decoder != "nvdec" && f.Decoder != "both":
		return fmt.Errorf("unknown decoder %q: choose from cpu, nvdec, both", f.Decoder)
	case f.Workers < 0 || f.Workers > maxWorkers:
		return fmt.Errorf("--workers must be from 1 to %d", maxWorkers)
	}
	return checkDecodeTimeout(f.DecodeTimeout)
}

func checkDecodeTimeout(timeout time.Duration) error {
	if timeout < 100*time.Millisecond {
		return usageErrorf("--decode-timeout must be at least 100ms")
	}
	return nil
}

// pixelSettings names all that affects the frames of a given file and spec.
func pixelSettings() map[string]string {
	// FFmpeg's conversion to RGB rounds differently on other processor families.
	return map[string]string{"ffmpeg": decode.Version() + " " + runtime.GOARCH, "sampling_version": samplingVersion}
}

// frameSettings names all on the sampling side that affects an answer, for a run's manifest.
func (f *frameFlags) frameSettings() map[string]string {
	settings := pixelSettings()
	settings["frames"], settings["sampling"] = strconv.Itoa(f.Frames), f.Sampling
	if f.FPS > 0 {
		settings["fps"] = fmt.Sprint(f.FPS)
	}
	return settings
}

// startSampler starts a run's sampler, which decodes in a child process until stop is called.
func (f *frameFlags) startSampler(app *app) (_ sampler.Sampler, stop func(), err error) {
	if err := f.checkFrameFlags(); err != nil {
		return nil, nil, err
	}
	child, err := f.startWorker()
	if err != nil {
		return nil, nil, err
	}
	cached, err := f.withCache(app, child)
	if err != nil {
		child.Close()
		return nil, nil, err
	}
	return cached, child.Close, nil
}

func (f *frameFlags) withCache(app *app, inner sampler.Sampler) (sampler.Sampler, error) {
	if f.Cache == "" {
		return inner, nil
	}
	return cache.New(f.Cache, inner, pixelSettings(), func(err error) { fmt.Fprintln(app.stderr, "framewise:", err) })
}

func (f *decoderFlags) workers() int { return cmp.Or(f.Workers, runtime.GOMAXPROCS(0)) }

// pool returns a sampler that decodes in this process.
func (f *decoderFlags) pool() *sampler.Pool {
	// The heap is nearly all pixels, which cost the collector nothing to mark, so it can run often.
	debug.SetGCPercent(50)
	budget := sampler.Budget{Threads: f.workers(), Bytes: samplingBytes, Patience: f.DecodeTimeout}
	open := sampler.Opener(decode.Open)
	switch f.Decoder {
	case "nvdec":
		open = decode.NewNVDEC(budget.Threads).Open
	case "both":
		open = decode.NewNVDEC(nvdecSessions).Open
		budget.Threads += nvdecSessions // these mostly wait for the GPU
	}
	pool := sampler.NewPool(open, budget)
	pool.Listen = decode.OpenAudio
	return pool
}

// frameSize is a flag's value of the form WxH, or "display" for the zero size.
type frameSize media.Size

func (s *frameSize) UnmarshalText(text []byte) error {
	if *s = (frameSize{}); string(text) == "display" {
		return nil
	}
	width, height, _ := strings.Cut(strings.ToLower(string(text)), "x")
	var errWidth, errHeight error
	s.Width, errWidth = strconv.Atoi(width)
	s.Height, errHeight = strconv.Atoi(height)
	if errWidth != nil || errHeight != nil {
		return fmt.Errorf("%q is not a size such as 640x360", text)
	}
	return media.Size(*s).Validate()
}

func (s frameSize) String() string {
	if s == (frameSize{}) {
		return "display"
	}
	return media.Size(s).String()
}

// format is a Spec's Format for this size.
func (s frameSize) format(media.Size, int) (media.Format, error) {
	return media.Format{Size: media.Size(s), Filter: media.Bicubic}, nil
}
