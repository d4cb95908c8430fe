package hub

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"framewise/internal/testhub"
)

const storedShard = "/storage/*" + shardName

var (
	processorFiles = []string{"chat_template.jinja", "config.json", "tokenizer.json", "tokenizer_config.json"}
	modelFiles     = slices.Concat(processorFiles, []string{"model-1.safetensors", shardName, "model.safetensors.index.json"})
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// wantSnapshot fetches and checks that the snapshot has exactly the named files.
func (h *fakeHub) wantSnapshot(t *testing.T, fetch func(context.Context, string) (Snapshot, error), name string, want []string) Snapshot {
	t.Helper()
	snapshot, err := fetch(t.Context(), name)
	check(t, err)
	entries, err := os.ReadDir(snapshot.Dir)
	check(t, err)
	if len(entries) != len(want) || snapshot.Revision != commit {
		t.Errorf("got %v at %s, want %v", entries, snapshot.Revision, want)
	}
	for _, name := range want {
		if data, err := os.ReadFile(filepath.Join(snapshot.Dir, name)); err != nil || string(data) != h.files[name] {
			t.Errorf("%s has the wrong content (%v)", name, err)
		}
	}
	return snapshot
}

func wantFailure(t *testing.T, c *Client, name string, words ...string) {
	t.Helper()
	_, err := c.Model(t.Context(), name)
	for _, word := range append(words, name) {
		if err == nil || !strings.Contains(err.Error(), word) {
			t.Errorf("got the error %v, want one with %q", err, word)
		}
	}
}

func TestFetchesWhatIsNeededOnce(t *testing.T) {
	h := newFakeHub(t)
	c := h.client(t)
	var progress strings.Builder
	c.token, c.Progress = "secret", &progress
	h.wantSnapshot(t, c.Processor, model, processorFiles)
	snapshot := h.wantSnapshot(t, c.Model, model, modelFiles)
	if want := filepath.Join(c.cache, "models--owner--model", "snapshots", commit); snapshot.Dir != want {
		t.Errorf("got the folder %s, want %s", snapshot.Dir, want)
	}
	if !strings.Contains(progress.String(), "100%") {
		t.Errorf("progress was %q", progress.String())
	}
	before := h.Requests("")
	for _, r := range before {
		if (r.Token == "Bearer secret") == strings.HasPrefix(r.Path, "/storage/") {
			t.Errorf("the request for %s had the token %q", r.Path, r.Token)
		}
	}
	h.wantSnapshot(t, c.Model, model, modelFiles)
	h.wantSnapshot(t, c.Model, model+"@"+commit, modelFiles)
	if after := h.Requests(""); len(after) != len(before) {
		t.Errorf("a complete snapshot made the requests %v", after[len(before):])
	}
	check(t, os.Truncate(filepath.Join(snapshot.Dir, shardName), 5))
	h.wantSnapshot(t, c.Model, model+"@refs/pr/1", modelFiles)
}

func TestRecoversFromFaults(t *testing.T) {
	h := newFakeHub(t)
	whole := h.files[shardName]
	for name, fault := range map[string]struct {
		times   int
		handler http.HandlerFunc
		resumes bool
	}{
		"busy":       {tries - 1, func(w http.ResponseWriter, _ *http.Request) { testhub.Refuse(w, http.StatusServiceUnavailable, "") }, false},
		"wrong data": {1, func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "x"+whole[1:]) }, false},
		"cut off":    {1, h.sendStart, true},
		"silent":     {1, h.sendStartAndHang, true},
		"no ranges": {2, func(w http.ResponseWriter, r *http.Request) {
			fmt.Fprint(w, whole[:map[bool]int{true: 1000, false: len(whole)}[r.Header.Get("Range") == ""]])
		}, true},
	} {
		t.Run(name, func(t *testing.T) {
			c := h.client(t)
			c.stall = time.Second
			h.On(storedShard, fault.times, fault.handler)
			h.wantSnapshot(t, c.Model, model, modelFiles)
			log := h.Requests(storedShard)
			if last := log[len(log)-1]; (last.Ranges == "bytes=1000-") != fault.resumes {
				t.Errorf("the last request had the range %q", last.Ranges)
			}
		})
	}
}

func TestWrongDataNeverEntersTheSnapshot(t *testing.T) {
	for _, name := range []string{"model-1.safetensors", "tokenizer.json"} {
		h := newFakeHub(t)
		c := h.client(t)
		h.On(name, 100, func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "something else") })
		wantFailure(t, c, model, name, "checksum")
		h.On("", 0, nil)
		h.wantSnapshot(t, c.Model, model, modelFiles)
	}
}

func TestResumesAfterKill(t *testing.T) {
	if os.Getenv("HUB_TEST_CHILD") != "" {
		_, err := New().Model(t.Context(), model)
		t.Fatal("the download ended: ", err)
	}
	h := newFakeHub(t)
	c := h.client(t)
	h.On(storedShard, 1, h.sendStartAndHang)
	child := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^TestResumesAfterKill$")
	child.Env = []string{"HUB_TEST_CHILD=1", "HF_HOME=" + t.TempDir(), "HF_HUB_CACHE=" + c.cache, "HF_ENDPOINT=" + h.URL}
	check(t, child.Start())
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(5 * time.Millisecond) {
		partials, _ := filepath.Glob(filepath.Join(c.cache, "*", "blobs", "*.incomplete"))
		if slices.ContainsFunc(partials, func(path string) bool { return hasSize(path, 1000) }) {
			break
		}
	}
	waiting, cancel := context.WithTimeout(t.Context(), 200*time.Millisecond)
	defer cancel()
	if _, err := c.Model(waiting, model); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("while another process held the file, got the error %v", err)
	}
	check(t, child.Process.Kill())
	_ = child.Wait()
	h.wantSnapshot(t, c.Model, model, modelFiles)
	if log := h.Requests(storedShard); len(log) != 2 || log[1].Ranges != "bytes=1000-" {
		t.Errorf("got the requests %v", log)
	}
}

func TestConcurrentClientsDownloadOnce(t *testing.T) {
	h := newFakeHub(t)
	c := h.client(t)
	var group errgroup.Group
	for range 6 {
		group.Go(func() error { _, err := c.Model(t.Context(), model); return err })
	}
	check(t, group.Wait())
	h.wantSnapshot(t, c.Model, model, modelFiles)
	if log := h.Requests(storedShard); len(log) != 1 {
		t.Errorf("got the requests %v", log)
	}
}

func TestCacheWithoutListing(t *testing.T) {
	h := newFakeHub(t)
	c := h.client(t)
	dir := h.wantSnapshot(t, c.Model, model, modelFiles).Dir
	forget := func(name string) {
		check(t, os.RemoveAll(filepath.Join(dir, "..", "..", "trees")))
		check(t, os.RemoveAll(filepath.Join(dir, name)))
	}
	forget("tokenizer.json")
	c.pause = time.Second
	h.wantSnapshot(t, c.Model, model, modelFiles)
	c.pause = time.Millisecond
	forget("nothing")
	h.On("", 100, func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() })
	h.wantSnapshot(t, c.Model, model, modelFiles)
	c.offline = true
	h.wantSnapshot(t, c.Model, model, modelFiles)
	forget(shardName)
	wantFailure(t, c, model, "HF_HUB_OFFLINE")
}

func TestFailuresAreExplained(t *testing.T) {
	h := newFakeHub(t)
	for _, name := range []string{"model", "a/b/c", "../b", "a/b@", "a/b@x/../../y", "a--b/c", "a/b c"} {
		wantFailure(t, h.client(t), name, "owner/name")
	}
	wantFailure(t, h.client(t), "owner/other", "not found", "HF_TOKEN")
	wantFailure(t, h.client(t), model+"@v9", "no such revision")
	h.On("/resolve/", 100, func(w http.ResponseWriter, _ *http.Request) { testhub.Refuse(w, http.StatusForbidden, "GatedRepo") })
	wantFailure(t, h.client(t), model, "gated", "HF_TOKEN")
	for _, c := range [][3]string{
		{"/tree/", `[{"type": "file", "path": "model.safetensors", "lfs": {"oid": "****"}}]`, "gated"},
		{"/tree/", `[]`, "safetensors"},
		{"/revision/", `{"sha": "../x"}`, "not a hash"},
		{"/revision/", `<html>`, "does not answer as"},
	} {
		h.On(c[0], 1, func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, c[1]) })
		wantFailure(t, h.client(t), model, c[2])
	}
	c := h.client(t)
	h.wantSnapshot(t, c.Processor, model, processorFiles)
	c.offline = true
	wantFailure(t, c, model, "HF_HUB_OFFLINE", "model-1.safetensors")
	h.Close()
	wantFailure(t, h.client(t), model, "cannot reach "+h.URL)
}

func TestModelThatDoesNotFit(t *testing.T) {
	h := newFakeHub(t)
	c := h.client(t)
	h.wantSnapshot(t, c.Processor, model, processorFiles)
	want := int64(len(h.files[shardName] + h.files["model-1.safetensors"] + h.files["model.safetensors.index.json"]))
	if missing, _, err := c.Missing(t.Context(), model); missing != want {
		t.Errorf("%d bytes are missing (%v), want %d", missing, err, want)
	}
	c.free = func(string) int64 { return want - 1 }
	if wantFailure(t, c, model, "needs 300.1 kB more", "HF_HOME"); len(h.Requests("/storage/")) > 0 {
		t.Error("it began to download")
	}
	c.free = func(string) int64 { return want }
	h.wantSnapshot(t, c.Model, model, modelFiles)
}

func TestEnvironment(t *testing.T) {
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "HF_") || strings.HasPrefix(name, "HUGGING") {
			t.Setenv(name, "")
		}
	}
	t.Setenv("HOME", "")
	t.Setenv("XDG_CACHE_HOME", "")
	if cache := expand("~/.cache"); !filepath.IsAbs(cache) {
		t.Errorf("without HOME, the cache is %s", cache)
	}
	home := t.TempDir()
	t.Setenv("HOME", home)
	t.Setenv("TRANSFORMERS_OFFLINE", "")
	check(t, os.WriteFile(filepath.Join(home, "token"), []byte("saved\r\n"), 0o600))
	for _, step := range [][3]string{
		{"HF_HUB_OFFLINE", "0", "~/.cache/huggingface/hub  https://huggingface.co false"},
		{"XDG_CACHE_HOME", "/x", "/x/huggingface/hub  https://huggingface.co false"},
		{"HF_HOME", "~", "~/hub saved https://huggingface.co false"},
		{"HF_HUB_CACHE", "$HOME/c", "~/c saved https://huggingface.co false"},
		{"HF_TOKEN", "given", "~/c given https://huggingface.co false"},
		{"HF_ENDPOINT", "https://mirror.example/", "~/c given https://mirror.example false"},
		{"HF_HUB_OFFLINE", "yes", "~/c given https://mirror.example true"},
	} {
		t.Setenv(step[0], step[1])
		c := New()
		if got := fmt.Sprintf("%s %s %s %t", strings.Replace(c.cache, home, "~", 1), c.token, c.endpoint, c.offline); got != step[2] {
			t.Errorf("after setting %s: got %q, want %q", step[0], got, step[2])
		}
	}
}

func FuzzNamesStayInTheCache(f *testing.F) {
	f.Add("owner/name@refs/pr/1")
	f.Add("a.b/c-d@" + commit)
	cache := f.TempDir()
	f.Fuzz(func(t *testing.T, name string) {
		if r, err := newRepository(cache, models, name); err == nil && (filepath.Dir(r.dir) != cache || !strings.HasPrefix(r.refPath(), r.dir+"/refs/")) {
			t.Errorf("%q gave %s", name, r.refPath())
		}
	})
}
