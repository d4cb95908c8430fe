package whisper

import (
	"context"
	"encoding/json"
	"errors"
	"math"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"framewise/decode"
	"framewise/hub"
	"framewise/internal/testenv"
	"framewise/internal/testmodel"
	"framewise/media"
)

// recorded is written by tools/reference/whisper.py. Its tokens start with the prompt.
type recorded struct {
	Published map[string]struct{ Tokens []int32 }
	Small     []struct {
		Tokens []int32
		Logits [][]float32 // every 250th, after each token but the last
	}
}

func reference(t *testing.T) (r recorded) {
	data, _ := os.ReadFile("testdata/transformers.json")
	if err := json.Unmarshal(data, &r); err != nil {
		t.Fatal(err)
	}
	return r
}

func open(t *testing.T, dir string, observe Observer) *Model {
	m, err := Open(t.Context(), Options{Dir: dir, Device: "cpu", Observe: observe})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := m.Close(); err != nil {
			t.Error(err)
		}
	})
	return m
}

func small(t *testing.T) string {
	dir := t.TempDir()
	if err := testmodel.SmallWhisper().Write(dir, true); err != nil {
		t.Fatal(err)
	}
	return dir
}

func published(t *testing.T, name string) string {
	snapshot, err := hub.New().Model(t.Context(), name)
	if err != nil {
		t.Fatal(err)
	}
	return snapshot.Dir
}

func friday(t *testing.T) []float32 {
	track, err := decode.OpenAudio(t.Context(), testenv.Shared(t, "videos", "real_friday_speech.mp4"), func() {})
	if err != nil {
		t.Fatal(err)
	}
	defer track.Close()
	samples := make([]float32, windowSamples)
	n, err := track.Read(t.Context(), samples)
	if err != nil {
		t.Fatal(err)
	}
	return samples[:n]
}

func transcribe(t *testing.T, m *Model, samples []float32) Transcript {
	track := testmodel.Track(samples)
	transcript, err := m.Transcribe(t.Context(), &track, Request{})
	if err != nil {
		t.Error(err)
	}
	return transcript
}

func said(transcript Transcript) (text string) {
	for _, cue := range transcript.Cues {
		text += strings.ToLower(cue.Text) + " "
	}
	return text
}

// Windows join at different steps, and the first is given up, so that the last moves to its lane.
func TestBatchedLogitsEqualTransformers(t *testing.T) {
	want, logits := reference(t).Small, map[time.Duration][][]float32{}
	doomed, giveUp := context.WithCancel(t.Context())
	rows := make([]*row, len(want))
	var m *Model
	submit := func(ctx context.Context, seed, start int) *row {
		w := window{start: start, samples: testmodel.Beeps(seed, time.Duration(2+seed)*time.Second)}
		return (&transcription{Model: m, engine: m.engines[0], votes: votes{}}).submit(ctx, w, 0)
	}
	joined := make(chan struct{})
	m = open(t, small(t), func(window time.Duration, _ int32, all []float32) {
		var some []float32
		for chunk := range slices.Chunk(all, 250) {
			some = append(some, chunk[0])
		}
		logits[window] = append(logits[window], some)
		switch step := len(logits[window]); {
		case window == time.Second && step <= len(rows):
			rows[step-1] = submit(t.Context(), step-1, step-1)
		case window == time.Second && step == 8:
			giveUp()
			close(joined)
		}
	})
	submit(doomed, 9, media.SampleRate)
	<-joined
	for seed, r := range rows {
		if err := m.engines[0].await(r); err != nil {
			t.Fatal(err)
		}
		if r.language != want[seed].Tokens[1] || !slices.Equal(r.tokens, want[seed].Tokens[3:]) {
			t.Errorf("window %d: language %d and tokens %v, want %v", seed, r.language, r.tokens, want[seed].Tokens)
		}
	}
	for seed, r := range rows {
		if diff := cmp.Diff(want[seed].Logits, logits[r.start], cmpopts.EquateApprox(0, 3e-4)); diff != "" {
			t.Errorf("window %d:\n%s", seed, diff)
		}
	}
}

func TestPublishedTokensEqualTransformers(t *testing.T) {
	samples := friday(t)
	for name, want := range reference(t).Published {
		var got []int32
		var m *Model
		m = open(t, published(t, name), func(_ time.Duration, input int32, _ []float32) {
			got = append(got, input)
			m.engines[0].rows[0].text = nil // whisper-base loops here, and the guard would cut the comparison short
		})
		r := (&transcription{Model: m, engine: m.engines[0], votes: votes{}}).submit(t.Context(), window{samples: samples}, 0)
		if err := m.engines[0].await(r); err != nil || !r.ended || !slices.Equal(append(got, m.End), want.Tokens) {
			t.Errorf("%s: %v (%v), want %v", name, got, err, want.Tokens)
		}
	}
}

// The words and times are those of real_friday_speech.vtt.
func TestRealSpeech(t *testing.T) {
	m, speech := open(t, published(t, "openai/whisper-base"), nil), friday(t)
	const late = 100 * media.SampleRate
	quiet := make([]float32, late)
	for _, sample := range speech {
		quiet = append(quiet, sample/20)
	}
	var calls sync.WaitGroup
	calls.Go(func() {
		got := transcribe(t, m, speech)
		if text := said(got); got.Language != "en" || strings.Count(text, "look") > 3 || !strings.Contains(text, "stolen the crown jewels") {
			t.Errorf("the loop was not replaced by the speech: %v", got)
		}
	})
	calls.Go(func() {
		got := transcribe(t, m, quiet)
		if !strings.Contains(said(got), "crown jewels") || (got.Cues[0].Start-100*time.Second).Abs() > time.Second ||
			(got.Cues[len(got.Cues)-1].End-106*time.Second).Abs() > time.Second/2 {
			t.Errorf("quiet speech from 100 s to 106 s: %v", got)
		}
	})
	calls.Go(func() {
		if got := transcribe(t, m, testmodel.Beeps(0, 20*time.Second)); got.Cues != nil {
			t.Errorf("beeps: %v", got)
		}
	})
	calls.Wait()
}

func TestSteadySoundNeverReachesTheModel(t *testing.T) {
	m := open(t, small(t), func(window time.Duration, _ int32, _ []float32) { t.Errorf("the window at %v was heard", window) })
	samples, rumble := make([]float32, 250*media.SampleRate), float32(0)
	for i, level := range testmodel.Noise("hiss", len(samples)) {
		hiss := float32(level)/255 - 0.5
		rumble += (hiss - rumble) / 50
		samples[i] = []float32{0, hiss, float32(math.Sin(float64(i) / 9)), rumble, hiss / 1e4}[i/(50*media.SampleRate)] *
			min(1, float32(i%(50*media.SampleRate))/media.SampleRate, float32(50*media.SampleRate-i%(50*media.SampleRate))/media.SampleRate)
	}
	if got := transcribe(t, m, samples); got.Cues != nil {
		t.Error(got)
	}
}

func TestCloseEndsCalls(t *testing.T) {
	started := make(chan struct{})
	begin := sync.OnceFunc(func() { close(started) })
	m := open(t, small(t), func(time.Duration, int32, []float32) { begin() })
	go func() {
		<-started
		m.end(os.ErrClosed)
	}()
	track := testmodel.Track(testmodel.Beeps(0, 20*time.Minute))
	if _, err := m.Transcribe(t.Context(), &track, Request{}); !errors.Is(err, os.ErrClosed) || !errors.Is(m.Err(), os.ErrClosed) {
		t.Errorf("%v, and the model says %v", err, m.Err())
	}
}

func TestBadCheckpointsAreNamed(t *testing.T) {
	for want, patch := range map[string][2]string{
		`its model_type is "llama"`: {"config.json", `{"model_type":"llama"}`},
		"missing weights":           {"config.json", `{"decoder_layers":3}`},
		"unexpected weights":        {"config.json", `{"encoder_layers":1}`},
		"disagree with config.json": {"config.json", `{"encoder_ffn_dim":0}`},
		"does not divide d_model":   {"config.json", `{"encoder_attention_heads":3}`},
		"scale_embedding":           {"config.json", `{"scale_embedding":true}`},
		"lacks Whisper's token ids": {"generation_config.json", `{"no_timestamps_token_id":null}`},
	} {
		dir := small(t)
		var change any
		if err := errors.Join(json.Unmarshal([]byte(patch[1]), &change), testmodel.Patch(dir, patch[0], change)); err != nil {
			t.Fatal(err)
		}
		if _, err := Open(t.Context(), Options{Dir: dir, Device: "cpu"}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%v, want %q", err, want)
		}
	}
}
