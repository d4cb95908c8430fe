package run

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"
	"time"

	"framewise/bench"
	"framewise/media"
	"framewise/models"
	"framewise/sampler"
)

// Job is one pass over some videos with one model. It answers a run, or all the variants of an ablation.
type Job struct {
	Variants   []*Variant
	Sampler    sampler.Sampler
	Generation models.Generation

	Model string // the user's name for it
	// ModelStamp is any text that changes whenever the model might. While it stays the same, a run
	// with nothing to ask does not load the model.
	ModelStamp string
	Load       func(context.Context) (models.Model, error)

	Watcher Watcher
}

// Variant is a run folder, and how its questions are asked.
type Variant struct {
	Store    *Store
	Prompter *bench.Prompter
	View     View
}

// doubts reports whether the model must load even with nothing to ask: it might not be the one that the answers
// are from, or it might be deaf, which says more than that the videos are silent.
func (v *Variant) doubts(stamp string) bool {
	if v.Store.manifest.ModelSettings == nil {
		return v.View.Hearing == bench.Required
	}
	return v.Store.manifest.ModelStamp != stamp
}

// Watcher follows a run. Its methods are called from the goroutine that called Answer.
type Watcher interface {
	Notice(message string)
	Progress(Progress)
}

// Progress is the state of a run.
type Progress struct {
	Total   int // questions, in all variants
	Earlier int // answered before this start
	Failed  int
	Usage
}

// video is the unit of work: one file, and its unanswered items in every variant.
type video struct {
	Source
	bytes   int64
	missing error // why it has no path
	shares  []*share
	held    int64 // the bytes of its scenes
}

// share is one variant's part of a video.
type share struct {
	*Variant
	items []bench.Item
	scene Scene
}

func (v *video) requests() (n int) {
	for _, s := range v.shares {
		n += len(s.items)
	}
	return n
}

// fault is some items that cannot be asked.
type fault struct {
	*Variant
	items []bench.Item
	err   error
}

// dropFailed takes from a video the shares that have no scene.
func (v *video) dropFailed() (faults []fault) {
	v.shares = slices.DeleteFunc(v.shares, func(s *share) bool {
		if s.scene.Err != nil {
			faults = append(faults, fault{s.Variant, s.items, s.scene.Err})
		}
		return s.scene.Err != nil
	})
	return faults
}

const keptAdvice = "The answers stored so far are kept: the same command resumes"

// Answer asks the model every question that has no answer yet, those that failed before included.
// A failed item is stored and is no error. After an error, all the answers stored are kept.
func (job Job) Answer(ctx context.Context) error {
	progress := Progress{Usage: Usage{Started: time.Now().UTC()}}
	if len(job.Variants) > 1 {
		progress.Variants = len(job.Variants)
	}
	videos, err := job.pending(&progress)
	if err != nil {
		return err
	}
	if progress.Earlier > 0 {
		job.Watcher.Notice(fmt.Sprintf("Resuming: %d of %d questions are answered.", progress.Earlier, progress.Total))
	}
	videos, faults, err := job.check(ctx, videos)
	if err != nil {
		return err
	}
	progress.Checking = time.Since(progress.Started)

	var model models.Model
	if len(videos) > 0 || slices.ContainsFunc(job.Variants, func(v *Variant) bool { return v.doubts(job.ModelStamp) }) {
		if model, err = job.Load(ctx); err != nil {
			return err
		}
		defer model.Close()
		for _, v := range job.Variants {
			if err := cmp.Or(v.Prompter.Admit(model.Info()), v.View.Admit(model), v.Store.requireModel(model.Info().Settings, job.ModelStamp)); err != nil {
				return err
			}
		}
		if sizeIsMoot(job.Variants, model) {
			job.Watcher.Notice("Warning: this model takes frames of 720p at one size under every --frame-size given, so those variants may differ in nothing.")
		}
		progress.Loading, progress.Device = time.Since(progress.Started)-progress.Checking, model.Info().Device
	}
	for _, v := range job.Variants {
		v.Store.manifest.Model = job.Model
		if err := v.Store.begin(); err != nil {
			return err
		}
	}

	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	tally, err := newTally(job, progress, stop)
	if err != nil {
		return err
	}
	for _, f := range faults {
		tally.fail(f)
	}
	if len(videos) > 0 {
		err = newPipeline(job, model, tally).answer(ctx, videos)
	}
	if unsaved := tally.close(); unsaved != nil {
		return fmt.Errorf("%w\n%s", unsaved, keptAdvice)
	}
	return err
}

// pending returns the videos that have unanswered items. It refuses to go on if a file that an
// answer was made from has been replaced.
func (job Job) pending(progress *Progress) (videos []*video, _ error) {
	byName := map[string]*video{}
	for _, variant := range sharingNeighbours(job.Variants) {
		ours := variant.Store.shard.Of(variant.Store.items)
		answered, sizes, err := variant.answered(ours)
		if err != nil {
			return nil, err
		}
		progress.Total, progress.Earlier = progress.Total+len(ours), progress.Earlier+len(answered)
		for _, items := range bench.ByVideo(ours) {
			name := items[0].Video
			if byName[name] == nil {
				byName[name] = &video{}
				videos = append(videos, byName[name])
			}
			v := byName[name]
			if v.Video == "" && variant.View.opensVideo() {
				v.Video, v.missing = variant.Prompter.FindVideo(name)
				v.Sound, v.bytes = variant.Prompter.SoundOf(v.Video), fileSize(v.Video)
			}
			if before := sizes[name]; before != 0 && v.bytes != 0 && v.bytes != before {
				return nil, refuseChanges(variant.Store.dir, []string{fmt.Sprintf("%s had %d bytes when it was answered, and now has %d", v.Video, before, v.bytes)})
			}
			if items = slices.DeleteFunc(items, func(item bench.Item) bool { return answered[item.ID] }); len(items) > 0 {
				v.shares = append(v.shares, &share{Variant: variant, items: items})
			}
		}
	}
	return slices.DeleteFunc(videos, func(v *video) bool { return v.shares == nil }), nil
}

// sharingNeighbours orders variants so that those with the same pictures come together, while a
// model still holds their features.
func sharingNeighbours(variants []*Variant) []*Variant {
	type pictures struct {
		Picking
		drawn models.Timestamps
	}
	of := func(v *Variant) (p pictures) {
		if p.Picking, p.FramesAs = v.View.Picking, ""; v.View.Timestamps.Draws() {
			p.drawn = v.View.Timestamps
			p.drawn.Mode = models.Drawn
		}
		return p
	}
	first := map[pictures]int{}
	for i, v := range slices.Backward(variants) {
		first[of(v)] = i
	}
	return slices.SortedStableFunc(slices.Values(variants), func(a, b *Variant) int { return first[of(a)] - first[of(b)] })
}

// sizeIsMoot reports whether variants vary the frame size, to no effect on a usual video.
func sizeIsMoot(variants []*Variant, model Formatter) bool {
	rules, formats := map[SizeRule]bool{}, map[media.Format]bool{}
	for _, v := range variants {
		if p := v.View.Picking; p.Frames > 0 {
			format, _ := p.Spec(model).Format(media.Size{Width: 1280, Height: 720}, p.Frames)
			rules[p.Size], formats[format] = true, true
		}
	}
	return len(rules) > 1 && len(formats) == 1
}

// answered returns the ids that have answers, and the size that each video had then.
func (v *Variant) answered(items []bench.Item) (ids map[string]bool, sizes map[string]int64, _ error) {
	ids, sizes = map[string]bool{}, map[string]int64{}
	if v.Store.stored == nil {
		return ids, sizes, nil
	}
	var changed []string
	err := readReplies(v.Store.dir, items, func(index int, r storedReply) {
		ids[r.ID], sizes[items[index].Video] = true, r.VideoBytes
		if now := v.Prompter.AttachedBytes(&items[index]); now != 0 && now != r.AttachedBytes && changed == nil {
			changed = []string{fmt.Sprintf("the description, image and subtitles of %s had %d bytes when it was answered, and now have %d", r.ID, r.AttachedBytes, now)}
		}
	})
	return ids, sizes, cmp.Or(err, refuseChanges(v.Store.dir, changed))
}

// fileSize is 0 for a file that cannot be found; the sampler will say why.
func fileSize(path string) int64 {
	info, err := os.Stat(path)
	if err != nil {
		return 0
	}
	return info.Size()
}
