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
	"framewise/media"
	"framewise/models"
	"framewise/sampler"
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
	fatal                error
	fed                  time.Time // when the model got its first request
}

func newPipeline(job Job, model models.Model, tally *tally) *pipeline {
	concurrency := max(1, model.Info().Concurrency)
	job.Spec.Format = func(source media.Size, count int) (media.Format, error) {
		if job.FrameSize != nil {
			source = job.FrameSize(source)
		}
		return model.FrameFormat(source, count, job.Framing)
	}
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
			p.generating, p.ahead, p.asked = p.generating+1, p.ahead-len(v.items), p.asked+len(v.items)
			go p.generate(ctx, v)
		case len(p.waiting) > 0 && p.roomToSample():
			v := p.waiting[0]
			p.waiting, p.ahead = p.waiting[1:], p.ahead+len(v.items)
			if p.Spec.Frames == 0 {
				p.ready = append(p.ready, v)
				continue
			}
			p.sampling++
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
	case p.Spec.Frames == 0:
		return true
	}
	return p.largest > 0 && p.sampling < 2*runtime.GOMAXPROCS(0) && p.held+int64(p.sampling+1)*p.largest <= p.budget
}

func (p *pipeline) sample(ctx context.Context, v *video) {
	v.clip, v.err = sampler.One(ctx, p.Sampler, v.path, p.Spec)
	p.events <- func() {
		p.sampling--
		if v.err == nil {
			p.held, p.largest = p.held+v.clip.Bytes(), max(p.largest, v.clip.Bytes())
			p.ready = append(p.ready, v)
			p.tally.sampled(v.clip.Work)
			return
		}
		p.ahead -= len(v.items)
		if ctx.Err() == nil {
			p.tally.noticeFailure(v.err.Error())
			p.tally.failVideo(v)
		}
	}
}

func (p *pipeline) generate(ctx context.Context, v *video) {
	written := p.Prompter.Requests(v.items, v.clip, p.model.Info())
	open := make(map[string]int, len(written))
	var requests []models.Request
	for i, request := range written {
		for j := range request.Parts {
			request.Parts[j].Framing = p.Framing
		}
		if request.Generation = p.Generation; request.Err == nil {
			open[request.ID], requests = i, append(requests, request.Request)
		} else { // its file has changed since the check
			p.events <- func() { p.settle(ctx, v.items[i], record{}, request.Err) }
		}
	}
	clip := describeClip(v.clip)
	var fatal error
	for response, err := range p.model.Generate(ctx, requests) {
		index, known := open[response.ID]
		if fatal = err; err == nil && !known {
			fatal = fmt.Errorf("the model answered %q twice, or without being asked", response.ID)
		}
		if fatal != nil {
			break
		}
		delete(open, response.ID)
		item, request := v.items[index], written[index]
		r := record{
			reply: replyOf(bench.Reply{Response: response, BoxSpace: request.BoxSpace}), Reasoning: response.Reasoning, LogProbs: response.LogProbs,
			Video: item.Video, Prompt: describePrompt(request.Parts, v.clip, item.Summary), Clip: clip,
			PromptTokens: response.PromptTokens, OutputTokens: response.OutputTokens,
		}
		r.VideoBytes, r.AttachedBytes = v.bytes, p.Prompter.AttachedBytes(&item)
		p.events <- func() { p.settle(ctx, item, r, response.Err) }
	}
	if fatal == nil && len(open) > 0 {
		fatal = errors.New("the model left questions on " + v.path + " unanswered")
	}
	p.events <- func() {
		p.generating--
		if v.clip != nil {
			p.held -= v.clip.Bytes()
			v.clip = nil
		}
		if p.fatal == nil {
			p.fatal = fatal
		}
	}
}

func (p *pipeline) settle(ctx context.Context, item bench.Item, r record, err error) {
	p.asked--
	if err == nil {
		p.tally.answered(item, r)
	} else if ctx.Err() == nil {
		p.tally.noticeFailure(item.ID + ": " + err.Error())
		p.tally.fail(item, err)
	}
}
