package conformance

import (
	"fmt"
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

// soundRates has the tokens a second of each family that hears.
var soundRates = map[string]int{"qwen2_5_omni": 25, "qwen3_omni_moe": 13}

// Pictures go first, so that the sound gets feature rows that were theirs.
func TestSoundLongerThanTheFeatureRows(t *testing.T) {
	for name := range soundRates {
		m := open(t, models.Options{Dir: write(t, name)}, local.Tuning{FeatureRows: 290, LikeGPU: true})
		m.check(t, readAnswers(t, name), request(name, "heard"), request(name, "heard, forked"), request(name, "sound alone"))
	}
}

func TestSoundIsSharedAndMatters(t *testing.T) {
	for name := range soundRates {
		m, recorded := open(t, models.Options{Dir: write(t, name)}, local.Tuning{}), readAnswers(t, name)
		requests := slices.DeleteFunc(testmodel.Requests(name), func(r models.Request) bool { return r.ID != "heard" && r.ID != "heard, forked" })
		m.check(t, recorded, requests...)
		if u := m.Usage(); u.Pictures != 3 || u.PrefillTokens > recorded["heard"].Length+len(requests[1].Parts[1].Text)+3 {
			t.Errorf("%s: two questions on %d tokens took %+v", name, recorded["heard"].Length, u)
		}
		samples := requests[0].Parts[0].Sound.Samples
		copy(samples[len(samples)-media.SampleRate:], samples)
		m.generate(t, requests[0])
		if gap := m.gap("heard", recorded["heard"], 1); gap < 10*recorded["heard"].Tolerance {
			t.Errorf("%s: another last second moves the logits by only %g", name, gap)
		}
	}
}

// transformers takes frames to be evenly spaced from 0, so it has no answer for these.
func TestFramesAndSoundShareOneClock(t *testing.T) {
	for name, rate := range soundRates {
		m, part := open(t, models.Options{Dir: write(t, name)}, local.Tuning{}), request(name, "heard").Parts[0]
		for i, seconds := range []time.Duration{3, 4, 5, 11, 12} {
			part.Clip.Frames[i].Time = seconds * time.Second
		}
		tokens := m.prompt(t, models.Request{Parts: []models.Part{part}})
		isSound := func(t infer.Token) bool { return t.Picture > 3 }
		start := tokens[slices.IndexFunc(tokens, isSound)].Position[0]
		for pair, seconds := range []int{3, 5, 12} {
			at, heard := 0, 0
			for i, token := range tokens {
				if int(token.Picture) == pair+1 {
					at = i
				}
			}
			for _, token := range tokens[:at] {
				if isSound(token) {
					heard++
				}
			}
			wantHeard := seconds * rate
			if name == "qwen2_5_omni" {
				wantHeard = seconds / 2 * 2 * rate
			}
			if got := tokens[at].Position[0] - start; got != float32(seconds*rate) || heard != wantHeard {
				t.Errorf("%s: the pair at %d s has position %g, and ends after %d tokens of sound", name, seconds, got, heard)
			}
		}
	}
}

func TestSoundThatCannotBeHeardIsRefused(t *testing.T) {
	seconds := func(n float64) *media.Sound { return &media.Sound{Samples: make([]float32, int(n*media.SampleRate))} }
	for _, c := range []struct {
		family  string
		sound   *media.Sound
		longest time.Duration
		want    string
	}{
		{"llama", seconds(1), 0, "cannot hear"},
		{"qwen3_vl", seconds(1), 0, "--video-only"},
		{"qwen2_5_omni", seconds(160), 163 * time.Second, "context of 4096: cut the sound (4000 tokens) with --max-audio, or lower --frames (420 tokens)"},
		{"qwen3_omni_moe", seconds(400), 315 * time.Second, "6m40s of sound takes 5200 tokens, but the model's context has 4096: cut it with --max-audio"},
		{"qwen2_5_omni", seconds(0.01), 163 * time.Second, "too short"},
		{"qwen3_omni_moe", seconds(0), 315 * time.Second, "too short"},
	} {
		m, r := open(t, models.Options{Dir: write(t, c.family)}, local.Tuning{}), request(c.family, "odd", "blind")
		r.Parts[0].Sound = c.sound
		if got := fmt.Sprint(m.generate(t, r)[r.ID].Err); !strings.Contains(got, c.want) {
			t.Errorf("%s: %s", c.family, got)
		}
		if info := m.Info(); info.Hears != (c.longest > 0) || info.LongestSound != c.longest {
			t.Errorf("%s: %+v", c.family, info)
		}
	}
}
