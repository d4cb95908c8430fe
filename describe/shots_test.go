package describe

import (
	"fmt"
	"math"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"framewise/decode"
	"framewise/internal/testenv"
	"framewise/internal/testvideo"
	"framewise/media"
)

// cutFrames returns the numbers of the frames that start the shots after the first.
func cutFrames(t *testing.T, path string, rate int) (cuts []int) {
	t.Helper()
	var d Detector
	info, err := decode.Skim(t.Context(), path, ThumbnailSize(), 2, func() {}, d.Add)
	if err != nil {
		t.Fatal(err)
	}
	for _, shot := range d.Shots(info.Duration).Shots[1:] {
		cuts = append(cuts, int(math.Round(shot.Start.Seconds()*float64(rate))))
	}
	return cuts
}

func TestKnownCuts(t *testing.T) {
	const (
		white = ",drawbox=c=white:t=fill:enable="
		pan   = "mandelbrot=s=480x96:end_pts=1e9,trim=end_frame=1,loop=-1:1,setpts=N/60/TB,fps=60,crop=160:96:x='t*150'"
	)
	// Each lasts two seconds.
	shots := []string{
		"testsrc2=s=160x96:r=60" + white + "'between(t,1,1.09)'",
		"smptebars=s=160x96,fade=out:st=0.5:d=0.5:enable='lt(t,1)',fade=in:st=1:d=0.5:enable='gte(t,1)'",
		pan,
		"color=red:s=160x96",
		"color=0x000030:s=160x96",
		"color=black:s=160x96,drawbox=w=80:c=0x303030:t=fill",
		"color=black:s=160x96,drawbox=x=80:w=80:c=0x303030:t=fill", // the same colours
		pan + white + "'between(t,0.7,0.85)'",
		"testsrc=s=160x96:r=60,noise=alls=30:allf=t,eq=brightness=0.5:enable='between(t,0.5,0.6)+between(t,1.2,1.25)'",
		"color=0x40a0e0:s=160x96:r=60,fade=out:st=0.3:d=1.2",
		"rgbtestsrc=s=160x96:r=60,rotate=t*2",
		"testsrc2=s=160x96:r=6,negate", // each frame is shown several times
	}
	for _, rate := range []int{12, 25, 60} {
		t.Run(fmt.Sprint(rate), func(t *testing.T) {
			t.Parallel()
			var graph, labels strings.Builder
			var want []int
			for i, shot := range shots {
				fmt.Fprintf(&graph, "%s,fps=%d,trim=end_frame=%d,setsar=1,format=yuv420p[s%d];", shot, rate, 2*rate, i)
				fmt.Fprintf(&labels, "[s%d]", i)
				want = append(want, 2*rate*i)
			}
			path := filepath.Join(t.TempDir(), "cuts.mp4")
			testvideo.FFmpeg(t, "-filter_complex", fmt.Sprintf("%s%sconcat=n=%d", &graph, &labels, len(shots)),
				"-r", fmt.Sprint(rate), "-preset", "veryfast", "-x264-params", "scenecut=0:keyint=70", "-threads", "1", path)
			if got := cutFrames(t, path, rate); !slices.Equal(got, want[1:]) {
				t.Errorf("cuts at %v, want %v", got, want[1:])
			}
		})
	}
}

func TestAgreesWithPySceneDetect(t *testing.T) {
	// From PySceneDetect 0.7.4's ContentDetector, by tools/speed/shots.py.
	want := []int{52, 122, 157, 221, 309, 715, 788, 872, 901, 921, 987, 1127, 1164, 1203, 1234, 1284, 1345, 1378, 1430, 1472, 1525, 1571, 1618, 1650, 1689}
	got := cutFrames(t, testenv.Shared(t, "videos", "real_tears_of_steel_70s.webm"), 24)
	unmatched := func(a, b []int) []int {
		return slices.DeleteFunc(slices.Clone(a), func(x int) bool { return slices.ContainsFunc(b, func(y int) bool { return max(x-y, y-x) <= 1 }) })
	}
	if missed, added := unmatched(want, got), unmatched(got, want); len(missed) > 2 || len(added) > 2 {
		t.Errorf("missed %v, and added %v", missed, added)
	}
}

func TestNoCutsInOneTake(t *testing.T) {
	for _, name := range []string{"real_cars_30s.mp4", "real_friday_speech.mp4"} {
		if cuts := cutFrames(t, testenv.Shared(t, "videos", name), 1); len(cuts) > 0 {
			t.Errorf("%s: cuts at %v s", name, cuts)
		}
	}
}

func TestDetectorForgets(t *testing.T) {
	var d Detector
	const frames, shot = 5000, 37
	for n := range frames {
		picture := &media.Picture{Size: ThumbnailSize(), RGB: slices.Repeat([]byte{byte(n / shot * 90)}, 3*thumbnailPixels)}
		if d.Add(media.Frame{Picture: picture, Time: time.Duration(n) * time.Second / 25}); len(d.recent) > 300 {
			t.Fatalf("it holds %d frames", len(d.recent))
		}
	}
	if got := d.Shots(frames * time.Second / 25).Shots; len(got) != frames/shot+1 {
		t.Errorf("%d shots", len(got))
	}
}
