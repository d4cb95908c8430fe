package local

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"framewise/infer"
	"framewise/media"
	"framewise/models"
	"framewise/models/hf"
)

// Unit is what a tower encodes as one picture: a frame, or two that it merges.
type Unit [2]*media.Picture

// A source of features is a unit of pictures or a window of sound. The scheduler calls both pictures.
type source struct {
	unit   Unit
	window Window
}

func (s source) isSound() bool { return s.window.WindowLayout != nil }

// gallery holds the distinct pictures and sounds of one video's requests.
type gallery struct {
	sources []source
	rows    []int
	indexOf map[Unit]int
	windows map[*media.Sound][]int
	derived map[*media.Picture][]*media.Picture
}

func newGallery() *gallery {
	return &gallery{indexOf: map[Unit]int{}, windows: map[*media.Sound][]int{}, derived: map[*media.Picture][]*media.Picture{}}
}

func (g *gallery) add(s source, rows int) (index int) {
	g.sources, g.rows = append(g.sources, s), append(g.rows, rows)
	return len(g.sources) - 1
}

// Prompt turns text, pictures and sound into tokens with positions.
type Prompt struct {
	tokenizer *hf.Tokenizer
	hearing   Hearing
	gallery   *gallery
	tokens    []infer.Token
	// Text waits here until a picture or the end, since tokens can span the pieces that it comes in.
	text strings.Builder
	next float32
	err  error
}

// Text adds the model's own text, in which special tokens count as such.
func (p *Prompt) Text(text string) { p.text.WriteString(text) }

func (p *Prompt) flush() {
	for _, id := range p.tokenizer.Encode(p.text.String()) {
		p.tokens = append(p.tokens, infer.Token{ID: id, Position: [3]float32{p.next, p.next, p.next}})
		p.next++
	}
	p.text.Reset()
}

// Pictures adds, for each unit, `rows` copies of a token for its features to stand in. The place function
// gives each one's position on every axis, counted from where the text stopped. With none they are counted like text.
func (p *Prompt) Pictures(token string, units []Unit, rows int, place func(unit, row int) [3]float32) {
	p.Place(p.PictureTokens(token, units, rows, place))
}

// PictureTokens returns what Pictures would Place.
func (p *Prompt) PictureTokens(token string, units []Unit, rows int, place func(unit, row int) [3]float32) []infer.Token {
	id, g, tokens := p.id(token), p.gallery, make([]infer.Token, 0, len(units)*rows)
	for u, unit := range units {
		if _, seen := g.indexOf[unit]; !seen {
			g.indexOf[unit] = g.add(source{unit: unit}, rows)
		}
		picture := int32(g.indexOf[unit] + 1)
		for row := range rows {
			at := float32(len(tokens))
			t := infer.Token{ID: id, Position: [3]float32{at, at, at}, Picture: picture, Row: int32(row)}
			if place != nil {
				t.Position = place(u, row)
			}
			tokens = append(tokens, t)
		}
	}
	return tokens
}

func (p *Prompt) id(token string) int32 {
	id, ok := p.tokenizer.ID(token)
	if !ok {
		p.err = fmt.Errorf("the tokenizer has no %s token", token)
	}
	return id
}

// Place adds tokens whose positions count from where the text stopped. The text resumes after the last one's largest.
func (p *Prompt) Place(tokens []infer.Token) {
	p.flush()
	start := p.next
	for _, t := range tokens {
		for axis := range t.Position {
			t.Position[axis] += start
		}
		p.tokens, p.next = append(p.tokens, t), slices.Max(t.Position[:])+1
	}
}

// RepeatPosition gives the next token the position of the text's last.
func (p *Prompt) RepeatPosition() {
	p.flush()
	p.next--
}

// Derive returns what prepare makes of a still image, such as a resized copy or tiles. It is called once
// for all the requests on a video, so that they share the result and its features.
func (p *Prompt) Derive(source *media.Picture, prepare func() []*media.Picture) []*media.Picture {
	if p.gallery.derived[source] == nil {
		p.gallery.derived[source] = prepare()
	}
	return p.gallery.derived[source]
}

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
