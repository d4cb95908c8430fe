package local_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"framewise/internal/testenv"
	"framewise/internal/testmodel"
	"framewise/media"
	"framewise/models"
	_ "framewise/models/internvl"
	"framewise/models/local"
	_ "framewise/models/qwenvl"
	_ "framewise/models/smolvlm"
)

const traceVariable = "NULL_CUDA_TRACE"

// onNullDevice says whether this process has the null device. If not, it runs the test in one that does.
// Sessions refuse to open there if any node would fall back to the CPU.
func onNullDevice(t *testing.T, settings ...string) bool {
	if os.Getenv(traceVariable) != "" {
		return true
	}
	t.Parallel()
	pattern := "^" + strings.ReplaceAll(regexp.QuoteMeta(t.Name()), "/", "$/^") + "$"
	child := exec.Command(os.Args[0], "-test.v", "-test.run", pattern)
	child.Env = slices.Concat(testenv.NullDevice(t), settings, []string{traceVariable + "=" + filepath.Join(t.TempDir(), "trace")})
	switch output, err := child.CombinedOutput(); {
	case strings.Contains(string(output), "--- SKIP") && err == nil:
		t.Skipf("%s", output)
	case err != nil || !strings.Contains(string(output), "--- PASS: "+t.Name()):
		t.Errorf("%v\n%s", err, output)
	default:
		t.Logf("%s", output)
	}
	return false
}

// takeTrace returns what the device has done since the last call.
func takeTrace(t *testing.T) string {
	trace, err := os.ReadFile(os.Getenv(traceVariable))
	if err != nil || os.Truncate(os.Getenv(traceVariable), 0) != nil {
		t.Fatal("cannot read the trace:", err)
	}
	return string(trace)
}

func open(t testing.TB, o models.Options) *local.Model {
	m, err := local.OpenTuned(t.Context(), o, local.Tuning{})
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

func answerAll(t testing.TB, m models.Model, videos ...[]models.Request) {
	var calls sync.WaitGroup
	for _, requests := range videos {
		calls.Go(func() {
			answered := 0
			for response, err := range m.Generate(t.Context(), requests) {
				if answered++; err != nil || response.Err != nil {
					t.Errorf("%s: %v, %v", response.ID, err, response.Err)
				}
			}
			if answered != len(requests) {
				t.Errorf("%d of %d requests were answered", answered, len(requests))
			}
		})
	}
	calls.Wait()
}

func fullSize(t testing.TB, name string) string {
	dir := t.TempDir()
	if err := testmodel.WriteFullSize(dir, name, testenv.Shared(t, "checkpoints")); err != nil {
		t.Fatal(err)
	}
	return dir
}

// video makes requests on one clip, each with that many words of its own.
func video(frames int, size media.Size, questions, words, answerTokens int) (requests []models.Request) {
	clip, pixels := &media.Clip{}, make([]byte, 3*size.Width*size.Height)
	for i := range frames {
		clip.Frames = append(clip.Frames, media.Frame{Picture: &media.Picture{Size: size, RGB: pixels}, Time: time.Duration(i) * time.Minute})
	}
	for i := range questions {
		requests = append(requests, models.Request{
			ID: fmt.Sprint(i), Parts: []models.Part{{Clip: clip}, {Text: fmt.Sprint(i, strings.Repeat(" why", words))}},
			Generation: models.Generation{MaxTokens: answerTokens},
		})
	}
	return requests
}

var (
	captured = regexp.MustCompile(`(?s)\ncapture\n.*?\ncaptured\n`)
	// Events order the work and time it; they move nothing.
	events     = regexp.MustCompile(`(?m)^call cudaEvent\w+\n`)
	replayStep = regexp.MustCompile(`(?m)^copy host>device \d{1,5}\nreplay \d+ on 0\ncopy device>host \d{1,2}\n`)
	traffic    = regexp.MustCompile(`(?m)^(sync|copy host>device|copy device>host).*`)
)

func TestEveryFamilyRunsWhollyOnCUDA(t *testing.T) {
	if !onNullDevice(t) {
		return
	}
	for _, family := range testmodel.Families() {
		dir := t.TempDir()
		if err := testmodel.Write(dir, family); err != nil {
			t.Fatal(err)
		}
		for attention, temperature := range map[string]float64{"plain": 0, "folded": 1} {
			m, err := local.OpenTuned(t.Context(), models.Options{Dir: dir, DecodeAttention: attention, Thinking: "off"}, local.Tuning{Pages: 128})
			if err != nil {
				t.Fatal(err)
			}
			if info := m.Info(); info.Settings["precision"] != "bf16" || info.Settings["decode_attention"] != attention {
				t.Errorf("%s: --device auto gave %+v", family, info)
			}
			requests := testmodel.Requests(family)
			for i := range requests {
				requests[i].Temperature, requests[i].MaxTokens = temperature, 12
			}
			requests[0].Choices = []string{"A", "B"}
			answerAll(t, m, requests)
			first := takeTrace(t)
			answerAll(t, m, requests)
			again := takeTrace(t)

			graphs := captured.FindAllString(first, -1)
			if len(graphs) == 0 || traffic.MatchString(strings.Join(graphs, "")) {
				t.Errorf("%s, %s: %d graphs, with %q", family, attention, len(graphs), traffic.FindAllString(strings.Join(graphs, ""), 5))
			}
			if strings.Contains(again, "\nsync\n") {
				t.Errorf("%s, %s: a warm step waited for the device", family, attention)
			}
			if err := m.Close(); err != nil {
				t.Error(err)
			}
		}
	}
}

func TestFullSizeModelsCompleteALongWorkload(t *testing.T) {
	for _, c := range []struct {
		model        string
		gib, devices int
	}{
		{shortModel, 78, 1},
		{"Qwen3-VL-4B-Instruct", 22, 2},
		{"Qwen3.5-9B", 78, 1},
	} {
		t.Run(c.model, func(t *testing.T) {
			if !onNullDevice(t, "NULL_CUDA_DISCARD=65536", fmt.Sprint("NULL_CUDA_GIB=", c.gib), fmt.Sprint("NULL_CUDA_DEVICES=", c.devices)) {
				return
			}
			m := open(t, models.Options{Dir: fullSize(t, c.model), Device: "cuda", Revision: "unhashed"})
			format, err := m.FrameFormat(media.Size{Width: 1280, Height: 720}, 64, models.Framing{})
			if err != nil {
				t.Fatal(err)
			}
			const answerTokens = 40
			takeTrace(t)
			answerAll(t, m, video(64, format.Size, 9, 2700, answerTokens), video(64, media.Size{Width: 224, Height: 224}, 9, 2700, answerTokens))
			trace := events.ReplaceAllString(takeTrace(t), "")
			if u := m.Usage(); u.Devices != c.devices || u.Pictures != 64 || u.OutputTokens != 18*answerTokens || u.Yields != 0 {
				t.Errorf("usage: %+v", u)
			}
			if c.devices > 1 {
				if !strings.Contains(trace, " on 0\n") || !strings.Contains(trace, " on 1\n") {
					t.Error("a device was left idle")
				}
			} else if steps := len(replayStep.FindAllString(trace, -1)); steps < answerTokens/2 {
				t.Errorf("only %d steps were one small upload, one replay and the tokens' download", steps)
			}
			if c.model == shortModel {
				checkShortVideo(t, m, trace)
			}
		})
	}
}

func TestAFullSizeModelHearsLongSound(t *testing.T) {
	if !onNullDevice(t, "NULL_CUDA_DISCARD=65536") {
		return
	}
	const seconds = 13 * 60
	m := open(t, models.Options{Dir: fullSize(t, "Qwen2.5-Omni-7B"), Device: "cuda", Revision: "unhashed"})
	requests := video(32, media.Size{Width: 1008, Height: 560}, 3, 10, 2)
	sound := &media.Sound{Samples: make([]float32, seconds*media.SampleRate+777)}
	for _, r := range requests {
		r.Parts[0].Sound = sound
	}
	answerAll(t, m, requests)
	if u, shared := m.Usage(), 16*720+25*seconds; u.Pictures != 16 || u.PrefillTokens < shared || u.PrefillTokens > shared+200 {
		t.Errorf("usage: %+v", u)
	}
}

func TestAModelThatCannotFitIsRefusedBeforeItsUpload(t *testing.T) {
	if !onNullDevice(t, "NULL_CUDA_GIB=22") {
		return
	}
	_, err := local.Open(t.Context(), models.Options{Dir: fullSize(t, "Qwen3-VL-30B-A3B-Thinking"), Revision: "unhashed"})
	// 31.07 billion parameters of two bytes.
	if err == nil || !strings.Contains(err.Error(), "57.9 GiB of weights") || !strings.Contains(err.Error(), "has 22.0 GiB") {
		t.Errorf("got %v", err)
	}
	if strings.Contains(takeTrace(t), "malloc") {
		t.Error("memory was allocated")
	}
}

func TestDevicesThatAreNotThereAreRefused(t *testing.T) {
	if !onNullDevice(t, "NULL_CUDA_DEVICES=0") {
		return
	}
	if _, err := local.Open(t.Context(), models.Options{Device: "cuda"}); err == nil || !strings.Contains(err.Error(), "no NVIDIA GPU") {
		t.Errorf("got %v", err)
	}
}

// BenchmarkDecodeStep gives, on the null device, the host's time for a step of 128 long sequences.
func BenchmarkDecodeStep(b *testing.B) {
	m := open(b, models.Options{Dir: fullSize(b, "Qwen3-VL-8B-Instruct"), Device: "cuda:0", Revision: "unhashed"})
	const rows, steps = 128, 500
	requests := video(64, media.Size{Width: 224, Height: 224}, rows, 2000, steps+100)
	var spent time.Duration
	var began time.Time
	for b.Loop() {
		// Time the middle of one answer, when all the others are decoding too.
		tokens := 0
		requests[0].OnText = func(string) {
			if tokens++; tokens == 80 {
				began = time.Now()
			} else if tokens == 80+steps {
				spent += time.Since(began)
			}
		}
		answerAll(b, m, requests)
	}
	b.ReportMetric(float64(spent.Microseconds())/float64(b.N*steps), "µs/step")
}

func TestLoadingStopsWhenItsContextEnds(t *testing.T) {
	if !onNullDevice(t, "NULL_CUDA_DISCARD=65536") {
		return
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	_, err := local.Open(ctx, models.Options{Dir: fullSize(t, "Qwen3-VL-8B-Instruct")})
	if uploads := strings.Count(takeTrace(t), "copy host>device"); !errors.Is(err, context.Canceled) || uploads > 1000 {
		t.Errorf("got %v after %d uploads", err, uploads)
	}
}
