package main

import (
	"context"
	"fmt"
	"strconv"
	"time"

	"framewise/decode"
	"framewise/describe"
	"framewise/media"
	"framewise/sampler/child"
	"framewise/sampler/worker"
)

// The hidden commands below are the processes in which FFmpeg runs. Each follows the code that starts it.

// ownProgram is the running program, even after a rebuild has replaced its file.
const ownProgram = "/proc/self/exe"

func (f *decoderFlags) workerCommand(name string, args ...string) []string {
	return append([]string{
		ownProgram, name, "--decoder", f.Decoder, "--workers", strconv.Itoa(f.Workers), "--decode-timeout", f.DecodeTimeout.String(),
	}, args...)
}

func (f *decoderFlags) startWorker() (*worker.Sampler, error) {
	return worker.Start(f.workerCommand("decode-worker"), f.DecodeTimeout)
}

type decodeWorkerCmd struct{ decoderFlags }

func (c *decodeWorkerCmd) Run(*app) error { return worker.Serve(c.pool(), c.DecodeTimeout) }

func (f *decoderFlags) findShots(ctx context.Context, path string) (describe.Shots, error) {
	return shotsFromChild(ctx, path, f.DecodeTimeout, f.workerCommand("shots-worker", "--", path)...)
}

func shotsFromChild(ctx context.Context, path string, patience time.Duration, command ...string) (shots describe.Shots, _ error) {
	stream, err := child.Open[describe.Shots](ctx, command, patience)
	if err == nil {
		defer stream.Close()
		shots, err = stream.Next()
	}
	if err != nil {
		return shots, fmt.Errorf("%s: %w", path, err)
	}
	return shots, nil
}

type shotsWorkerCmd struct {
	Path string `arg:""`
	decoderFlags
}

func (c *shotsWorkerCmd) Run(*app) error {
	return child.Produce(c.DecodeTimeout, func(pulse func(), send func(describe.Shots) error) error {
		shots, err := c.detect(context.Background(), c.Path, pulse)
		if err != nil {
			return err
		}
		return send(shots)
	})
}

// trackOpener opens files' sound. A track fails if decoding makes no progress for patience.
func trackOpener(patience time.Duration) func(ctx context.Context, path string) (media.Track, error) {
	return func(ctx context.Context, path string) (media.Track, error) {
		return worker.OpenTrack(ctx, []string{ownProgram, "sound-worker", "--", path, patience.String()}, patience)
	}
}

type soundWorkerCmd struct {
	Path     string        `arg:""`
	Patience time.Duration `arg:""`
}

func (c *soundWorkerCmd) Run(*app) error {
	return worker.ServeTrack(decode.OpenAudio, c.Path, c.Patience)
}
