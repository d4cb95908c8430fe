package report

import (
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"framewise/bench"
	"framewise/models"
	"framewise/run"
	"framewise/score"
)

// answered grades the replies that reply gives, by the item's place; an empty one is missing. Frames are at 0, 2, ... 18 s.
func answered(benchmark string, settings run.Settings, items []bench.Item, reply func(i int) string) *run.Results {
	all := run.Settings{"benchmark": benchmark, "frames": "10"}
	maps.Copy(all, settings)
	replies := map[string]bench.Reply{}
	for i, item := range items {
		r := bench.Reply{Response: models.Response{ID: item.ID, Text: reply(i)}}
		if all["frames"] == "10" {
			r.FrameTimes = []float64{0, 2, 4, 6, 8, 10, 12, 14, 16, 18}
		}
		if r.Text != "" {
			replies[item.ID] = r
		}
	}
	return run.Grade(must(bench.Reopen(all)), slices.Clone(items), replies)
}

// choices are four to a video, and A is right.
func choices(count int) (items []bench.Item) {
	for i := range count {
		items = append(items, bench.Item{ID: fmt.Sprint("q", i), Video: fmt.Sprint(i/4, ".mp4"), Task: bench.Choice, Options: []string{"red", "blue"}, Answer: "A"})
	}
	return items
}

func rightIf(right func(i int) bool) func(int) string {
	return func(i int) string { return map[bool]string{true: "A", false: "B"}[right(i)] }
}

func always(reply string) func(int) string { return func(int) string { return reply } }

func compared(runs ...*run.Results) *Comparison {
	return must(Compare(strings.Split("abcdefgh", "")[:len(runs)], runs))
}

func near(a, b float64) bool { return math.Abs(a-b) < 1e-9 }

func TestOnlyCommonQuestionsAreCompared(t *testing.T) {
	items := choices(40)
	first := answered("", nil, items, rightIf(func(i int) bool { return i < 20 }))
	items[0].Answer, items[1].Question, items[2].Video, items[3].Video = "B", "Which?", "other.mp4", "moved/0.webm"
	slices.Reverse(items)
	second := answered("", nil, items, func(place int) string {
		if i := 39 - place; i < 36 {
			return rightIf(func(i int) bool { return i != 3 && i < 23 })(i)
		}
		return ""
	})
	c := compared(first, second)
	got, d := c.Runs[1], c.Metrics[bench.Accuracy]
	if diff := cmp.Diff([][]string{{"q20", "q21", "q22"}, {"q3"}, {"q0", "q1", "q2"}}, [][]string{got.Gained, got.Lost, got.Conflicts}); diff != "" {
		t.Error(diff)
	}
	if c.Runs[0].Unanswered != 0 || !strings.Contains(c.Text(), "INCOMPLETE, with failed or missing questions left out: b (4).") {
		t.Error(c.Text())
	}
	if got.Common != 33 || d.N != 33 || d.Videos != 9 || !near(d.First, 1700./33) || !near(d.Value, 200./33) || c.Runs[0].Metrics[bench.Accuracy].Value != 50 {
		t.Errorf("%+v", d)
	}
	if !strings.Contains(c.Text(), `left out: 3, such as "q0"`) {
		t.Error(c.Text())
	}
}

func TestRunsThatCannotBeCompared(t *testing.T) {
	items, others := choices(8), choices(8)
	for i := range others {
		others[i].Question = "Which?"
	}
	for want, other := range map[string]*run.Results{
		"a is a run of a question file, and b of video-mme": answered("video-mme", nil, items, always("A")),
		"no answered question in common":                    answered("", nil, items, always("")),
		`ids such as "q0" have another question`:            answered("", nil, others, always("A")),
	} {
		if _, err := Compare([]string{"a", "b"}, []*run.Results{answered("", nil, items, always("A")), other}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestTooFewVideosGiveNoTest(t *testing.T) {
	c := compared(answered("", nil, choices(16), always("B")), answered("", nil, choices(16), always("A")))
	want := `{"accuracy":{"value":100,"low":-100,"high":100,"n":16,"videos":4,"first":0,"other":100,"p":null,"p_holm":null}}`
	if got := string(must(json.Marshal(c.Metrics))); got != want || !strings.Contains(c.Text(), "Too few videos") {
		t.Errorf("%s\n%s", got, c.Text())
	}
}

// A refusal takes its question out of one setting's score and of the consistency score, in both runs.
func TestGroupsStayTogether(t *testing.T) {
	var items []bench.Item
	for _, item := range choices(3) {
		for _, setting := range []string{"text", "text_image"} {
			member := item
			member.ID, member.Group, member.Prompt = item.ID+setting, item.ID, "qa."+setting
			items = append(items, member)
		}
	}
	first := answered("omnicompass", nil, items, rightIf(func(i int) bool { return i != 5 }))
	items[2].Question = "Which?"
	second := answered("omnicompass", nil, items, always("A"))
	second.Outcomes[0].Score = score.Score{Status: score.Refused}
	c, got := compared(first, second), map[string][2]float64{}
	for _, name := range []string{"qa.text", "qa.text_image", "qa.cs"} {
		got[name] = [2]float64{c.Metrics[name].Value, float64(c.Metrics[name].N)}
	}
	if diff := cmp.Diff(map[string][2]float64{"qa.text": {0, 1}, "qa.text_image": {50, 2}, "qa.cs": {100, 1}}, got); diff != "" || len(c.Runs[1].Lost) > 0 {
		t.Error(diff, c.Runs[1].Lost)
	}
}

func TestJudgesMustBeTheSame(t *testing.T) {
	judged := func(protocol string, mark float64, judge *run.Judge) *run.Results {
		r := answered("vrbench", run.Settings{"protocol": protocol}, choices(24), always("<Answer> A"))
		if r.Judge = judge; judge != nil {
			for i := range r.Outcomes {
				r.Outcomes[i].Judgement = score.Score{Status: score.Graded, Value: mark}
			}
		}
		return r
	}
	judge := func(folder, revision, rubric string) *run.Judge {
		return &run.Judge{Model: folder, Settings: run.Settings{"prompt.judge.unique": rubric}, ModelSettings: run.Settings{"revision": revision}}
	}
	first := judged("article", 0.5, judge("here", "1", "Mark it."))
	if d := compared(first, judged("article", 0.7, judge("moved", "1", "Mark it."))).Metrics; !near(d["reasoning"].Value, 20) || !near(d["overall"].Value, 10) {
		t.Errorf("%+v", d)
	}
	for want, other := range map[string]*run.Results{
		"in revision":            judged("article", 0.7, judge("here", "2", "Mark it.")),
		"in prompt.judge.unique": judged("article", 0.7, judge("here", "1", "Be kind.")),
		"other rubrics":          judged("release", 0.7, judge("here", "1", "Mark it.")),
		"only one":               judged("article", 0.7, nil),
	} {
		if c := compared(first, other); len(c.Metrics) != 1 || c.Metrics[bench.Accuracy] == nil || !strings.Contains(c.Text(), want) {
			t.Errorf("%s: %s", want, c.Text())
		}
	}
}

// VRBench's own parser reads this reply as A.
func TestRunsAreReadByOneParser(t *testing.T) {
	reply := always("Therefore a fight starts. The answer is B")
	careful, official := answered("vrbench", nil, choices(8), reply), answered("vrbench", run.Settings{"protocol": "release"}, choices(8), reply)
	if d := compared(careful, official).Metrics[bench.Accuracy]; d.Value != 0 || d.Other != 0 || official.Outcomes[0].Score.Value != 1 {
		t.Errorf("%+v", d)
	}
	if d := compared(official, careful).Metrics[bench.Accuracy]; d.Value != 0 || d.Other != 100 {
		t.Errorf("%+v", d)
	}
}

// spans are each from 10 s to 14 s, on a video of their own.
func spans(count int) (items []bench.Item) {
	for i := range count {
		items = append(items, bench.Item{ID: fmt.Sprint(i), Video: fmt.Sprint(i), Task: bench.Temporal, Span: score.Span{10, 14}})
	}
	return items
}

func TestHowFarSpansMoved(t *testing.T) {
	late := func(seconds int, settings run.Settings) *run.Results {
		return answered("", settings, spans(40), always(fmt.Sprintf("[%d, %d]", 10+seconds, 14+seconds)))
	}
	shifted := late(9, run.Settings{"timestamps": "shifted", "time_shift": "10"})
	c := compared(late(0, nil), late(5, run.Settings{"timestamps": "text", "seed": "1"}), late(1, run.Settings{"timestamps": "text"}), shifted,
		answered("", run.Settings{"timestamps": "shifted", "time_shift": "3", "time_format": "number"}, spans(40), always("[9, 11]"))) // the truth is frames 6 to 8
	for want, m := range map[string]*Movement{
		"c 8.0 of 10 seconds": c.Runs[3].Shift, "a 3.0 of 3 frames": c.Runs[4].Shift, " 9.0 of 10 seconds": Summarize(shifted, false).Shift,
	} {
		if got := fmt.Sprintf("%s %.1f of %g %s", m.Against, m.Mean, m.Shift, m.Unit); got != want || !near(m.Median, m.Mean) || *m.Low >= m.Mean || *m.Low < m.Mean-1 {
			t.Errorf("got %s, want %s: %+v", got, want, m)
		}
	}
	if c.Runs[2].Shift != nil || c.Runs[0].Settings["timestamps"] != "native" || !strings.Contains(c.Text(), "+10 seconds") {
		t.Error(c.Text())
	}
}

func TestEvidenceCoverage(t *testing.T) {
	items := choices(40)
	for i := range items[:30] {
		if items[i].Span = (score.Span{3, 4}); i >= 10 {
			items[i].Span = score.Span{4.5, 5.5}
		}
	}
	reply := rightIf(func(i int) bool { return i < 15 })
	s := Summarize(answered("", nil, items, reply), false)
	seen, unseen := s.Evidence.Seen[bench.Accuracy], s.Evidence.Unseen[bench.Accuracy]
	if share := s.Evidence.Share; !near(share.Value, 100./3) || share.N != 30 || seen.Value != 100 || seen.N != 10 || unseen.Value != 25 || unseen.N != 20 {
		t.Error(s.Table())
	}
	if blind := Summarize(answered("", run.Settings{"frames": "0"}, items, reply), false).Evidence; blind.Share.Value != 0 || len(blind.Seen) > 0 {
		t.Errorf("%+v", blind)
	}
	if imported := Summarize(answered("", run.Settings{"frames": ""}, items, reply), false).Evidence; imported != nil {
		t.Errorf("%+v", imported)
	}
}

func TestComparisonText(t *testing.T) {
	items := choices(80)
	for i := range items {
		items[i].Span = score.Span{float64(i%2) + 3.5, float64(i%2) + 4.5}
	}
	prompt := strings.Repeat("Look closely. ", 9)
	runs := []*run.Results{
		answered("", run.Settings{"prompt.choice": prompt + "Reply."}, items, rightIf(func(i int) bool { return i%2 == 0 })),
		answered("", run.Settings{"prompt.choice": prompt + "Think\x1b[2J.", "timestamps": "drawn"}, items, rightIf(func(i int) bool { return i%2 == 0 || i%7 < 2 })),
		answered("", run.Settings{"prompt.choice": prompt + "Reply.", "frames": "0"}, items, rightIf(func(i int) bool { return i%3 == 0 })),
	}
	two := `run  answered  unread  common  gained    lost  evidence seen
a          80       0       -       -       -          50.0%
b          80       0      80      12       0          50.0%

setting        a                                          b
prompt.choice  …sely. Look closely. Look closely. Reply.  …. Look closely. Look closely. Think�[2J.
timestamps     native                                     drawn

          first  second  difference  95% interval         p  Holm's p  questions  videos
accuracy   50.0    65.0       +15.0   +8.1 to +21.9  <0.001    <0.001         80      20

Differences are from a, in points, on the questions that both runs answered.
Holm's p corrects for all runs' tests: 1 on main metrics. Intervals are not corrected.
`
	if diff := cmp.Diff(two, compared(runs[:2]...).Text()); diff != "" {
		t.Error(diff)
	}
	c := compared(runs...)
	if text := c.Text(); !strings.Contains(text, "\nb    prompt.choice [2], timestamps drawn\nc    frames 0\n[1] Look closely.") ||
		!strings.Contains(text, "\n[2] …. Look") || !strings.Contains(text, "\nc          33.8   23.8 to  45.4       -16.2  -23.1 to  -9.4") {
		t.Error(text)
	}
	if b, last := c.Runs[1].Differences[bench.Accuracy], c.Metrics[bench.Accuracy]; min(*b.PHolm, *last.PHolm) != 2*min(*b.P, *last.P) {
		t.Error(*b.P, *b.PHolm, *last.P, *last.PHolm)
	}
}
