package sampler

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"framewise/media"
)

// A draft is a clip in the making.
type draft struct {
	*media.Clip
	spec   Spec
	times  []time.Duration // of the frames to decode
	format media.Format
	labels []string // of the decoders used
}

// plan chooses the clips' frames, and returns the runs that decode them all.
func (c *call) plan() (_ []media.Run, err error) {
	info := c.video.Info()
	var all []time.Duration
	for _, d := range c.drafts {
		*d.Clip = media.Clip{Duration: info.Duration, Source: info.Size, Stream: info.Stream}
		if d.Frames, d.Asked, err = d.spec.choose(c.video); err != nil {
			return nil, err
		}
		if !d.spec.TimesOnly {
			d.times = timesOf(d.Frames)
			all = append(all, d.times...)
		}
	}
	slices.Sort(all)
	return c.video.Plan(slices.Compact(all))
}

func timesOf(frames []media.Frame) []time.Duration {
	times := make([]time.Duration, len(frames))
	for i, frame := range frames {
		times[i] = frame.Time
	}
	return times
}

// chooseFormat returns the size of the clip to come, in bytes.
func (d *draft) chooseFormat() (bytes int64, err error) {
	count := len(d.times)
	if count == 0 {
		return 0, nil
	}
	if d.format, err = d.spec.FormatFor(d.Source, count); err != nil {
		return 0, err
	}
	size := cmp.Or(d.format.Size, d.Source)
	if err := size.Validate(); err != nil {
		return 0, err
	}
	bytes = 3 * int64(size.Width) * int64(size.Height) * int64(count)
	if bytes > MaxClipBytes {
		return 0, fmt.Errorf("%d frames of %v would take %d GiB, and the limit is %d: ask for fewer or smaller frames",
			count, size, bytes>>30, MaxClipBytes>>30)
	}
	return bytes, nil
}

// assemble gives the clips' frames their pictures. The first clip accounts for the work.
func (c *call) assemble(ctx context.Context, runs []media.Run) error {
	tasks := make([]func(context.Context) error, len(runs))
	for i, run := range runs {
		tasks[i] = func(ctx context.Context) error {
			damaged, err := run.Decode(ctx, func(shot media.Shot) { c.keep(shot.Time, shot, c.drafts...) })
			c.mu.Lock()
			defer c.mu.Unlock()
			c.damaged = append(c.damaged, damaged...)
			return err
		}
	}
	if err := c.onThreads(ctx, tasks...); err != nil {
		return err
	}
	for _, d := range c.drafts {
		if len(c.damaged) > 0 {
			if err := c.onThreads(ctx, func(ctx context.Context) error { return c.replaceDamaged(ctx, d) }); err != nil {
				return err
			}
		}
		slices.Sort(d.labels)
		d.Decoder = strings.Join(slices.Compact(d.labels), ", ")
	}
	c.drafts[0].Work.Add(c.video.Work())
	return nil
}

// keep gives a shot to the drafts that want the frame at a time. It resizes the shot as it arrives,
// once for each format, so that no full-size picture waits in memory.
func (c *call) keep(at time.Duration, shot media.Shot, drafts ...*draft) {
	resized := map[media.Format]*media.Picture{}
	for _, d := range drafts {
		place, wanted := slices.BinarySearch(d.times, at)
		if !wanted {
			continue
		}
		start, format := time.Now(), media.Format{Size: cmp.Or(d.format.Size, shot.Display), Filter: d.format.Filter}
		if resized[format] == nil {
			resized[format] = media.Resize(shot.Picture, format)
		}
		c.mu.Lock()
		frame := &d.Frames[place]
		frame.Picture, frame.Time, frame.Substitute = resized[format], shot.Time, shot.Time != at
		d.labels = append(d.labels, shot.Decoder)
		c.drafts[0].Work.Resize += time.Since(start)
		c.mu.Unlock()
	}
}

func (c *call) replaceDamaged(ctx context.Context, d *draft) error {
	for place, frame := range d.times {
		if !slices.Contains(c.damaged, frame) {
			continue
		}
		shot, err := c.video.Salvage(ctx, frame, slices.Delete(timesOf(d.Frames), place, place+1))
		if err != nil {
			return err
		}
		c.keep(frame, shot, d)
	}
	slices.SortFunc(d.Frames, media.ByTime)
	return nil
}
