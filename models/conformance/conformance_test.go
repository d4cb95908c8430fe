// Package conformance holds the tests that every model family must pass. They compare the engine with
// what tools/reference/conformance.py recorded from transformers.
package conformance

import (
	"fmt"
	"maps"
	"math"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"framewise/hub"
	"framewise/infer"
	"framewise/internal/testmodel"
	"framewise/media"
	"framewise/models"
	"framewise/models/local"
)

func TestFamilies(t *testing.T) {
	for _, name := range slices.Concat(testmodel.Families(), testmodel.Shrunk(), testmodel.Adapters()) {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			dir, recorded := write(t, name), readAnswers(t, name)
			byOptions := map[models.Options][]models.Request{}
			for _, c := range testmodel.Cases(name) {
				byOptions[c.Options] = append(byOptions[c.Options], c.Request)
			}
			for o, requests := range byOptions {
				o.Dir, o.BaseDir = dir, filepath.Join(dir, testmodel.BaseFolder)
				m := open(t, o, local.Tuning{})
				for _, r := range requests {
					m.checkPrompt(t, r, recorded[r.ID])
				}
				m.check(t, recorded, requests...)
				check(t, m.Close())
			}
		})
	}
}

// However the engine shares, splits, pads or repeats its work, each answer is the one that transformers
// gave to that request alone.
func TestSchedules(t *testing.T) {
	for _, name := range testmodel.Families() {
		if strings.HasSuffix(name, "-resaved") {
			continue
		}
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			dir, recorded, requests := write(t, name), readAnswers(t, name), testmodel.Requests(name)
			run := func(attention string, tuning local.Tuning, batches ...[]models.Request) models.Usage {
				m := open(t, models.Options{Dir: dir, DecodeAttention: attention}, tuning)
				for _, batch := range batches {
					m.check(t, recorded, batch...)
				}
				if !m.forksInMidPage(t, requests[0], requests[1]) {
					t.Error("the first two cases must part in the middle of a page that is not their first")
				}
				defer m.Close()
				return m.Usage()
			}
			alone := run("plain", local.Tuning{}, slices.Collect(slices.Chunk(requests, 1))...)
			together := run("folded", local.Tuning{Chunk: 23, Lanes: 3}, requests)
			if together.PrefillTokens >= alone.PrefillTokens {
				t.Errorf("%d tokens were prefilled together, and %d alone: nothing was shared", together.PrefillTokens, alone.PrefillTokens)
			}
			run("plain", local.Tuning{LikeGPU: true}, requests)

			// The cache holds any one long answer, and the prompts of several.
			long, least := slices.DeleteFunc(slices.Clone(requests), func(r models.Request) bool { return r.MaxTokens <= pageSize }), 0
			for _, r := range long {
				least = max(least, (recorded[r.ID].Length+r.MaxTokens+pageSize-1)/pageSize)
			}
			for attention, gpu := range map[string]bool{"plain": false, "folded": true} {
				for pages := least; run(attention, local.Tuning{LikeGPU: gpu, Chunk: 100, Pages: pages, Optimistic: true}, long).Yields == 0; pages++ {
					if pages == least+5 {
						t.Fatalf("like a GPU %v: nothing had to yield", gpu)
					}
				}
			}
		})
	}
}

const pageSize = 16 // on the CPU

func (m model) forksInMidPage(t *testing.T, a, b models.Request) bool {
	first, second, shared := m.prompt(t, a), m.prompt(t, b), 0
	for first[shared] == second[shared] {
		shared++
	}
	return shared > pageSize && shared%pageSize != 0
}

// The weights must be sharp enough for the logits alone to show a small mistake.
func TestSwappedFramesFail(t *testing.T) {
	for _, name := range testmodel.Families() {
		r := request(name, "odd")
		if r.Parts == nil {
			continue
		}
		m, want := open(t, models.Options{Dir: write(t, name)}, local.Tuning{}), readAnswers(t, name)[r.ID]
		r.MaxTokens = 1
		for _, swap := range [][2]int{{0, 1}, {1, 3}} {
			frames := r.Parts[0].Clip.Frames
			a, b := &frames[swap[0]].Picture, &frames[swap[1]].Picture
			*a, *b = *b, *a
			m.generate(t, r)
			if gap := m.gap(r.ID, want, 1); gap < 20*want.Tolerance {
				t.Errorf("%s: swapping frames %v moves the logits by only %g", name, swap, gap)
			}
			*a, *b = *b, *a
		}
		check(t, m.Close())
	}
}

func TestRealWeights(t *testing.T) {
	for _, name := range []string{"SmolLM2-135M-Instruct", "SmolVLM2-256M-Video-Instruct"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			snapshot, err := hub.New().Model(t.Context(), "HuggingFaceTB/"+name)
			check(t, err)
			m, recorded := open(t, models.Options{Dir: snapshot.Dir}, local.Tuning{}), readAnswers(t, name)
			clip := testmodel.Clip("three", media.Size{Width: 512, Height: 512})
			var requests []models.Request
			for _, question := range slices.Sorted(maps.Keys(recorded)) {
				r := models.Request{ID: question, Parts: []models.Part{{Text: question}}, Generation: models.Generation{MaxTokens: 32}}
				if m.Info().Sees {
					r.Parts = slices.Insert(r.Parts, 0, models.Part{Clip: clip})
				}
				m.checkPrompt(t, r, recorded[question])
				requests = append(requests, r)
			}
			m.check(t, recorded, requests...)
		})
	}
}

func (m model) checkPrompt(t *testing.T, r models.Request, want answer) {
	t.Helper()
	for _, part := range r.Parts {
		if c := part.Clip; c != nil {
			format, err := m.FrameFormat(c.Source, len(c.Frames), part.Framing)
			if want := c.Frames[0].Size; err != nil || format.Size != want {
				t.Errorf("%s: frames of %v (%v), want %v", r.ID, format, err, want)
			}
		}
	}
	var ids, positions []int32
	tokens, scale := m.prompt(t, r), 1.0
	if slices.ContainsFunc(tokens, func(t infer.Token) bool { return t.Position[0] != float32(int(t.Position[0])) }) {
		scale = 100 // Positions with fractions are compared in hundredths.
	}
	for _, token := range tokens {
		ids = append(ids, token.ID)
		for _, p := range token.Position {
			positions = append(positions, int32(math.Round(float64(p)*scale)))
		}
	}
	const form = "%d tokens, ids %s, positions %s"
	if got, want := fmt.Sprintf(form, len(ids), digest(ids), digest(positions)), fmt.Sprintf(form, want.Length, want.IDs, want.Positions); got != want {
		t.Errorf("%s: %s, want %s\n%v\n%v", r.ID, got, want, ids, positions)
	}
}
