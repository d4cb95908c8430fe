package openai

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/cenkalti/backoff/v5"

	"framewise/models"
)

const (
	longestBackoff = 30 * time.Second
	// shortestSecret tells keys from placeholders such as EMPTY, which an answer may hold by chance.
	shortestSecret = 16
	longestError   = 400
)

// ask tries a request until it has an answer or has failed. An error means that no request can succeed.
func (m *Model) ask(ctx context.Context, v *video, request models.Request) (models.Response, error) {
	if v.err != nil {
		return models.Response{Err: v.err}, nil
	}
	cause := errors.New("no server can be reached")
	for s := m.serverFor(v); s != nil; s = m.serverFor(v) {
		r := m.persist(ctx, s, v, request)
		switch {
		case r.verdict == answered:
			if key := m.options.Key; len(key) >= shortestSecret {
				hide := strings.NewReplacer(key, hiddenKey).Replace
				r.Text, r.Reasoning, r.ServedModel = hide(r.Text), hide(r.Reasoning), hide(r.ServedModel)
			}
			return r.Response, nil
		case ctx.Err() != nil:
			return models.Response{}, context.Cause(ctx)
		case r.verdict == fatal:
			return models.Response{}, m.publicError(s, r.Err)
		case r.verdict != unreachable:
			return models.Response{Err: m.publicError(s, r.Err)}, nil
		}
		m.giveUp(s)
		cause = fmt.Errorf("no server can be reached: %w", m.publicError(s, r.Err))
	}
	return models.Response{}, cause
}

// persist tries one server, for as long as there is hope. Rate limits last up to a minute, so they get
// twice the retries, and use up none while the server answers other requests.
func (m *Model) persist(ctx context.Context, s *server, v *video, request models.Request) reply {
	waits := backoff.ExponentialBackOff{InitialInterval: m.firstWait, RandomizationFactor: 0.25, Multiplier: 2, MaxInterval: longestBackoff}
	faults, limits, answers := 0, 0, s.answers.Load()
	for {
		r := m.try(ctx, s, v, request)
		switch r.verdict {
		case passing, unreachable:
			faults++
		case throttled:
			if limits++; s.answers.Load() > answers && m.options.Retries > 0 {
				limits, answers = 1, s.answers.Load()
			}
		default:
			return r
		}
		if faults > m.options.Retries || limits > 2*m.options.Retries {
			return r
		}
		if r.wait > 0 {
			continue // the gate holds every request back
		}
		select {
		case <-time.After(waits.NextBackOff()):
		case <-ctx.Done():
			return fault(fatal, ctx.Err())
		}
	}
}

// try sends a request once it has a place, and again if the server wants the token limit's other name.
func (m *Model) try(ctx context.Context, s *server, v *video, request models.Request) (r reply) {
	if s.dropsSound && hasSound(request) {
		return fault(fatal, errDropsSound)
	}
	round, err := s.gate.enter(ctx, v.rank)
	if err != nil {
		return fault(fatal, err)
	}
	defer func() { s.gate.leave(round, r) }()
	for {
		limitField := s.limitField()
		body, err := m.options.body(request, v, limitField)
		if err != nil {
			return fault(fatal, err)
		}
		if r = s.post(ctx, body, m.options.Timeout); hasSound(request) {
			r = withSoundAdvice(r)
		}
		if m.count(r); r.verdict == answered {
			s.answers.Add(1)
		}
		if !r.wantsNewLimit || limitField == newLimitField {
			return r
		}
		s.wantsNewLimit.Store(true)
	}
}

const hiddenKey = "[key]"

// maskedKey is how providers quote a wrong key: its two ends, around stars.
var maskedKey = regexp.MustCompile(`\S*\*{4,}\S*`)

// publicError makes a server's error fit to store and show.
func (m *Model) publicError(s *server, err error) error {
	text := err.Error()
	if m.options.Key != "" {
		text = strings.ReplaceAll(text, m.options.Key, hiddenKey)
	}
	text = strings.Join(strings.Fields(maskedKey.ReplaceAllString(text, hiddenKey)), " ")
	var advice string
	if advised, ok := errors.AsType[advisedError](err); ok {
		advice = "\n" + advised.advice
	}
	return fmt.Errorf("%s: %.*s%s", s.base, longestError, text, advice)
}
