package main

import (
	"fmt"
	"os"
	"regexp"
	"testing"

	"framewise/internal/testenv"
)

// The folders in testdata/format1 were written by the first version, each with one failed question. The scores are those that it printed.
func TestReleasedFoldersOpenAndResume(t *testing.T) {
	w := newBenchWorkspace(t)
	if err := os.CopyFS("old", os.DirFS(testenv.Root("cmd", "framewise", "testdata", "format1"))); err != nil {
		t.Fatal(err)
	}
	replace := func(name, pattern, with string) {
		w.write(name, regexp.MustCompile(pattern).ReplaceAllString(w.read(name), with))
	}
	for name, c := range map[string]struct {
		line   string
		scores map[string]float64
	}{
		"questions":   {"run q.jsonl --model model --frames 2", map[string]float64{"accuracy": 50}},
		"omnicompass": {benchLine("omnicompass", ""), map[string]float64{"overall.text_image": 83.33, "sg.cs": 75}},
		"vrbench":     {benchLine("vrbench", "--judge judge"), map[string]float64{"accuracy": 85.71, "reasoning": 74, "overall": 79.86}},
	} {
		dir := "old/" + name
		w.expect(exitSomeFailed, "score --json "+dir)
		w.expectMetrics(c.scores)
		w.expect(0, "report "+dir+" --out "+name+".html")

		// The test's videos and image are made anew, by whichever build of FFmpeg is here.
		replace(dir+"/manifest.json", `"ffmpeg": "[^"]*"`, fmt.Sprintf(`"ffmpeg": %q`, pixelSettings()["ffmpeg"]))
		replace(dir+"/records.jsonl", `"video_bytes":\d+`, fmt.Sprint(`"video_bytes":`, len(w.read("a.mp4"))))
		replace(dir+"/records.jsonl", `"attached_bytes":\d+`, fmt.Sprint(`"attached_bytes":`, len(w.read("omnicompass/references/r.png"))))
		w.expect(0, c.line+" --out "+dir, "Resuming")
	}
}
