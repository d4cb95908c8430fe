package main

import (
	"encoding/json"
	"image/png"
	"math"
	"strings"
	"testing"
	"time"

	"github.com/disintegration/imaging"

	"framewise/internal/testvideo"
	"framewise/media"
	"framewise/sampler"
)

func (w *workspace) decoded(into any) {
	w.Helper()
	if err := json.Unmarshal([]byte(w.stdout), into); err != nil {
		w.Fatal(err, w.stdout)
	}
}

func (w *workspace) picture(name string) *media.Picture {
	w.Helper()
	img, err := png.Decode(strings.NewReader(w.read(name)))
	if err != nil {
		w.Fatal(name, err)
	}
	return media.FromImage(imaging.Clone(img))
}

// sampled is the part of sample's JSON that other programs rely on.
type sampled struct {
	Duration float64
	Cached   bool
	Frames   []struct {
		Time         float64
		SHA256, File string
	}
}

func TestSample(t *testing.T) {
	w := newWorkspace(t)
	all := testvideo.DecodeAll(t, "a.mp4", 0)
	for i, flags := range []string{"", "--cache c", "--cache c", "--decoder both --workers 1"} {
		var got sampled
		w.expect(0, "sample a.mp4 --frames 4 --out out --json "+flags)
		if w.decoded(&got); got.Duration != 2 || len(got.Frames) != 4 || got.Cached != (i == 2) {
			t.Fatalf("%s: got %+v", flags, got)
		}
		for i, n := range []int{6, 18, 31, 43} {
			frame := got.Frames[i]
			if math.Abs(frame.Time-float64(n)/25) > 1e-9 || frame.SHA256 != all[n].SHA256 || testvideo.Hash(w.picture(frame.File)) != frame.SHA256 {
				t.Errorf("%s: %+v is not frame %d", flags, frame, n)
			}
		}
	}

	w.expect(0, "sample a.mp4 --frames 2 --sampling vllm --size 192X100 --out out --sheet sheet.png", "00:01.960", "2 of 2 frames", "earlier, larger")
	if last := w.picture("out/frame_00001.png"); last.Size != (media.Size{Width: 192, Height: 100}) || testvideo.Number(last) != 49 {
		t.Errorf("got frame %d at %v", testvideo.Number(last), last.Size)
	}
	if sheet := w.picture("sheet.png"); sheet.Width < 2*192 {
		t.Errorf("the sheet is %v", sheet.Size)
	}
	w.expect(0, "sample a.mp4 --fps 1.5", "3 of 3 frames")
	w.expect(0, "sample a.mp4 --frames 64", "50 of 64 frames")
	w.expect(0, "sample a.mp4 --frames 0 --json", `"frames": []`)
}

func TestSampleMakesPixelsSquare(t *testing.T) {
	w := newWorkspace(t)
	w.write("wide.mp4", w.read(testvideo.Make(t, testvideo.Options{Args: "-vf setsar=2"})))
	testvideo.FFmpeg(t, "-display_rotation", "90", "-i", "wide.mp4", "-c", "copy", "tall.mp4")
	w.expect(0, "sample wide.mp4 --frames 1", "192x64")
	w.expect(0, "sample tall.mp4 --frames 1", "64x192")
}

func TestSampleRefusesMistakes(t *testing.T) {
	w := newWorkspace(t)
	w.expect(exitError, "sample q.jsonl", "q.jsonl: not a video")
	w.expect(exitError, "sample absent.mp4 --cache c", "absent.mp4: no such file")
	w.expect(exitError, "sample a.mp4 --cache q.jsonl", "frame cache")
	w.expect(exitUsage, "sample a.mp4 --sampling centres", "centers, keyframes")
	w.expect(exitUsage, "sample a.mp4 --frames 99999", "0 to 16384")
	w.expect(exitUsage, "sample a.mp4 --size 640", "such as 640x360")
	w.expect(exitUsage, "sample a.mp4 --size 99999x99999", "out of range")
	w.expect(exitUsage, "sample a.mp4 --decoder gpu", "nvdec")
	w.expect(0, "sample --help", sampler.Rules()...)
}

func TestTheChildProcessGivesTheSameFrames(t *testing.T) {
	path := testvideo.Make(t, testvideo.Options{})
	flags := frameFlags{Frames: 50, decoderFlags: decoderFlags{Decoder: "cpu", DecodeTimeout: time.Minute}}
	frames, stop, err := flags.startSampler(&app{})
	if err != nil {
		t.Fatal(err)
	}
	defer stop()
	clip, err := sampler.One(t.Context(), frames, path, flags.spec())
	if err != nil {
		t.Fatal(err)
	}
	for n, want := range testvideo.DecodeAll(t, path, 0) {
		if testvideo.Hash(clip.Frames[n].Picture) != want.SHA256 {
			t.Fatalf("frame %d differs", n)
		}
	}
}
