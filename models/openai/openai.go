// Package openai asks a model that is served behind OpenAI's chat completions API.
package openai

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"math"
	"net/http"
	"runtime"
	"slices"
	"strings"
	"sync"
	"time"
	"unicode"

	"framewise/media"
	"framewise/models"
)

// Options say where a model is served and how it is asked. Two models share nothing.
type Options struct {
	Name     string   // as the server knows it
	BaseURLs []string // servers of the same model, which share the videos
	Key      string   // empty for a server that wants none
	// Extra holds further fields of each request. They replace ours, and a nil value removes one.
	Extra map[string]any

	PNG bool // pictures go without loss, and not as JPEG

	Concurrency int           // the most requests that each server has at once
	Timeout     time.Duration // for one try
	Retries     int           // after a passing fault
}

// backlog is how many unanswered requests it takes to fill one of a server's places, since most of a
// video's requests wait for its first.
const backlog = 8

// Model is a served model.
type Model struct {
	options   Options
	transport *http.Transport
	servers   []*server
	encoders  chan struct{} // one place for each core
	firstWait time.Duration // before the first retry

	mu        sync.Mutex
	videos    int // Generate calls: so far, and now open
	open      int
	idleSince time.Time
	usage     models.Usage
	served    models.ServedUsage
}

// Open checks the options. It sends nothing.
func Open(o Options) (*Model, error) {
	if err := o.check(); err != nil {
		return nil, err
	}
	m := &Model{
		options: o, transport: http.DefaultTransport.(*http.Transport).Clone(),
		encoders: make(chan struct{}, runtime.GOMAXPROCS(0)), firstWait: 500 * time.Millisecond,
	}
	m.transport.MaxIdleConns, m.transport.MaxIdleConnsPerHost = 0, o.Concurrency
	for _, base := range o.BaseURLs {
		s, err := newServer(base, o, m.transport)
		if err != nil {
			return nil, err
		}
		m.servers = append(m.servers, s)
	}
	return m, nil
}

func (o Options) check() error {
	switch {
	case o.Name == "":
		return errors.New("the served model has no name")
	case len(o.BaseURLs) == 0:
		return errors.New("a served model needs a base URL, such as http://localhost:8000/v1")
	case strings.ContainsFunc(o.Key, func(r rune) bool { return r <= ' ' || r > unicode.MaxASCII }):
		return errors.New("the key holds a space, or a character that no key has")
	case len(o.Key) >= shortestSecret && strings.Contains(fmt.Sprint(o.Name, o.BaseURLs, o.Extra), o.Key):
		return errors.New("the model's name, base URLs and extra fields are stored with the run, so they may not hold the key")
	}
	for _, name := range []string{"model", "messages", "stream", "n"} {
		if _, set := o.Extra[name]; set {
			return fmt.Errorf("the extra fields may not set %q", name)
		}
	}
	return nil
}

// Info implements models.Model. Only a server's rejection shows that its model does not see or hear.
func (m *Model) Info() models.Info {
	return models.Info{
		Device: strings.Join(m.options.BaseURLs, ", "), Sees: true, Hears: true,
		Concurrency: backlog * m.options.Concurrency * len(m.servers),
	}
}

// FrameFormat shrinks frames to the framing's MaxPixels, which must be set, and never enlarges them.
func (m *Model) FrameFormat(source media.Size, _ int, framing models.Framing) (media.Format, error) {
	scale := min(1, math.Sqrt(float64(framing.MaxPixels)/float64(source.Width*source.Height)))
	// The margin keeps a side that should come out whole from losing a pixel to rounding.
	side := func(n int) int { return max(1, int(float64(n)*scale+1e-6)) }
	return media.Format{Size: media.Size{Width: side(source.Width), Height: side(source.Height)}, Filter: media.Bicubic}, nil
}

// Generate implements models.Model. Of the requests that start with the same pictures, labels and sound,
// the first goes ahead, so that the others find those in the server's prefix cache.
func (m *Model) Generate(ctx context.Context, requests []models.Request) iter.Seq2[models.Response, error] {
	return func(yield func(models.Response, error) bool) {
		ctx, stop := context.WithCancelCause(ctx)
		v := m.begin(requests)
		defer m.end(v)
		var asking sync.WaitGroup
		defer asking.Wait()
		defer stop(nil)

		type outcome struct {
			request  models.Request
			response models.Response
			fatal    error
		}
		outcomes, warm := make(chan outcome, len(requests)), map[string]chan struct{}{}
		for _, request := range requests {
			prefix := prefixOf(request)
			cached, follows := warm[prefix]
			if !follows {
				cached = make(chan struct{})
				warm[prefix] = cached
			}
			asking.Go(func() {
				if !follows {
					defer close(cached)
				} else if prefix != "" {
					<-cached
				}
				response, fatal := m.ask(ctx, v, request)
				if response.ID = request.ID; fatal != nil {
					stop(fatal)
				}
				outcomes <- outcome{request, response, fatal}
			})
		}
		// Answers that arrived before a stop are paid for, so they are yielded ahead of it.
		stopped := false
		for range requests {
			o := <-outcomes
			if stopped = stopped || o.fatal != nil; o.fatal != nil {
				continue
			}
			if o.request.OnText != nil {
				o.request.OnText(o.response.Text)
			}
			if !yield(o.response, nil) {
				return
			}
		}
		if stopped {
			yield(models.Response{}, context.Cause(ctx))
		}
	}
}

// video is one call of Generate.
type video struct {
	rank     int                       // older videos are served first
	pictures map[*media.Picture][]byte // as parts of a request
	sounds   map[*media.Sound][]byte
	err      error   // why the pictures cannot be encoded
	weight   int     // what it adds to its server's load
	server   *server // guarded by the model's mutex
}

func (m *Model) begin(requests []models.Request) *video {
	m.mu.Lock()
	if m.videos > 0 && m.open == 0 {
		m.usage.Starved += time.Since(m.idleSince)
	}
	m.videos, m.open = m.videos+1, m.open+1
	v := &video{rank: m.videos, weight: len(requests)}
	m.mu.Unlock()
	v.sounds = encodeSounds(requests)
	v.pictures, v.err = m.encodePictures(requests)
	return v
}

func (m *Model) end(v *video) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if v.server != nil {
		v.server.load -= v.weight
	}
	m.open, m.idleSince = m.open-1, time.Now()
	m.usage.Pictures += len(v.pictures)
}

// serverFor keeps a video on one server while that can be reached. It returns nil if none can.
func (m *Model) serverFor(v *video) *server {
	m.mu.Lock()
	defer m.mu.Unlock()
	lost := func(s *server) bool { return slices.Contains(m.served.Unreachable, s.base) }
	if v.server != nil && !lost(v.server) {
		return v.server
	}
	var best *server
	for i := range m.servers {
		if s := m.servers[(v.rank+i)%len(m.servers)]; !lost(s) && (best == nil || s.load < best.load) {
			best = s
		}
	}
	if v.server = best; best != nil {
		best.load += v.weight
	}
	return best
}

func (m *Model) giveUp(s *server) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if !slices.Contains(m.served.Unreachable, s.base) {
		m.served.Unreachable = append(m.served.Unreachable, s.base)
	}
}

// count adds one try to the totals. A reply that is of no use may still have been paid for.
func (m *Model) count(r reply) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.served.Requests++; r.verdict == throttled {
		m.served.Throttled++
	}
	m.usage.OutputTokens += r.OutputTokens
	m.served.PromptTokens += r.PromptTokens
	m.served.CachedTokens += r.cachedTokens
	m.served.ReasoningTokens += r.reasoningTokens
}

// Usage implements models.Model.
func (m *Model) Usage() models.Usage {
	m.mu.Lock()
	defer m.mu.Unlock()
	usage, served := m.usage, m.served
	usage.Served = &served
	return usage
}

// Close implements models.Model.
func (m *Model) Close() error {
	m.transport.CloseIdleConnections()
	return nil
}
