package cache

import (
	"bytes"
	"context"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"framewise/media"
	"framewise/sampler"
)

// reader makes clips whose pixels are the first three bytes of the file.
type reader struct {
	calls atomic.Int32
	after func()
}

func (r *reader) Sample(_ context.Context, path string, specs ...sampler.Spec) ([]*media.Clip, error) {
	spec := specs[0]
	r.calls.Add(1)
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	clip := &media.Clip{Duration: time.Minute, Asked: spec.Frames, Source: media.Size{Width: 64, Height: 48}, Stream: 2, Decoder: "cpu"}
	format, err := spec.FormatFor(clip.Source, spec.Frames-1)
	for i := range spec.Frames - 1 {
		picture := &media.Picture{Size: format.Size, RGB: bytes.Repeat(data[:3], format.Width*format.Height)}
		clip.Frames = append(clip.Frames, media.Frame{Picture: picture, Time: time.Duration(i), Wanted: 5, Substitute: i == 1})
	}
	if r.after != nil {
		r.after()
	}
	return []*media.Clip{clip}, err
}

type fixture struct {
	*testing.T
	dir, video string
	inner      reader
	settings   map[string]string
	spec       sampler.Spec
	warnings   atomic.Int32
}

func scaled(filter media.Filter, divisor int) func(media.Size, int) (media.Format, error) {
	return func(source media.Size, count int) (media.Format, error) {
		return media.Format{Size: media.Size{Width: source.Width / divisor, Height: source.Height * count}, Filter: filter}, nil
	}
}

func newFixture(t *testing.T) *fixture {
	f := &fixture{T: t, dir: t.TempDir(), video: filepath.Join(t.TempDir(), "v.mp4"), spec: sampler.Spec{Frames: 4, Format: scaled(media.Bicubic, 1)}}
	f.write(f.video, []byte("abc"))
	return f
}

func (f *fixture) write(path string, data []byte) {
	if err := os.WriteFile(path, data, 0o666); err != nil {
		f.Error(err)
	}
}

func (f *fixture) files() []string {
	names, _ := filepath.Glob(filepath.Join(f.dir, "*", "*"))
	return names
}

// sample opens the cache afresh, checks the clip against an uncached one, and says if it was a hit.
func (f *fixture) sample() bool {
	f.Helper()
	want, _ := sampler.One(f.Context(), (&reader{}), f.video, f.spec)
	c, _ := New(f.dir, &f.inner, f.settings, func(error) { f.warnings.Add(1) })
	got, err := sampler.One(f.Context(), c, f.video, f.spec)
	if err != nil {
		f.Error(err)
		return false
	}
	if want.Cached = got.Cached; !reflect.DeepEqual(got, want) {
		f.Error("the clip is not what sampling gives")
	}
	return got.Cached
}

func TestNoChangeIsServedStale(t *testing.T) {
	for name, change := range map[string]func(*fixture){
		"frames":   func(f *fixture) { f.spec.Frames++ },
		"fps":      func(f *fixture) { f.spec.FPS = 1 },
		"rule":     func(f *fixture) { f.spec.Rule = "vllm" },
		"size":     func(f *fixture) { f.spec.Format = scaled(media.Bicubic, 2) },
		"filter":   func(f *fixture) { f.spec.Format = scaled(media.Lanczos, 1) },
		"settings": func(f *fixture) { f.settings = map[string]string{"ffmpeg": "9"} },
		"content, with size and time kept": func(f *fixture) {
			info, _ := os.Stat(f.video)
			f.write(f.video, []byte("xyz"))
			_ = os.Chtimes(f.video, info.ModTime(), info.ModTime())
		},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			if f.sample() || !f.sample() || f.inner.calls.Load() != 1 {
				t.Fatal("want a miss, then a hit")
			}
			if change(f); f.sample() || !f.sample() {
				t.Error("after the change, want a miss, then a hit")
			}
		})
	}
}

func TestAFileThatChangesWhileItIsReadIsNotKept(t *testing.T) {
	f := newFixture(t)
	f.inner.after = func() { f.write(f.video, []byte("xyz")) }
	if f.sample(); len(f.files()) != 0 {
		t.Errorf("kept %v", f.files())
	}
}

func TestSpoiltEntriesAreMadeAgain(t *testing.T) {
	f := newFixture(t)
	f.sample()
	for _, name := range f.files() {
		whole, _ := os.ReadFile(name)
		for at := 0; at < len(whole); at += 1 + at/8 {
			flipped := bytes.Clone(whole)
			flipped[at] ^= 1
			for _, spoilt := range [][]byte{whole[:at], flipped} {
				if f.write(name, spoilt); f.sample() || !f.sample() {
					t.Fatalf("%s, spoilt at byte %d: want a miss, then a hit", name, at)
				}
			}
		}
	}
}

func TestConcurrentWritersLeaveOneWholeEntry(t *testing.T) {
	f := newFixture(t)
	f.sample()
	names := f.files()
	_ = os.Remove(names[0])
	f.write(names[0]+".dead"+partSuffix, []byte("left by a crash"))
	var all sync.WaitGroup
	for range 16 {
		all.Go(func() { f.sample() })
	}
	all.Wait()
	if !f.sample() || !slices.Equal(f.files(), names) || f.warnings.Load() != 0 {
		t.Errorf("the cache holds %v, after %d warnings", f.files(), f.warnings.Load())
	}
}

func TestAClipThatCannotBeStoredIsStillReturned(t *testing.T) {
	f := newFixture(t)
	f.sample()
	entry := filepath.Dir(f.files()[0])
	_ = os.RemoveAll(entry)
	if f.write(entry, nil); f.sample() || f.warnings.Load() != 1 {
		t.Error("want a miss and a warning")
	}
}
