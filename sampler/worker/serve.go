package worker

import (
	"bufio"
	"context"
	"encoding/gob"
	"errors"
	"io"
	"sync"
	"time"

	"framewise/media"
	"framewise/sampler"
	"framewise/sampler/child"
)

// A request starts a call, answers the call's question about a format, or cancels it.
type request struct {
	Call   int64
	Start  *start
	Format *media.Format // neither this nor Start: cancel
}

type start struct {
	Path  string
	Specs []sampler.Spec // without their Formats, which stay in the parent
}

// A reply asks for a call's format, or ends the call. One with no Call is a heartbeat.
type reply struct {
	Call    int64
	Ask     *shape
	Err     string
	Stalled bool
	Clips   int // how many follow on the pipe
}

type shape struct {
	Spec   int
	Source media.Size
	Count  int
}

// Serve is the child's side: it answers the parent from s, with several heartbeats in each span of
// patience. It returns as soon as the parent is gone, however that died; the process must then exit.
func Serve(s sampler.Sampler, patience time.Duration) error {
	requests, replies := child.Parent()
	server := &server{sampler: s, pipe: replies, encoder: gob.NewEncoder(replies)}
	go func() {
		for server.send(reply{}) == nil {
			time.Sleep(patience / 4)
		}
	}()
	decoder := gob.NewDecoder(bufio.NewReader(requests))
	for {
		var r request
		if err := decoder.Decode(&r); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		server.handle(r)
	}
}

type server struct {
	sampler sampler.Sampler
	calls   sync.Map // id to *serverCall

	mu      sync.Mutex // keeps replies whole
	pipe    io.Writer
	encoder *gob.Encoder
}

type serverCall struct {
	cancel context.CancelFunc
	format chan media.Format
}

func (s *server) handle(r request) {
	if r.Start != nil {
		ctx, cancel := context.WithCancel(context.Background())
		call := &serverCall{cancel, make(chan media.Format, 1)}
		s.calls.Store(r.Call, call)
		go s.sample(ctx, r, call)
		return
	}
	found, ok := s.calls.Load(r.Call)
	if !ok {
		return
	}
	if call := found.(*serverCall); r.Format != nil {
		call.format <- *r.Format
	} else {
		call.cancel()
	}
}

func (s *server) sample(ctx context.Context, r request, call *serverCall) {
	defer s.calls.Delete(r.Call)
	defer call.cancel()
	specs := r.Start.Specs
	for i := range specs {
		specs[i].Format = func(source media.Size, count int) (media.Format, error) {
			if err := s.send(reply{Call: r.Call, Ask: &shape{i, source, count}}); err != nil {
				return media.Format{}, err
			}
			select {
			case format := <-call.format:
				return format, nil
			case <-ctx.Done():
				return media.Format{}, ctx.Err()
			}
		}
	}
	clips, err := s.sampler.Sample(ctx, r.Start.Path, specs...)
	end := reply{Call: r.Call, Stalled: errors.Is(err, sampler.ErrStalled)}
	if err != nil {
		end.Err, clips = err.Error(), nil
	}
	_ = s.send(end, clips...) // it fails only if the parent is gone, which ends Serve
}

func (s *server) send(r reply, clips ...*media.Clip) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	r.Clips = len(clips)
	err := s.encoder.Encode(r)
	for i := 0; i < len(clips) && err == nil; i++ {
		err = sampler.WriteClip(s.pipe, clips[i])
	}
	return err
}
