package main

import (
	"encoding/base64"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestReportEmbedsTheFramesOfMergedShards(t *testing.T) {
	w := newWorkspace(t)
	w.expect(0, "run q.jsonl --model model --frames 3 --shard 1/2 --out one")
	w.expect(0, "run q.jsonl --model model --frames 3 --shard 2/2 --out two")
	w.expect(0, "merge one two --out whole")
	w.expect(0, "report whole", "Wrote report.html")
	sheets, _ := filepath.Glob("one/thumbnails/*.jpg")
	if len(sheets) != 1 || strings.Count(w.read("report.html"), base64.StdEncoding.EncodeToString([]byte(w.read(sheets[0])))) != 1 {
		t.Errorf("%v is not in the page once", sheets)
	}
	if err := os.RemoveAll("whole/thumbnails"); err != nil {
		t.Fatal(err)
	}
	w.expect(0, "report whole", "Wrote report.html")
}

func TestReportExportsTables(t *testing.T) {
	w := newWorkspace(t)
	w.expect(0, "ablate q.jsonl --model model --frames 2 --timestamps none,text --out times")
	w.expect(0, "report times --format csv", "q.jsonl,leaderboard,timestamps-text,66.66666667,,,4\n")
	w.expect(0, "report times --format markdown --table differences,resources", "| timestamps-text | +0.0 |", "| all 2 variants | a fake |")
	w.expect(0, "report times --out new/t.tex")
	w.expect(0, "report times --out new/t.tex --table all")
	if text := w.read("new/t.tex"); !strings.Contains(text, `colour & timestamps-none & $100.0$ & $2$ \\`) {
		t.Error(text)
	}
	w.expect(1, "report times --format csv --table shift", "nothing for the table shift")

	w.write("theirs.csv", "\ufeffID;Benchmark;Source;Accuracy\r\nRival;q.jsonl;A paper;61,5\r\nOther;vrbench;A paper;50\r\n")
	w.expect(0, "report times --format markdown --published theirs.csv", `| Rival | 61.5 |  | published \[1\] |`, `\[1\] A paper`, "theirs.csv:3: Other is not shown")
	for row, cause := range map[string]string{`"source":"s","top1":5`: `no metric "top1"`, `"source":"s","accuracy":"NaN"`: "percentage", `"accuracy":5`: `"source"`} {
		w.write("theirs.jsonl", `{"id":"Rival","benchmark":"q.jsonl",`+row+"}\n")
		w.expect(1, "report times --published theirs.jsonl", "theirs.jsonl:1", cause)
	}
}

func TestReportReplacesOnlyItsOwnFiles(t *testing.T) {
	w := newWorkspace(t)
	w.expect(0, "run q.jsonl --model model --frames 0 --out blind")
	for _, name := range []string{"report.html", "README.md", "q.csv", "paper.tex"} {
		w.write(name, "mine")
		if w.expect(1, "report blind --out "+name, "choose another --out"); w.read(name) != "mine" {
			t.Errorf("%s was replaced", name)
		}
	}
	for _, flags := range []string{"--out blind/records.jsonl", "--out a.md --format csv", "--format pdf", "--table time", "--format csv --table x", "--max-size 0"} {
		w.expect(2, "report blind "+flags)
	}
	w.expect(1, "report model --out new.html", "model is not a run folder")
}
