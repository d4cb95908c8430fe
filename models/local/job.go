package local

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"framewise/infer"
	"framewise/models"
	"framewise/models/hf"
)

// A job is one video's requests on their way through an engine.
type job struct {
	id      int
	group   *infer.Group
	sources []source
	answers []*answer
	updates chan update // has room for them all, so the engine never waits for a reader
}

type answer struct {
	models.Request
	promptTokens int
	cacheBound   bool // the cache, and not the request or the context, limits its length

	spellings [][]int32 // the tokens of each of its Choices

	// The engine's own, until it sends the last update:
	unsent   []int32
	logProbs []float64

	// The reader's own:
	stream *hf.Stream
	text   strings.Builder
	tokens int
}

// An update carries an answer's new tokens to its reader: one by one if it streams, else all at its end.
type update struct {
	infer.Chosen
	tokens []int32
}

// newJob tokenises requests, and answers at once those that cannot be run.
func (m *Model) newJob(id int, requests []models.Request, l limits) (j *job, refused []models.Response) {
	j = &job{id: id}
	pictures, updates := newGallery(), 0
	context, cache := m.architecture.Decoder.Context, l.Pages*l.PageSize
	var accepted []infer.Request
	for _, r := range requests {
		prompt, err := m.prompter.tokens(r.Parts, pictures)
		var spellings [][]int32
		if err == nil && len(r.Choices) > 0 {
			r.Generation = models.Generation{MaxTokens: 1}
			spellings, err = m.spell(r.Choices)
		}
		if err == nil {
			err = m.check(r, prompt, pictures, l)
		}
		if err != nil {
			refused = append(refused, models.Response{ID: r.ID, PromptTokens: len(prompt), Err: err})
			continue
		}
		wanted := min(r.MaxTokens, context-len(prompt))
		limit := min(wanted, cache-len(prompt))
		accepted = append(accepted, infer.Request{Prompt: prompt, MaxTokens: limit})
		j.answers = append(j.answers, &answer{Request: r, promptTokens: len(prompt), cacheBound: limit < wanted, spellings: spellings, stream: m.prompter.tokenizer.NewStream()})
		if updates++; r.OnText != nil {
			updates += limit
		}
	}
	j.group, j.sources, j.updates = infer.NewGroup(id, accepted, pictures.rows), pictures.sources, make(chan update, updates)
	return j, refused
}

func (m *Model) check(r models.Request, prompt []infer.Token, g *gallery, l limits) error {
	if r.MaxTokens < 1 {
		return errors.New("--max-tokens must be at least 1")
	}
	room, holder := m.architecture.Decoder.Context, "the model's context"
	if cache := l.Pages * l.PageSize; cache < room {
		room, holder = cache, "this device's cache"
	}
	if len(prompt) >= room {
		return fmt.Errorf("the prompt has %d tokens, %d too many to leave room for an answer in %s of %d: %s",
			len(prompt), len(prompt)-room+1, holder, room, g.remedy(prompt))
	}
	for _, t := range prompt {
		if int(t.Row) >= l.pictureRows {
			return fmt.Errorf("a picture takes more than the %d tokens that this device can encode at once: lower --max-pixels", l.pictureRows)
		}
		if int(t.ID) >= m.architecture.Decoder.Vocabulary {
			return fmt.Errorf("the tokenizer gave token %d, but the model has only %d", t.ID, m.architecture.Decoder.Vocabulary)
		}
	}
	return nil
}

// remedy says how to shorten a prompt.
func (g *gallery) remedy(prompt []infer.Token) string {
	seen, heard := 0, 0
	for _, t := range prompt {
		switch {
		case t.Picture == 0:
		case g.sources[t.Picture-1].isSound():
			heard++
		default:
			seen++
		}
	}
	switch {
	case heard > 0 && seen > 0:
		return fmt.Sprintf("cut the sound (%d tokens) with --max-audio, or lower --frames (%d tokens)", heard, seen)
	case heard > 0:
		return fmt.Sprintf("cut the sound (%d tokens) with --max-audio", heard)
	case seen > 0:
		return "lower --frames"
	}
	return "shorten the question"
}

// send is the engine's side of a chosen token.
func (j *job) send(c infer.Chosen) {
	a := j.answers[c.Request]
	if a.unsent = append(a.unsent, c.Token); c.Last || a.OnText != nil {
		j.updates <- update{c, a.unsent}
		a.unsent = nil
	}
}

// receive is the reader's side. It returns the response if the answer has ended.
func (j *job) receive(u update) (models.Response, bool) {
	a := j.answers[u.Request]
	if a.logProbs != nil {
		best := a.Choices[slices.Index(a.logProbs, slices.Max(a.logProbs))]
		return models.Response{ID: a.ID, Text: best, Stop: models.Finished, PromptTokens: a.promptTokens, OutputTokens: 1, LogProbs: a.logProbs}, true
	}
	if a.tokens += len(u.tokens); u.Stopped {
		u.tokens = u.tokens[:len(u.tokens)-1]
	}
	before := a.text.Len()
	for _, token := range u.tokens {
		a.text.WriteString(a.stream.Add(token))
	}
	if u.Last {
		a.text.WriteString(a.stream.Flush())
	}
	if a.OnText != nil && a.text.Len() > before {
		a.OnText(a.text.String()[before:])
	}
	r := models.Response{ID: a.ID, Text: a.text.String(), Stop: models.CutOff, PromptTokens: a.promptTokens, OutputTokens: a.tokens}
	if u.Stopped {
		r.Stop = models.Finished
	} else if a.cacheBound {
		// Another device would have gone on, so this is no answer to score.
		r.Err = fmt.Errorf("the answer filled this device's cache after %d tokens: lower --frames or --max-tokens", a.tokens)
	}
	return r, u.Last
}
