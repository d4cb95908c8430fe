package decode

import (
	"cmp"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"framewise/internal/testenv"
	"framewise/internal/testvideo"
	"framewise/media"
)

func mustOpen(t *testing.T, path string) media.Video {
	t.Helper()
	v, err := Open(t.Context(), path, func() {})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(v.Close)
	return v
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func near(a, b time.Duration) bool { return (a - b).Abs() <= time.Microsecond }

// shots decodes frames as the sampler would, but with the runs in a random order.
func shots(t *testing.T, v media.Video, frames []time.Duration, random *rand.Rand) map[time.Duration]media.Shot {
	t.Helper()
	runs := must(v.Plan(frames))
	random.Shuffle(len(runs), func(i, j int) { runs[i], runs[j] = runs[j], runs[i] })
	found := map[time.Duration]media.Shot{}
	for _, run := range runs {
		for _, frame := range must(run.Decode(t.Context(), func(s media.Shot) { found[s.Time] = s })) {
			if !strings.Contains(t.Name(), "refresh") {
				t.Errorf("the frame at %v is said to be damaged", frame)
			}
			found[frame] = must(v.Salvage(t.Context(), frame, nil))
		}
	}
	return found
}

// agree checks every way of finding a frame, and the frames' pixels, against the reference list.
func agree(t *testing.T, path string, want []testvideo.Frame) {
	t.Helper()
	skimmed := skimTimes(t, path)
	if !slices.EqualFunc(skimmed, want, func(at time.Duration, frame testvideo.Frame) bool { return near(at, frame.Time) }) {
		t.Errorf("want %d frames from %v, and skimmed %d: %v", len(want), want[0].Time, len(skimmed), skimmed)
	}
	random := rand.New(rand.NewPCG(1, uint64(len(want))))
	for round, count := range []int{1, 3, 8, 200} {
		v := mustOpen(t, path)
		numbers := random.Perm(len(want))[:min(count, len(want))]
		if round == 1 {
			numbers = append(numbers, len(want)-1, 0)
		}
		byTime := map[time.Duration]int{}
		for _, n := range numbers {
			const nudge = 2 * time.Microsecond
			next := v.Info().Duration
			if n+1 < len(want) {
				next = want[n+1].Time
			}
			found := []time.Duration{
				must(v.OnScreen(want[n].Time + nudge)), must(v.OnScreen(next - nudge)), must(v.AtOrAfter(want[n].Time - nudge)),
			}
			if round >= 2 { // counting may read the whole file, and so hide faults in seeking
				found = append(found, must(v.Nth(n)))
			}
			if slices.Max(found) != slices.Min(found) || !near(found[0], want[n].Time) {
				t.Fatalf("frame %d is at %v, but was found at %v", n, want[n].Time, found)
			}
			byTime[found[0]] = n
		}
		got := shots(t, v, slices.Sorted(maps.Keys(byTime)), random)
		for at, n := range byTime {
			if shot := got[at]; shot.Picture == nil || shot.Time != at {
				t.Fatalf("no frame %d, at %v", n, at)
			} else if testvideo.Hash(shot.Picture) != want[n].SHA256 {
				t.Fatalf("frame %d, at %v, has other pixels: they show number %d", n, at, testvideo.Number(shot.Picture))
			}
		}
		if total := must(v.Count()); total != len(want) {
			t.Fatalf("counted %d frames, want %d", total, len(want))
		}
	}
}

func agreeWithFFmpeg(t *testing.T, path string) {
	t.Helper()
	agree(t, path, testvideo.DecodeAll(t, path, mustOpen(t, path).Info().Stream))
}

// evenly replaces the reference's times, for files in which it has to guess them.
func evenly(frames []testvideo.Frame) []testvideo.Frame {
	for n := range frames {
		frames[n].Time = time.Duration(n) * time.Second / 25
	}
	return frames
}

const (
	x264     = "-c:v libx264 -preset veryfast -x264-params scenecut=0:b-adapt=0:"
	x265     = "-c:v libx265 -preset ultrafast -x265-params log-level=error:pools=none:rc-lookahead=10:scenecut=0:b-adapt=0:"
	vp9      = "-c:v libvpx-vp9 -cpu-used 8 "
	av1      = "-c:v libsvtav1 -preset 12 -svtav1-params lp=1 "
	groups   = x264 + "keyint=25 "
	open264  = x264 + "keyint=24:open-gop=1:bframes=4 "
	open265  = x265 + "keyint=24:open-gop=1:bframes=4 "
	uneven   = "-vf select=lt(mod(n*n\\,17)\\,9)*not(between(n\\,60\\,90)) -fps_mode vfr "
	withTone = "-filter_complex sine=d=7 "
)

func TestKindsOfVideo(t *testing.T) {
	for name, kind := range map[string]struct {
		args    string
		size    media.Size
		untimed bool
	}{
		"one keyframe.mp4":      {args: x264 + "keyint=infinite"},
		"all keyframes.mp4":     {args: x264 + "keyint=1"},
		"16 B-frames.mkv":       {args: x264 + "keyint=40:bframes=16:ref=8"},
		"variable rate.mp4":     {args: uneven + groups},
		"variable rate.mkv":     {args: uneven + groups},
		"late start.mkv":        {args: groups + "-output_ts_offset 100"},
		"video after audio.mp4": {args: withTone + groups + "-vf setpts=PTS+1/TB -fps_mode passthrough"},
		"no edit list.mp4":      {args: groups + "-use_editlist 0"},
		"negative offsets.mp4":  {args: groups + "-movflags negative_cts_offsets"},
		"fragments.mp4":         {args: groups + "-movflags frag_keyframe"},
		"indexed fragments.mp4": {args: groups + "-movflags frag_keyframe+empty_moov+global_sidx+default_base_moof"},
		"open groups.mp4":       {args: open264},
		"open groups.mkv":       {args: open264},
		"open groups.ts":        {args: withTone + open264},
		"open groups HEVC.mp4":  {args: open265},
		"open groups HEVC.mkv":  {args: open265},
		"temporal layers.mp4":   {args: x265 + "keyint=48:bframes=7:temporal-layers=4"},
		"temporal layers.ts":    {args: x265 + "keyint=48:bframes=7:temporal-layers=4"},
		"rolling refresh.mp4":   {args: x264 + "keyint=25:intra-refresh=1:bframes=0"},
		"interlaced.ts":         {args: x264 + "keyint=25:tff=1"},
		"clock wraps.ts":        {args: groups + "-output_ts_offset 95440"},
		"MPEG-2.ts":             {args: "-c:v mpeg2video -bf 2 -g 12"},
		"MPEG-2.mpg":            {args: "-c:v mpeg2video -bf 2 -g 12 -q:v 2", untimed: true},
		"large MPEG-2.vob":      {args: "-c:v mpeg2video -bf 2 -g 12 -q:v 2", size: media.Size{Width: 320, Height: 240}, untimed: true},
		"MPEG-4.mp4":            {args: "-c:v mpeg4 -bf 2 -g 12"},
		"MPEG-4.avi":            {args: "-c:v mpeg4 -bf 2 -g 12", untimed: true},
		"no B-frames.avi":       {args: uneven + "-c:v mpeg4 -g 12"},
		"H.264.avi":             {args: groups, untimed: true},
		"open groups.avi":       {args: open264, untimed: true},
		"raw.h264":              {args: groups, untimed: true},
		"decoding times.mp4":    {args: groups + "-bsf:v setts=pts=N*DURATION:dts=N*DURATION", untimed: true},
		"H.264.flv":             {args: groups},
		"motion JPEG.avi":       {args: "-c:v mjpeg -pix_fmt yuvj422p"},
		"Windows.wmv":           {args: "-c:v wmv2 -g 25"},
		"VP8.webm":              {args: "-c:v libvpx -cpu-used 8 -g 30"},
		"piped.webm":            {args: vp9 + "-g 30 -live 1"},
		"odd size.webm":         {args: vp9 + "-g 30", size: media.Size{Width: 97, Height: 65}},
		"AV1.mp4":               {args: av1 + "-g 40"},
		"AV1 with grain.mkv":    {args: "-c:v libsvtav1 -preset 8 -svtav1-params lp=1:scm=1:film-grain=8:irefresh-type=1 -g 48"},
		"AV1 from libaom.webm":  {args: "-c:v libaom-av1 -cpu-used 8 -g 60"},
		"BT.709.mp4":            {args: groups + "-vf scale=out_color_matrix=bt709"},
		"full range.webm":       {args: vp9 + "-vf scale=out_range=full:out_color_matrix=bt709"},
		"10-bit HDR.mp4":        {args: groups + "-pix_fmt yuv420p10le -vf scale=out_color_matrix=bt2020,setparams=color_trc=smpte2084:color_primaries=bt2020"},
		"444.mp4":               {args: groups + "-pix_fmt yuv444p"},
		"grey.mkv":              {args: "-c:v ffv1 -pix_fmt gray"},
		"-名 a:b %03d?x=1#y.mp4": {args: groups},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			path := testvideo.Make(t, testvideo.Options{Name: name, Frames: 150, Size: kind.size, Args: kind.args})
			want := testvideo.DecodeAll(t, path, mustOpen(t, path).Info().Stream)
			if kind.untimed {
				want = evenly(want)
			}
			agree(t, path, want)
		})
	}
}

func TestRandomEncodings(t *testing.T) {
	for seed := range uint64(16) {
		r := rand.New(rand.NewPCG(seed, 5))
		pick := func(choices ...string) string { return choices[r.IntN(len(choices))] }
		group := 2 + r.IntN(70)
		structure := fmt.Sprintf("keyint=%d:open-gop=%d:bframes=%d:ref=%d", group, r.IntN(2), r.IntN(8), 1+r.IntN(4))
		args := []string{
			x264 + structure + ":b-pyramid=" + pick("none", "strict", "normal"), x265 + structure,
			fmt.Sprint(vp9, "-g ", group), fmt.Sprint(av1, "-g ", group),
		}[seed%4]
		name := pick("v.mp4", "v.mkv")
		if seed%4 < 2 {
			name = pick("v.mp4", "v.mkv", "v.ts")
		}
		o := testvideo.Options{Name: name, Frames: 20 + r.IntN(200), Rate: pick("25", "30000/1001", "7"), Args: pick("", uneven) + args}
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			t.Logf("%+v", o)
			agreeWithFFmpeg(t, testvideo.Make(t, o))
		})
	}
}

// remux copies a file's packets to a new one. The options go before and after the input.
func remux(t *testing.T, before, path, after, name string) string {
	t.Helper()
	out := filepath.Join(t.TempDir(), name)
	testvideo.FFmpeg(t, slices.Concat(strings.Fields(before), []string{"-i", path, "-c", "copy"}, strings.Fields(after), []string{out})...)
	return out
}

func rewrite(t *testing.T, path string, change func([]byte) []byte) string {
	t.Helper()
	out := filepath.Join(t.TempDir(), filepath.Base(path))
	if err := os.WriteFile(out, change(must(os.ReadFile(path))), 0o666); err != nil {
		t.Fatal(err)
	}
	return out
}

func TestEditedFiles(t *testing.T) {
	t.Parallel()
	plain := testvideo.Make(t, testvideo.Options{Frames: 200, Args: open264})
	t.Run("edit list hides the start", func(t *testing.T) {
		agreeWithFFmpeg(t, remux(t, "-ss 1.3", plain, "", "cut.mp4"))
	})
	t.Run("starts in an open group", func(t *testing.T) {
		for _, args := range []string{open265, "-c:v mpeg2video -bf 2 -g 12"} {
			whole := testvideo.Make(t, testvideo.Options{Name: "whole.ts", Frames: 200, Args: args})
			agreeWithFFmpeg(t, rewrite(t, whole, func(data []byte) []byte { return data[len(data)/188/3*188:] }))
		}
	})
	t.Run("wrong duration in the header", func(t *testing.T) {
		path := rewrite(t, remux(t, "", plain, "-write_crc32 0", "wrong.mkv"), func(data []byte) []byte {
			data[strings.Index(string(data), "\x44\x89\x88")+4] += 0x20 // the exponent of a 64-bit float
			return data
		})
		if got := mustOpen(t, path).Info().Duration; got != 8*time.Second {
			t.Errorf("duration %v, want 8s", got)
		}
	})
	t.Run("cover art", func(t *testing.T) {
		cover := testvideo.Make(t, testvideo.Options{Name: "cover.jpg", Frames: 1, Size: media.Size{Width: 320, Height: 240}, Args: "-pix_fmt yuvj420p"})
		path := remux(t, "-i "+cover, plain, "-map 0 -map 1 -disposition:0 attached_pic", "covered.mp4")
		agree(t, path, testvideo.DecodeAll(t, plain, 0))
	})
	t.Run("spliced, with a change of size", func(t *testing.T) {
		var data []byte
		var want []testvideo.Frame
		for _, size := range []media.Size{{Width: 96, Height: 64}, {Width: 144, Height: 80}} {
			part := testvideo.Make(t, testvideo.Options{Name: "part.ts", Size: size, Args: groups})
			data, want = append(data, must(os.ReadFile(part))...), append(want, testvideo.DecodeAll(t, part, 0)...)
		}
		agree(t, rewrite(t, plain, func([]byte) []byte { return data }), evenly(want))
	})
	for _, turn := range []string{"0 -display_hflip", "0 -display_vflip", "90", "180", "270", "90 -display_hflip", "90 -display_vflip"} {
		t.Run("turned "+turn, func(t *testing.T) {
			agreeWithFFmpeg(t, remux(t, "-display_rotation "+turn, plain, "-frames:v 5", "turned.mp4"))
		})
	}
}

func TestRealVideos(t *testing.T) {
	// As ffprobe reports them.
	for name, want := range map[string]media.VideoInfo{
		"bt601_full_range.mp4":          {Size: media.Size{Width: 320, Height: 240}, Duration: 2 * time.Second},
		"discard_first_keyframe.mp4":    {Size: media.Size{Width: 64, Height: 64}, Duration: time.Second},
		"editlist_iibbibb.mp4":          {Size: media.Size{Width: 704, Height: 576}, Duration: 12 * time.Second},
		"hdr10_av1_portrait.mp4":        {Size: media.Size{Width: 720, Height: 1280}},
		"nasa_two_video_streams.mp4":    {Size: media.Size{Width: 480, Height: 270}, Duration: 13013 * time.Millisecond, Stream: 3},
		"no_duration.webm":              {Size: media.Size{Width: 1280, Height: 720}, Duration: 4938 * time.Millisecond},
		"phone_dolbyvision_5frames.mov": {Size: media.Size{Width: 720, Height: 1280}},
		"real_bottles_40s.mp4":          {Size: media.Size{Width: 640, Height: 360}},
		"real_cars_30s.mp4":             {Size: media.Size{Width: 768, Height: 432}, Duration: 30160 * time.Millisecond},
		"real_friday_speech.mp4":        {Size: media.Size{Width: 640, Height: 480}, Stream: 1},
		"real_tears_of_steel_70s.webm":  {Size: media.Size{Width: 798, Height: 332}},
		"start10s_anamorphic.mp4":       {Size: media.Size{Width: 1137, Height: 640}, Duration: 4 * time.Second},
		"vp9_odd_dimensions.webm":       {Size: media.Size{Width: 161, Height: 121}, Duration: 1001 * time.Millisecond},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			path := testenv.Shared(t, "videos", name)
			got := mustOpen(t, path).Info()
			if want.Duration = cmp.Or(want.Duration, got.Duration); got != want {
				t.Errorf("got %+v, want %+v", got, want)
			}
			reference, stream := path, got.Stream
			if name == "phone_dolbyvision_5frames.mov" {
				// The ffmpeg command turns a frame before it converts it, which at 10 bits rounds differently.
				reference, stream = filepath.Join(t.TempDir(), "turned.nut"), 0
				testvideo.FFmpeg(t, "-display_rotation", "0", "-i", path, "-an", "-vf", "format=rgb24,transpose=clock", "-c:v", "rawvideo", reference)
			}
			agree(t, path, testvideo.DecodeAll(t, reference, stream))
		})
	}
}
