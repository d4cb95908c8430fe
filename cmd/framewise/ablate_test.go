package main

import (
	"context"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"framewise/internal/testmodel"
	"framewise/models"
	"framewise/models/local"
	"framewise/run"
)

const sixModes = "native,none,text,drawn,both,shifted"

func (w *workspace) results(dir string) *run.Results {
	w.Helper()
	results, err := run.Read(dir, "")
	if err != nil {
		w.Fatal(err)
	}
	return results
}

func (w *workspace) sortedRecords(dir string) []string {
	return slices.Sorted(strings.Lines(w.read(dir + "/records.jsonl")))
}

// On the real engine, with sampled answers.
func TestAblationSharesWorkAndEqualsSeparateRuns(t *testing.T) {
	w := newWorkspace(t)
	if err := errors.Join(os.Mkdir("qwen", 0o700), testmodel.Write("qwen", "qwen3_vl")); err != nil {
		t.Fatal(err)
	}
	must := func(line string) {
		var output strings.Builder
		line += " q.jsonl --model qwen --device cpu --frames 4 --frame-size 128x96 --max-tokens 6 --temperature 1"
		if status := execute(&app{ctx: t.Context(), stdout: &output, stderr: &output, openModel: local.Open}, strings.Fields(line)); status != 0 {
			t.Fatal(line, "\n", &output)
		}
	}
	must("ablate --out all --timestamps " + sixModes)
	replies := map[string]bool{}
	for mode := range strings.SplitSeq(sixModes, ",") {
		must("run --out " + mode + " --timestamps " + mode)
		variant := "all/timestamps-" + mode
		if diff := cmp.Diff(w.sortedRecords(mode), w.sortedRecords(variant)); diff != "" || !maps.Equal(w.results(mode).Manifest.Settings, w.results(variant).Manifest.Settings) {
			t.Errorf("%s differs from its own run: %s", mode, diff)
		}
		var all string
		for _, o := range w.results(variant).Outcomes {
			all += o.Reply.Text
		}
		replies[all] = true
	}
	one, six := w.results("text").Usage[0], w.results("all/timestamps-text").Usage[0]
	if one.FramesDecoded == 0 || six.FramesDecoded != one.FramesDecoded || one.Model.Pictures != 4 || six.Model.Pictures != 8 || len(replies) < 4 {
		t.Errorf("%d different sets of replies\none mode: %+v\nsix: %+v", len(replies), one, six)
	}
}

func TestAblationGridResumesAndMerges(t *testing.T) {
	w := newWorkspace(t)
	w.reply = func(ctx context.Context, r models.Request) (models.Response, error) {
		if r.SeedName() == "q3" && r.Parts[0].Clip != nil && len(r.Parts[0].Clip.Frames) == 4 {
			return models.Response{Err: errors.New("not now")}, nil
		}
		return sayB(ctx, r)
	}
	const line = "ablate q.jsonl --model model --frames 0,2,4 --timestamps none,text --time-format seconds,clock --out "
	w.expect(0, line+"out --dry-run --json", `"requests": 28`, `"images": 72`)
	w.expect(exitSomeFailed, line+"out", "frames-4_timestamps-none: 1, such as q3: not now")
	want := []string{"out/frames-0"}
	for _, frames := range []string{"out/frames-2_timestamps-", "out/frames-4_timestamps-"} {
		want = append(want, frames+"none", frames+"text_time-format-seconds", frames+"text_time-format-clock")
	}
	if got, err := run.Expand([]string{"out"}); err != nil || !slices.Equal(got, want) {
		t.Fatal(got, err)
	}
	w.reply = sayB
	w.expect(0, line+"out", "25 of 28 questions are answered")
	w.expect(0, line+"out --json")
	if w.loads != 2 || w.result().Metrics["accuracy"].N != 3 {
		t.Errorf("%d loads\n%s", w.loads, w.stdout)
	}
	w.expect(0, "run q.jsonl --model model --frames 2 --timestamps none --out "+want[1], "4 of 4 questions are answered")
	if w.expect(0, "compare out", "unread", "time_format clock"); strings.Contains(w.stdout, "prompt.") {
		t.Error(w.stdout)
	}

	w.expect(0, line+"s1 --shard 1/2")
	w.expect(0, line+"s2 --shard 2/2")
	w.expect(0, "merge s1 s2 --out joined")
	for _, dir := range want {
		if diff := cmp.Diff(w.sortedRecords(dir), w.sortedRecords("joined/"+filepath.Base(dir))); diff != "" {
			t.Error(dir, diff)
		}
	}

	w.expect(exitError, line+"out --max-tokens 9", "max_tokens was")
	w.expect(exitError, line+want[0], "holds a single run")
	w.expect(exitError, "check q.jsonl --frames 0,2 --out "+want[0], "holds a single run")
	w.expect(exitError, runLine, "holds an ablation")
}

func TestAblationOverSummaryAndSound(t *testing.T) {
	w := newBenchWorkspace(t)
	w.reply = recount
	w.expect(0, "ablate vrbench --data vrbench --model model --frames 1 --summary on,off --out vr")
	if !strings.Contains(w.read("vr/summary-on/records.jsonl"), "The plot.") || strings.Contains(w.read("vr/summary-off/records.jsonl"), "The plot.") {
		t.Error("the summary is not in one variant alone")
	}
	w.write("ears/weights", "hears")
	const line = "ablate omnivideobench --data omnivideobench --model ears --frames 1 --audio off,on --out av"
	if w.expect(exitSomeFailed, line, "audio-on: 2", "no audio track"); len(w.sortedRecords("av/audio-off")) != 2 {
		t.Error("a silent video failed the variant that needs no sound")
	}
	w.addSound("omnivideobench/videos/video_7.mp4", 2)
	w.expect(0, line+"2")
	if !strings.Contains(w.read("av2/audio-on/records.jsonl"), "s of sound]") || strings.Contains(w.read("av2/audio-off/records.jsonl"), "s of sound]") {
		t.Error("the sound is not in one variant alone")
	}
}

func TestAblationOverResolution(t *testing.T) {
	w := newWorkspace(t)
	w.expect(0, "ablate q.jsonl --model model --frames 1 --frame-size 224,448 --out fixed", "at one size under every --frame-size")
	w.expect(0, "ablate q.jsonl --model model --frames 1 --max-pixels 256,4096 --out out")
	if !strings.Contains(w.read("out/max-pixels-256/records.jsonl"), `"size":[16,16]`) || !strings.Contains(w.read("out/max-pixels-4096/records.jsonl"), `"size":[64,64]`) {
		t.Error("the variants do not have their own sizes")
	}
}

func TestAblationUsage(t *testing.T) {
	w := newWorkspace(t)
	for flags, cause := range map[string]string{
		"":                                  "nothing varies",
		"--frames 0 --timestamps none,text": "nothing varies",
		"--timestamps none,sung":            `"sung" is not one of`,
		"--frames 2,2":                      "repeated",
		"--subtitles off,a/said,b/said":     "two folders named said",
		"--frames 2,x":                      "--frames",
		"--frames 2,-1":                     "cannot sample",
		"--sampling centers,best":           "unknown sampling rule",
		"--timestamps drawn,both --drawn-color zz": "not a colour",
	} {
		if w.expect(exitUsage, "ablate q.jsonl --model model --out out "+flags, cause); w.loads > 0 || w.read("out/ablation.json") != "" {
			t.Errorf("%s started work", flags)
		}
	}
}
