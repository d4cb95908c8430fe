package whisper

import (
	"cmp"
	"context"
	"errors"
	"io"
	"math"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"framewise/media"
)

const (
	// Text is invented if its typical token is less likely than unsure, and than that nobody speaks.
	unsure = 0.4
	// retries is how often in a row a part of a window may be heard again, and shortestSplit is the
	// least that is worth halving.
	retries, shortestSplit = 5, 5 * second
)

// Transcript is the speech of a track.
type Transcript struct {
	Cues     []media.Cue // in order, and not overlapping
	Language string      // the code of the one that most of the cues are in; "" if there are none
}

// Request says how to transcribe a track.
type Request struct {
	// Language is a code such as de. If it is empty, the model detects it.
	Language string
	// Progress, if set, is told how far into the track the work has come.
	Progress func(time.Duration)
}

// Transcribe reads a track to its end. Calls may run at once, and their windows are batched together.
func (m *Model) Transcribe(ctx context.Context, track media.Track, request Request) (Transcript, error) {
	language, err := m.languageToken(request.Language)
	if err != nil {
		return Transcript{}, err
	}
	e := slices.MinFunc(m.engines, func(a, b *engine) int { return cmp.Compare(a.load.Load(), b.load.Load()) })
	e.load.Add(1)
	defer e.load.Add(-1)

	t := &transcription{Model: m, engine: e, votes: votes{}, spoken: votes{}, progress: request.Progress}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(1 + e.lanes + 2) // this loop, a full batch, and the next to join it
	group.Go(func() error {
		for cutter := (&cutter{track: track}); ctx.Err() == nil; {
			w, err := cutter.next(ctx)
			if errors.Is(err, io.EOF) {
				return nil
			} else if err != nil {
				return err
			}
			r := t.submit(ctx, w, language)
			group.Go(func() error { return t.finish(w, r, 0) })
		}
		return ctx.Err()
	})
	if err := group.Wait(); err != nil || len(t.cues) == 0 {
		return Transcript{}, err
	}
	slices.SortFunc(t.cues, func(a, b media.Cue) int { return cmp.Compare(a.Start, b.Start) })
	return Transcript{t.cues, m.languageCode(t.spoken.leader())}, nil
}

// transcription is one call of Transcribe.
type transcription struct {
	*Model
	engine   *engine
	votes    votes
	progress func(time.Duration)

	mu      sync.Mutex
	cues    []media.Cue
	spoken  votes // the cues' samples in each language
	reached int
}

func (t *transcription) submit(ctx context.Context, w window, language int32) *row {
	padded := make([]float32, windowSamples)
	copy(padded, w.samples)
	mel := append(media.LogMel(padded, t.Bins), make([]float32, t.Bins)...) // see nn.Spectra
	r := &row{ctx: ctx, start: media.SampleTime(w.start), mel: mel, language: language, votes: t.votes, done: make(chan struct{})}
	t.engine.submit(r)
	return r
}

// finish keeps a window's cues, and has the parts heard again that the model did not get through.
func (t *transcription) finish(w window, r *row, tries int) error {
	if err := t.engine.await(r); err != nil {
		return err
	}
	// Music makes the model loop however it is cut, so it gets one more try only.
	spans, again := t.judge(w, r, tries == 0 || tries < retries && (r.period == 0 || !r.speechless()))
	t.keep(w, spans, r.language)
	for _, part := range again {
		if first, _ := part.active(); first < part.blocks() {
			part = part.part(first, part.blocks())
			if err := t.finish(part, t.submit(r.ctx, part, r.language), tries+1); err != nil {
				return err
			}
		}
	}
	return nil
}

// A span is the text between two timestamps, which count blocks from the window's start.
type span struct {
	first, end int
	text       []int32
}

// spans returns the cues that tokens close, and any that they leave open.
func (c *config) spans(tokens []int32) (closed []span, open *span) {
	for _, token := range tokens {
		switch at := int(token - c.firstTime()); {
		case at >= 0 && open == nil:
			open = &span{first: at, end: encodedRows}
		case at >= 0:
			closed, open = append(closed, span{open.first, at, open.text}), nil
		case token < c.End && open != nil:
			open.text = append(open.text, token)
		}
	}
	return closed, open
}

// judge says which of a finished row's text to keep, and which parts of its window to hear again.
func (c *config) judge(w window, r *row, mayRetry bool) (keep []span, again []window) {
	if math.Exp(r.logProb/float64(len(r.tokens)+1)) < min(unsure, r.noSpeech) {
		return nil, nil
	}
	keep, open := c.spans(r.tokens)
	all := keep
	if open != nil {
		all = append(all, *open)
	}
	if r.period > 0 {
		// Of the loop, only its first turn can be trusted. If the words really were repeated, shorter
		// windows hold too few turns to look like a loop.
		trusted := len(r.text)
		for trusted > r.period && r.text[trusted-1] == r.text[trusted-1-r.period] {
			trusted--
		}
		all = firstTokens(all, trusted, r.period)
		if keep = all[:len(all)-1]; r.speechless() {
			all = keep // a loop is sure of itself even over music
		}
	}
	resume := 0
	if len(keep) > 0 {
		resume = keep[len(keep)-1].end
	}
	switch {
	case !mayRetry, r.ended && (open == nil || resume == 0):
		return all, nil
	case resume > 0:
		return keep, []window{w.part(resume, w.blocks())}
	case w.blocks() < shortestSplit:
		return all, nil
	}
	middle := w.pause(w.blocks()/3, w.blocks()*2/3, 0)
	return nil, []window{w.part(0, middle), w.part(middle, w.blocks())}
}

// firstTokens cuts spans after count tokens of text, or less than spare more if a span ends there.
func firstTokens(spans []span, count, spare int) (kept []span) {
	for i := 0; count > 0; i++ {
		s := spans[i]
		if len(s.text) >= count+spare {
			s.text = s.text[:count]
		}
		kept, count = append(kept, s), count-len(s.text)
	}
	return kept
}

// keep turns spans into cues. It trims the quiet that Whisper's times often include, and drops text
// that has nothing else under it.
func (t *transcription) keep(w window, spans []span, language int32) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, s := range spans {
		under := w.part(s.first, s.end)
		under = under.part(under.active())
		text := strings.Join(strings.Fields(t.tokenizer.Decode(s.text)), " ")
		if len(under.samples) > 0 && text != "" {
			t.cues = append(t.cues, media.Cue{Start: media.SampleTime(under.start), End: media.SampleTime(under.start + len(under.samples)), Text: text})
			t.spoken[language] += float64(len(under.samples))
		}
	}
	if t.reached = max(t.reached, w.start+len(w.samples)); t.progress != nil {
		t.progress(media.SampleTime(t.reached))
	}
}
