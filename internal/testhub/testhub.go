// Package testhub serves repositories by the Hugging Face hub's API, as huggingface_hub uses it.
package testhub

import (
	"crypto/sha1"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"
)

// Commit is that of every repository.
const Commit = "0123456789abcdef0123456789abcdef01234567"

const entriesOnAPage = 3

// Hub gives listings in pages, and large files through a redirect to /storage/ on another server.
type Hub struct {
	*httptest.Server
	storage *httptest.Server
	mux     *http.ServeMux

	mu  sync.Mutex
	log []Request
	// intercept, if set, may answer a request in the hub's place.
	intercept func(http.ResponseWriter, *http.Request) bool
}

// Request is what the hub or its storage was asked.
type Request struct {
	Path, Ranges, Token string
}

// New starts a hub with no repositories.
func New(t *testing.T) *Hub {
	h := &Hub{mux: http.NewServeMux()}
	handler := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		h.mu.Lock()
		h.log = append(h.log, Request{r.URL.Path, r.Header.Get("Range"), r.Header.Get("Authorization")})
		intercept := h.intercept
		h.mu.Unlock()
		if intercept == nil || !intercept(w, r) {
			h.mux.ServeHTTP(w, r)
		}
	})
	h.Server, h.storage = httptest.NewServer(handler), httptest.NewServer(handler)
	t.Cleanup(h.storage.Close)
	t.Cleanup(h.Close)
	h.mux.HandleFunc("/", func(w http.ResponseWriter, _ *http.Request) { Refuse(w, http.StatusUnauthorized, "RepoNotFound") })
	return h
}

// Add publishes files as owner/name, or as datasets/owner/name.
func (h *Hub) Add(page string, files map[string]string) {
	api := "/api/models/" + page
	if strings.HasPrefix(page, "datasets/") {
		api = "/api/" + page
	}
	serve := func(w http.ResponseWriter, r *http.Request) {
		http.ServeContent(w, r, "", time.Time{}, strings.NewReader(files[r.PathValue("name")]))
	}
	h.mux.HandleFunc("/storage/"+page+"/resolve/"+Commit+"/{name...}", serve)
	h.mux.HandleFunc("/"+page+"/resolve/"+Commit+"/{name...}", func(w http.ResponseWriter, r *http.Request) {
		switch name := r.PathValue("name"); {
		case strings.Contains(r.URL.EscapedPath(), "%2F"):
			Refuse(w, http.StatusNotFound, "EntryNotFound")
		case isLarge(name):
			http.Redirect(w, r, h.storage.URL+"/storage"+r.URL.EscapedPath(), http.StatusFound)
		default:
			serve(w, r)
		}
	})
	h.mux.HandleFunc(api+"/revision/{revision}", func(w http.ResponseWriter, r *http.Request) {
		if !slices.Contains([]string{"main", "refs/pr/1"}, r.PathValue("revision")) {
			Refuse(w, http.StatusNotFound, "RevisionNotFound")
			return
		}
		fmt.Fprintf(w, `{"sha": %q}`, Commit)
	})
	h.mux.HandleFunc(api+"/tree/"+Commit, func(w http.ResponseWriter, r *http.Request) { h.tree(w, r, files) })
}

func isLarge(name string) bool {
	return slices.ContainsFunc([]string{".safetensors", ".z", ".tar", ".mp4"}, func(kind string) bool { return strings.Contains(name, kind) }) && !strings.HasSuffix(name, ".json")
}

// Refuse answers as the hub does.
func Refuse(w http.ResponseWriter, status int, code string) {
	w.Header().Set("X-Error-Code", code)
	w.WriteHeader(status)
}

func (h *Hub) tree(w http.ResponseWriter, r *http.Request, files map[string]string) {
	entries := []map[string]any{{"type": "directory", "path": "onnx"}}
	for _, name := range slices.Sorted(maps.Keys(files)) {
		content := files[name]
		id := sha1.Sum(fmt.Appendf(nil, "blob %d\x00%s", len(content), content))
		entry := map[string]any{"type": "file", "path": name, "size": len(content), "oid": fmt.Sprintf("%x", id)}
		if isLarge(name) {
			entry["lfs"] = map[string]any{"oid": fmt.Sprintf("%x", sha256.Sum256([]byte(content))), "size": len(content)}
		}
		entries = append(entries, entry)
	}
	start, _ := strconv.Atoi(r.URL.Query().Get("cursor"))
	end := min(start+entriesOnAPage, len(entries))
	if end < len(entries) {
		w.Header().Set("Link", fmt.Sprintf(`<%s%s?recursive=true&cursor=%d>; rel="next"`, h.URL, r.URL.Path, end))
	}
	_ = json.NewEncoder(w).Encode(entries[start:end])
}

// On answers the next requests whose path matches, as many as times says, with handler.
// A path matches if it has the pieces of pattern that stars separate.
func (h *Hub) On(pattern string, times int, handler http.HandlerFunc) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.intercept = func(w http.ResponseWriter, r *http.Request) bool {
		h.mu.Lock()
		taken := matches(r.URL.Path, pattern) && times > 0
		if taken {
			times--
		}
		h.mu.Unlock()
		if taken {
			handler(w, r)
		}
		return taken
	}
}

func matches(path, pattern string) bool {
	return !slices.ContainsFunc(strings.Split(pattern, "*"), func(piece string) bool { return !strings.Contains(path, piece) })
}

// Requests returns those so far whose path matches, as for On.
func (h *Hub) Requests(pattern string) []Request {
	h.mu.Lock()
	defer h.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(h.log), func(r Request) bool { return !matches(r.Path, pattern) })
}

// Pack runs a shell script, with the real zip and tar, in dir.
func Pack(t *testing.T, dir, script string) {
	t.Helper()
	if _, err := exec.LookPath("zip"); err != nil && strings.Contains(script, "zip ") {
		t.Skip(err)
	}
	command := exec.Command("sh", "-ec", script)
	command.Dir = dir
	if output, err := command.CombinedOutput(); err != nil {
		t.Fatalf("%s: %v\n%s", script, err, output)
	}
}

// Files returns the contents of the files under dir, by path.
func Files(t *testing.T, dir string) map[string]string {
	t.Helper()
	files := map[string]string{}
	err := filepath.WalkDir(dir, func(path string, entry os.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		data, err := os.ReadFile(path)
		files[strings.TrimPrefix(path, dir+"/")] = string(data)
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return files
}
