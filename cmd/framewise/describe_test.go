package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"framewise/describe"
	"framewise/internal/testmodel"
	"framewise/internal/testvideo"
	"framewise/models"
)

// narrator names a clip's colour, and gives as a summary the colours and the numbered words in its prompt.
type narrator struct {
	mu                sync.Mutex
	captions, longest int
	stopAfter         int
}

var marks = regexp.MustCompile(`\b(red|green|blue|w\d+)\b`)

func (n *narrator) reply(_ context.Context, r models.Request) (models.Response, error) {
	n.mu.Lock()
	defer n.mu.Unlock()
	clip := r.Parts[0].Clip
	if clip == nil {
		n.longest = max(n.longest, len(r.Parts[0].Text)+r.MaxTokens)
		return models.Response{Text: "<think>red</think>Told " + strings.Join(marks.FindAllString(r.Parts[0].Text, -1), " ")}, nil
	}
	if n.captions == n.stopAfter && n.stopAfter > 0 {
		return models.Response{}, errors.New("the device is gone")
	}
	n.captions++
	pixel := clip.Frames[0].RGB[:3]
	return models.Response{Text: "All\n" + []string{"red", "green", "blue"}[slices.Index(pixel, slices.Max(pixel))]}, nil
}

// newFilms has films/one.mp4: red for 2 s, green for 4 s and blue for 2 s.
func newFilms(t *testing.T) (*workspace, *narrator) {
	w, n := newWorkspace(t), &narrator{}
	w.reply = n.reply
	w.write("films/notes.txt", "")
	testvideo.FFmpeg(t, "-filter_complex", "color=red:64x48:d=2[a];color=green:64x48:d=4[b];color=blue:64x48:d=2[c];[a][b][c]concat=3", "films/one.mp4")
	return w, n
}

const describeFilms = "describe films --model model --min-segment 1s --max-segment 2s --chapter 4s --out d"

func TestDescribeShots(t *testing.T) {
	w, _ := newFilms(t)
	w.expect(0, "describe films/one.mp4 --shots", "2      2.000      6.000")
	w.write("films/bad.mp4", "no video")
	w.write("films/._one.mp4", "attributes that macOS left")
	w.expect(exitSomeFailed, "describe films --shots --json", "films/bad.mp4: not a video")
	var got struct {
		Videos []describe.Shots
		Failed []failedVideo
	}
	if err := json.Unmarshal([]byte(w.stdout), &got); err != nil || len(got.Failed) != 1 || len(got.Videos[0].Shots) != 3 || got.Videos[0].Duration.Seconds() != 8 {
		t.Errorf("%v in %s", err, w.stdout)
	}
	w.expect(exitError, "describe films/bad.mp4 --shots", "films/bad.mp4: not a video")
	w.expect(exitUsage, "describe films", "--model")
	w.expect(exitUsage, "ask a.mp4 Why?", "--model")
}

func TestShotsChildThatCrashesOrHangs(t *testing.T) {
	for script, want := range map[string]string{"kill -SEGV $$": "v.mp4: the decoding process crashed", "exec sleep 60": "v.mp4: the decoding process stalled"} {
		patience := map[bool]time.Duration{true: time.Minute, false: 100 * time.Millisecond}[strings.HasPrefix(script, "kill")]
		if _, err := shotsFromChild(t.Context(), "v.mp4", patience, "sh", "-c", script); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v", script, err)
		}
	}
}

func TestDescribeResumes(t *testing.T) {
	w, n := newFilms(t)
	n.stopAfter = 3
	w.expect(exitError, describeFilms, "the device is gone")
	if w.read("d/one.txt")+w.read("d/one.json") != "" {
		t.Error("an unfinished description was written")
	}
	const log = "d/.describe/logs/one.jsonl"
	w.write(log, w.read(log)+`{"key":"capt`) // as a kill leaves it
	w.expect(exitError, describeFilms+" --frames 2 --seed 1", `frames was "4", is now "2"`, `seed was "0", is now "1"`)
	n.stopAfter = 0
	w.expect(0, describeFilms, "d/one.txt")
	const want = `[0.0 - 8.0 s] Whole video: Told red green green blue

[0.0 - 4.0 s] Chapter 1: Told red green
[0.0 - 2.0 s] Seen: All red
[2.0 - 4.0 s] Seen: All green

[4.0 - 8.0 s] Chapter 2: Told green blue
[4.0 - 6.0 s] Seen: All green
[6.0 - 8.0 s] Seen: All blue
`
	if got := w.read("d/one.txt"); got != want || n.captions != 4 {
		t.Errorf("%d captions gave\n%s", n.captions, got)
	}
	loads := w.loads
	if w.expect(0, describeFilms+" --detail film"); w.read("d/one.txt") != want[:strings.Index(want, "\n")+1] || w.loads != loads {
		t.Errorf("%d more loads gave\n%s", w.loads-loads, w.read("d/one.txt"))
	}
	if w.expect(0, strings.NewReplacer("films", "films/one.mp4", "--out d", "").Replace(describeFilms)); w.stdout != want {
		t.Errorf("printed\n%s", w.stdout)
	}
	w.write("model/weights", "other")
	w.expect(exitError, describeFilms, `revision was "1", is now "other"`)
}

func TestDescribeOverwritesNothing(t *testing.T) {
	w, _ := newFilms(t)
	for _, name := range []string{"twin.mp4", "twin.mov", "sub/one.mp4", "noted.mp4"} {
		w.write("films/"+name, w.read("a.mp4"))
	}
	w.write("films/bad.mp4", "no video")
	w.write("d/noted.txt", "my notes")
	w.expect(exitSomeFailed, describeFilms, "twin.mov and twin.mp4 would share twin.txt", "films/bad.mp4: not a video", "d/noted.txt is not from", "4 of 6 videos failed")
	first := w.read("d/one.txt")
	w.write("one.mkv", w.read("a.mp4"))
	w.expect(exitError, strings.Replace(describeFilms, "films", "one.mkv", 1), "another file (one.mp4")
	if first == "" || w.read("d/one.txt") != first || w.read("d/sub/one.txt") == "" || w.read("d/twin.txt") != "" || w.read("d/noted.txt") != "my notes" {
		t.Error("the wrong files were written")
	}
	w.write("films/bad.mp4", w.read("a.mp4"))
	w.expect(exitSomeFailed, describeFilms, "d/bad.txt")
}

func TestDescribeWithSummarizer(t *testing.T) {
	w, n := newFilms(t)
	w.write("writer/weights", "text")
	w.expect(exitError, "describe films --model writer --out d", "give it as --summarizer")
	w.expect(exitUsage, describeFilms+" --summarizer openai:x", "the summarizer", "--summarizer-base-url")
	w.expect(0, describeFilms+" --summarizer writer --json")
	var got struct{ Videos []describe.Description }
	if err := json.Unmarshal([]byte(w.stdout), &got); err != nil || got.Videos[0].Settings["summaries"].ModelSettings["revision"] != "text" || n.captions != 4 {
		t.Errorf("%d captions, and %v in %s", n.captions, err, w.stdout)
	}
	w.expect(exitError, describeFilms, "summaries made with other settings")
}

func TestDescribeWithoutAnswers(t *testing.T) {
	w, n := newFilms(t)
	w.reply = func(ctx context.Context, r models.Request) (models.Response, error) {
		if r.ID == "caption 2 4" {
			return models.Response{Stop: models.Refused, Text: "I cannot."}, nil
		} else if strings.HasPrefix(r.ID, "summary") {
			return models.Response{Stop: models.CutOff, InReasoning: true, Text: "Well"}, nil
		}
		return n.reply(ctx, r)
	}
	w.expect(exitSomeFailed, describeFilms, "no summary of", "still reasoning")
	w.reply = n.reply
	if w.expect(0, describeFilms, "1 of its captions"); !strings.Contains(w.read("d/one.txt"), "[2.0 - 4.0 s] Seen: (not described)") {
		t.Error(w.read("d/one.txt"))
	}
}

func TestDescribeFitsTheContext(t *testing.T) {
	w, n := newFilms(t)
	subtitles, words := "WEBVTT\n", []string{}
	for i := range 40 {
		words = append(words, fmt.Sprint("w", i))
		subtitles += fmt.Sprintf("\n00:%06.3f --> 00:%06.3f\n%s %s\n", float64(i)/5, float64(i+1)/5, strings.Repeat("blah ", 3*i*(i%7)), words[i])
	}
	w.write("speech/one.vtt", subtitles)
	w.expect(0, describeFilms+" --subtitles speech --context 1024")
	film, _, _ := strings.Cut(w.read("d/one.txt"), "\n")
	if got := regexp.MustCompile(`w\d+`).FindAllString(film, -1); !slices.Equal(got, words) || n.longest > 1024 {
		t.Errorf("prompts of up to %d gave %s", n.longest, film)
	}
	w.write("speech/one.vtt", "WEBVTT\n\n00:06.500 --> 00:07.000\nw99\n")
	w.expect(0, describeFilms+" --subtitles speech --context 1024")
	if text := w.read("d/one.txt"); !strings.HasSuffix(text, "Seen: All blue\n[6.5 - 7.0 s] Said: w99\n") || !strings.Contains(text, "green blue w99") || n.captions != 4 {
		t.Errorf("%d captions gave\n%s", n.captions, text)
	}
	_ = os.RemoveAll("d")
	w.reply = func(context.Context, models.Request) (models.Response, error) {
		return models.Response{Text: strings.Repeat("on and ", 200)}, nil
	}
	w.expect(exitSomeFailed, describeFilms+" --subtitles speech --context 1024", "get no shorter")
}

func TestDescribeHears(t *testing.T) {
	w, _ := newFilms(t)
	testvideo.FFmpeg(t, "-i", "a.mp4", "-filter_complex", "anoisesrc=d=2:seed=1,tremolo=f=3:d=1", "-c:v", "copy", "films/tone.mp4")
	w.write("speech/other.srt", "")
	w.expect(exitSomeFailed, describeFilms+" --subtitles speech", "d/one.txt", "speech has no file for the video films/tone.mp4")

	if err := cmp.Or(os.RemoveAll("d"), os.Mkdir("ears", 0o700), testmodel.SmallWhisper().Write("ears", true)); err != nil {
		t.Fatal(err)
	}
	var alone, described struct{ Cues, Transcript []describe.Cue }
	w.expect(0, describeFilms+" --transcriber ears", "d/one.txt")
	text := w.read("d/tone.json")
	w.expect(0, "transcribe films/tone.mp4 --model ears --json")
	if err := cmp.Or(json.Unmarshal([]byte(w.stdout), &alone), json.Unmarshal([]byte(text), &described)); err != nil {
		t.Fatal(err)
	}
	if len(alone.Cues) == 0 || len(alone.Cues) != len(described.Transcript) || alone.Cues[0].Span != described.Transcript[0].Span || strings.Contains(w.read("d/one.txt"), "Said") {
		t.Errorf("transcribed %v, and described %v", alone.Cues, described.Transcript)
	}
	if w.expect(0, describeFilms+" --transcriber ears"); strings.Contains(w.stderr, "Running") {
		t.Errorf("a finished folder loaded a model: %s", w.stderr)
	}
	w.expect(exitError, describeFilms, `speech was "transcriber", is now "none"`)
}
