package local

import (
	"errors"
	"fmt"
	"strings"

	"framewise/infer"
	"framewise/models"
	"framewise/models/hf"
)

// prompter writes requests in one model's chat format.
type prompter struct {
	tokenizer *hf.Tokenizer
	template  *hf.Template
	vars      map[string]any
	Architecture
}

// A slot is the place of a picture, a clip or a sound in the rendered template.
type slot struct {
	rendered string
	write    func(*Prompt)
}

// tokens returns a request's prompt, and adds its pictures to the gallery.
func (w *prompter) tokens(parts []models.Part, g *gallery) ([]infer.Token, error) {
	content, slots, err := w.arrange(parts)
	if err != nil {
		return nil, err
	}
	rest, err := w.render(content, w.vars)
	if err != nil {
		return nil, err
	}
	p := &Prompt{tokenizer: w.tokenizer, hearing: w.Hearing, gallery: g}
	for _, s := range slots {
		before, after, found := w.cut(rest, s.rendered)
		if !found {
			return nil, fmt.Errorf("the chat template left out %s", s.rendered)
		}
		p.Text(before)
		s.write(p)
		rest = after
	}
	p.Text(rest)
	p.flush()
	if len(p.tokens) == 0 || p.tokens[len(p.tokens)-1].Picture != 0 {
		return nil, errors.New("the chat template does not end a prompt with text")
	}
	return p.tokens, p.err
}

// cut is strings.Cut at a slot. It passes over the same spelling in the user's text, which is escaped.
func (w *prompter) cut(text, rendered string) (before, after string, found bool) {
	escaped := w.tokenizer.Escape(rendered)
	for end := 0; ; {
		i := strings.Index(text[end:], rendered)
		if i < 0 {
			return "", "", false
		}
		if end += i + len(rendered); escaped == rendered || !strings.HasSuffix(text[:end], escaped) {
			return text[:end-len(rendered)], text[end:], true
		}
	}
}

func (w *prompter) arrange(parts []models.Part) (content []hf.Content, slots []slot, err error) {
	text := func(s string) { content = append(content, hf.Content{Type: "text", Text: w.tokenizer.Escape(s)}) }
	visual := func(video bool, write func(*Prompt)) {
		c, rendered := w.Vision.Placeholder(video)
		content, slots = append(content, c), append(slots, slot{rendered, write})
	}
	for _, part := range parts {
		if part.Sound != nil {
			if err := w.checkSound(part.Sound); err != nil {
				return nil, nil, err
			}
		}
		switch {
		case part.Image == nil && part.Clip == nil:
			if part.Sound == nil {
				text(part.Text)
			}
		case w.Vision == nil:
			return nil, nil, errBlind
		case part.Image != nil:
			visual(false, func(p *Prompt) { p.err = errors.Join(p.err, w.Vision.WriteImage(p, part.Image)) })
		case len(part.Clip.Frames) == 0:
		case part.FramesAs == models.AsImages:
			for _, piece := range part.LabelledFrames() {
				if piece.Image == nil {
					text(piece.Text)
				} else {
					visual(false, func(p *Prompt) { w.Vision.WriteFrame(p, piece.Image) })
				}
			}
		case part.Sound != nil && part.Label == nil:
			visual(true, func(p *Prompt) { w.Hearing.WriteVideoWithSound(p, part.Clip, part.Sound) })
			continue
		default:
			visual(true, func(p *Prompt) { w.Vision.WriteVideo(p, part.Clip, part.Label) })
		}
		if part.Sound != nil {
			c, rendered := w.Hearing.SoundPlaceholder()
			content, slots = append(content, c), append(slots, slot{rendered, func(p *Prompt) { w.Hearing.WriteSound(p, part.Sound) }})
		}
	}
	return content, slots, nil
}

var (
	errBlind = errors.New("this model reads only text: run it with --frames 0")
	errDeaf  = errors.New("this model cannot hear: run it with --video-only or --audio off")
)

func (w *prompter) render(content []hf.Content, vars map[string]any) (string, error) {
	if w.Vision != nil {
		return w.template.Render(content, vars)
	}
	var text strings.Builder
	for _, c := range content {
		text.WriteString(c.Text)
	}
	return w.template.RenderText(text.String(), vars)
}

// Prompt returns the tokens and positions that a request's parts become, for tests and measurements.
func (m *Model) Prompt(parts []models.Part) ([]infer.Token, error) {
	return m.prompter.tokens(parts, newGallery())
}
