package main

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"framewise/check"
	"framewise/internal/testenv"
	"framewise/internal/testhub"
	"framewise/internal/testmodel"
	"framewise/internal/testvideo"
	"framewise/models/local"
)

// expectReport runs check with --json.
func (w *workspace) expectReport(status int, line string) (r check.Report) {
	w.Helper()
	w.expect(status, "check "+line+" --json")
	w.must(json.Unmarshal([]byte(w.stdout), &r))
	return r
}

func kindsByQuestion(problems []check.Problem) string {
	var kinds []string
	for _, p := range problems {
		for _, id := range p.Questions {
			kinds = append(kinds, id+":"+string(p.Kind))
		}
	}
	return strings.Join(kinds, " ")
}

func TestCheckFindsWhatARunFails(t *testing.T) {
	w := newWorkspace(t)
	whole := w.read(testvideo.Make(t, testvideo.Options{Args: "-movflags +faststart -c:v png"}))
	body := strings.Index(whole, "mdat") + 4
	w.addSound("loud.mp4", 2)
	for name, content := range map[string]string{
		"empty.mp4": "", "cut.mp4": whole[:len(whole)-100], "zeroed.mp4": whole[:body] + strings.Repeat("\x00", len(whole)-body),
		"bad.srt": "text", "ears/weights": "hears",
	} {
		w.write(name, content)
	}
	var rows string
	for _, name := range []string{"loud", "a", "gone --\u001b", "empty", "cut", "zeroed"} {
		row, _ := json.Marshal(map[string]string{"id": name[:1], "video": name + ".mp4", "question": "?"})
		rows += string(row) + "\n"
	}
	w.write("q.jsonl", rows+`{"id":"i","video":"loud.mp4","question":"?","image":"gone.png"}
{"id":"s","video":"loud.mp4","question":"?","subtitles":"bad.srt"}
{"id":"late","video":"loud.mp4","question":"?","span":[50,60]}`)

	const always = "i:image_or_text s:image_or_text %sg:missing_video e:unreadable_video c:unreadable_video"
	for flags, want := range map[string]string{
		"":           fmt.Sprintf(always, ""),
		"--decode":   fmt.Sprintf(always, "") + " z:unreadable_video",
		"--audio on": fmt.Sprintf(always, "a:no_sound ") + " z:no_sound",
		"--frames 0": "i:image_or_text s:image_or_text",
	} {
		if got := kindsByQuestion(w.expectReport(exitSomeFailed, "q.jsonl "+flags).Problems); got != want {
			t.Errorf("%s: got %s, want %s", flags, got, want)
		}
	}
	w.expect(exitSomeFailed, "check q.jsonl", "gone --\ufffd.mp4", "cut.mp4: the file is cut off", "Remedy: download or unpack it again",
		"the span of late starts at 50.0 s", "5 of 9 questions would fail")
	if w.loads > 0 {
		t.Error("check loaded a model")
	}

	foreseen := w.expectReport(exitSomeFailed, "q.jsonl --audio on --decode").Problems
	w.expect(exitSomeFailed, "run q.jsonl --audio on --model ears --out out --json")
	var result struct{ Failures []struct{ ID string } }
	w.must(json.Unmarshal([]byte(w.stdout), &result))
	for _, failure := range result.Failures {
		if !slices.ContainsFunc(foreseen, func(p check.Problem) bool { return slices.Contains(p.Questions, failure.ID) }) {
			t.Errorf("check did not foresee the failure of %s", failure.ID)
		}
	}
	if len(result.Failures) != len(foreseen) {
		t.Errorf("%d failures, and %d were foreseen", len(result.Failures), len(foreseen))
	}
}

func TestCheckCoverage(t *testing.T) {
	w := newBenchWorkspace(t)
	// In 2 s at 25 frames a second, centers takes 1.0 s; then 0.48 and 1.48; then 0.24, 0.72, 1.24 and 1.72.
	var rows string
	for i, span := range []string{"0.9,1.1", "0.4,0.5", "0.2,0.8", "1.7,2", "0,0.1"} {
		rows += fmt.Sprintf(`{"id":%d,"video":"a.mp4","question":"When?","span":[%s]}`+"\n", i, span)
	}
	w.write("q.jsonl", rows+questionRows)
	seen := func(r check.Report) (counts string) {
		for _, o := range r.Variants {
			counts += fmt.Sprintf("%d/%d~%d?%d ", o.Coverage.Seen, o.Coverage.N, o.Coverage.Estimated, o.Coverage.Unknown)
		}
		return counts
	}
	if got := seen(w.expectReport(0, "q.jsonl --frames 0,1,2,4")); got != "0/5~0?0 1/5~0?0 2/5~0?0 2/5~0?0 " {
		t.Error(got)
	}
	w.expect(0, "check q.jsonl --frames 2 --sampling centers,lmms-eval", "sampling-centers     40.0%  2 of 5", "No problem found.")
	w.expect(0, runLine+" --frames 2", "Evidence coverage: 40.0%")

	// The one frame of 2.04 s is at 1 s, which [0, 1] includes; that of 4 s is past it.
	const omni = "omnicompass --data omnicompass --setting text --sampling centers --frames 1"
	w.must(os.Remove("omnicompass/videos/v.mp4"))
	if got := seen(w.expectReport(exitSomeFailed, omni)); got != "2/2~2?0 " {
		t.Error(got)
	}
	w.write("omnicompass/videos.jsonl", strings.Replace(w.read("omnicompass/videos.jsonl"), "2.04", "4", 1))
	w.expect(exitSomeFailed, "check "+omni, "50.0%  1 of 2", "Estimated for 2 questions")
	w.write("omnicompass/videos/v.mp4", w.read("a.mp4"))
	w.expect(0, "check "+omni, "v.mp4 lasts 2.0 s, and the benchmark says 4.0 s")
	w.must(os.Remove("a.mp4"))
	if got := seen(w.expectReport(exitSomeFailed, "q.jsonl")); got != "0/0~0?5 " {
		t.Error(got)
	}
}

func TestCheckCountsTheTokensThatARunHas(t *testing.T) {
	for _, family := range []string{"smolvlm", "qwen2_5_omni"} {
		w := newWorkspace(t)
		w.must(testmodel.Write("tiny", family))
		testvideo.FFmpeg(t, "-i", "a.mp4", "-frames:v", "1", "r.png")
		w.write("a.srt", twoCues)
		w.addSound("b.mp4", 2)
		w.write("q.jsonl", questionRows+`{"id":"q5","video":"b.mp4","question":"Who?`+strings.Repeat(" Who?", 20)+`","image":"r.png","subtitles":"a.srt"}`)
		const flags = "q.jsonl --model tiny --device cpu --frames 3 --timestamps text --max-tokens 1 --out out"
		foreseen := *w.expectReport(0, flags).Variants[0].Prompts
		if _, err := os.Stat("out"); err == nil {
			t.Error("check made the run folder")
		}
		var stderr strings.Builder
		if execute(&app{ctx: t.Context(), stdout: &stderr, stderr: &stderr, openModel: local.Open}, strings.Fields("run "+flags)) != 0 {
			t.Fatal(stderr.String())
		}
		var lengths []int
		total := 0
		for line := range strings.Lines(w.read("out/records.jsonl")) {
			var record struct {
				Tokens int `json:"prompt_tokens"`
			}
			w.must(json.Unmarshal([]byte(line), &record))
			lengths, total = append(lengths, record.Tokens), total+record.Tokens
		}
		if slices.Sort(lengths); foreseen != (check.Lengths{Median: lengths[2], Longest: lengths[4], Total: total, N: 5}) {
			t.Errorf("%s: foresaw %+v, and the run had %v", family, foreseen, lengths)
		}
		w.expect(exitError, "check "+flags+" --seed 1", `seed was "0"`, "a run would not start")
		w.expect(exitError, "check "+flags+" --out a.mp4/out", "a.mp4/out: not a directory", "cannot write in")

		shorter := map[string]any{"text_config": map[string]any{"max_position_embeddings": lengths[4]}}
		if family == "qwen2_5_omni" {
			shorter = map[string]any{"thinker_config": shorter}
		}
		w.must(testmodel.Patch("tiny", "config.json", shorter))
		r := w.expectReport(exitSomeFailed, flags+" --out other --max-tokens 4096")
		if kindsByQuestion(r.Problems) != "q5:prompt" || len(r.Warnings) != 1 || len(r.Warnings[0].Questions) != 4 {
			t.Errorf("%s: %+v", family, r)
		}
	}
}

func TestCheckModels(t *testing.T) {
	w := newWorkspace(t)
	w.must(testmodel.Write("tiny", "llama"))
	w.expect(0, "check --device cpu", "FFmpeg", "ONNX Runtime", "CPU", "disk", "No problem found.")
	w.expect(0, "check --device cpu --model tiny", "tiny (llama) fits")
	w.expect(exitError, "check q.jsonl --device cpu --model tiny", "--frames 0")
	w.expect(0, "check q.jsonl --model openai:m --base-url http://127.0.0.1:1/v1", "not contacted")
	w.expect(exitUsage, "check --frames 8,16")
	w.must(os.Truncate("tiny/model.safetensors", 10000))
	w.expect(exitError, "check --device cpu --model tiny", "model.safetensors: it is damaged or cut off", "Remedy:")
	w.must(os.Remove("tiny/model.safetensors"))
	w.expect(exitError, "check --device cpu --model tiny", "has neither model.safetensors")
	w.must(testmodel.Patch("tiny", "config.json", map[string]any{"model_type": "novel"}))
	w.expect(exitError, "check --device cpu --model tiny", `model_type "novel"`, "serve it with vLLM")
	w.must(testmodel.Patch("tiny", "config.json", map[string]any{"model_type": "whisper"}))
	w.expect(exitError, "check --device cpu --model tiny", "give it to transcribe")
}

func TestFitIsKnownBeforeTheDownload(t *testing.T) {
	w, hub := newWorkspace(t), testhub.New(t)
	for name, value := range map[string]string{"HF_ENDPOINT": hub.URL, "HF_HUB_CACHE": "cache", "HF_HUB_OFFLINE": "0", "HF_TOKEN": "none"} {
		t.Setenv(name, value)
	}
	w.must(testmodel.Write("tiny", "llama"))
	w.write("tiny/model.safetensors", strings.Repeat("x", 5e6))
	hub.Add("some/small", testhub.Files(t, "tiny"))
	hub.Add("some/heavy", testhub.Files(t, "tiny"))
	w.must(testmodel.Patch("tiny", "config.json", map[string]any{"hidden_size": 1 << 18, "intermediate_size": 1 << 18, "head_dim": 64, "num_hidden_layers": 64}))
	hub.Add("some/large", testhub.Files(t, "tiny"))
	const heavy = 4_000_000_000_000
	hub.On("heavy/tree", 1, func(reply http.ResponseWriter, r *http.Request) {
		reply.Header().Set("Link", fmt.Sprintf(`<%s%s>; rel="next"`, hub.URL, r.URL))
		fmt.Fprintf(reply, `[{"type":"file","path":"adapter_model.safetensors","size":%d,"oid":%q}]`, heavy, testhub.Commit)
	})
	w.expect(0, "check --device cpu --model some/small", "5.0 MB into", "some/small (llama) fits")
	if shortOfSpace("", heavy, ".") != nil {
		w.expect(exitError, "check --device cpu --model some/heavy", "the download takes about 4.0 TB", "set HF_HOME")
	}
	w.expect(exitError, "check --device cpu --model some/large", "on CPU: it does not fit")
	w.expect(exitError, "run q.jsonl --frames 0 --out out --device cpu --model some/large", "on CPU: it does not fit")
	if asked := hub.Requests(".safetensors"); len(asked) > 0 {
		t.Errorf("weights were asked for: %v", asked)
	}
}

func TestCheckOnTheNullDevice(t *testing.T) {
	w := newWorkspace(t)
	w.must(testmodel.Write("tiny", "smolvlm"))
	program, err := os.Executable()
	w.must(err)
	for gib, want := range map[string]string{"78": "tiny (smolvlm) fits", "2": "on Null device: it does not fit"} {
		command := exec.Command(program, "check", "q.jsonl", "--model", "tiny")
		command.Env = append(testenv.NullDevice(t), "NULL_CUDA_DEVICES=2", "NULL_CUDA_GIB="+gib)
		output, err := command.CombinedOutput()
		if !strings.Contains(string(output), want) || strings.Count(string(output), "Null device, ") != 2 || (err == nil) != (gib == "78") {
			t.Errorf("with %s GiB: %v\n%s", gib, err, output)
		}
	}
}
