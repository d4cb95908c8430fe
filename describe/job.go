package describe

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/semaphore"

	"framewise/internal/durable"
	"framewise/media"
	"framewise/models"
	"framewise/sampler"
)

const (
	// version must go up with any change that gives other shots, segments or requests for the same settings.
	version = "1"
	// videosAtOnce lets short videos fill a model's batches together.
	videosAtOnce = 64
	// Each pass for shots uses all cores, so a second only fills the gaps between passes.
	skimsAtOnce = 2
	// transcriptsAtOnce lets short videos share the batches of the transcriber.
	transcriptsAtOnce = 4
	progressInterval  = 30 * time.Second
)

// Transcribe returns a video's speech, or media.ErrNoSound.
type Transcribe func(ctx context.Context, path string) ([]media.Cue, error)

// Job describes videos into a folder. Running it again resumes it.
type Job struct {
	Videos []Video
	Out    string
	Detail Detail

	FindShots func(ctx context.Context, path string) (Shots, error)
	Sampler   sampler.Sampler

	// The transcript comes from at most one of these. The models are loaded one after the other.
	Subtitles   func(Video) ([]media.Cue, error)
	Transcriber Role[Transcribe]
	Captioner   Role[models.Model]
	Summarizer  Role[models.Model] // without a Load, the Captioner

	MinSegment, MaxSegment, Chapter time.Duration
	Frames                          int // of each segment
	Framing                         models.Framing
	Generation                      models.Generation
	// Context, if not 0, is the most tokens in a summary's prompt and answer.
	Context int

	// Finished gets each video's description or fault, and Progress a line now and then. No two calls overlap.
	Finished func(Video, *Description, error)
	Progress func(string)
}

type job struct {
	Job
	fail func(error) // ends it

	transcripts         *stage[Transcribe]
	captions, summaries *stage[models.Model]

	skimming, memory      *semaphore.Weighted
	captioning            sync.Mutex
	captioned, summarized atomic.Int64

	reporting sync.Mutex
	finished  map[Video]bool
}

// Run returns an error only if the whole job had to stop.
func (settings Job) Run(ctx context.Context) error {
	if err := os.MkdirAll(filepath.Join(settings.Out, workFolder), 0o777); err != nil {
		return err
	}
	lock, err := durable.Lock(filepath.Join(settings.Out, workFolder, "lock"), settings.Out)
	if err != nil {
		return err
	}
	defer lock.Close()
	ctx, fail := context.WithCancelCause(ctx)
	j := &job{Job: settings, fail: fail, finished: map[Video]bool{}, skimming: semaphore.NewWeighted(skimsAtOnce), memory: semaphore.NewWeighted(clipBytes)}
	var watching sync.WaitGroup
	defer watching.Wait()
	defer fail(nil)
	if err := j.openStages(ctx); err != nil {
		return err
	}
	defer j.captions.close()
	defer j.summaries.close()
	watching.Go(func() { j.showProgress(ctx) })
	j.refuseNamesakes()

	if j.Transcriber.Load != nil {
		j.pass(ctx, j.transcripts.confirm, transcriptsAtOnce, j.transcribe)
		j.transcripts.close()
	}
	if j.Summarizer.Load != nil {
		j.pass(ctx, j.captions.confirm, videosAtOnce, func(ctx context.Context, w *work) error {
			d, err := j.begin(w)
			if err == nil && d != w.earlier {
				_, err = j.segments(ctx, w)
			}
			return err
		})
		j.captions.close()
	}
	j.pass(ctx, func() error { return cmp.Or(j.captions.confirm(), j.summaries.confirm()) }, videosAtOnce, j.describe)
	return context.Cause(ctx)
}

func (j *job) openStages(ctx context.Context) error {
	summarizer := j.Summarizer
	if summarizer.Load == nil {
		summarizer = j.Captioner
		summarizer.Load = func(context.Context) (Loaded[models.Model], error) {
			model, err := j.captions.model()
			return Loaded[models.Model]{Model: model, Settings: j.captions.loaded.Settings}, err
		}
	}
	speech := "none"
	if j.Subtitles != nil {
		speech = "subtitles"
	} else if j.Transcriber.Load != nil {
		speech = "transcriber"
	}
	var errs [3]error
	if j.Transcriber.Load != nil {
		j.transcripts, errs[0] = openStage(ctx, j, "transcripts", j.Transcriber, map[string]string{})
	}
	j.captions, errs[1] = openStage(ctx, j, "captions", j.Captioner, map[string]string{
		"version": version, "frames": fmt.Sprint(j.Frames), "min_segment": j.MinSegment.String(), "max_segment": j.MaxSegment.String(), "prompt": captionPrompt,
	})
	j.summaries, errs[2] = openStage(ctx, j, "summaries", summarizer, map[string]string{
		"speech": speech, "chapter": j.Chapter.String(), "prompt.segment": segmentPrompt, "prompt.chapter": chapterPrompt, "prompt.film": filmPrompt,
	})
	return cmp.Or(errs[:]...)
}

// refuseNamesakes fails the videos that would share their output, since a reader could not tell whose it is.
func (j *job) refuseNamesakes() {
	names := map[string][]string{}
	for _, v := range j.Videos {
		names[v.Stem()] = append(names[v.Stem()], v.Name)
	}
	for _, v := range j.Videos {
		if all := names[v.Stem()]; len(all) > 1 {
			j.finish(v, nil, fmt.Errorf("%s would share %s.txt: rename or move one", strings.Join(all, " and "), v.Stem()))
		}
	}
}

// pass takes the videos that have not failed through one step.
func (j *job) pass(ctx context.Context, prepare func() error, atOnce int, step func(context.Context, *work) error) {
	if ctx.Err() != nil {
		return
	}
	if err := prepare(); err != nil {
		j.fail(err)
	}
	var all errgroup.Group
	all.SetLimit(atOnce)
	for _, v := range slices.DeleteFunc(slices.Clone(j.Videos), func(v Video) bool { return j.finished[v] }) {
		if ctx.Err() != nil {
			break
		}
		all.Go(func() error {
			w, err := j.openWork(v)
			if err == nil {
				err = step(ctx, w)
				err = errors.Join(err, w.log.Close())
			}
			if err != nil && ctx.Err() == nil {
				j.finish(v, nil, err)
			}
			return nil
		})
	}
	_ = all.Wait() // the steps report their own faults
}

func (j *job) transcribe(ctx context.Context, w *work) error {
	if w.transcript != nil {
		return nil
	}
	if _, err := sampler.One(ctx, j.Sampler, w.Path, sampler.Spec{}); err != nil {
		return err
	}
	transcribe, err := j.transcripts.model()
	if err != nil {
		return err
	}
	cues, err := transcribe(ctx, w.Path)
	if err != nil && !errors.Is(err, media.ErrNoSound) {
		return err
	}
	j.transcripts.keep(w, entry{Transcript: cuesOf(cues)})
	return nil
}

// begin returns a description with only its transcript, or else the earlier one if that still holds.
func (j *job) begin(w *work) (*Description, error) {
	d := &Description{Source: w.source, Transcript: []Cue{}, Context: j.Context}
	switch {
	case j.Subtitles != nil:
		cues, err := j.Subtitles(w.Video)
		if err != nil {
			return nil, err
		}
		d.Transcript = cuesOf(cues)
	case j.transcripts != nil:
		d.Transcript = w.transcript
	}
	if w.earlier != nil && slices.Equal(w.earlier.Transcript, d.Transcript) && w.earlier.Context == d.Context && j.madeAlike(w.earlier) {
		return w.earlier, nil
	}
	return d, nil
}

// madeAlike is false of a description that outlived its folder's records, under other settings.
func (j *job) madeAlike(d *Description) bool {
	return maps.EqualFunc(d.Settings, j.records(), func(a, b Record) bool {
		return maps.Equal(a.Settings, b.Settings) && maps.Equal(a.ModelSettings, b.ModelSettings)
	})
}

func (j *job) records() map[string]Record {
	records := map[string]Record{"captions": j.captions.current(), "summaries": j.summaries.current()}
	if j.transcripts != nil {
		records["transcripts"] = j.transcripts.current()
	}
	return records
}

func (j *job) describe(ctx context.Context, w *work) error {
	d, err := j.begin(w)
	if err != nil {
		return err
	}
	if d != w.earlier {
		if d.Segments, err = j.segments(ctx, w); err != nil {
			return err
		}
		if err := j.summarize(ctx, w, d); err != nil {
			return err
		}
		d.Shots, d.Settings = *w.shots, j.records()
	}
	if err := j.publish(w, d); err != nil {
		return err
	}
	j.finish(w.Video, d, nil)
	return nil
}

func (j *job) finish(v Video, d *Description, err error) {
	if err != nil && !strings.HasPrefix(err.Error(), v.Path+": ") {
		err = fmt.Errorf("%s: %w", v.Path, err)
	}
	j.reporting.Lock()
	defer j.reporting.Unlock()
	j.finished[v] = true
	j.Finished(v, d, err)
}

func (j *job) showProgress(ctx context.Context) {
	for ticks := time.Tick(progressInterval); ; {
		select {
		case <-ctx.Done():
			return
		case <-ticks:
			j.reporting.Lock()
			j.Progress(fmt.Sprintf("%d of %d videos finished; %d captions and %d summaries written.", len(j.finished), len(j.Videos), j.captioned.Load(), j.summarized.Load()))
			j.reporting.Unlock()
		}
	}
}
