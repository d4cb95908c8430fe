package run

import (
	"context"

	"framewise/bench"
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

// Peek is Open for a Preview: it takes no lock and writes nothing. With no dir, the run is a new one.
func Peek(dir string, items []bench.Item, settings Settings) (*Store, error) {
	s := &Store{dir: dir}
	return s, s.load("", items, settings)
}

// Preview counts what Answer would ask. It decodes no frame, loads no model and writes nothing.
func (job Job) Preview(ctx context.Context) (plan Plan, err error) {
	var progress Progress
	videos, err := job.pending(&progress)
	if err != nil {
		return plan, err
	}
	videos, faults, err := job.check(ctx, videos)
	if err == nil {
		err = eachVideo(ctx, videos, func(i int) { job.chooseFrames(ctx, videos[i]) })
	}
	if err != nil {
		return plan, err
	}
	for _, v := range videos {
		if faults = append(faults, v.dropFailed()...); len(v.shares) > 0 {
			plan.Videos, plan.Requests = plan.Videos+1, plan.Requests+v.requests()
		}
		for _, s := range v.shares {
			for _, item := range s.items {
				images := min(1, len(item.Image))
				if s.scene.Clip != nil {
					images += len(s.scene.Clip.Frames)
				}
				plan.Images, plan.MostImages = plan.Images+images, max(plan.MostImages, images)
			}
		}
	}
	for _, f := range faults {
		for _, item := range f.items {
			plan.Failures = append(plan.Failures, failureOf(item, f.err))
		}
	}
	plan.Answered, plan.MaxTokens = progress.Earlier, plan.Requests*job.Generation.MaxTokens
	return plan, nil
}

// chooseFrames gives a video scenes that have no pictures.
func (job Job) chooseFrames(ctx context.Context, v *video) {
	for _, s := range v.shares {
		if s.View.Frames > 0 {
			s.scene.Clip, s.scene.Err = sampler.One(ctx, job.Sampler, v.Video, s.View.Spec(nil))
		}
	}
}
