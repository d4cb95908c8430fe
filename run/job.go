package run

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"runtime"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"framewise/bench"
	"framewise/media"
	"framewise/models"
	"framewise/sampler"
)

// Job says how to answer a store's items.
type Job struct {
	Prompter *bench.Prompter
	Sampler  sampler.Sampler
	Spec     sampler.Spec // with 0 frames the run is blind, and opens no video
	// FrameSize, if set, is the size that the model is told that a source has.
	FrameSize  func(source media.Size) media.Size
	Framing    models.Framing
	Generation models.Generation

	Model string // the user's name for it
	// ModelStamp is any text that changes whenever the model might. While it stays the same, a run
	// with nothing to ask does not load the model.
	ModelStamp string
	Load       func(context.Context) (models.Model, error)

	Watcher Watcher
}

// Watcher follows a run. Its methods are called from the goroutine that called Answer.
type Watcher interface {
	Notice(message string)
	Progress(Progress)
}

// Progress is the state of a run.
type Progress struct {
	Total   int // questions
	Earlier int // answered before this start
	Failed  int
	Usage
}

// video is the unit of work: one file and its unanswered items.
type video struct {
	path   string
	bytes  int64
	items  []bench.Item
	frames int // only Preview counts them
	clip   *media.Clip
	err    error // why it cannot be sampled
}

// Answer asks the model every question that has no answer yet, those that failed before included.
// A failed item is stored and is no error. After an error, all the answers stored are kept.
func (s *Store) Answer(ctx context.Context, job Job) error {
	progress := Progress{Usage: Usage{Started: time.Now().UTC()}}
	videos, err := s.pending(job, &progress)
	if err != nil {
		return err
	}
	if progress.Earlier > 0 {
		job.Watcher.Notice(fmt.Sprintf("Resuming: %d of %d questions are answered.", progress.Earlier, progress.Total))
	}
	videos, broken, err := job.check(ctx, videos, job.openVideo)
	if err != nil {
		return err
	}
	progress.Checking = time.Since(progress.Started)

	var model models.Model
	if len(videos) > 0 || s.manifest.ModelSettings != nil && s.manifest.ModelStamp != job.ModelStamp {
		if model, err = job.Load(ctx); err != nil {
			return err
		}
		defer model.Close()
		if err := cmp.Or(job.Prompter.Admit(model.Info()), s.requireModel(model.Info().Settings, job.ModelStamp)); err != nil {
			return err
		}
		progress.Loading, progress.Device = time.Since(progress.Started)-progress.Checking, model.Info().Device
	}
	s.manifest.Model = job.Model
	if err := s.begin(); err != nil {
		return err
	}

	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	tally, err := s.newTally(job.Watcher, progress, stop)
	if err != nil {
		return err
	}
	for _, v := range broken {
		tally.failVideo(v)
	}
	if len(videos) > 0 {
		err = newPipeline(job, model, tally).answer(ctx, videos)
	}
	if unsaved := tally.close(); unsaved != nil {
		return fmt.Errorf("%w\nThe answers stored so far are kept: the same command resumes", unsaved)
	}
	return err
}

// pending returns the videos that have unanswered items. It refuses to go on if a file that an
// answer was made from has been replaced.
func (s *Store) pending(job Job, progress *Progress) ([]*video, error) {
	ours, answered, sizes := s.shard.Of(s.items), map[string]bool{}, map[string]int64{}
	if s.stored != nil {
		var changed []string
		err := readReplies(s.dir, ours, func(index int, r storedReply) {
			answered[r.ID], sizes[ours[index].Video] = true, r.VideoBytes
			if now := job.Prompter.AttachedBytes(&ours[index]); now != 0 && now != r.AttachedBytes && changed == nil {
				changed = []string{fmt.Sprintf("the image and subtitles of %s had %d bytes when it was answered, and now have %d", r.ID, r.AttachedBytes, now)}
			}
		})
		if err := cmp.Or(err, refuseChanges(s.dir, changed)); err != nil {
			return nil, err
		}
	}
	progress.Total, progress.Earlier = len(ours), len(answered)
	var videos []*video
	for _, items := range bench.ByVideo(ours) {
		v := &video{path: items[0].Video}
		if job.Spec.Frames > 0 {
			v.path, v.err = job.Prompter.FindVideo(v.path)
			v.bytes = fileSize(v.path)
		}
		if before := sizes[items[0].Video]; before != 0 && v.bytes != 0 && v.bytes != before {
			return nil, refuseChanges(s.dir, []string{fmt.Sprintf("%s had %d bytes when it was answered, and now has %d", v.path, before, v.bytes)})
		}
		if v.items = slices.DeleteFunc(items, func(item bench.Item) bool { return answered[item.ID] }); len(v.items) > 0 {
			videos = append(videos, v)
		}
	}
	return videos, nil
}

// fileSize is 0 for a file that cannot be found; the sampler will say why.
func fileSize(path string) int64 {
	info, err := os.Stat(path)
	if err != nil {
		return 0
	}
	return info.Size()
}

// openVideo reads no frame.
func (job Job) openVideo(ctx context.Context, v *video) error {
	_, err := sampler.One(ctx, job.Sampler, v.path, sampler.Spec{})
	return err
}

// check opens every video, image and subtitle file, so that faults are known before the model loads.
// An item whose own file is at fault fails alone.
func (job Job) check(ctx context.Context, videos []*video, open func(context.Context, *video) error) (sound, broken []*video, err error) {
	if job.Spec.Frames > 0 && len(videos) > 0 {
		job.Watcher.Notice("Checking the videos.")
	}
	var group errgroup.Group
	group.SetLimit(2 * runtime.GOMAXPROCS(0))
	splitOff := make([][]*video, len(videos))
	for i, v := range videos {
		group.Go(func() error {
			if ctx.Err() == nil && v.err == nil && job.Spec.Frames > 0 {
				v.err = open(ctx, v)
			}
			if ctx.Err() == nil && v.err == nil {
				splitOff[i] = job.checkItems(v)
			}
			return context.Cause(ctx)
		})
	}
	if err := group.Wait(); err != nil {
		return nil, nil, err
	}
	for i, v := range videos {
		if broken = append(broken, splitOff[i]...); v.err != nil {
			broken = append(broken, v)
		} else if len(v.items) > 0 {
			sound = append(sound, v)
		}
	}
	for _, v := range broken[:min(len(broken), maxFailureNotices)] {
		job.Watcher.Notice("Failed: " + v.err.Error())
	}
	if len(broken) > maxFailureNotices {
		job.Watcher.Notice(fmt.Sprintf("In all, %d files cannot be read. Videos' paths start from %s; --videos changes that.", len(broken), job.Prompter.VideoDir()))
	}
	return sound, broken, nil
}

// checkItems takes from a video the items whose image or subtitles cannot be read.
func (job Job) checkItems(v *video) (broken []*video) {
	if !slices.ContainsFunc(v.items, func(item bench.Item) bool { return item.Image != "" || item.Subtitles != "" }) {
		return nil
	}
	var sound []bench.Item
	for i, request := range job.Prompter.Requests(v.items, nil, models.Info{}) {
		if request.Err != nil {
			broken = append(broken, &video{items: []bench.Item{v.items[i]}, err: request.Err})
		} else {
			sound = append(sound, v.items[i])
		}
	}
	v.items = sound
	return broken
}
