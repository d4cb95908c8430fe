package run

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime"
	"time"

	"golang.org/x/sys/unix"

	"framewise/bench"
	"framewise/models"
)

const (
	// minVideos are held whatever their size, so that decoding always overlaps inference.
	minVideos = 2
	// bytesPerRequest sizes the clip budget by the model's concurrency, and so by its devices.
	bytesPerRequest = 4 << 20
	tickInterval    = 500 * time.Millisecond
)

// clipBudget is the bytes of pixels that a run may hold.
func clipBudget(concurrency int) int64 {
	budget := int64(concurrency) * bytesPerRequest
	var system unix.Sysinfo_t
	if unix.Sysinfo(&system) == nil {
		budget = min(budget, int64(system.Totalram)*int64(system.Unit)/8)
	}
	return budget
}

// pipeline moves videos from waiting, through sampling and ready, to the model. Its state belongs to
// one goroutine: workers send it functions to run.
type pipeline struct {
	Job
	model       models.Model
	concurrency int
	budget      int64
	tally       *tally
	events      chan func()

	waiting, ready       []*video
	sampling, generating int   // videos
	ahead, asked         int   // unanswered requests: not yet with the model, and with it
	held, largest        int64 // bytes: of all clips held, and of the largest seen
	sized                bool  // a video has been sampled
	fatal                error
	fed                  time.Time // when the model got its first request
}

func newPipeline(job Job, model models.Model, tally *tally) *pipeline {
	concurrency := max(1, model.Info().Concurrency)
	return &pipeline{
		Job: job, model: model, concurrency: concurrency, budget: clipBudget(concurrency), tally: tally,
		events: make(chan func(), concurrency),
	}
}

func (p *pipeline) answer(ctx context.Context, videos []*video) error {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	ticker := time.NewTicker(tickInterval)
	defer ticker.Stop()
	defer func() { p.tally.finish(p.usage()) }()
	p.waiting = videos
	for {
		if p.fatal != nil {
			stop(p.fatal)
		}
		if ctx.Err() == nil {
			p.advance(ctx)
		}
		// Workers are waited for even after a stop, so that no answer already made is lost.
		if p.sampling+p.generating == 0 {
			return context.Cause(ctx)
		}
		select {
		case event := <-p.events:
			event()
		case <-ticker.C:
			p.tally.report(p.usage())
		}
	}
}

// usage adds the wait for the first clip, which the model cannot tell from being idle after loading.
func (p *pipeline) usage() models.Usage {
	usage := p.model.Usage()
	usage.Starved += cmp.Or(p.fed, time.Now()).Sub(p.tally.began) * time.Duration(max(1, usage.Devices))
	return usage
}

// advance starts all the work that there is room for.
func (p *pipeline) advance(ctx context.Context) {
	for {
		switch {
		case len(p.ready) > 0 && (p.asked < p.concurrency || p.generating < minVideos):
			v := p.ready[0]
			p.ready, p.fed = p.ready[1:], cmp.Or(p.fed, time.Now())
			p.generating, p.ahead, p.asked = p.generating+1, p.ahead-v.requests(), p.asked+v.requests()
			go p.generate(ctx, v)
		case len(p.waiting) > 0 && p.roomToSample():
			v := p.waiting[0]
			p.waiting, p.ahead, p.sampling = p.waiting[1:], p.ahead+v.requests(), p.sampling+1
			go p.sample(ctx, v)
		default:
			return
		}
	}
}

// roomToSample lets decoding run one full load of requests ahead of the model, within the budget.
// A clip's size is unknown until it is decoded, so each counts as the largest so far.
func (p *pipeline) roomToSample() bool {
	upcoming := p.sampling + len(p.ready)
	switch {
	case upcoming+p.generating < minVideos:
		return true
	case p.ahead >= p.concurrency && upcoming >= minVideos:
		return false
	}
	return p.sized && p.sampling < 2*runtime.GOMAXPROCS(0) && p.held+int64(p.sampling+1)*p.largest <= p.budget
}

func (p *pipeline) sample(ctx context.Context, v *video) {
	views := make([]View, len(v.shares))
	for i, s := range v.shares {
		views[i] = s.View
	}
	scenes, work := Stage(ctx, p.Sampler, p.model, v.Source, views...)
	for i, s := range v.shares {
		s.scene = scenes[i]
	}
	v.held = bytesOf(scenes)
	p.events <- func() {
		p.sampling--
		p.tally.sampled(work)
		for _, f := range v.dropFailed() {
			if p.ahead -= len(f.items); ctx.Err() == nil {
				p.tally.noticeFailure(f.err.Error())
				p.tally.fail(f)
			}
		}
		if len(v.shares) > 0 {
			p.held, p.largest, p.sized = p.held+v.held, max(p.largest, v.held), true
			p.ready = append(p.ready, v)
		}
	}
}

// An ask is a request on its way, with its record but for the reply.
type ask struct {
	*Variant
	item   bench.Item
	record record
}

// write returns a video's requests, and what each one's ID stands for.
func (p *pipeline) write(ctx context.Context, v *video) (requests []models.Request, open map[string]ask, _ error) {
	var files bench.Attachments
	open = map[string]ask{}
	for i, s := range v.shares {
		shown, err := s.Store.newExhibit(s.scene, s.View.Timestamps)
		if err != nil {
			return nil, nil, err
		}
		for _, item := range s.items {
			request, a := s.Prompter.Request(&item, s.scene.Part, p.model.Info(), &files), ask{Variant: s.Variant, item: item}
			if request.Err != nil { // its file has changed since the check
				p.events <- func() { p.settle(ctx, a, request.Err) }
				continue
			}
			if a.record, err = shown.record(&item, request); err != nil {
				return nil, nil, err
			}
			if a.record.AttachedBytes = s.Prompter.AttachedBytes(&item); s.View.opensVideo() {
				a.record.VideoBytes = v.bytes
			}
			if request.Generation = p.Generation; len(v.shares) > 1 {
				request.ID, request.Question = fmt.Sprint(i, "/", item.ID), item.ID
			}
			open[request.ID], requests = a, append(requests, request.Request)
		}
	}
	return requests, open, nil
}

func (p *pipeline) generate(ctx context.Context, v *video) {
	fatal := p.ask(ctx, v)
	p.events <- func() {
		p.generating, p.held, v.shares = p.generating-1, p.held-v.held, nil
		if p.fatal == nil {
			p.fatal = fatal
		}
	}
}

func (p *pipeline) ask(ctx context.Context, v *video) error {
	requests, open, err := p.write(ctx, v)
	if err != nil {
		return fmt.Errorf("%w\n%s", err, keptAdvice)
	}
	for response, err := range p.model.Generate(ctx, requests) {
		a, known := open[response.ID]
		if err != nil {
			return err
		} else if !known {
			return fmt.Errorf("the model answered %q twice, or without being asked", response.ID)
		}
		delete(open, response.ID)
		a.record.take(response)
		p.events <- func() { p.settle(ctx, a, response.Err) }
	}
	if len(open) > 0 {
		return errors.New("the model left questions on " + v.shares[0].items[0].Video + " unanswered")
	}
	return nil
}

func (p *pipeline) settle(ctx context.Context, a ask, err error) {
	p.asked--
	if err == nil {
		p.tally.answered(a)
	} else if ctx.Err() == nil {
		p.tally.noticeFailure(a.item.ID + ": " + err.Error())
		p.tally.fail(fault{a.Variant, []bench.Item{a.item}, err})
	}
}
