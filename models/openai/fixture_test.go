package openai

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"sync"
	"testing"
	"time"

	"framewise/media"
	"framewise/models"
)

const testKey = "sk-0123456789abcdefghij"

// seen is a request as a server reads it.
type seen struct {
	fields map[string]any
	header http.Header
	parts  []string // texts and data URLs
	at     time.Time
	try    int // of its question, from 1
}

func (s seen) question() string { return s.parts[len(s.parts)-1] }

// fakeServer is a loopback server that notes every request.
type fakeServer struct {
	*httptest.Server
	mu         sync.Mutex
	requests   []seen
	tries      map[string]int
	busy, peak int
}

type handler func(http.ResponseWriter, *http.Request, seen)

func serve(t *testing.T, handle handler) *fakeServer {
	f := &fakeServer{tries: map[string]int{}}
	f.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s := seen{header: r.Header, at: time.Now()}
		data, err := io.ReadAll(r.Body)
		if err != nil {
			return
		}
		if err := json.Unmarshal(data, &s.fields); err != nil || r.URL.Path != "/v1/chat/completions" {
			t.Errorf("%s: %v", r.URL, err)
			return
		}
		switch content := s.fields["messages"].([]any)[0].(map[string]any)["content"].(type) {
		case string:
			s.parts = []string{content}
		case []any:
			for _, part := range content {
				switch part := part.(map[string]any); part["type"] {
				case "text":
					s.parts = append(s.parts, part["text"].(string))
				case "input_audio":
					audio := part["input_audio"].(map[string]any)
					s.parts = append(s.parts, fmt.Sprint(audio["format"], ",", audio["data"]))
				default:
					s.parts = append(s.parts, part["image_url"].(map[string]any)["url"].(string))
				}
			}
		}
		delete(s.fields, "messages")
		f.mu.Lock()
		f.tries[s.question()]++
		s.try, f.busy = f.tries[s.question()], f.busy+1
		f.requests, f.peak = append(f.requests, s), max(f.peak, f.busy)
		f.mu.Unlock()
		defer func() {
			f.mu.Lock()
			defer f.mu.Unlock()
			f.busy--
		}()
		handle(w, r, s)
	}))
	t.Cleanup(f.Close)
	return f
}

func echo(w http.ResponseWriter, _ *http.Request, s seen) {
	fmt.Fprintf(w, `{"model":"m-1","choices":[{"finish_reason":"stop","message":{"content":%q}}],"usage":{"prompt_tokens":10,"completion_tokens":2}}`, s.question())
}

func say(status int, body string) handler {
	return func(w http.ResponseWriter, _ *http.Request, _ seen) {
		w.WriteHeader(status)
		fmt.Fprint(w, body)
	}
}

func open(t *testing.T, change func(*Options), servers ...*fakeServer) *Model {
	t.Helper()
	o := Options{Name: "m", Key: testKey, Concurrency: 4, Timeout: time.Minute, Retries: 2}
	for _, s := range servers {
		o.BaseURLs = append(o.BaseURLs, s.URL+"/v1")
	}
	if change != nil {
		change(&o)
	}
	m, err := Open(o)
	if err != nil {
		t.Fatal(err)
	}
	m.firstWait = time.Millisecond
	t.Cleanup(func() { m.Close() })
	return m
}

// questions makes requests whose text is their id.
func questions(video string, count int, clip *media.Clip) (requests []models.Request) {
	for i := range count {
		r := models.Request{ID: fmt.Sprint(video, i), Generation: models.Generation{MaxTokens: 9}}
		if clip != nil {
			r.Parts = []models.Part{{Clip: clip}}
		}
		r.Parts = append(r.Parts, models.Part{Text: r.ID})
		requests = append(requests, r)
	}
	return requests
}

func smallClip() *media.Clip {
	clip := &media.Clip{}
	for i, at := range []time.Duration{480 * time.Millisecond, 2 * time.Second} {
		picture := &media.Picture{Size: media.Size{Width: 16, Height: 8}}
		for p := range 16 * 8 {
			picture.RGB = append(picture.RGB, byte(200-150*i), byte(p), 30)
		}
		clip.Frames = append(clip.Frames, media.Frame{Picture: picture, Time: at})
	}
	return clip
}

func generate(ctx context.Context, m *Model, requests []models.Request) (responses []models.Response, fatal error) {
	for response, err := range m.Generate(ctx, requests) {
		if fatal = err; err == nil {
			responses = append(responses, response)
		}
	}
	return responses, fatal
}

// mustEcho asks about several videos at once, and checks that each question gets its own answer once.
func mustEcho(t *testing.T, m *Model, videos, count int) {
	t.Helper()
	var all sync.WaitGroup
	for v := range videos {
		all.Go(func() {
			responses, err := generate(t.Context(), m, questions(fmt.Sprint("v", v, "-"), count, smallClip()))
			ids := map[string]bool{}
			for _, r := range responses {
				if ids[r.ID] = true; r.Err != nil || r.Text != r.ID {
					t.Errorf("%+v", r)
				}
			}
			if err != nil || len(ids) != count || len(responses) != count {
				t.Errorf("%d responses: %v", len(responses), err)
			}
		})
	}
	all.Wait()
}
