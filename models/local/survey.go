package local

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"iter"

	"framewise/models"
	"framewise/models/hf"
)

// Survey is a model that has read no weight. It sizes frames, and counts or refuses prompts, as the
// loaded one would on the smallest of its devices.
type Survey struct {
	*Model
	limits      limits
	WeightBytes int // on each device
}

// NewSurvey refuses what Open would. Unless the weights are downloaded, their sizes come from the configuration.
func NewSurvey(o models.Options, devices []Device, downloaded bool) (*Survey, error) {
	checkpoint, err := hf.Open(o.Dir, hf.Options{BaseDir: o.BaseDir, Processor: o.Processor})
	if err != nil {
		return nil, err
	}
	defer checkpoint.Close()
	s := &Survey{Model: &Model{}}
	if s.architecture, err = describe(checkpoint); err != nil {
		return nil, err
	}
	weights, err := checkpoint.Weights(s.architecture.Rename)
	absent := !downloaded && errors.Is(err, fs.ErrNotExist)
	if absent {
		weights = &hf.Weights{}
	} else if err != nil {
		return nil, err
	}
	graphs, err := emitGraphs(s.architecture, weights, devices[0].GPU, o, Tuning{})
	if err != nil && !absent {
		return nil, err
	}
	for i, d := range devices {
		l, err := chooseLimits(&s.architecture.Decoder, graphs, d.GPU, d.Bytes, Tuning{})
		if err != nil {
			return nil, fmt.Errorf("on %s: %w", d.Name, err)
		}
		if i == 0 || l.Pages < s.limits.Pages {
			s.limits = l
		}
	}
	if _, _, err := s.loadText(checkpoint, o); err != nil {
		return nil, err
	}
	s.WeightBytes, s.info = graphs.weightBytes(), s.architecture.info()
	s.info.Settings = map[string]string{"model_type": checkpoint.ModelType}
	return s, nil
}

// CacheTokens is how many tokens of prompts and answers a device holds at once.
func (s *Survey) CacheTokens() int { return s.limits.Pages * s.limits.PageSize }

// Generate gives responses that have only their PromptTokens, and any Err. Pictures need only their sizes.
func (s *Survey) Generate(_ context.Context, requests []models.Request) iter.Seq2[models.Response, error] {
	return func(yield func(models.Response, error) bool) {
		j, responses := s.newJob(0, requests, s.limits)
		for _, a := range j.answers {
			responses = append(responses, models.Response{ID: a.ID, PromptTokens: a.promptTokens})
		}
		for _, response := range responses {
			if !yield(response, nil) {
				return
			}
		}
	}
}
