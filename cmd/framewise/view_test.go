package main

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"framewise/internal/testvideo"
	"framewise/media"
	"framewise/models"
)

// recount answers with all that it was given. A frame with anything drawn at its bottom left is [drawn].
func recount(_ context.Context, r models.Request) (models.Response, error) {
	var text strings.Builder
	for _, part := range r.Parts {
		pieces := []models.Part{part}
		if part.Clip != nil {
			pieces = part.LabelledFrames()
		}
		for _, piece := range pieces {
			if text.WriteString(piece.Text); piece.Image != nil {
				corner := piece.Image.RGB[3*piece.Image.Width*(piece.Image.Height-1):][:3]
				text.WriteString(map[bool]string{true: "[drawn]", false: "[plain]"}[string(corner) == "\x00\x00\x00"])
			}
		}
		if part.Sound != nil {
			fmt.Fprintf(&text, "[%.1f s of sound]", part.Sound.Duration().Seconds())
		}
	}
	return models.Response{Text: text.String()}, nil
}

const (
	whenRow = `{"id":"q","video":"a.mp4","question":"When?","span":[0.48,1.48]}`
	roomy   = " --max-pixels 16384"
)

func TestEachTimestampMode(t *testing.T) {
	w := newWorkspace(t)
	w.write("q.jsonl", whenRow)
	w.reply = recount
	const opening, inSeconds = "Above are 2 frames from a video of 2 seconds, ", `.\n\nWhen?\nReply with one JSON object, in seconds from`
	for flags, want := range map[string]string{
		"native":                        `Timestamp: 0.48 seconds.[plain]Timestamp: 1.48 seconds.[plain]The video lasts 2 seconds` + inSeconds,
		"none":                          "[plain][plain]" + opening + "in order and with no times" + inSeconds,
		"text":                          "Timestamp: 0.48 seconds.[plain]Timestamp: 1.48 seconds.[plain]" + opening + "each with its time" + inSeconds,
		"shifted":                       "Timestamp: 10.48 seconds.[plain]Timestamp: 11.48 seconds.[plain]" + opening + "each with its time" + inSeconds,
		"drawn":                         "[drawn][drawn]" + opening + "each with its time drawn on it" + inSeconds,
		"drawn --drawn-corner top-left": "[plain][plain]" + opening + "each with its time drawn on it",
		"both --time-format clock":      "Timestamp: 00:00.480.[drawn]Timestamp: 00:01.480.[drawn]" + opening + "each with its time before it and drawn on it",
		"text --time-format number":     "Frame 1.[plain]Frame 2.[plain]" + opening + `each with its number.\n\nWhen?\nReply with one JSON object, in frame numbers`,
	} {
		out := strings.ReplaceAll(flags, " ", "")
		w.expect(0, runLine+roomy+" --timestamps "+flags+" --out "+out)
		if records := w.read(out + "/records.jsonl"); !strings.Contains(records, `"response":"`+want) {
			t.Errorf("%s: want %s in\n%s", flags, want, records)
		}
	}
	w.expect(exitError, runLine+roomy+" --timestamps both --out text", `timestamps was "text"`)
	w.expect(exitError, runLine+roomy+" --out text", `timestamps was "text"`)
	w.expect(exitSomeFailed, runLine+" --timestamps drawn", "does not fit on a frame of 32x32")
	w.expect(0, "ask a.mp4 Why? --model model --frames 2 --timestamps none --time-format clock", "[plain][plain]Why?\n", "--time-format has no effect")
}

func TestFrameNumbersAreScoredAsTimes(t *testing.T) {
	w := newWorkspace(t)
	w.write("q.jsonl", whenRow)
	w.reply = func(context.Context, models.Request) (models.Response, error) {
		return models.Response{Text: "From frame 1 to frame 2."}, nil
	}
	w.expect(0, runLine+" --timestamps text --time-format number")
	if w.expect(0, "score out --json"); w.result().Metrics["miou"].Value != 100 {
		t.Error(w.stdout)
	}
}

func (w *workspace) addSound(name string, seconds int) {
	testvideo.FFmpeg(w, "-y", "-i", "a.mp4", "-f", "lavfi", "-i", fmt.Sprintf("sine=r=%d:d=%d", media.SampleRate, seconds), "-c:v", "copy", "-c:a", "flac", name)
}

func TestSound(t *testing.T) {
	w := newWorkspace(t)
	w.addSound("short.mp4", 2)
	w.addSound("long.mp4", 7)
	w.write("ears/weights", "hears")
	var rows string
	for _, name := range []string{"a", "short", "long"} {
		rows += `{"id":"` + name + `","video":"` + name + `.mp4","question":"What?"}` + "\n"
	}
	w.write("q.jsonl", rows)
	w.reply = recount
	const line = "run q.jsonl --model ears --frames 1 --timestamps none --out "
	has := func(out string, texts ...string) {
		t.Helper()
		for _, text := range texts {
			if !strings.Contains(w.read(out+"/records.jsonl"), text) {
				t.Errorf("no %s in\n%s", text, w.read(out+"/records.jsonl"))
			}
		}
	}
	w.expect(exitSomeFailed, line+"auto", "long.mp4 has 7 seconds of sound, and the model can take 5", "1 of 3 questions failed")
	has("auto", `"a","response":"[plain]What?`, `"short","response":"[plain][2.0 s of sound]What?`)
	w.expect(exitSomeFailed, line+"on --audio on --max-audio 3", "Failed (a): a.mp4", "no audio track", "1 of 3 questions failed")
	has("on", `[3.0 s of sound]`, `{"type":"sound","seconds":3,"of":7}`, `{"type":"sound","seconds":2}`)
	w.expect(0, line+"off --audio off")
	has("off", `"long","response":"[plain]What?`)
	w.expect(exitError, line+"deaf --audio on --model model", "cannot hear")
	w.expect(0, "ask short.mp4 What? --model ears --frames 0 --audio on", "[2.0 s of sound]What?")
}

func TestAudioBenchmarks(t *testing.T) {
	w := newBenchWorkspace(t)
	w.write("ears/weights", "hears")
	w.reply = recount
	const daily = "run daily-omni --data daily-omni --frames 1 --timestamps none --out "
	w.expect(exitSomeFailed, daily+"heard --model ears", "q1_video.mp4", "no audio track")
	testvideo.FFmpeg(t, "-f", "lavfi", "-i", "sine=d=3", "daily-omni/Videos/q1/q1_audio.wav")
	w.expect(0, daily+"heard --model ears")
	w.addSound("omnicompass/videos/v.mp4", 2)
	w.expect(0, "run omnicompass --data omnicompass --track AV --frames 1 --model ears --out av")
	if !strings.Contains(w.read("heard/records.jsonl"), "[3.0 s of sound]") || !strings.Contains(w.read("av/records.jsonl"), "[plain][2.0 s of sound][plain]") {
		t.Error(w.read("heard/records.jsonl"), w.read("av/records.jsonl"))
	}

	w.expect(exitError, daily+"read --model model", "cannot hear", "--subtitles DIR")
	w.write("said/other.srt", twoCues)
	w.expect(exitError, daily+"read --model model --subtitles said", "said has no file for the video")
	w.write("said/q1/q1_video.json", `{"language":"en","cues":[{"start":0.5,"end":1,"text":"A bell."}]}`)
	w.expect(0, daily+"read --model model --subtitles said", "WITH TRANSCRIPTS", "in place of the sound")
	if records := w.read("read/records.jsonl"); !strings.Contains(records, `speech:\n[0.5 - 1 s] A bell.`) || !strings.Contains(records, `{"type":"shared","file":"texts/`) {
		t.Error(records)
	}
	w.write("said/q1/q1_video.json", `{"cues":[]}`)
	w.expect(exitError, daily+"read --model model --subtitles said", "when it was answered")
}

func TestDescriptions(t *testing.T) {
	w := newWorkspace(t)
	w.reply = recount
	w.write("text/weights", "text")
	w.write("q.jsonl", `{"id":"x","video":"x/clip.mp4","question":"What?"}
{"id":"y","video":"y/clip.mp4","question":"What?"}`)
	w.write("told/x/clip.txt", "About x.")
	const line = "run q.jsonl --model text --descriptions told --out out"
	w.expect(exitSomeFailed, line, "Failed (y)", "could belong to another video", "WITH DESCRIPTIONS")
	w.expect(exitSomeFailed, "check q.jsonl --descriptions told", "Remedy: run transcribe or describe again")
	w.write("told/y/clip.txt", "\ufeffAbout y.\r\n")
	w.expect(0, line)
	for _, id := range []string{"x", "y"} {
		if want := `"` + id + `","response":"A description of the video:\nAbout ` + id + `.\n\nWhat?"`; !strings.Contains(w.read("out/records.jsonl"), want) {
			t.Errorf("no %s in\n%s", want, w.read("out/records.jsonl"))
		}
	}
}
