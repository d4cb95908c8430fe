package main

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"framewise/models"
)

const runLine = "run q.jsonl --model model --out out --frames 2"

func TestRunThenScore(t *testing.T) {
	w := newWorkspace(t)
	w.expect(0, runLine, "max_tokens", "Loaded on a fake", "starved of frames")
	const scores = `          score  95% interval    questions  videos
accuracy   66.7  too few videos          3       2

              accuracy  95% interval    questions
type: colour     100.0  too few videos          2
type: count        0.0  too few videos          1

Questions: 3 graded, 0 unparsed, 0 cut off, 1 unscored, 0 failed, 0 missing.
Replies that wait for a judge: 1.`
	table, records := w.stdout, w.read("out/records.jsonl")
	// The video has 50 frames at 25 a second: those on screen at 0.5 s and 1.5 s began at 0.48 s and 1.48 s.
	if !strings.HasPrefix(table, scores) || strings.Count(records, `"duration":2,"times":[0.48,1.48]`) != 4 {
		t.Errorf("%s\n%s", table, records)
	}
	w.expect(0, runLine+" --json", "Resuming: 4 of 4")
	fromRun := w.result()
	if w.loads != 1 || w.read("out/records.jsonl") != records || fromRun.Metrics["accuracy"].N != 3 || fromRun.Counts["graded"] != 3 {
		t.Errorf("a finished run did more work, or gave %+v", fromRun)
	}
	for _, line := range []string{
		"score q.jsonl --predictions out/records.jsonl --out imported", "score q.jsonl --predictions out/records.jsonl --out imported", "score imported",
	} {
		if w.expect(0, line+" --json"); !cmp.Equal(w.result(), fromRun) {
			t.Errorf("%s: %s", line, cmp.Diff(fromRun, w.result()))
		}
	}
	w.expect(exitError, "score q.jsonl --predictions out/records.jsonl --out out", "other settings")
	w.expect(exitError, "run q.jsonl --model model --out imported", "other settings")
	if err := errors.Join(os.Remove("q.jsonl"), os.Remove("a.mp4"), os.RemoveAll("model")); err != nil {
		t.Fatal(err)
	}
	if w.expect(0, "score out"); w.stdout != table {
		t.Error(cmp.Diff(table, w.stdout))
	}
}

func TestFlagsReachTheModel(t *testing.T) {
	w := newWorkspace(t)
	w.write("tokenizer/file", "")
	var options models.Options
	var generation models.Generation
	var framing models.Framing
	open := fake(func(ctx context.Context, r models.Request) (models.Response, error) {
		generation, framing = r.Generation, r.Parts[0].Framing
		return sayB(ctx, r)
	})
	var output strings.Builder
	status := execute(&app{ctx: t.Context(), stdout: &output, stderr: &output, openModel: func(ctx context.Context, o models.Options) (models.Model, error) {
		options = o
		return open(ctx, o)
	}}, strings.Fields(runLine+" --limit 1 --processor tokenizer --device cuda:1 --frames-as images --thinking off --max-pixels 99 --max-tokens 7 --temperature 0.5 --seed 3"))
	want := models.Options{Dir: "model", Processor: "tokenizer", Device: "cuda:1", Thinking: "off", DecodeAttention: "auto"}
	if status != 0 || options != want || framing.FramesAs != models.AsImages || framing.MaxPixels != 99 || generation != (models.Generation{MaxTokens: 7, Temperature: 0.5, Seed: 3}) || strings.Count(w.read("out/records.jsonl"), "\n") != 2 {
		t.Errorf("%+v, %+v\n%s", options, generation, &output)
	}
}

func TestABadVideoFailsOnlyItsQuestions(t *testing.T) {
	w := newWorkspace(t)
	video := w.read("b.mp4")
	for _, content := range []string{"", video[:len(video)/2], "not a video"} {
		w.write("b.mp4", content)
		w.expect(exitSomeFailed, runLine, "INCOMPLETE", "Failed (q3, q4): b.mp4", "2 of 4 questions failed")
	}
	w.write("moved/b.mp4", video)
	w.expect(0, runLine+" --videos moved", "0 failed")
	if w.loads != 2 || strings.Count(w.read("out/records.jsonl"), "\n") != 4 {
		t.Errorf("%d loads\n%s", w.loads, w.read("out/records.jsonl"))
	}
}

func TestMistakesAreFoundBeforeTheModelLoads(t *testing.T) {
	w := newWorkspace(t)
	w.expect(0, runLine)
	w.write("bad.jsonl", questionRows+`{"id":"q5","video":"a.mp4","question":"When?","span":[2,1]}`)
	w.expect(exitError, "run bad.jsonl --model model --out other", `bad.jsonl:5: the span [2 1] ends`)
	w.expect(exitError, "run q.jsonl --model nowhere --out other", "nowhere is neither a folder")
	w.expect(exitError, runLine+" --videos nowhere", "not a folder")
	w.expect(exitError, "ask nothing.mp4 What? --model model", "nothing.mp4")
	w.expect(exitError, runLine+" --model some/other", "hub_model was")
	for flag, setting := range map[string]string{
		"--frames 3": "frames", "--sampling vllm": "sampling", "--seed 1": "seed", "--temperature 1": "temperature", "--max-tokens 9": "max_tokens",
		"--thinking on": "thinking", "--frames-as images": "frames_as", "--max-pixels 9": "max_pixels", "--limit 1": "limit",
	} {
		w.expect(exitError, runLine+" "+flag, "  "+setting+" was ")
	}
	if w.loads != 1 {
		t.Errorf("%d loads", w.loads)
	}
}

func TestAModelFolderIsKnownByItsContent(t *testing.T) {
	w := newWorkspace(t)
	w.expect(0, runLine)
	w.write("copy/weights", "1")
	w.expect(0, runLine+" --model copy")
	w.write("copy/weights", "retrained")
	w.expect(exitError, runLine+" --model copy", `revision was "1", is now "retrained"`)
}

func TestATextModelRunsOnlyBlind(t *testing.T) {
	w := newWorkspace(t)
	w.write("model/weights", "text")
	w.expect(exitError, runLine, "--frames 0")
	w.write("a.mp4", "")
	w.expect(0, runLine+" --frames 0", "3 graded")
}

func TestCtrlC(t *testing.T) {
	w := newWorkspace(t)
	program, _ := os.Executable()
	var output strings.Builder
	command := exec.CommandContext(t.Context(), program, strings.Fields("stalling "+runLine)...)
	command.Stderr, command.SysProcAttr = &output, &syscall.SysProcAttr{Setpgid: true}
	if err := command.Start(); err != nil {
		t.Fatal(err)
	}
	for deadline := time.Now().Add(time.Minute); strings.Count(w.read("out/records.jsonl"), "\n") < 2 && time.Now().Before(deadline); {
		time.Sleep(10 * time.Millisecond)
	}
	w.expect(exitError, runLine, "another run is writing")
	w.expect(0, "score out", "INCOMPLETE", "2 missing")
	_ = syscall.Kill(-command.Process.Pid, syscall.SIGINT) // to the whole group, as a terminal does
	if _ = command.Wait(); command.ProcessState.ExitCode() != exitInterrupted || !strings.Contains(output.String(), "resumes") || w.read("out/failures.jsonl") != "" {
		t.Fatalf("%v\n%s", command.ProcessState, &output)
	}
	w.expect(0, runLine, "Resuming: 2 of 4", "0 failed, 0 missing")
}

func TestAsk(t *testing.T) {
	w := newWorkspace(t)
	w.reply = func(_ context.Context, r models.Request) (models.Response, error) {
		if len(r.Parts) != 2 || len(r.Parts[0].Clip.Frames) != 3 || r.Parts[0].Clip.Frames[0].Width != 32 || r.Parts[1].Text != "What?" {
			return models.Response{Err: errors.New("not the prompt expected")}, nil
		}
		return models.Response{Text: " Bars.\x1b[2J", Stop: models.CutOff}, nil
	}
	if w.expect(0, "ask a.mp4 What? --model model --frames 3", "cut off"); w.stdout != "Bars.\ufffd[2J\n" {
		t.Errorf("%q", w.stdout)
	}
	w.expect(0, "ask a.mp4 What? --model model --frames 3 --json", `"response": " Bars.\u001b[2J"`)
	w.result()
	w.expect(exitError, "ask a.mp4 Who? --model model", "not the prompt expected")
}
