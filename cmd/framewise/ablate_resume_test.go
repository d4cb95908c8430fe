package main

import (
	"slices"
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
