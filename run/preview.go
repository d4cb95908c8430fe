package run

import (
	"context"
	"errors"

	"framewise/bench"
	"framewise/media"
	"framewise/sampler"
)

// Plan is the work that a run has left.
type Plan struct {
	Answered   int       `json:"answered"` // already
	Requests   int       `json:"requests"`
	Videos     int       `json:"videos"`
	Images     int       `json:"images"`      // summed over the requests
	MostImages int       `json:"most_images"` // in one request
	MaxTokens  int       `json:"max_output_tokens"`
	Failures   []Failure `json:"failures,omitempty"` // questions on videos that cannot be read
}

// Preview counts what Open and Answer would ask. It decodes no frame, loads no model and writes nothing.
// With no dir, the run is a new one.
func Preview(ctx context.Context, dir string, items []bench.Item, settings Settings, job Job) (plan Plan, err error) {
	s := &Store{dir: dir}
	if err := s.load("", items, settings); err != nil {
		return plan, err
	}
	var progress Progress
	videos, err := s.pending(job, &progress)
	if err != nil {
		return plan, err
	}
	videos, broken, err := job.check(ctx, videos, job.countFrames)
	if err != nil {
		return plan, err
	}
	for _, v := range broken {
		for _, item := range v.items {
			plan.Failures = append(plan.Failures, failureOf(item, v.err))
		}
	}
	for _, v := range videos {
		plan.Videos, plan.Requests = plan.Videos+1, plan.Requests+len(v.items)
		for _, item := range v.items {
			images := v.frames + min(1, len(item.Image))
			plan.Images, plan.MostImages = plan.Images+images, max(plan.MostImages, images)
		}
	}
	plan.Answered, plan.MaxTokens = progress.Earlier, plan.Requests*job.Generation.MaxTokens
	return plan, nil
}

// countFrames stops the sampler when it asks for the format: by then it has chosen the frames.
func (job Job) countFrames(ctx context.Context, v *video) error {
	job.Spec.Format = func(_ media.Size, count int) (media.Format, error) {
		v.frames = count
		return media.Format{}, errors.New("the frames are only counted")
	}
	if _, err := sampler.One(ctx, job.Sampler, v.path, job.Spec); v.frames == 0 {
		return err
	}
	return nil
}
