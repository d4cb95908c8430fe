package main

import (
	"encoding/json"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"framewise/internal/testenv"
	"framewise/internal/testmodel"
	"framewise/internal/testvideo"
	"framewise/media"
	"framewise/sampler/worker"
	"framewise/transcribe"
)

func newSpeechWorkspace(t *testing.T) *workspace {
	w := newWorkspace(t)
	w.write("whisper/README", "")
	if err := testmodel.SmallWhisper().Write("whisper", true); err != nil {
		t.Fatal(err)
	}
	testvideo.FFmpeg(t, "-f", "lavfi", "-i", `aevalsrc=0.3*sin(2000*t)*lt(mod(t\,0.5)\,0.2):d=12:s=16000`, "beeps.wav")
	return w
}

func TestTranscribeFormatsAgree(t *testing.T) {
	w := newSpeechWorkspace(t)
	w.expect(0, "transcribe beeps.wav --model whisper --language de --json --out one.vtt")
	var got transcribe.JSON
	if err := json.Unmarshal([]byte(w.stdout), &got); err != nil || got.Language != "de" || len(got.Cues) == 0 {
		t.Fatal(err, w.stdout)
	}
	w.expect(0, "transcribe beeps.wav --model whisper --language de")
	for _, text := range []string{w.stdout, w.read("one.vtt")} {
		cues, err := media.ParseSubtitles([]byte(text))
		if err != nil || len(cues) != len(got.Cues) || cues[0].End.Seconds() != got.Cues[0].End || cues[0].Text != got.Cues[0].Text {
			t.Errorf("%v\n%s\nis not %v", err, text, got.Cues)
		}
	}
	w.expect(exitError, "transcribe a.mp4 --model whisper", "a.mp4: it has no audio track")
	w.expect(exitError, "transcribe gone.mp4 --model whisper", "gone.mp4")
	w.expect(exitUsage, "transcribe beeps.wav --model whisper --language German", "choose from de en")
	for _, flags := range []string{"a.mp4", "--format txt", "--out a.vtt --format srt", "--device gpu"} {
		w.expect(exitUsage, "transcribe --model whisper beeps.wav "+flags)
	}
}

func TestTranscribeFolder(t *testing.T) {
	w := newSpeechWorkspace(t)
	beeps := w.read("beeps.wav")
	for name, content := range map[string]string{
		"one.wav": beeps, "-deep/two.1.WAV": beeps, "cut.wav": beeps[:9000], "mute.mp4": w.read("a.mp4"), "one.webm": beeps, "notes.txt": "", "._one.wav": "",
	} {
		w.write("films/"+name, content)
	}
	const line = "transcribe films --model whisper --out out --format json"
	w.expect(exitSomeFailed, line, "films/cut.wav: the file is cut off", "films/mute.mp4: it has no audio track",
		"films/one.webm: its transcript would have the same name", "2 transcribed, 0 already done, 3 failed")
	if one := w.read("out/one.json"); !strings.Contains(one, `"start"`) || one != w.read("out/-deep/two.1.json") || w.read("out/cut.json") != "" {
		t.Errorf("out/one.json is %s", one)
	}
	w.write("out/one.json", `{"cues":[{"start":1.001,"end":2,"text":"corrected"}]}`)
	w.write("films/cut.wav", beeps)
	w.expect(exitSomeFailed, line+" --json", "1 transcribed, 2 already done, 2 failed", `"text": "corrected"`, `"start": 1.001`)
	w.write("out/one.json", "\ufeff"+`{"cues":[{"start":1.001,"end":2,"text":"saved in Notepad"}]}`+"\r\n")
	w.expect(exitSomeFailed, line+" --json", "0 transcribed, 3 already done, 2 failed", `"text": "saved in Notepad"`)

	if err := testmodel.SmallWhisper().Write("whisper", false); err != nil {
		t.Fatal(err)
	}
	w.expect(exitError, line, "transcripts by another model")
}

func TestLostDecodingProcessIsAnError(t *testing.T) {
	for script, want := range map[string]string{"kill -KILL $$": "crashed", "exec sleep 60": "no progress"} {
		if _, err := worker.OpenTrack(t.Context(), []string{"sh", "-c", script}, time.Second); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v", script, err)
		}
	}
}

// Sessions refuse to open there if any node would fall back to the CPU.
func TestTranscribeOnNullDevices(t *testing.T) {
	w := newSpeechWorkspace(t)
	w.write("films/1.wav", w.read("beeps.wav"))
	w.write("films/2.wav", w.read("beeps.wav"))
	if err := testmodel.LargeWhisper(4).Write("whisper", false); err != nil {
		t.Fatal(err)
	}
	program, _ := os.Executable()
	command := exec.Command(program, "transcribe", "films", "--model", "whisper", "--out", "out", "--device", "cuda")
	command.Env = append(testenv.NullDevice(t), "NULL_CUDA_DEVICES=2", "NULL_CUDA_TRACE=trace", "NULL_CUDA_DISCARD=65536")
	if output, err := command.CombinedOutput(); err != nil || !strings.Contains(w.read("trace"), "\nreplay ") {
		t.Errorf("%v, or no graph was replayed\n%s", err, output)
	}
}
