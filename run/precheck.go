package run

import (
	"context"
	"fmt"
	"runtime"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"framewise/bench"
	"framewise/models"
	"framewise/sampler"
)

// check opens every file that the videos' items need, so that faults are known before the model loads.
// It takes the items at fault from their videos, and returns the videos that have any left.
func (job Job) check(ctx context.Context, videos []*video) (sound []*video, faults []fault, err error) {
	if slices.ContainsFunc(videos, func(v *video) bool { return v.Video != "" }) {
		job.Watcher.Notice("Checking the videos.")
	}
	found := make([][]fault, len(videos))
	if err := eachVideo(ctx, videos, func(i int) { found[i] = job.checkVideo(ctx, videos[i]) }); err != nil {
		return nil, nil, err
	}
	faults, causes := slices.Concat(found...), map[string]bool{}
	for _, f := range faults {
		if cause := f.err.Error(); !causes[cause] {
			if causes[cause] = true; len(causes) <= maxFailureNotices {
				job.Watcher.Notice("Failed: " + cause)
			}
		}
	}
	if len(causes) > maxFailureNotices {
		job.Watcher.Notice(fmt.Sprintf("In all, %d files cannot be read. Videos' paths start from %s; --videos changes that.", len(causes), job.Variants[0].Prompter.VideoDir()))
	}
	return slices.DeleteFunc(videos, func(v *video) bool { return len(v.shares) == 0 }), faults, nil
}

// eachVideo visits several at once.
func eachVideo(ctx context.Context, videos []*video, visit func(index int)) error {
	var group errgroup.Group
	group.SetLimit(2 * runtime.GOMAXPROCS(0))
	for i := range videos {
		group.Go(func() error {
			if ctx.Err() == nil {
				visit(i)
			}
			return context.Cause(ctx)
		})
	}
	return group.Wait()
}

// checkVideo decodes no frame. An item whose own image or subtitles are at fault fails alone.
func (job Job) checkVideo(ctx context.Context, v *video) (faults []fault) {
	opener := func(path string, spec sampler.Spec) func() error {
		return sync.OnceValue(func() error {
			if v.missing != nil {
				return v.missing
			}
			_, err := job.Sampler.Sample(ctx, path, spec)
			return err
		})
	}
	openFrames, openSound := opener(v.Video, sampler.Spec{}), opener(v.Sound, sampler.Spec{Sound: time.Millisecond})
	var files bench.Attachments
	v.shares = slices.DeleteFunc(v.shares, func(s *share) bool {
		var err error
		if s.View.Frames > 0 {
			err = openFrames()
		}
		if err == nil && s.View.Hearing == bench.Required {
			err = openSound()
		}
		if err != nil {
			faults = append(faults, fault{s.Variant, s.items, err})
			return true
		}
		s.items = slices.DeleteFunc(s.items, func(item bench.Item) bool {
			if !s.Prompter.Attaches(&item) {
				return false
			}
			err := s.Prompter.Request(&item, models.Part{}, models.Info{}, &files).Err
			if err != nil {
				faults = append(faults, fault{s.Variant, []bench.Item{item}, err})
			}
			return err != nil
		})
		return len(s.items) == 0
	})
	return faults
}
