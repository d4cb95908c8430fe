package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"runtime"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"framewise/decode"
	"framewise/describe"
	"framewise/sampler"
)

// skimResult is all that the child of findShots writes, but for the spaces that show its progress.
type skimResult struct {
	describe.Shots
	Err string
}

// skim is that child.
func (c *describeCmd) skim(app *app) error {
	signal.Ignore(os.Interrupt, syscall.SIGTERM) // the parent decides when it ends
	var pulsed atomic.Bool
	go func() {
		for range time.Tick(c.DecodeTimeout / 10) {
			if pulsed.Swap(false) {
				fmt.Fprint(app.stdout, " ")
			}
		}
	}()
	shots, err := c.detect(context.Background(), c.Path, &pulsed)
	if err != nil {
		return app.printJSON(skimResult{Err: err.Error()})
	}
	return app.printJSON(skimResult{Shots: shots})
}

func (f *decoderFlags) detect(ctx context.Context, path string, pulsed *atomic.Bool) (describe.Shots, error) {
	var detector describe.Detector
	info, err := decode.Skim(ctx, path, describe.ThumbnailSize(), f.workers(), func() { pulsed.Store(true) }, detector.Add)
	return detector.Shots(info.Duration), err
}

// untilStalled gives up on work that does not pulse for as long as patience. It does not wait for it
// to end, since neither a call stuck in C nor a process stuck in the kernel ever does.
func untilStalled(ctx context.Context, path string, patience time.Duration, work func(context.Context, *atomic.Bool) (describe.Shots, error)) (describe.Shots, error) {
	ctx, end := context.WithCancelCause(ctx)
	var pulsed atomic.Bool
	go sampler.Watch(ctx, patience, func() bool { return pulsed.Swap(false) }, func() {
		end(fmt.Errorf("%w: no progress in %v", sampler.ErrStalled, patience))
	})
	found := make(chan describe.Shots, 1)
	go func() {
		if shots, err := work(ctx, &pulsed); err != nil {
			end(err)
		} else {
			found <- shots
		}
	}()
	select {
	case shots := <-found:
		end(nil)
		return shots, nil
	case <-ctx.Done():
		return describe.Shots{}, fmt.Errorf("%s: %w", path, context.Cause(ctx))
	}
}

// findShotsHere spares the start of a second process, where there is no other work to protect.
func (f *decoderFlags) findShotsHere(ctx context.Context, path string) (describe.Shots, error) {
	return untilStalled(ctx, path, f.DecodeTimeout, func(ctx context.Context, pulsed *atomic.Bool) (describe.Shots, error) {
		return f.detect(ctx, path, pulsed)
	})
}

// findShots decodes in a child process, so that a video that crashes or stalls FFmpeg fails alone.
func (f *decoderFlags) findShots(ctx context.Context, path string) (describe.Shots, error) {
	return shotsFromChild(ctx, path, f.DecodeTimeout, "/proc/self/exe", "describe", "--skim",
		"--workers", strconv.Itoa(f.Workers), "--decode-timeout", f.DecodeTimeout.String(), "--", path)
}

func shotsFromChild(ctx context.Context, path string, patience time.Duration, program string, args ...string) (describe.Shots, error) {
	return untilStalled(ctx, path, patience, func(ctx context.Context, pulsed *atomic.Bool) (describe.Shots, error) {
		stdout, stderr := &pulsingOutput{pulsed: pulsed}, &strings.Builder{}
		child := exec.CommandContext(ctx, program, args...)
		child.Stdout, child.Stderr = stdout, stderr
		child.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
		runtime.LockOSThread() // Pdeathsig follows the thread that started the process
		defer runtime.UnlockOSThread()
		var result skimResult
		if err := child.Run(); err != nil {
			cause, _, _ := strings.Cut(stderr.String(), "\n")
			return result.Shots, fmt.Errorf("the decoding process crashed (%s)", strings.TrimSpace(err.Error()+" "+cause))
		}
		err := json.NewDecoder(bytes.NewReader(stdout.data)).Decode(&result)
		if result.Err != "" {
			err = errors.New(result.Err)
		}
		return result.Shots, err
	})
}

type pulsingOutput struct {
	data   []byte
	pulsed *atomic.Bool
}

func (p *pulsingOutput) Write(data []byte) (int, error) {
	p.data = append(p.data, data...)
	p.pulsed.Store(true)
	return len(data), nil
}

func (c *describeCmd) listShots(app *app, videos []describe.Video, results *describeResults) error {
	find := c.findShotsHere
	if results.folder {
		find = c.findShots
	}
	for _, video := range videos {
		shots, err := find(app.ctx, video.Path)
		if app.ctx.Err() != nil {
			return app.ctx.Err()
		} else if err != nil {
			results.fail(video, err)
			continue
		}
		var table strings.Builder
		fmt.Fprintf(&table, "%5s %10s %10s\n", "shot", "start", "end")
		for i, shot := range shots.Shots {
			fmt.Fprintf(&table, "%5d %10.3f %10.3f\n", i+1, shot.Start.Seconds(), shot.End.Seconds())
		}
		results.add(video, table.String(), struct {
			Video string `json:"video"`
			describe.Shots
		}{video.Name, shots})
	}
	return nil
}
