package decode_test

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"io"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"framewise/decode"
	"framewise/internal/testenv"
	"framewise/internal/testvideo"
	"framewise/media"
)

const (
	// clicks is six seconds of sound with a 10 ms beep at 0.5 s, 1.5 s and so on.
	clicks  = "-f lavfi -i aevalsrc=0.8*sin(2*PI*1000*t)*between(mod(t\\,1)\\,0.5\\,0.51):d=6:s=48000 "
	picture = "-f lavfi -i color=s=32x32:r=25:d=6 "
	hiss    = "-f lavfi -i anoisesrc=d=20:seed=1:a=0.3 "
)

func soundFile(t *testing.T, name, args string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	testvideo.FFmpeg(t, append(strings.Fields(args), path)...)
	return path
}

func rewritten(t *testing.T, path string, change func([]byte) []byte) string {
	t.Helper()
	data, err := os.ReadFile(path)
	if err == nil {
		err = os.WriteFile(path, change(data), 0o600)
	}
	if err != nil {
		t.Fatal(err)
	}
	return path
}

func joined(t *testing.T, first, second string) string {
	t.Helper()
	rest, err := os.ReadFile(second)
	if err != nil {
		t.Fatal(err)
	}
	return rewritten(t, first, func(data []byte) []byte { return append(data, rest...) })
}

func hear(path string) (samples []float32, err error) {
	track, err := decode.OpenAudio(context.Background(), path, func() {})
	if err != nil {
		return nil, err
	}
	defer track.Close()
	for piece := make([]float32, 777); ; {
		n, err := track.Read(context.Background(), piece)
		if samples = append(samples, piece[:n]...); errors.Is(err, io.EOF) {
			return samples, nil
		} else if err != nil {
			return nil, err
		}
	}
}

func checkClicks(t *testing.T, path string, within float64, want ...float64) {
	t.Helper()
	samples, err := hear(path)
	var got []float64
	for i, sample := range samples {
		if at := media.SampleTime(i).Seconds(); sample > 0.25 && (got == nil || at > got[len(got)-1]+0.1) {
			got = append(got, at)
		}
	}
	if err != nil || !slices.EqualFunc(got, want, func(a, b float64) bool { return math.Abs(a-b) <= within }) {
		t.Errorf("%s: clicks at %v, want %v (%v)", filepath.Base(path), got, want, err)
	}
}

func TestSoundEqualsFFmpegs(t *testing.T) {
	for _, name := range []string{"real_friday_speech.mp4", "phone_dolbyvision_5frames.mov"} {
		path := testenv.Shared(t, "videos", name)
		raw := testvideo.FFmpeg(t, "-i", path, "-vn", "-af", "aresample=16000:ochl=mono:osf=flt:rematrix_maxval=1", "-f", "f32le", "-")
		want := make([]float32, len(raw)/4)
		if _, err := binary.Decode(raw, binary.LittleEndian, want); err != nil {
			t.Fatal(err)
		}
		got, err := hear(path)
		if err != nil || !slices.EqualFunc(got, want, func(a, b float32) bool { return math.Abs(float64(a-b)) < 1e-5 }) {
			t.Errorf("%s: %d samples differ from ffmpeg's %d (%v)", name, len(got), len(want), err)
		}
	}
}

func TestSoundKeepsTime(t *testing.T) {
	all := []float64{0.5, 1.5, 2.5, 3.5, 4.5, 5.5}
	for name, args := range map[string]string{
		"a.wav": "-ac 2", "a.flac": "-ar 44100", "a.mp3": "", "a.ogg": "-c:a libvorbis", "a.opus": "", "a.m4a": "-ar 8000",
		"surround.mov": "-af pan=5.1|c0=c0|c1=c0|c2=c0|c4=c0|c5=c0 -c:a pcm_s24le",
	} {
		checkClicks(t, soundFile(t, name, clicks+args), 0.002, all...)
	}
	for _, name := range []string{"late.mp4", "late.mkv"} {
		path := soundFile(t, name, picture+"-itsoffset 1.25 "+clicks+"-c:a aac")
		checkClicks(t, path, 0.002, 1.75, 2.75, 3.75, 4.75, 5.75, 6.75)
	}
	edited := soundFile(t, "edited.mp4", "-ss 2.2 -i "+soundFile(t, "whole.mp4", picture+clicks)+" -c copy")
	checkClicks(t, edited, 0.002, 0.3, 1.3, 2.3, 3.3)
	checkClicks(t, soundFile(t, "gap.mkv", picture+clicks+"-c:a pcm_s16le -bsf:a noise=amount=0:drop=between(pts*tb\\,2\\,4)"), 0.002, 0.5, 1.5, 4.5, 5.5)
	checkClicks(t, soundFile(t, "overlap.mkv", clicks+"-c:a pcm_s16le -bsf:a setts=ts=TS-gte(TS*TB\\,2)*min(TS*TB-2\\,0.4)/2/TB"), jitter, 0.5, 1.5, 2.3, 3.3, 4.3, 5.3)
	second := soundFile(t, "second.mkv", "-t 6 "+hiss+clicks+"-map 0 -map 1 -disposition:0 0 -disposition:1 default -c:a flac")
	checkClicks(t, second, 0.002, all...)
	tagged := rewritten(t, soundFile(t, "tagged.mp3", clicks), func(data []byte) []byte {
		return append(data, bytes.Repeat([]byte("APETAGEX"), 40)...)
	})
	checkClicks(t, tagged, 0.002, all...)
}

// jitter is how far sound may be from its time before it is moved.
const jitter = 0.04

func TestJoinedRecordingsKeepSoundWithFrames(t *testing.T) {
	// The first part's sound ends early, and the second has another format or a clock far away.
	// FFmpeg times the first frames at a new rate by the old one.
	for second, within := range map[string]float64{"-ac 2": 0.003, "-output_ts_offset 5000": 0.003, "-ar 22050": 0.06} {
		first := soundFile(t, "joined.ts", picture+"-t 2 "+clicks+"-c:a aac")
		path := joined(t, first, soundFile(t, "b.ts", picture+"-t 2 "+clicks+"-c:a aac "+second))
		video, err := decode.Open(t.Context(), path, func() {})
		if err != nil {
			t.Fatal(err)
		}
		start, _ := video.Nth(0)
		join, _ := video.Nth(150)
		video.Close()
		checkClicks(t, path, within, start.Seconds()+0.5, start.Seconds()+1.5, join.Seconds()+0.5, join.Seconds()+1.5)
	}
	checkClicks(t, joined(t, soundFile(t, "chained.ogg", "-t 2 "+clicks), soundFile(t, "b.ogg", "-t 2 "+clicks)), jitter, 0.5, 1.5, 2.5, 3.5)
}

func TestBadSoundIsAnError(t *testing.T) {
	check := func(path, want string) {
		t.Helper()
		if samples, err := hear(path); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %d samples and error %v, want %q", filepath.Base(path), len(samples), err, want)
		}
	}
	for name, args := range map[string]string{"a.wav": "", "a.flac": "", "a.mp3": "", "a.mka": "-c:a mp2", "a.mov": "-c:a alac -movflags faststart", "a.aac": "-t 4"} {
		path := soundFile(t, name, hiss+args)
		var whole []byte
		check(rewritten(t, path, func(data []byte) []byte { whole = data; return data[:len(data)/2] }), "cut off")
		if name != "a.wav" { // in which any bytes are sound
			copy(whole[len(whole)/2:], bytes.Repeat([]byte{0x55}, 9000))
			check(rewritten(t, path, func([]byte) []byte { return whole }), "damaged")
		}
	}
	check(soundFile(t, "wild.mkv", clicks+"-c:a pcm_s16le -bsf:a setts=ts=TS+gte(N\\,50)*200000/TB"), "more than 3 hours empty")
	list := filepath.Join(t.TempDir(), "list.mp4")
	if err := os.WriteFile(list, []byte("ffconcat version 1.0\nfile a.wav\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	check(list, "not a video or audio file")
	if _, err := hear(testvideo.Make(t, testvideo.Options{})); !errors.Is(err, media.ErrNoSound) {
		t.Errorf("a video without sound: %v", err)
	}
}
