package openai

import (
	"encoding/base64"
	"fmt"
	"image"
	_ "image/jpeg"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"framewise/media"
	"framewise/models"
)

func TestPicturesAndLabels(t *testing.T) {
	for format, tolerance := range map[string]int{"png": 0, "jpeg": 12} {
		s, clip := serve(t, echo), smallClip()
		m := open(t, func(o *Options) { o.PNG = format == "png" }, s)
		if _, err := generate(t.Context(), m, questions("q", 3, clip)); err != nil || m.Usage().Pictures != 2 {
			t.Fatal(err, m.Usage())
		}
		parts := s.requests[2].parts
		if len(parts) != 5 || parts[0] != "Timestamp: 0.48 seconds." || parts[2] != "Timestamp: 2 seconds." {
			t.Fatalf("%q", parts)
		}
		for i, frame := range clip.Frames {
			data := strings.TrimPrefix(parts[2*i+1], "data:image/"+format+";base64,")
			got, kind, err := image.Decode(base64.NewDecoder(base64.StdEncoding, strings.NewReader(data)))
			if err != nil || kind != format || got.Bounds().Size() != image.Pt(16, 8) {
				t.Fatal(err, kind)
			}
			for p := range 16 * 8 {
				r, g, b, _ := got.At(p%16, p/16).RGBA()
				for c, value := range []uint32{r, g, b} {
					if off := int(value>>8) - int(frame.RGB[3*p+c]); max(off, -off) > tolerance {
						t.Fatalf("%s: frame %d, pixel %d is off by %d", format, i, p, off)
					}
				}
			}
		}
	}
}

func TestFrameFormat(t *testing.T) {
	m := open(t, nil, serve(t, echo))
	for source, want := range map[[2]int]string{{1920, 1080}: "640x360", {720, 1280}: "360x640", {320, 240}: "320x240", {960, 960}: "480x480"} {
		if got, _ := m.FrameFormat(media.Size{Width: source[0], Height: source[1]}, 1, models.Framing{MaxPixels: 640 * 360}); got.String() != want {
			t.Errorf("%v: %v, want %s", source, got, want)
		}
	}
}

func TestFields(t *testing.T) {
	type fields = map[string]any
	for _, c := range []struct{ extra, want fields }{
		{nil, fields{"model": "m", "temperature": 0.0, "max_tokens": 9.0}},
		{fields{"temperature": nil, "a.b": fields{"c": true}}, fields{"model": "m", "max_tokens": 9.0, "a.b": fields{"c": true}}},
		{fields{"max_completion_tokens": 5}, fields{"model": "m", "temperature": 0.0, "max_completion_tokens": 5.0}},
	} {
		s := serve(t, echo)
		mustEcho(t, open(t, func(o *Options) { o.Extra = c.extra }, s), 1, 1)
		if diff := cmp.Diff(c.want, s.requests[0].fields); diff != "" {
			t.Error(diff)
		}
	}
	seeds := map[any]bool{}
	for _, seed := range []uint64{1, 1, 2} {
		for _, request := range questions("q", 2, nil) {
			request.Temperature, request.Seed = 1, seed
			seeds[Options{}.fields(request, oldLimitField)["seed"]] = true
		}
	}
	if len(seeds) != 4 {
		t.Errorf("two seeds and two questions gave %v", seeds)
	}
}

func TestOnlyItsOwnKeyIsSent(t *testing.T) {
	s := serve(t, echo)
	for _, name := range []string{"API_KEY", "ADMIN_KEY", "ORG_ID", "PROJECT_ID"} {
		t.Setenv("OPENAI_"+name, "private")
	}
	for key, want := range map[string]string{testKey: "Bearer " + testKey, "": ""} {
		mustEcho(t, open(t, func(o *Options) { o.Key = key }, s), 1, 1)
		header := s.requests[len(s.requests)-1].header
		var all strings.Builder
		if _ = header.Write(&all); header.Get("Authorization") != want || strings.Contains(all.String(), "private") {
			t.Error(header)
		}
	}
}

func TestTheTokenLimitTakesTheNameThatTheServerWants(t *testing.T) {
	s := serve(t, func(w http.ResponseWriter, r *http.Request, s seen) {
		if s.fields["max_completion_tokens"] == 9.0 && s.fields["max_tokens"] == nil {
			echo(w, r, s)
			return
		}
		say(400, `{"error":{"message":"Unsupported parameter: 'max_tokens' is not supported with this model. Use 'max_completion_tokens' instead."}}`)(w, r, s)
	})
	if mustEcho(t, open(t, func(o *Options) { o.Retries = 0 }, s), 1, 5); len(s.requests) != 6 {
		t.Errorf("%d requests", len(s.requests))
	}
}

func TestTheFirstRequestGoesAhead(t *testing.T) {
	var warm atomic.Bool
	var arrived atomic.Int32
	together := make(chan struct{})
	s := serve(t, func(w http.ResponseWriter, r *http.Request, s seen) {
		if s.question() == "v0-0" {
			time.Sleep(50 * time.Millisecond)
			warm.Store(true)
		} else {
			if !warm.Load() {
				t.Error(s.question(), "came before the first was answered")
			}
			if arrived.Add(1) == 3 {
				close(together)
			}
			select {
			case <-together:
			case <-time.After(10 * time.Second):
				t.Error("the others did not go together")
			}
		}
		echo(w, r, s)
	})
	mustEcho(t, open(t, nil, s), 1, 4)
}

func TestEachPrefixIsWarmedByItsOwnFirstRequest(t *testing.T) {
	clip, other, sound := smallClip(), smallClip(), &media.Sound{Samples: make([]float32, 9)}
	variants := []models.Part{
		{Clip: clip},
		{Clip: clip, Framing: models.Framing{Label: models.Timestamps{Mode: models.Untimed}.Labeller(clip)}},
		{Clip: clip, Sound: sound},
		{Clip: other},
	}
	var requests []models.Request
	for v, part := range variants {
		for _, r := range questions(fmt.Sprint(v), 3, nil) {
			// A picture of its own after the frames does not keep a question from sharing them.
			r.Parts = []models.Part{part, {Image: smallClip().Frames[0].Picture}, r.Parts[0]}
			requests = append(requests, r)
		}
	}
	var leaders atomic.Int32
	var warm sync.Map
	together := make(chan struct{})
	s := serve(t, func(w http.ResponseWriter, r *http.Request, s seen) {
		if variant := s.question()[:1]; s.question() == variant+"0" {
			if int(leaders.Add(1)) == len(variants) {
				close(together)
			}
			select {
			case <-together:
			case <-time.After(10 * time.Second):
				t.Error("the first requests did not go together")
			}
			time.Sleep(50 * time.Millisecond)
			warm.Store(variant, true)
		} else if _, ok := warm.Load(variant); !ok {
			t.Error(s.question(), "came before the first of its variant was answered")
		}
		echo(w, r, s)
	})
	responses, err := generate(t.Context(), open(t, func(o *Options) { o.Concurrency = 16 }, s), requests)
	if err != nil || len(responses) != len(requests) {
		t.Error(len(responses), err)
	}
}
