package sampler

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"

	"framewise/media"
)

// Opener opens a video file. It and the video call pulse often while they work, to show that they
// are not stuck, and give up when ctx ends.
type Opener func(ctx context.Context, path string, pulse func()) (media.Video, error)

// Budget is what all the calls on a Pool share.
type Budget struct {
	Threads int
	// Bytes bounds the decoders and the unfinished clips. A video that needs more is sampled alone.
	Bytes int64
	// Patience is how long work on a video may go without progress. Waiting for a turn does not count.
	Patience time.Duration
}

// ErrStalled means that work on a video made no progress within the Budget's Patience. The threads
// that it held are lost until the process ends.
var ErrStalled = errors.New("decoding stalled")

// Pool is a Sampler that decodes in this process.
type Pool struct {
	// Listen must be set before any Spec asks for Sound.
	Listen Listener

	open    Opener
	budget  Budget
	threads gate
	bytes   *semaphore.Weighted
	calls   atomic.Int64
}

// NewPool returns a pool that samples the videos that open gives it.
func NewPool(open Opener, budget Budget) *Pool {
	return &Pool{open: open, budget: budget, threads: gate{idle: budget.Threads}, bytes: semaphore.NewWeighted(budget.Bytes)}
}

// Sample implements Sampler.
func (p *Pool) Sample(ctx context.Context, path string, specs ...Spec) ([]*media.Clip, error) {
	c, clips := &call{Pool: p, age: p.calls.Add(1)}, make([]*media.Clip, len(specs))
	var listening []func(context.Context) error
	for i, spec := range specs {
		if err := spec.Validate(); err != nil {
			return nil, err
		}
		if clips[i] = (&media.Clip{}); spec.Sound > 0 {
			listening = append(listening, func(ctx context.Context) error { return c.hear(ctx, path, spec, clips[i]) })
		} else {
			c.drafts = append(c.drafts, &draft{Clip: clips[i], spec: spec})
		}
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	// The work has its own goroutine, since a call stuck in C never returns.
	done := make(chan error, 1)
	go func() {
		err := c.onThreads(ctx, listening...)
		if err == nil && c.drafts != nil {
			err = c.sample(ctx, path)
		}
		done <- err
	}()
	go Watch(ctx, p.budget.Patience, c.alive, func() {
		select {
		case done <- fmt.Errorf("%w: no progress in %v", ErrStalled, p.budget.Patience):
		default:
		}
	})
	select {
	case <-ctx.Done():
		return nil, ctx.Err()
	case err := <-done:
		if err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
		return clips, nil
	}
}

// Watch calls stalled if alive, which it calls regularly, stays false for as long as patience. It
// counts its own ticks, not the clock, so time that the whole program spends suspended is forgiven.
func Watch(ctx context.Context, patience time.Duration, alive func() bool, stalled func()) {
	const ticks = 10
	ticker := time.NewTicker(patience / ticks)
	defer ticker.Stop()
	for silent := 0; silent < ticks; {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
			if silent++; alive() {
				silent = 0
			}
		}
	}
	stalled()
}

// call is the state of one Sample.
type call struct {
	*Pool
	age     int64
	running atomic.Int32 // tasks that hold a thread
	pulsed  atomic.Bool

	video media.Video

	mu      sync.Mutex // guards the rest while runs decode
	drafts  []*draft
	damaged []time.Duration
}

func (c *call) pulse() { c.pulsed.Store(true) }

func (c *call) alive() bool { return c.pulsed.Swap(false) || c.running.Load() == 0 }

// onThreads runs tasks on the pool's threads, and waits for them all. The first error ends the rest.
func (c *call) onThreads(ctx context.Context, tasks ...func(context.Context) error) error {
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	var all sync.WaitGroup
	all.Add(len(tasks))
	for _, task := range tasks {
		c.threads.submit(c.age, func() {
			defer all.Done()
			c.pulse()
			c.running.Add(1)
			defer c.running.Add(-1)
			if ctx.Err() != nil {
				return
			}
			if err := task(ctx); err != nil {
				fail(err)
			}
		})
	}
	all.Wait()
	return context.Cause(ctx)
}

func (c *call) sample(ctx context.Context, path string) error {
	var runs []media.Run
	err := c.onThreads(ctx, func(context.Context) (err error) {
		if c.video, err = c.open(ctx, path, c.pulse); err == nil {
			runs, err = c.plan()
		}
		return err
	})
	if c.video != nil {
		defer c.video.Close()
	}
	if err != nil || len(runs) == 0 {
		return err
	}
	var need int64
	for _, d := range c.drafts {
		bytes, err := d.chooseFormat()
		if err != nil {
			return err
		}
		need += bytes
	}

	// The costliest runs go first, so that the threads end together.
	slices.SortStableFunc(runs, func(a, b media.Run) int { return cmp.Compare(b.Cost, a.Cost) })
	for _, run := range runs[:min(len(runs), c.budget.Threads)] {
		need += run.Memory
	}
	need = min(need, c.budget.Bytes)
	if err := c.bytes.Acquire(ctx, need); err != nil {
		return err
	}
	defer c.bytes.Release(need)
	return c.assemble(ctx, runs)
}
