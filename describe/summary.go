package describe

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"strings"
	"sync/atomic"
	"unicode/utf8"

	"golang.org/x/sync/errgroup"

	"framewise/models"
)

const (
	// usualContext is assumed of a served model, and is the most that a local one is given unasked.
	usualContext = 32768
	// MinContext leaves room for a prompt, notes and an answer.
	MinContext = 1024
	// chatTokens is room for what a chat template adds.
	chatTokens = 256
	// answerShare is the part of the context that a summary may take, so that several fit into the next prompt.
	answerShare = 16
)

// note is a timed line of a summary's prompt.
type note = Cue

func (n note) line() string { return n.label() + " " + n.Text + "\n" }

func size(notes []note) (bytes int) {
	for _, n := range notes {
		bytes += len(n.line())
	}
	return bytes
}

// summarizer writes one video's summaries.
type summarizer struct {
	*job
	work       *work
	model      models.Model
	generation models.Generation
	// room is for a prompt, in bytes. A token is at least a byte in any language, so what fits here fits the context.
	room int
}

func (j *job) summarize(ctx context.Context, w *work, d *Description) error {
	model, err := j.summaries.model()
	if err != nil {
		return err
	}
	tokens := cmp.Or(j.Context, usualContext)
	tokens = min(tokens, cmp.Or(model.Info().ContextLength, tokens))
	s := summarizer{job: j, work: w, model: model, generation: j.Generation}
	s.generation.MaxTokens = min(s.generation.MaxTokens, tokens/answerShare)
	s.room = tokens - s.generation.MaxTokens - chatTokens

	speech := d.speech()
	err = s.forEach(len(d.Segments), func(i int) error { return s.segment(ctx, &d.Segments[i], speech[i]) })
	if err != nil {
		return err
	}
	groups := chaptersOf(d.Segments, Time(j.Chapter))
	d.Chapters = make([]Chapter, len(groups))
	parts := make([]note, len(groups))
	err = s.forEach(len(groups), func(i int) (err error) {
		var notes []note
		for _, segment := range groups[i] {
			notes = append(notes, note{segment.Span, cmp.Or(segment.Summary.Text, "(not described)")})
		}
		d.Chapters[i], err = s.chapter(ctx, chapterPrompt, notes)
		parts[i] = note{d.Chapters[i].Span, d.Chapters[i].Summary.Text}
		return err
	})
	if d.Film = d.Chapters[0]; err == nil && len(parts) > 1 {
		d.Film, err = s.chapter(ctx, filmPrompt, parts)
	}
	return err
}

func (s summarizer) forEach(count int, do func(i int) error) error {
	var all errgroup.Group
	var failed atomic.Bool
	all.SetLimit(max(1, s.model.Info().Concurrency))
	for i := 0; i < count && !failed.Load(); i++ {
		all.Go(func() error {
			err := do(i)
			failed.CompareAndSwap(false, err != nil)
			return err
		})
	}
	return all.Wait()
}

func (s summarizer) segment(ctx context.Context, segment *Segment, speech []Cue) (err error) {
	if segment.Summary = segment.Caption; len(speech) == 0 {
		return nil
	}
	notes := []note{{segment.Span, "Seen: " + cmp.Or(segment.Caption.Text, "(not described)")}}
	for _, cue := range speech {
		notes = append(notes, note{cue.Span, "Said: " + cue.Text})
	}
	if segment.Summary, err = s.layered(ctx, segmentPrompt, segmentPrompt, notes); err == nil && segment.Summary.Text == "" {
		for _, n := range notes { // they are short enough to stand for themselves
			segment.Summary.Text = strings.TrimSpace(segment.Summary.Text + " " + n.Text)
		}
	}
	return err
}

func (s summarizer) chapter(ctx context.Context, prompt string, notes []note) (Chapter, error) {
	summary, err := s.layered(ctx, prompt, chapterPrompt, notes)
	return Chapter{spanOf(notes), summary}, cmp.Or(err, missing(summary, notes))
}

func spanOf(notes []note) Span { return Span{notes[0].Start, notes[len(notes)-1].End} }

func missing(summary Answer, notes []note) error {
	if summary.Text != "" {
		return nil
	}
	return fmt.Errorf("the model gave no summary of %s: %s", spanOf(notes).label(), whyEmpty(summary))
}

// layered summarises any amount of notes. While they do not fit, it replaces them with summaries of their parts.
func (s summarizer) layered(ctx context.Context, prompt, partPrompt string, notes []note) (Answer, error) {
	room := max(MinContext/8, s.room-max(len(prompt), len(partPrompt)))
	for size(notes) > room {
		packs := pack(notes, room)
		shorter := make([]note, len(packs))
		err := s.forEach(len(packs), func(i int) error {
			summary, err := s.once(ctx, partPrompt, packs[i])
			shorter[i] = note{spanOf(packs[i]), summary.Text}
			return cmp.Or(err, missing(summary, packs[i]))
		})
		if err != nil {
			return Answer{}, err
		}
		if size(shorter) > max(room, size(notes)*9/10) {
			return Answer{}, fmt.Errorf("the summaries of %s get no shorter, and do not fit the context: raise --context", spanOf(notes).label())
		}
		notes = shorter
	}
	return s.once(ctx, prompt, notes)
}

// pack divides notes, in order, into groups that fit. A note that is too long alone becomes several.
func pack(notes []note, room int) (packs [][]note) {
	left := 0
	for _, n := range notes {
		for rest, most := n.Text, room-len(note{Span: n.Span}.line()); rest != ""; {
			end := len(rest)
			if end > most {
				for end = most; end > most-utf8.UTFMax && !utf8.RuneStart(rest[end]); {
					end--
				}
				if space := strings.LastIndexByte(rest[:end], ' '); space > 0 {
					end = space
				}
			}
			piece := note{n.Span, rest[:end]}
			if rest = strings.TrimLeft(rest[end:], " "); len(piece.line()) > left {
				packs, left = append(packs, nil), room
			}
			packs[len(packs)-1], left = append(packs[len(packs)-1], piece), left-len(piece.line())
		}
	}
	return packs
}

// once asks for one summary, unless the same was asked before. An empty one is not kept.
func (s summarizer) once(ctx context.Context, prompt string, notes []note) (summary Answer, err error) {
	var lines strings.Builder
	for _, n := range notes {
		lines.WriteString(n.line())
	}
	prompt = strings.Replace(strings.TrimSpace(prompt), "{notes}\n", lines.String(), 1)
	digest := sha256.Sum256(fmt.Append(nil, s.generation.MaxTokens, prompt))
	key := fmt.Sprintf("summary %s %x", spanOf(notes).label(), digest[:8])
	if stored, ok := s.work.answers[key]; ok {
		return stored.Answer, nil
	}
	request := models.Request{ID: key, Parts: []models.Part{{Text: prompt}}, Generation: s.generation}
	err = s.ask(ctx, s.model, []models.Request{request}, func(_ string, answer Answer) {
		if summary = answer; answer.Text != "" {
			s.summaries.keep(s.work, entry{Key: key, Answer: answer})
			s.summarized.Add(1)
		}
	})
	if err != nil {
		return summary, fmt.Errorf("%w (if it is too long, lower --context)", err)
	}
	return summary, nil
}
