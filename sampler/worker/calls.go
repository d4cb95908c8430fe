package worker

import (
	"bufio"
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"framewise/media"
	"framewise/sampler"
	"framewise/sampler/child"
)

// A life is one decoding process, and the calls that it serves.
type life struct {
	*child.Process
	gone chan struct{} // closed once no more replies will come

	lastCall atomic.Int64
	calls    sync.Map // id to chan received

	mu       sync.Mutex // keeps requests whole
	requests *gob.Encoder
}

type received struct {
	reply
	clips []*media.Clip
}

func startLife(command []string, patience time.Duration) (*life, error) {
	process, err := child.Start(context.Background(), command, patience)
	if err != nil {
		return nil, err
	}
	l := &life{Process: process, gone: make(chan struct{}), requests: gob.NewEncoder(process)}
	go l.receive()
	return l, nil
}

// receive hands replies to their calls until the process is lost.
func (l *life) receive() {
	defer close(l.gone)
	in := bufio.NewReader(l.Process)
	decoder := gob.NewDecoder(in)
	for {
		var r received
		err := decoder.Decode(&r.reply)
		r.clips = make([]*media.Clip, r.Clips)
		for i := 0; i < r.Clips && err == nil; i++ {
			r.clips[i], err = sampler.ReadClip(in)
		}
		if err != nil {
			l.Kill(fmt.Errorf("sent a reply that cannot be read: %w", err)) // unless it is lost already
			return
		}
		if r.Stalled {
			l.Kill(errors.New("was stalled by another video"))
		}
		if inbox, ok := l.calls.Load(r.Call); ok {
			inbox.(chan received) <- r
		}
	}
}

func (l *life) send(r request) {
	l.mu.Lock()
	defer l.mu.Unlock()
	_ = l.requests.Encode(r) // it fails only if the child is gone, which receive reports
}

func (l *life) sample(ctx context.Context, path string, specs []sampler.Spec) ([]*media.Clip, error) {
	id := l.lastCall.Add(1)
	inbox := make(chan received, 2) // at most a question and the end
	l.calls.Store(id, inbox)
	defer l.calls.Delete(id)
	l.send(request{Call: id, Start: &start{path, specs}})
	defer l.send(request{Call: id})
	for {
		var r received
		select {
		case r = <-inbox:
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-l.gone:
			if len(inbox) == 0 {
				return nil, fmt.Errorf("%s: %w", path, l.Err())
			}
			continue
		}
		switch {
		case r.Clips > 0:
			return r.clips, nil
		case r.Ask == nil:
			return nil, errors.New(r.Err)
		}
		format, err := specs[r.Ask.Spec].FormatFor(r.Ask.Source, r.Ask.Count)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
		l.send(request{Call: id, Format: &format})
	}
}
