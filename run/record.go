package run

import (
	"cmp"
	"io"
	"os"
	"slices"
	"strings"
	"time"

	"framewise/bench"
	"framewise/internal/durable"
	"framewise/media"
	"framewise/models"
)

// record is one line of records.jsonl: an answer, and what the model was shown.
type record struct {
	reply
	Reasoning    string      `json:"reasoning,omitempty"`
	LogProbs     []float64   `json:"log_probs,omitempty"`
	Video        string      `json:"video"`
	Prompt       []part      `json:"prompt,omitempty"`
	Clip         *clipRecord `json:"clip,omitempty"`
	PromptTokens int         `json:"prompt_tokens,omitempty"`
	OutputTokens int         `json:"output_tokens,omitempty"`
}

func (r *record) take(response models.Response) {
	r.Response, r.Stop, r.InReasoning, r.ServedModel = response.Text, response.Stop, response.InReasoning, response.ServedModel
	r.Reasoning, r.LogProbs, r.PromptTokens, r.OutputTokens = response.Reasoning, response.LogProbs, response.PromptTokens, response.OutputTokens
}

type part struct {
	Type string `json:"type"` // "clip", "sound", "image", "summary", "shared" or "text"
	Text string `json:"text,omitempty"`
	// Frames is how many of the clip's frames come here, if not all.
	Frames     int    `json:"frames,omitempty"`
	Thumbnails string `json:"thumbnails,omitempty"` // of an image
	File       string `json:"file,omitempty"`       // with a shared text
	// Seconds is the length of a sound, and Of that of the whole if it was cut.
	Seconds float64 `json:"seconds,omitempty"`
	Of      float64 `json:"of,omitempty"`
}

// clipRecord describes a clip without its pixels. Times are in seconds.
type clipRecord struct {
	Duration    float64   `json:"duration"`
	Times       []float64 `json:"times"`
	Labels      []string  `json:"labels,omitempty"`
	Asked       int       `json:"asked"`
	Substitutes []int     `json:"substitutes,omitempty"`
	Size        [2]int    `json:"size"`
	SourceSize  [2]int    `json:"source_size"`
	Stream      int       `json:"stream"`
	Decoder     string    `json:"decoder"`
	Thumbnails  string    `json:"thumbnails,omitempty"`
}

func seconds(d time.Duration) float64 { return float64(d.Round(time.Microsecond).Microseconds()) / 1e6 }

// An exhibit describes what one video's requests show the model, and stores once what they share.
type exhibit struct {
	store  *Store
	scene  Scene
	clip   *clipRecord
	stills map[*media.Picture]string
}

func (s *Store) newExhibit(scene Scene, times models.Timestamps) (_ *exhibit, err error) {
	e, clip := &exhibit{store: s, scene: scene, stills: map[*media.Picture]string{}}, scene.Clip
	if clip == nil {
		return e, nil
	}
	c := &clipRecord{
		Duration: seconds(clip.Duration), Asked: clip.Asked, Stream: clip.Stream, Decoder: clip.Decoder,
		SourceSize: [2]int{clip.Source.Width, clip.Source.Height},
	}
	var pictures []*media.Picture
	for i, frame := range clip.Frames {
		c.Times, c.Size, pictures = append(c.Times, seconds(frame.Time)), [2]int{frame.Width, frame.Height}, append(pictures, frame.Picture)
		if frame.Substitute {
			c.Substitutes = append(c.Substitutes, i)
		}
		if times.Writes() {
			c.Labels = append(c.Labels, scene.Label(frame, frame))
		}
	}
	e.clip = c
	c.Thumbnails, err = saveThumbnails(s.dir, pictures)
	return e, err
}

// record returns one that lacks only the reply.
func (e *exhibit) record(item *bench.Item, request bench.Request) (r record, err error) {
	r = record{reply: reply{ID: item.ID, BoxSpace: request.BoxSpace}, Video: item.Video, Clip: e.clip}
	add := func(parts ...part) { r.Prompt = append(r.Prompt, parts...) }
	for _, p := range request.Parts {
		before, after, summarized := strings.Cut(p.Text, item.Summary)
		var unsaved error
		switch {
		case p.Clip != nil && len(p.Clip.Frames) < len(e.clip.Times):
			add(part{Type: "clip", Frames: len(p.Clip.Frames)})
		case p.Clip != nil:
			add(part{Type: "clip"})
		case p.Image != nil:
			if _, saved := e.stills[p.Image]; !saved {
				e.stills[p.Image], unsaved = saveThumbnails(e.store.dir, []*media.Picture{p.Image})
			}
			add(part{Type: "image", Thumbnails: e.stills[p.Image]})
		case p.Sound != nil:
		case slices.Contains(request.Shared, p.Text):
			shared := part{Type: "shared"}
			shared.File, unsaved = e.store.saveText(p.Text)
			add(shared)
		case summarized && item.Summary != "":
			add(part{Type: "text", Text: before}, part{Type: "summary"}, part{Type: "text", Text: after})
		default:
			add(part{Type: "text", Text: p.Text})
		}
		if err = cmp.Or(err, unsaved); p.Sound != nil {
			add(part{Type: "sound", Seconds: seconds(p.Sound.Duration()), Of: seconds(e.scene.WholeSound)})
		}
	}
	return r, err
}

const textsFolder = "texts"

// saveText stores a text once, and returns its name in the run folder.
func (s *Store) saveText(text string) (name string, _ error) {
	name = textsFolder + "/" + contentName([]byte(text)) + ".txt"
	s.saving.Lock()
	defer s.saving.Unlock()
	if fileSize(s.path(name)) == int64(len(text)) {
		return name, nil
	}
	if err := os.MkdirAll(s.path(textsFolder), 0o777); err != nil {
		return "", err
	}
	return name, durable.ReplaceFile(s.path(name), func(w io.Writer) error {
		_, err := io.WriteString(w, text)
		return err
	})
}
