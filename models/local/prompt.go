package local

import (
	"fmt"
	"slices"
	"strings"

	"framewise/infer"
	"framewise/media"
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
