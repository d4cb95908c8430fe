package conformance

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"framewise/infer"
	"framewise/internal/testmodel"
	"framewise/media"
	"framewise/models"
	"framewise/models/local"
)

// eachThatSees runs a test on every family that sees, with a clip of five frames.
func eachThatSees(t *testing.T, test func(t *testing.T, dir string, clip *media.Clip)) {
	for _, name := range testmodel.Families() {
		r := request(name, "odd")
		if r.Parts == nil || strings.HasSuffix(name, "-resaved") {
			continue
		}
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			// Qwen takes any size in whole blocks, and these are quick.
			small := map[string]media.Size{"qwen2": {Width: 112, Height: 56}, "qwen3": {Width: 128, Height: 64}}
			test(t, write(t, name), testmodel.Clip("odd", cmp.Or(small[name[:5]], r.Parts[0].Clip.Frames[0].Size)))
		})
	}
}

func TestLabelsAloneTellTheTime(t *testing.T) {
	eachThatSees(t, func(t *testing.T, dir string, clip *media.Clip) {
		m := open(t, models.Options{Dir: dir}, local.Tuning{})
		later := &media.Clip{Frames: slices.Clone(clip.Frames), Duration: clip.Duration}
		for i := range later.Frames {
			later.Frames[i].Time = time.Duration(i*i) * 700 * time.Millisecond
			later.Frames[i].Wanted = later.Frames[i].Time
		}
		var sound *media.Sound
		if m.Info().Hears {
			sound = testmodel.Sound(3 * media.SampleRate)
		}
		for _, as := range []models.FramesAs{models.AsVideo, models.AsImages} {
			prompt := func(clip *media.Clip, label string) []infer.Token {
				framing := models.Framing{FramesAs: as, Label: func(_, _ media.Frame) string { return label }}
				return m.prompt(t, models.Request{Parts: []models.Part{{Clip: clip, Framing: framing, Sound: sound}}})
			}
			if !slices.Equal(prompt(clip, ""), prompt(later, "")) {
				t.Errorf("as %s with no labels, the frames' times change the prompt", as)
			}

			// The tokenizer has a token for each byte. This lists labels, and each picture where it starts.
			mark, order := m.prompt(t, ask("", "~", models.Generation{})), ""
			mark = slices.DeleteFunc(mark, func(token infer.Token) bool {
				return slices.ContainsFunc(prompt(clip, ""), func(other infer.Token) bool { return other.ID == token.ID })
			})
			for _, token := range prompt(clip, "~") {
				if token.ID == mark[0].ID {
					order += "~"
				} else if token.Picture != 0 && token.Row == 0 {
					order += "P"
				}
			}
			units := len(clip.Frames)
			if as == models.AsVideo && strings.HasPrefix(m.Info().Settings["model_type"], "qwen") {
				units = (units + 1) / 2
			}
			// Windows of sound follow, with no labels.
			if rest, ok := strings.CutPrefix(order, strings.Repeat("~P", units)); !ok || strings.Contains(rest, "~") || (rest == "") != (sound == nil) {
				t.Errorf("as %s, labels and pictures come as %s", as, order)
			}
		}
	})
}

// The device has room for the features of one set of pictures, and no more.
func TestTimestampModesEncodeEachPictureOnce(t *testing.T) {
	eachThatSees(t, func(t *testing.T, dir string, clip *media.Clip) {
		drawn := &media.Clip{Frames: slices.Clone(clip.Frames), Duration: clip.Duration}
		for i, frame := range drawn.Frames {
			drawn.Frames[i].Picture = testmodel.Picture(fmt.Sprint("drawn ", i), frame.Size)
		}
		var requests []models.Request
		for _, mode := range []models.TimeMode{models.Native, models.Untimed, models.Shifted, models.Text, models.Drawn, models.Both} {
			stamps, shown := models.Timestamps{Mode: mode}, clip
			if mode == models.Shifted {
				stamps.Shift = 30
			} else if stamps.Draws() {
				shown = drawn
			}
			for _, question := range []string{"When?", "Why?"} {
				r := ask(fmt.Sprint(mode, " ", question), question, models.Generation{MaxTokens: 2})
				r.Parts = slices.Insert(r.Parts, 0, models.Part{Clip: shown, Framing: models.Framing{Label: stamps.Labeller(shown)}})
				requests = append(requests, r)
			}
		}

		alone, want := open(t, models.Options{Dir: dir}, local.Tuning{}), map[step]summary{}
		for variant := range slices.Chunk(requests, 2) {
			alone.generate(t, variant...)
			for at, logits := range alone.seen.Range {
				want[at.(step)] = logits.(summary)
			}
		}
		rows, pictures := 0, 0
		for _, token := range alone.prompt(t, requests[0]) {
			rows, pictures = rows+min(int(token.Picture), 1), max(pictures, int(token.Picture))
		}
		for _, gpu := range []bool{false, true} {
			m := open(t, models.Options{Dir: dir}, local.Tuning{LikeGPU: gpu, FeatureRows: rows, Chunk: 3 * rows})
			m.generate(t, requests...)
			if got := m.Usage().Pictures; got != 2*pictures {
				t.Errorf("like a GPU %v: %d pictures were encoded, want %d", gpu, got, 2*pictures)
			}
			for at, logits := range want {
				got, _ := m.seen.LoadOrStore(at, summary{math.NaN()})
				for i, x := range got.(summary) {
					if !(math.Abs(x-logits[i]) < 2e-4) {
						t.Fatalf("like a GPU %v: %v gave %v, but %v in a call of its own", gpu, at, got, logits)
					}
				}
			}
		}
	})
}
