package run

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"framewise/bench"
	"framewise/internal/fakemodel"
	"framewise/media"
	"framewise/models"
	"framewise/sampler"
)

// fixture is a run on a fake model and sampler. The reply to each question is its id.
type fixture struct {
	dir      string
	items    []bench.Item
	settings Settings
	model    *fakemodel.Model
	job      Job
	sample   func(ctx context.Context, path string, spec sampler.Spec) (*media.Clip, error)
	loads    int
	notices  []string
}

func newFixture(dir string, videos, questions int) *fixture {
	f := &fixture{dir: dir, settings: Settings{"frames": "2"}}
	for i := range videos * questions {
		f.items = append(f.items, bench.Item{ID: fmt.Sprint("q", i), Video: fmt.Sprint("v", i%videos), Task: bench.Unscored, Question: "What?"})
	}
	f.model = &fakemodel.Model{About: models.Info{Settings: Settings{"revision": "1"}, Concurrency: 8}, Reply: echo}
	f.sample = func(context.Context, string, sampler.Spec) (*media.Clip, error) { return clipOf(nil), nil }
	protocol, _ := bench.Choose("", nil)
	f.job = Job{Variants: []*Variant{{Prompter: protocol.NewPrompter(bench.Templates{"unscored": "{question}"}, dir, dir), View: View{Picking: Picking{Frames: 2}}}}, Sampler: f, ModelStamp: "files", Watcher: f}
	f.job.Load = func(context.Context) (models.Model, error) {
		f.loads++
		return f.model, nil
	}
	return f
}

func echo(_ context.Context, r models.Request) (models.Response, error) {
	return models.Response{Text: r.ID}, nil
}

func clipOf(pixels []byte) *media.Clip {
	picture := &media.Picture{Size: media.Size{Width: 4, Height: 2}, RGB: pixels}
	return &media.Clip{
		Duration: 3 * time.Second, Asked: 2, Source: media.Size{Width: 8, Height: 4}, Decoder: "fake",
		Frames: []media.Frame{{Picture: picture, Time: 1500 * time.Millisecond, Substitute: true}},
	}
}

func (f *fixture) Sample(ctx context.Context, path string, specs ...sampler.Spec) (clips []*media.Clip, _ error) {
	for _, spec := range specs {
		clip, err := f.sample(ctx, path, spec)
		if err != nil {
			return nil, err
		}
		clips = append(clips, clip)
	}
	return clips, nil
}
func (f *fixture) Notice(message string) { f.notices = append(f.notices, message) }
func (f *fixture) Progress(Progress)     {}

func (f *fixture) run(ctx context.Context) error {
	store, err := Open(f.dir, "test", f.items, f.settings)
	if err != nil {
		return err
	}
	defer store.Close()
	f.job.Variants[0].Store = store
	return f.job.Answer(ctx)
}

func (f *fixture) mustRun(t *testing.T) {
	t.Helper()
	if err := f.run(t.Context()); err != nil {
		t.Fatal(err)
	}
}

func (f *fixture) mustRefuse(t *testing.T, cause string) {
	t.Helper()
	if err := f.run(t.Context()); err == nil || !strings.Contains(err.Error(), cause) {
		t.Fatalf("got %v, want an error with %s", err, cause)
	}
}

// records returns the whole lines of records.jsonl.
func (f *fixture) records() string {
	data, _ := os.ReadFile(filepath.Join(f.dir, recordsFile))
	return string(data[:strings.LastIndexByte(string(data), '\n')+1])
}

// checkEachOnce reads the records as another program would.
func (f *fixture) checkEachOnce(t *testing.T) {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(f.dir, recordsFile))
	if err != nil {
		t.Fatal(err)
	}
	seen := map[string]bool{}
	for line := range strings.Lines(string(data)) {
		var r struct{ ID, Response string }
		if err := json.Unmarshal([]byte(line), &r); err != nil || r.Response != r.ID || seen[r.ID] {
			t.Fatalf("bad or repeated record %q: %v", line, err)
		}
		seen[r.ID] = true
	}
	results, err := Read(f.dir, "")
	if err != nil || len(seen) != len(f.items) || len(results.Failures) > 0 {
		t.Fatalf("%d records for %d items: %v, %+v", len(seen), len(f.items), err, results)
	}
}
