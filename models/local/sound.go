package local

import (
	"fmt"
	"time"

	"framewise/infer"
	"framewise/infer/graph"
	"framewise/infer/ort"
	"framewise/media"
	"framewise/models/hf"
	"framewise/models/nn"
)

// Hearing is how a model that sees also hears.
type Hearing interface {
	// SoundRate is the number of tokens for a second of sound.
	SoundRate() int
	// Windows cuts a sound into the pieces that the tower encodes apart, however long it is.
	Windows(*media.Sound) []Window

	// SoundPlaceholder is as Vision's Placeholder. WriteSound replaces its text, and WriteVideoWithSound a video's.
	SoundPlaceholder() (content hf.Content, rendered string)
	WriteSound(*Prompt, *media.Sound)
	WriteVideoWithSound(*Prompt, *media.Clip, *media.Sound)

	// SoundTower adds the layers from nn.Spectra to the features, [windows x rows, width].
	SoundTower(nn.Builder) *graph.Value
}

// Window is a piece of a sound's log-mel features, [frames, bins].
type Window struct {
	Mel []float32
	*WindowLayout
}

// WindowLayout is shared by windows that can go through the tower together.
type WindowLayout struct {
	Frames, Bins int
	Rows         int // of features
	// Feeds gives the tower's further inputs for a batch of that many windows.
	Feeds func(windows int) []graph.Feed
}

// longestSound is how much sound would fill the context.
func (a Architecture) longestSound() time.Duration {
	if a.Hearing == nil {
		return 0
	}
	return time.Duration(a.Decoder.Context/a.Hearing.SoundRate()) * time.Second
}

// checkSound refuses a hopeless sound before its features take any time or memory.
func (a Architecture) checkSound(sound *media.Sound) error {
	if a.Hearing == nil {
		return errDeaf
	}
	if length := sound.Duration(); length > a.longestSound()+time.Second {
		return fmt.Errorf("%v of sound takes %d tokens, but the model's context has %d: cut it with --max-audio",
			length.Round(time.Second), int(length.Seconds()*float64(a.Hearing.SoundRate())), a.Decoder.Context)
	}
	return nil
}

// SoundTokens returns copies of a token for a sound's features to stand in, with positions counted from 0.
// The features are computed once for all the requests on a video.
func (p *Prompt) SoundTokens(token string, sound *media.Sound) (tokens []infer.Token) {
	id, g := p.id(token), p.gallery
	if _, seen := g.windows[sound]; !seen {
		for _, w := range p.hearing.Windows(sound) {
			g.windows[sound] = append(g.windows[sound], g.add(source{window: w}, w.Rows))
		}
	}
	for _, index := range g.windows[sound] {
		for row := range g.rows[index] {
			at := float32(len(tokens))
			tokens = append(tokens, infer.Token{ID: id, Position: [3]float32{at, at, at}, Picture: int32(index + 1), Row: int32(row)})
		}
	}
	if len(tokens) == 0 {
		p.err = fmt.Errorf("%v of sound is too short for this model to hear", sound.Duration())
	}
	return tokens
}

// A soundTower encodes windows into rows of the device's feature planes.
type soundTower struct {
	session *ort.Session
	staging *ort.Staging
	frames  int // most in a batch
}

// encode queues the windows among a plan's encodings.
func (t *soundTower) encode(encodings []infer.Encoding, jobs map[int]*job) {
	var batch []Window
	var rows []int32
	for _, e := range encodings {
		s := jobs[e.Group].sources[e.Picture]
		if !s.isSound() {
			continue
		}
		if len(batch) > 0 && (s.window.WindowLayout != batch[0].WindowLayout || (len(batch)+1)*s.window.Frames > t.frames) {
			t.run(batch, rows)
			batch, rows = nil, nil
		}
		batch, rows = append(batch, s.window), append(rows, e.Rows...)
	}
	if len(batch) > 0 {
		t.run(batch, rows)
	}
}

func (t *soundTower) run(batch []Window, rows []int32) {
	layout := batch[0].WindowLayout
	spectra := graph.Feed{Name: nn.Spectra, Array: graph.Array{Type: graph.Float32, Shape: []int{len(batch), layout.Frames + 1, layout.Bins}}}
	spectra.Fill = func(dst []byte) {
		clear(dst)
		for i, w := range batch {
			copy(graph.View[float32](dst)[i*(layout.Frames+1)*layout.Bins:], w.Mel)
		}
	}
	feeds, _ := t.staging.Send(append(layout.Feeds(len(batch)), spectra, graph.FeedOf(nn.StoreRows, rows, len(rows), 1))...)
	t.session.Run(feeds)
}
