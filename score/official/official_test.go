package official

import (
	"fmt"
	"strings"
	"testing"

	"framewise/internal/rows"
	"framewise/internal/testenv"
	"framewise/models"
	"framewise/score"
)

func TestVRBenchExtractorCases(t *testing.T) {
	type row struct {
		Response string
		Letter   string `json:"reference_letter"`
	}
	cases := 0
	err := rows.Decode(testenv.Shared(t, "annotations", "vrbench", "extractor_cases.jsonl"), func(r row) error {
		if cases++; VRBench.Letter(r.Response) != r.Letter {
			t.Errorf("%q is read as %q, want %q", r.Response, VRBench.Letter(r.Response), r.Letter)
		}
		return nil
	})
	if err != nil || cases != 27 {
		t.Fatal(err, cases)
	}
}

func TestKnownDefects(t *testing.T) {
	for _, c := range []struct {
		score.Parser
		text, want string
	}{
		{VideoMME, "Best answer: C", "B"}, {VideoMME, "Answer: C", "C"}, {VideoMME, "no idea", ""},
		{LongVideoBench, "Answer: C", "A"}, {LongVideoBench, "Best answer: E", "E"},
		{DailyOmni, "Answer: B", "A"}, {DailyOmni, " b", "B"}, {DailyOmni, "(B)", ""},
		{OmniVideoBench, "B) text", ""}, {OmniVideoBench, "b. text", "B"}, {OmniVideoBench, `So \boxed{(C)}`, "C"},
		{OmniCompass, "B, a dog", "A"},
	} {
		if got := c.Letter(c.text); got != c.want {
			t.Errorf("%q is read as %q, want %q", c.text, got, c.want)
		}
	}
}

// scorers are every way to read a reply, the careful ones included.
func scorers() (all []score.Scorer) {
	boxes := []score.Box{{1, 2, 3, 4}, {5, 6, 7, 8}}
	for _, parser := range []score.Parser{{}, VRBench, VideoMME, LongVideoBench, DailyOmni, OmniVideoBench, OmniCompass} {
		all = append(all, score.Choice{Options: []string{"x", "y"}, Right: "A", Parser: parser})
	}
	for _, parser := range []score.Parser{{}, OmniCompass, VStar} {
		all = append(all, score.Interval{Right: score.Span{1, 2}, Parser: parser}, score.Region{Right: boxes, Parser: parser})
	}
	return append(all, score.Region{Right: boxes, Times: []float64{1, 2}})
}

func FuzzParsers(f *testing.F) {
	f.Add("a.\n b \n final: é C1,0")
	f.Add(`{"start_time": "1", "start_bbox": [1,2,3,4], "end_time": 1e999, "end_bbox": [true,6,7,8]} from 1:00 to 2:00`)
	f.Fuzz(func(t *testing.T, text string) {
		for _, scorer := range scorers() {
			if s := scorer.Score(models.Response{Text: text}); !(0 <= s.Value && s.Value <= 1) {
				t.Fatalf("%+v gives %+v", scorer, s)
			}
		}
	})
}

// BenchmarkLongReplies shows that the time for a byte does not grow with the reply, on the loops that models fall into.
func BenchmarkLongReplies(b *testing.B) {
	for _, piece := range []string{"She opens it ", "start 1 ", `{"x":`, "[1,2,3,4] ", "1:", "answer: ", "a\n", "1 min ",
		"1", " ", "{", "(B) or ", "x x ", "a\u0301", "答案是", "<think>", "b.", "from 1 to 0 ", `{"x":"\\`} {
		for _, size := range []int{1 << 16, 1 << 20} {
			response := models.Response{Text: strings.Repeat(piece, size/len(piece))}
			b.Run(fmt.Sprintf("%q/%d", piece, size), func(b *testing.B) {
				b.SetBytes(int64(size))
				for b.Loop() {
					for _, scorer := range scorers() {
						scorer.Score(response)
					}
				}
			})
		}
	}
}
