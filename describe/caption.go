package describe

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"framewise/media"
	"framewise/models"
	"framewise/sampler"
)

const (
	// clipBytes bounds the frames that are being sampled or captioned.
	clipBytes = 2 << 30
	// batchSegments is the most segments that share a pass of the decoder.
	batchSegments = 16
	// maxSegments is far more than a film has. It stops a video whose clock jumps by years.
	maxSegments = 100_000
)

func captionKey(s Span) string {
	return fmt.Sprint("caption ", s.Start.Seconds(), " ", s.End.Seconds())
}

// segments returns the video's segments, with their captions.
func (j *job) segments(ctx context.Context, w *work) ([]Segment, error) {
	if err := j.findShots(ctx, w); err != nil {
		return nil, err
	}
	if duration := time.Duration(w.shots.Duration); duration/j.MaxSegment > maxSegments {
		return nil, fmt.Errorf("it lasts %v, which is over %d segments: raise --max-segment", duration, maxSegments)
	}
	spans := segmentsOf(w.shots.Shots, Time(j.MinSegment), Time(j.MaxSegment))
	segments := make([]Segment, len(spans))
	var pending []*Segment
	for i, span := range spans {
		stored, ok := w.answers[captionKey(span)]
		if segments[i] = (Segment{Span: span, FrameTimes: stored.FrameTimes, Caption: stored.Answer}); !ok {
			pending = append(pending, &segments[i])
		}
	}
	if len(pending) > 0 {
		if err := j.caption(ctx, w, pending); err != nil {
			return nil, err
		}
	}
	if !slices.ContainsFunc(segments, func(s Segment) bool { return s.Caption.Text != "" }) {
		return nil, fmt.Errorf("the model gave no caption at all: %s", whyEmpty(segments[0].Caption))
	}
	return segments, nil
}

func (j *job) findShots(ctx context.Context, w *work) error {
	if w.shots != nil {
		return nil
	}
	if err := j.skimming.Acquire(ctx, 1); err != nil {
		return err
	}
	defer j.skimming.Release(1)
	shots, err := j.FindShots(ctx, w.Path)
	if err == nil {
		w.shots = &shots
		w.log.Add(entry{Shots: w.shots})
	}
	return err
}

func (j *job) caption(ctx context.Context, w *work, pending []*Segment) error {
	opened, err := sampler.One(ctx, j.Sampler, w.Path, sampler.Spec{})
	if err != nil {
		return err
	}
	model, err := j.captions.model()
	if err != nil {
		return err
	}
	format, err := model.FrameFormat(opened.Source, j.Frames, j.Framing)
	if err != nil {
		return err
	}
	size := cmp.Or(format.Size, opened.Source)
	// A segment takes its bytes, or its share among twice the requests that keep the model busy.
	share := max(3*int64(size.Width*size.Height)*int64(j.Frames), clipBytes/int64(2*max(1, model.Info().Concurrency)))
	share = min(share, clipBytes)

	var batches errgroup.Group
	var failed atomic.Bool
	j.captioning.Lock() // videos take turns, so that they finish one by one
	for batch := range slices.Chunk(pending, int(min(max(1, clipBytes/share/4), batchSegments))) {
		bytes := share * int64(len(batch))
		if failed.Load() || j.memory.Acquire(ctx, bytes) != nil {
			break
		}
		batches.Go(func() error {
			defer j.memory.Release(bytes)
			err := j.captionBatch(ctx, w, model, batch)
			failed.CompareAndSwap(false, err != nil)
			return err
		})
	}
	j.captioning.Unlock()
	return cmp.Or(batches.Wait(), ctx.Err())
}

func (j *job) captionBatch(ctx context.Context, w *work, model models.Model, batch []*Segment) error {
	specs := make([]sampler.Spec, len(batch))
	for i, segment := range batch {
		specs[i] = sampler.Spec{Times: segment.centers(j.Frames), Format: func(source media.Size, count int) (media.Format, error) {
			return model.FrameFormat(source, count, j.Framing)
		}}
	}
	clips, err := j.Sampler.Sample(ctx, w.Path, specs...)
	if err != nil {
		return err
	}
	requests, byKey := make([]models.Request, len(batch)), map[string]*Segment{}
	for i, segment := range batch {
		for _, frame := range clips[i].Frames {
			segment.FrameTimes = append(segment.FrameTimes, Time(frame.Time))
		}
		parts := []models.Part{{Clip: excerpt(*clips[i], segment.Span), Framing: j.Framing}, {Text: strings.TrimSpace(captionPrompt)}}
		requests[i] = models.Request{ID: captionKey(segment.Span), Parts: parts, Generation: j.Generation}
		byKey[requests[i].ID] = segment
	}
	return j.ask(ctx, model, requests, func(key string, answer Answer) {
		byKey[key].Caption = answer
		j.captions.keep(w, entry{Key: key, Answer: answer, FrameTimes: byKey[key].FrameTimes})
		j.captioned.Add(1)
	})
}

// excerpt makes a segment's frames a short video of their own, as models are trained on.
func excerpt(clip media.Clip, span Span) *media.Clip {
	clip.Frames = slices.Clone(clip.Frames)
	start := min(time.Duration(span.Start), clip.Frames[0].Time)
	for i := range clip.Frames {
		clip.Frames[i].Time -= start
		clip.Frames[i].Wanted -= start
	}
	clip.Duration = time.Duration(span.End) - start
	return &clip
}

// ask passes on each answer as it ends, and returns the first request's fault. A fault of the model ends the job.
func (j *job) ask(ctx context.Context, model models.Model, requests []models.Request, each func(id string, answer Answer)) (fault error) {
	for response, err := range model.Generate(ctx, requests) {
		switch {
		case err != nil:
			j.fail(err)
			return err
		case response.Err != nil:
			fault = cmp.Or(fault, fmt.Errorf("%s: %w", response.ID, response.Err))
		default:
			answer := Answer{Stop: response.Stop}
			if text, concluded := response.AfterReasoning(); concluded && response.Stop != models.Refused {
				answer.Text = oneLine(text)
			}
			each(response.ID, answer)
		}
	}
	return fault
}

func whyEmpty(a Answer) string {
	switch a.Stop {
	case models.CutOff:
		return "it was still reasoning at the limit on tokens (see --max-tokens and --thinking)"
	case models.Refused:
		return "it refused"
	}
	return "its answer was empty"
}
