package local

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"
	"sync"

	"framewise/infer/ort"
	"framewise/media"
	"framewise/models"
)

// Model is a checkpoint loaded on the CPU, or once on each of some GPUs.
type Model struct {
	architecture Architecture
	prompter     prompter
	inReasoning  bool
	info         models.Info
	engines      []*engine

	mu       sync.Mutex
	jobs     int
	counters *ort.Counters
}

// Info implements models.Model.
func (m *Model) Info() models.Info { return m.info }

// FrameFormat implements models.Model.
func (m *Model) FrameFormat(source media.Size, count int, framing models.Framing) (media.Format, error) {
	if m.architecture.Vision == nil {
		return media.Format{}, errBlind
	}
	return m.architecture.Vision.FrameFormat(source, count, framing)
}

// Generate implements models.Model.
func (m *Model) Generate(ctx context.Context, requests []models.Request) iter.Seq2[models.Response, error] {
	return func(yield func(models.Response, error) bool) {
		e, id := m.assign(len(requests))
		defer e.load.Add(-int64(len(requests)))
		j, refused := m.newJob(id, requests, e.limits)
		if len(j.answers) > 0 {
			e.submit(j)
			defer e.cancel(j)
		}
		for _, response := range refused {
			if !yield(response, nil) {
				return
			}
		}
		for left := len(j.answers); left > 0; {
			select {
			case <-ctx.Done():
				yield(models.Response{}, ctx.Err())
				return
			case <-e.stopped:
				yield(models.Response{}, e.err)
				return
			case u := <-j.updates:
				if response, ended := j.receive(u); ended {
					response.InReasoning = m.inReasoning
					if left--; !yield(response, nil) {
						return
					}
				}
			}
		}
	}
}

// assign gives a video to the device with the fewest open requests, and names it.
func (m *Model) assign(requests int) (*engine, int) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.jobs++; m.jobs == 1 && m.engines[0].bus != "" {
		var buses []string
		for _, e := range m.engines {
			buses = append(buses, e.bus)
		}
		m.counters = ort.WatchGPUs(buses)
	}
	e := slices.MinFunc(m.engines, func(a, b *engine) int { return cmp.Compare(a.load.Load(), b.load.Load()) })
	e.load.Add(int64(requests))
	return e, m.jobs
}

// Usage implements models.Model.
func (m *Model) Usage() models.Usage {
	total := models.Usage{Devices: len(m.engines)}
	for _, e := range m.engines {
		e.mu.Lock()
		u := e.usage
		e.mu.Unlock()
		total.Pictures += u.Pictures
		total.PrefillTokens += u.PrefillTokens
		total.OutputTokens += u.OutputTokens
		total.Yields += u.Yields
		total.Vision += u.Vision
		total.Prefill += u.Prefill
		total.Decode += u.Decode
		total.Starved += u.Starved
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.counters != nil {
		if busy, memory, ok := m.counters.Read(); ok {
			total.GPU = &models.GPUUsage{BusyShare: busy, PeakMemory: memory}
		}
	}
	return total
}

// Close implements models.Model.
func (m *Model) Close() error {
	var errs []error
	for _, e := range m.engines {
		if err := e.close(); err != nil {
			errs = append(errs, fmt.Errorf("closing %s: %w", e.name, err))
		}
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.counters != nil {
		m.counters.Close()
		m.counters = nil
	}
	return errors.Join(errs...)
}
