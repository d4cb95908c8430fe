package run

import (
	"context"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
	"weak"

	"framewise/media"
	"framewise/models"
	"framewise/sampler"
)

func TestRecordFormat(t *testing.T) {
	f := newFixture(t.TempDir(), 1, 1)
	writeFile(t, f.dir, "v0", "video")
	f.model.Reply = func(context.Context, models.Request) (models.Response, error) {
		return models.Response{Text: "<b>\n", Stop: models.CutOff, InReasoning: true, PromptTokens: 9, OutputTokens: 2}, nil
	}
	f.mustRun(t)
	want := `{"id":"q0","response":"<b>\n","stop":"cut_off","in_reasoning":true,"video_bytes":5,"video":"v0",` +
		`"prompt":[{"type":"clip"},{"type":"text","text":"What?"}],` +
		`"clip":{"duration":3,"times":[1.5],"asked":2,"substitutes":[0],"size":[4,2],"source_size":[8,4],"stream":0,"decoder":"fake"},` +
		`"prompt_tokens":9,"output_tokens":2}` + "\n"
	if got := f.records(); got != want {
		t.Errorf("got  %swant %s", got, want)
	}
}

// With the model stalled, the pipeline fills to its bounds and no further.
func TestWorkInFlight(t *testing.T) {
	pixels := make([]byte, 65<<20)
	for name, c := range map[string]struct{ concurrency, questions, megabytes, generating, sampled int }{
		"small clips fill the model, and as much again": {8, 2, 1, 4, 8},
		"large clips stop at the budget":                {8, 1, 10, 3, 3},
		"clips beyond the budget go two at a time":      {8, 1, 65, 2, 2},
		"many questions still keep two videos going":    {8, 50, 1, 2, 4},
	} {
		synctest.Test(t, func(t *testing.T) {
			f := newFixture(t.TempDir(), 30, c.questions)
			f.model.About.Concurrency = c.concurrency
			var sampled, generating atomic.Int64
			f.sample = func(_ context.Context, _ string, spec sampler.Spec) (*media.Clip, error) {
				sampled.Add(int64(min(spec.Frames, 1)))
				return clipOf(pixels[:c.megabytes<<20]), nil
			}
			release := make(chan struct{})
			f.model.Reply = func(ctx context.Context, r models.Request) (models.Response, error) {
				generating.Add(1)
				<-release
				return echo(ctx, r)
			}
			go func() {
				synctest.Wait()
				if int(generating.Load()) != c.generating || int(sampled.Load()) != c.sampled {
					t.Errorf("%s: %d with the model, %d sampled", name, generating.Load(), sampled.Load())
				}
				close(release)
			}()
			f.mustRun(t)
			f.checkEachOnce(t)
		})
	}
}

func TestAnsweredClipsAreFreed(t *testing.T) {
	f := newFixture(t.TempDir(), 200, 1)
	clips := make(chan weak.Pointer[media.Clip], 400)
	f.sample = func(context.Context, string, sampler.Spec) (*media.Clip, error) {
		clip := clipOf(nil)
		clips <- weak.Make(clip)
		return clip, nil
	}
	f.model.Reply = func(ctx context.Context, r models.Request) (models.Response, error) {
		if r.ID == "q199" {
			runtime.GC()
			live := 0
			for range len(clips) {
				if (<-clips).Value() != nil {
					live++
				}
			}
			if live > 16 {
				t.Errorf("%d clips are alive at the last video", live)
			}
		}
		return echo(ctx, r)
	}
	f.mustRun(t)
}

func TestTheWaitForTheFirstClipIsStarvation(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFixture(t.TempDir(), 1, 1)
		f.model.Used = models.Usage{Devices: 2, Starved: time.Second}
		f.sample = func(_ context.Context, _ string, spec sampler.Spec) (*media.Clip, error) {
			time.Sleep(time.Duration(spec.Frames) * 20 * time.Second)
			return clipOf(nil), nil
		}
		f.mustRun(t)
		if results, err := Read(f.dir, ""); err != nil || len(results.Usage) != 1 || results.Usage[0].Model.Starved != 81*time.Second {
			t.Errorf("%v: %+v", err, results)
		}
	})
}

func TestBlindRunOpensNoVideo(t *testing.T) {
	f := newFixture(t.TempDir(), 20, 2)
	f.job.Variants[0].View.Frames, f.job.Sampler = 0, nil
	f.mustRun(t)
	if f.checkEachOnce(t); strings.Contains(f.records(), "clip") {
		t.Error(f.records())
	}
}

func TestCutOffAnswersAreReportedEarly(t *testing.T) {
	f := newFixture(t.TempDir(), 20, 2)
	f.model.Reply = func(context.Context, models.Request) (models.Response, error) {
		return models.Response{Stop: models.CutOff}, nil
	}
	f.mustRun(t)
	if all := strings.Join(f.notices, "\n"); strings.Count(all, "cut off") != 1 || !strings.Contains(all, "3 of the first 3") {
		t.Error(all)
	}
}
