package page

import (
	"fmt"
	"io"
	"math"
	"path/filepath"
	"strings"
	"testing"

	"framewise/bench"
	"framewise/report/table"
	"framewise/run"
	"framewise/score"
)

func markdown(b *Board, kind string) (text string) {
	for _, t := range b.Tables {
		if t.Kind == kind {
			text += table.Formats()[1].Write([]*table.Table{t})
		}
	}
	return text
}

func expectText(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if unwanted, negated := strings.CutPrefix(part, "not "); strings.Contains(text, unwanted) == negated {
			t.Errorf("want %q in:\n%s", part, text)
		}
	}
}

func sayA(int, bench.Item) object { return object{"response": "A"} }

func oneChoice(question string) []bench.Item {
	return []bench.Item{{ID: "q", Video: "a.mp4", Task: bench.Choice, Question: question, Options: []string{"x", "y"}, Answer: "A"}}
}

func TestRunsOfOtherQuestionsGetTheirOwnBoards(t *testing.T) {
	t.Chdir(t.TempDir())
	boards := must(boardsOf(nil,
		writeRun("a", oneChoice("Why?"), nil, sayA), writeRun("b", oneChoice("How?"), nil, sayA),
		writeRun("c", oneChoice("Why?"), run.Settings{"benchmark": "vrbench"}, sayA),
		writeRun("unanswered", oneChoice("Why?"), nil, func(int, bench.Item) object { return nil })))
	if len(boards) != 3 || boards[1].Title != "questions.jsonl (b)" || boards[2].Title != "vrbench, article protocol" {
		t.Fatalf("%d boards", len(boards))
	}
	expectText(t, markdown(boards[0], "leaderboard"), "| a | 100.0 | 1 |  |", "| unanswered |  | 0 | INCOMPLETE, 1 missing |", "too few videos")
	expectText(t, markdown(boards[0], "differences"), "unanswered has no answered question in common")
}

func TestNumbersPastAnyRangeStillGiveAPage(t *testing.T) {
	var items []bench.Item
	var replies []string
	for _, n := range []string{strings.Repeat("9", 400), strings.Repeat("9", 308), "1e999", "1.7e308", `"NaN"`, `"Infinity"`} {
		for _, form := range []string{`{"start_time": 1, "end_time": %s}`, "from 1 to %s minutes", "[1, 2, 3, %s]", `{"start_time": %s, "end_time": %[1]s}`} {
			for _, task := range []bench.Task{bench.Temporal, bench.Spatial} {
				items = append(items, bench.Item{ID: fmt.Sprint(len(items)), Video: fmt.Sprint(len(items)), Task: task, Span: score.Span{1, 2}, Boxes: []score.Box{{0, 0, 5, 5}}})
				replies = append(replies, fmt.Sprintf(form, n))
			}
		}
	}
	dir := writeRun(t.TempDir(), items, run.Settings{"timestamps": "shifted", "time_shift": "10"}, func(i int, _ bench.Item) object {
		return object{"response": replies[i], "box_space": []int{32, 32}}
	})
	if _, err := WriteHTML(io.Discard, must(boardsOf(nil, dir)), 1e6); err != nil {
		t.Error(err)
	}
}

func TestOtherJudgesAreNotRanked(t *testing.T) {
	t.Chdir(t.TempDir())
	items := []bench.Item{{ID: "q", Video: "a.mp4", Task: bench.Open, Question: "Why?", Answer: "So."}}
	addJudge(writeRun("low", items, nil, sayA), "strict", object{"id": "q", "response": "<score>0</score>"})
	addJudge(writeRun("high", items, nil, sayA), "kind", object{"id": "q", "response": "<score>3</score>"})
	expectText(t, markdown(must(boardsOf(nil, "low", "high"))[0], "leaderboard"), "| low | 0.0 | 1 |\n| high | 100.0 | 1 |", "Judged scores are not compared", "strict judged low")
}

// The overall scores are the means of their parts, so a figure that was copied wrongly shows.
func TestBuiltInPublishedRowsAddUp(t *testing.T) {
	for _, p := range BuiltInPublished() {
		s := p.scores
		off := s["overall"] - (s["accuracy"]+s["reasoning"])/2 + s["overall.cs"] - (s["tg.cs"]+s["sg.cs"]+s["qa.cs"])/3
		board := Board{entries: []*entry{{Results: &run.Results{Protocol: must(bench.Choose(p.benchmark, p.options))}}}}
		p.place = func(err error) error { return err }
		if matched, err := board.matching([]Published{p}); math.Abs(off) > 0.07 || len(s) < 3 || len(matched) != 1 || p.source == "" {
			t.Errorf("%+v: off by %.2f, %v", p, off, err)
		}
	}
}

func TestPublishedRowsStandOnlyBesideTheirLike(t *testing.T) {
	leaderboard := func(settings run.Settings) string {
		items := append(oneChoice("Why?"), oneChoice("Why?")...)
		items[0].Group, items[0].Prompt, items[1].Group, items[1].Prompt, items[1].ID = "g", "qa.text", "g", "qa.text_image", "r"
		return markdown(must(boardsOf(BuiltInPublished(), writeRun(filepath.Join(t.TempDir(), "ours"), items, settings, sayA)))[0], "leaderboard")
	}
	expectText(t, leaderboard(run.Settings{"benchmark": "omnicompass", "track": "VL"}), "| Gemini-3.8-Flash | 69.1 |", `published \[1\], 64 frames`, "were not measured here", "not 78.2", "not 42.8")
	expectText(t, leaderboard(run.Settings{"benchmark": "omnicompass", "track": "AV"}), "| Gemini-3.8-Flash | 78.2 |", "not 69.1")
	expectText(t, leaderboard(run.Settings{"benchmark": "omnicompass", "track": "AV", "video_only": "on"}), "video only", "not Gemini")
	expectText(t, leaderboard(run.Settings{"benchmark": "omnicompass", "track": "AV", "transcripts": "said"}), "with transcripts", "not Gemini")
	expectText(t, leaderboard(run.Settings{"benchmark": "omnicompass", "track": "AV", "descriptions": "told", "frames": "0"}), "with descriptions, no frames", "not Gemini")
	expectText(t, leaderboard(run.Settings{"benchmark": "omnicompass", "track": "AV", "audio": "on", "max_audio": "60"}), "sound cut at 60 s", "Gemini")
	expectText(t, leaderboard(run.Settings{"benchmark": "vrbench"}), "| GPT-4o | 81.2 |", "not 68.7")
	expectText(t, leaderboard(run.Settings{"benchmark": "vrbench", "protocol": "release"}), "not GPT-4o")
}
