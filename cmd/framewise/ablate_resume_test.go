package main

import (
	"slices"
	"strings"
	"testing"

	"framewise/run"
)

func TestAVariantKeepsItsAnswersUnderOtherLists(t *testing.T) {
	w := newWorkspace(t)
	const line = "ablate q.jsonl --model model "
	w.expect(0, line+"--out out --frames 2 --timestamps none,text")
	w.expect(0, line+"--out out --frames 2,4 --timestamps none,text --dry-run --json", `"answered": 8`, `"requests": 8`)
	w.expect(0, line+"--out out --frames 2,4 --timestamps none,text", "8 of 16 questions are answered")
	w.expect(0, line+"--out out --timestamps text,none --frames 4,2", "16 of 16 questions are answered")
	want := []string{"out/frames-4_timestamps-text", "out/timestamps-text", "out/frames-4_timestamps-none", "out/timestamps-none"}
	if got, err := run.Expand([]string{"out"}); err != nil || !slices.Equal(got, want) {
		t.Fatal(got, err)
	}
	w.expect(exitError, line+"--out out --frames 3 --timestamps none,text", `frames was "2"`)

	w.expect(0, line+"--out s1 --shard 1/2 --frames 2,4 --timestamps none,text")
	w.expect(0, line+"--out s2 --shard 2/2 --timestamps none,text --frames 2,4")
	w.expect(0, "merge s1 s2 --out joined")
	if got, want := w.sortedRecords("joined/frames-4_timestamps-text"), w.sortedRecords(want[0]); !slices.Equal(got, want) {
		t.Error(got, want)
	}
}

func TestAblationOfTextAgainstNone(t *testing.T) {
	w := newBenchWorkspace(t)
	w.reply = recount
	w.write("text/video_7.srt", "1\n00:00:00,000 --> 00:00:01,000\nGood morning.\n")
	w.write("text/video_7.txt", "A shop opens.")
	const line = "ablate omnivideobench --data omnivideobench --model model --frames 1 --audio off --out out "
	for flag, text := range map[string]string{"subtitles": "Good morning.", "descriptions": "A shop opens."} {
		w.expect(0, line+"--"+flag+" off,text")
		dirs, _ := run.Expand([]string{"out"})
		if len(dirs) != 2 || strings.Contains(w.read(dirs[0]+"/records.jsonl"), text) || !strings.Contains(w.read(dirs[1]+"/records.jsonl"), text) {
			t.Errorf("--%s: the text is not in the second of %v alone", flag, dirs)
		}
	}
}
