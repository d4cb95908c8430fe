// Package worker samples frames and decodes sound in child processes.
package worker

import (
	"context"
	"errors"
	"fmt"
	"math"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"framewise/media"
	"framewise/sampler"
	"framewise/sampler/child"
)

// Sampler is a sampler.Sampler that keeps one child process, and replaces it when it is lost.
type Sampler struct {
	command  []string
	patience time.Duration
	// A first try takes one seat. A retry takes them all, so that a second loss is its own doing.
	seats *semaphore.Weighted

	mu     sync.Mutex
	life   *life
	closed bool
}

const allSeats = math.MaxInt32

// Start runs command, which must call Serve with the same patience: how long the child may be silent.
func Start(command []string, patience time.Duration) (*Sampler, error) {
	s := &Sampler{command: command, patience: patience, seats: semaphore.NewWeighted(allSeats)}
	_, err := s.living()
	return s, err
}

// Sample implements sampler.Sampler.
func (s *Sampler) Sample(ctx context.Context, path string, specs ...sampler.Spec) ([]*media.Clip, error) {
	clips, err := s.try(ctx, 1, path, specs)
	if errors.Is(err, child.ErrLost) { // which may be another video's fault
		return s.try(ctx, allSeats, path, specs)
	}
	return clips, err
}

func (s *Sampler) try(ctx context.Context, seats int64, path string, specs []sampler.Spec) ([]*media.Clip, error) {
	if err := s.seats.Acquire(ctx, seats); err != nil {
		return nil, err
	}
	defer s.seats.Release(seats)
	l, err := s.living()
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return l.sample(ctx, path, specs)
}

// living returns the child, after replacing it if need be.
func (s *Sampler) living() (*life, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		return nil, errors.New("the sampler is closed")
	}
	if s.life == nil || s.life.Err() != nil {
		l, err := startLife(s.command, s.patience)
		if err != nil {
			return nil, err
		}
		s.life = l
	}
	return s.life, nil
}

// Close ends the child, and any calls in flight.
func (s *Sampler) Close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.closed = true
	s.life.Close()
	<-s.life.gone
}
