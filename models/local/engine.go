package local

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"framewise/infer"
	"framewise/infer/ort"
	"framewise/models"
)

var errClosed = errors.New("the model is closed")

// An engine is the goroutine that drives one device. It alone touches the scheduler and the executor.
type engine struct {
	name, bus string
	limits    limits
	stops     []int32
	load      atomic.Int64 // requests given to it and not yet answered

	wake     chan struct{}
	life     context.Context
	end      context.CancelCauseFunc
	stopped  chan struct{}
	err      error // why it stopped
	closeErr error

	mu    sync.Mutex
	inbox []func()
	usage models.Usage

	scheduler *infer.Scheduler
	jobs      map[int]*job
}

func newEngine(stops []int32) *engine {
	e := &engine{stops: stops, wake: make(chan struct{}, 1), stopped: make(chan struct{}), jobs: map[int]*job{}}
	e.life, e.end = context.WithCancelCause(context.Background())
	return e
}

// start loads the model on a device, and leaves the engine running.
func (e *engine) start(ctx context.Context, ordinal int, load func(*ort.Device) (*executor, error)) error {
	defer context.AfterFunc(ctx, func() { e.end(ctx.Err()) })()
	ready := make(chan struct{})
	go func() {
		// CUDA's current device, and cuDNN's plans, belong to the thread.
		runtime.LockOSThread()
		defer close(e.stopped)
		device, err := ort.Open(e.life, ordinal)
		if err != nil {
			e.err = err
			return
		}
		e.name, e.bus = device.Name, device.Bus
		x, err := load(device)
		if err == nil {
			e.limits, e.scheduler = x.limits, infer.NewScheduler(x.limits.Config)
			close(ready)
			err = e.run(x)
		}
		e.err, e.closeErr = fmt.Errorf("on %s: %w", e.name, err), device.Close()
	}()
	select {
	case <-ready:
		return nil
	case <-e.stopped:
		return e.err
	}
}

func (e *engine) close() error {
	e.end(errClosed)
	<-e.stopped
	return e.closeErr
}

func (e *engine) submit(j *job) {
	e.post(func() {
		e.jobs[j.id] = j
		e.scheduler.Add(j.group)
	})
}

// cancel forgets a job, finished or not.
func (e *engine) cancel(j *job) {
	e.post(func() {
		delete(e.jobs, j.id)
		e.scheduler.Cancel(j.group)
	})
}

// post has the engine call f between steps.
func (e *engine) post(f func()) {
	e.mu.Lock()
	e.inbox = append(e.inbox, f)
	e.mu.Unlock()
	select {
	case e.wake <- struct{}{}:
	default:
	}
}

func (e *engine) readInbox() {
	e.mu.Lock()
	inbox := e.inbox
	e.inbox = nil
	e.mu.Unlock()
	for _, f := range inbox {
		f()
	}
}

func (e *engine) run(x *executor) error {
	var running *step
	var idleSince time.Time
	for started := false; e.life.Err() == nil; {
		e.readInbox()
		previous, plan := running, e.scheduler.Next()
		if running = nil; plan != nil {
			if !idleSince.IsZero() {
				e.count(func(u *models.Usage) { u.Starved += time.Since(idleSince) })
			}
			started, idleSince = true, time.Time{}
			var err error
			if running, err = x.launch(plan, e.jobs); err != nil {
				return err
			}
		}
		if !e.limits.lookahead {
			previous, running = running, nil
		}
		if previous != nil {
			if err := e.finish(x, previous); err != nil {
				return err
			}
		} else if running == nil {
			if started && idleSince.IsZero() {
				idleSince = time.Now()
			}
			select {
			case <-e.wake:
			case <-e.life.Done():
			}
		}
	}
	return context.Cause(e.life)
}

// finish waits for a step, and hands out its tokens.
func (e *engine) finish(x *executor, s *step) error {
	tokens, vision, language, err := x.await(s)
	if err != nil {
		return err
	}
	if err := readLogProbs(s, e.jobs); err != nil {
		return err
	}
	chosen := e.scheduler.Complete(s.plan, tokens, e.stops)
	e.count(func(u *models.Usage) {
		u.Pictures += s.pictures
		u.PrefillTokens += s.plan.Prefilled
		u.OutputTokens += len(chosen)
		u.Yields = e.scheduler.Yields()
		if u.Vision += vision; s.plan.Decode() {
			u.Decode += language
		} else {
			u.Prefill += language
		}
	})
	for _, c := range chosen {
		e.jobs[c.Group].send(c)
	}
	return nil
}

func (e *engine) count(update func(*models.Usage)) {
	e.mu.Lock()
	defer e.mu.Unlock()
	update(&e.usage)
}
