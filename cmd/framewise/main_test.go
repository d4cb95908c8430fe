package main

import (
	"context"
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"framewise/internal/fakemodel"
	"framewise/internal/testvideo"
	"framewise/models"
)

// TestMain lets the test binary stand in for the program: as the decoding process, and as a run on
// a model that stalls.
func TestMain(m *testing.M) {
	switch {
	case len(os.Args) > 1 && os.Args[1] == "stalling":
		os.Exit(execute(&app{ctx: interruptible(), stdout: os.Stdout, stderr: os.Stderr, openModel: fake(stallOnQ3)}, os.Args[2:]))
	case len(os.Args) > 1 && !strings.HasPrefix(os.Args[1], "-"):
		main()
	}
	os.Exit(m.Run())
}

type replier = func(context.Context, models.Request) (models.Response, error)

func fake(reply replier) func(context.Context, models.Options) (models.Model, error) {
	return func(_ context.Context, o models.Options) (models.Model, error) {
		weights, err := os.ReadFile(filepath.Join(o.Dir, "weights"))
		about := models.Info{Settings: map[string]string{"revision": string(weights)}, Device: "a fake", Sees: string(weights) != "text", Concurrency: 4}
		about.Weighs, about.PixelBoxes = true, string(weights) == "pixels"
		about.Hears, about.LongestSound = string(weights) == "hears", 5*time.Second
		return &fakemodel.Model{About: about, Reply: reply}, err
	}
}

func sayB(context.Context, models.Request) (models.Response, error) {
	return models.Response{Text: "Answer: B"}, nil
}

func stallOnQ3(ctx context.Context, r models.Request) (models.Response, error) {
	if r.ID == "q3" {
		<-ctx.Done()
		return models.Response{}, ctx.Err()
	}
	return sayB(ctx, r)
}

const questionRows = `{"id":"q1","video":"a.mp4","question":"Colour?","options":["red","blue"],"answer":"B","tags":{"type":"colour"}}
{"id":"q2","video":"a.mp4","question":"Count?","options":["one","two"],"answer":"A","tags":{"type":"count"}}
{"id":"q3","video":"b.mp4","question":"Colour?","options":["red","blue"],"answer":"B","tags":{"type":"colour"}}
{"id":"q4","video":"b.mp4","question":"Why?","answer":"A dog."}
`

// workspace is a current folder with questions, their two videos, and a fake model's files.
type workspace struct {
	*testing.T
	reply          replier
	loads          int
	stdout, stderr string
}

func newWorkspace(t *testing.T) *workspace {
	video, err := os.ReadFile(testvideo.Make(t, testvideo.Options{}))
	if err != nil {
		t.Fatal(err)
	}
	t.Chdir(t.TempDir())
	w := &workspace{T: t, reply: sayB}
	for name, content := range map[string]string{"a.mp4": string(video), "b.mp4": string(video), "q.jsonl": questionRows, "model/weights": "1"} {
		w.write(name, content)
	}
	return w
}

func (w *workspace) write(name, content string) {
	w.Helper()
	_ = os.MkdirAll(filepath.Dir(name), 0o700)
	if err := os.WriteFile(name, []byte(content), 0o600); err != nil {
		w.Fatal(err)
	}
}

func (w *workspace) read(name string) string {
	data, _ := os.ReadFile(name)
	return string(data)
}

// expect runs a command line, and checks its status and that its output has each of the texts.
func (w *workspace) expect(status int, line string, texts ...string) {
	w.Helper()
	var stdout, stderr strings.Builder
	got := execute(&app{ctx: w.Context(), stdout: &stdout, stderr: &stderr, openModel: func(ctx context.Context, o models.Options) (models.Model, error) {
		w.loads++
		return fake(w.reply)(ctx, o)
	}}, strings.Fields(line))
	w.stdout, w.stderr = stdout.String(), stderr.String()
	if got != status {
		w.Fatalf("%s: status %d, want %d\n%s%s", line, got, status, w.stdout, w.stderr)
	}
	for _, text := range texts {
		if !strings.Contains(w.stdout+w.stderr, text) {
			w.Errorf("%s: no %q in\n%s%s", line, text, w.stdout, w.stderr)
		}
	}
}

// result is the part of --json that other programs rely on.
type result struct {
	Metrics map[string]struct{ Value, Low, High, N float64 }
	Counts  map[string]int
}

func (w *workspace) result() (r result) {
	w.Helper()
	if err := json.Unmarshal([]byte(w.stdout), &r); err != nil {
		w.Fatal(err, w.stdout)
	}
	return r
}

func TestUsage(t *testing.T) {
	w := newWorkspace(t)
	w.expect(0, "", "Commands:")
	w.expect(0, "run --help", "--max-tokens")
	for _, line := range []string{
		"walk", "run q.jsonl", "score q.jsonl", "score model --predictions q.jsonl", "ask a.mp4 --model model",
		runLine + " --device gpu", runLine + " --max-tokens 0", runLine + " --temperature NaN", runLine + " --frames=-1",
		runLine + " --limit=-1", runLine + " --thinking yes", runLine + " --frames-as gif", runLine + " --max-pixels=-1",
	} {
		if w.expect(exitUsage, line); w.stdout != "" || w.loads > 0 {
			t.Errorf("%s: printed %q, or loaded the model", line, w.stdout)
		}
	}
}

func TestEveryCommandHasAnExampleThatParses(t *testing.T) {
	example, word := regexp.MustCompile(`(?m)^\s+framewise ((?:\\\n|[^\n>|])*)`), regexp.MustCompile(`'[^']*'|"[^"]*"|[^\s\\]+`)
	for _, command := range newParser().Model.Children {
		shown := command.Hidden
		for _, match := range example.FindAllStringSubmatch(command.Detail, -1) {
			args := word.FindAllString(match[1], -1)
			for i := range args {
				args[i] = strings.Trim(args[i], `'"`)
			}
			if _, err := newParser().Parse(args); err != nil {
				t.Errorf("framewise %s: %v", match[1], err)
			}
			shown = shown || args[0] == command.Name
		}
		if !shown {
			t.Errorf("the help of %s has no example", command.Name)
		}
	}
}
