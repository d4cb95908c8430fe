package main

import (
	"context"
	"fmt"
	"strings"
	"sync/atomic"

	"framewise/decode"
	"framewise/describe"
	"framewise/sampler"
)

func (f *decoderFlags) detect(ctx context.Context, path string, pulse func()) (describe.Shots, error) {
	var detector describe.Detector
	info, err := decode.Skim(ctx, path, describe.ThumbnailSize(), f.workers(), pulse, detector.Add)
	return detector.Shots(info.Duration), err
}

// findShotsHere spares the start of a second process, where there is no other work to protect.
// It does not wait for work that has stalled, since a call stuck in C never ends.
func (f *decoderFlags) findShotsHere(ctx context.Context, path string) (describe.Shots, error) {
	ctx, end := context.WithCancelCause(ctx)
	defer end(nil)
	var pulsed atomic.Bool
	go sampler.Watch(ctx, f.DecodeTimeout, func() bool { return pulsed.Swap(false) }, func() {
		end(fmt.Errorf("%w: no progress in %v", sampler.ErrStalled, f.DecodeTimeout))
	})
	found := make(chan describe.Shots, 1)
	go func() {
		if shots, err := f.detect(ctx, path, func() { pulsed.Store(true) }); err != nil {
			end(err)
		} else {
			found <- shots
		}
	}()
	select {
	case shots := <-found:
		return shots, nil
	case <-ctx.Done():
		return describe.Shots{}, fmt.Errorf("%s: %w", path, context.Cause(ctx))
	}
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
