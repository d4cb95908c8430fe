package local

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"runtime"

	"framewise/infer/ort"
	"framewise/models"
	"framewise/models/hf"
)

// Device is a processor that a model would be loaded on.
type Device struct {
	Name  string
	GPU   bool
	Bytes int // a GPU's free memory, or all the machine's
}

// Devices opens and closes those that Open would use.
func Devices(ctx context.Context, choice string) (devices []Device, err error) {
	ordinals, err := ChooseDevices(cmp.Or(choice, "auto"))
	if err != nil {
		return nil, err
	}
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	for _, ordinal := range ordinals {
		d, err := ort.Open(ctx, ordinal)
		if err != nil {
			return nil, err
		}
		devices = append(devices, Device{d.Name, d.IsGPU(), d.Available()})
		if err := errors.Join(d.Err(), d.Close()); err != nil {
			return nil, err
		}
	}
	return devices, nil
}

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
	family, err := familyOf(checkpoint.ModelType)
	if err != nil {
		return nil, err
	}
	s := &Survey{Model: &Model{}}
	if s.architecture, err = family(checkpoint); err != nil {
		return nil, err
	}
	weights, err := checkpoint.Weights(s.architecture.Rename)
	absent := !downloaded && errors.Is(err, fs.ErrNotExist)
	if absent {
		weights = &hf.Weights{}
	} else if err != nil {
		return nil, err
	}
	graphs, err := emitGraphs(s.architecture, weights, devices[0].GPU, false)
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
	o.Thinking = cmp.Or(o.Thinking, "auto")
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
