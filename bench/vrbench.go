package bench

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"framewise/internal/fspath"
	"framewise/internal/rows"
	"framewise/score"
	"framewise/score/official"
)

var vrbench = &benchmark{
	name:      "vrbench",
	files:     []string{"VRBench_eval.jsonl", "VRBench_debug.jsonl"},
	options:   map[string][]string{"protocol": {"article", "release"}, "summary": {"on", "off"}},
	published: Settings{"frames": "16", "sampling": "vrbench", "frame_size": "224x224", "temperature": "1", "max_tokens": "1024", "summary": "on"},
	defaults:  Settings{"frames": "32", "temperature": "0"},
	prepare: func(p *Protocol) error {
		if p.Settings["protocol"] == "release" {
			p.defaults, p.Official, p.metrics = nil, true, slices.Insert(overAllTypes(""), 1, mainMetric(Accuracy))
			p.scoring = append(p.scoring, "The judge gets the reference answer and steps in their own places, which the released script swaps. A judgement that fails is left out, not counted as 0.")
		}
		return nil
	},
	asking:    []string{"Frames carry times wherever the model's own input format has them; the authors' frames carry none."},
	scoring:   []string{"The authors' judge is DeepSeek-V3. Ours sees only what follows any reasoning block, and a reply with nothing there scores 0."},
	load:      loadVRBench,
	official:  &official.VRBench,
	rubric:    vrbenchRubric,
	metrics:   slices.Concat([]Metric{meanOf("overall", true, Accuracy, "reasoning"), mainMetric(Accuracy), mainMetric("reasoning")}, overAllTypes(".all_types")),
	measure:   measureVRBench,
	importRow: importVRBench,
	export:    exportVRBench,
}

func loadVRBench(_ *Protocol, path string, add func(Item) error) error {
	type row struct {
		ID      string `json:"video_id"`
		Summary string `json:"video_summary"`
		MCQ     map[string]struct {
			Question, Answer string
			Options          map[string]string
			Reference        string          `json:"original_answer"`
			Type             string          `json:"reasoning_type"`
			Steps            json.RawMessage `json:"reasoning_process"`
		}
	}
	return rows.Decode(path, func(r row) error {
		if r.ID == "" {
			return errors.New(`"video_id" is missing`)
		}
		for _, key := range byNumber(r.MCQ) {
			q := r.MCQ[key]
			item := Item{
				ID: r.ID + "_" + key, Video: r.ID + ".mp4", Task: Choice, Prompt: "steps", Question: q.Question, Answer: strings.TrimSpace(q.Answer),
				Reference: q.Reference, Summary: r.Summary, Tags: tags("type", strings.TrimSpace(q.Type)),
			}
			for i := range min(len(q.Options), maxOptions) {
				option, ok := q.Options[score.Letter(i)]
				if item.Options = append(item.Options, option); !ok {
					return fmt.Errorf("%s has no option %s", item.ID, score.Letter(i))
				}
			}
			var numbered map[string]string
			if text, err := rows.Scalar(q.Steps); err == nil && text != "" {
				item.Steps = []string{text}
			} else if err != nil && json.Unmarshal(q.Steps, &numbered) != nil && json.Unmarshal(q.Steps, &item.Steps) != nil {
				return fmt.Errorf("the reasoning_process of %s is not steps of text", item.ID)
			}
			for _, number := range byNumber(numbered) {
				item.Steps = append(item.Steps, numbered[number])
			}
			if err := add(item); err != nil {
				return err
			}
		}
		return nil
	})
}

// byNumber sorts keys that differ in their numbers, so that qa2 comes before qa10.
func byNumber[V any](values map[string]V) []string {
	return slices.SortedFunc(maps.Keys(values), func(a, b string) int { return cmp.Or(len(a)-len(b), cmp.Compare(a, b)) })
}

func marks(closeness string, closenessWeight, logicWeight float64) []score.Mark {
	all := []score.Mark{
		{Tags: []string{closeness}, Weight: closenessWeight}, {Tags: []string{"logical_consistency"}, Weight: logicWeight},
		{Tags: []string{"factual_accuracy"}, Weight: 0.1}, {Tags: []string{"clarity", "process_clarity"}, Weight: 0.1},
	}
	return slices.DeleteFunc(all, func(mark score.Mark) bool { return mark.Weight == 0 })
}

var (
	uniqueRubric           = score.Rubric{Name: "judge.unique", Top: 10, Marks: marks("step_matching", 0.4, 0.4)}
	openEndedRubric        = score.Rubric{Name: "judge.open_ended", Top: 10, Marks: marks("", 0, 0.8)}
	releaseOpenEndedRubric = score.Rubric{Name: "judge.open_ended.release", Top: 10, Marks: marks("relevance", 0.4, 0.4)}
)

func vrbenchRubric(p *Protocol, item *Item) *score.Rubric {
	if p.Settings["answer"] == likelihood { // there is no reasoning to judge
		return nil
	}
	switch item.Tags["type"] {
	case "Event Attribution", "Implicit Inference", "Logical Linkage", "Multi-element Inference":
		return &uniqueRubric
	case "Hypothetical Reasoning", "Event Prediction":
		if p.Settings["protocol"] == "release" {
			return &releaseOpenEndedRubric
		}
		return &openEndedRubric
	}
	return nil
}

// overAllTypes has the release's denominator, in which the types that are not judged are zeros. It scales
// the mean by the share of the others, so that a judgement that failed adds no weight to those zeros.
func overAllTypes(suffix string) []Metric {
	return []Metric{
		{"overall" + suffix, []string{"reasoning", "has_rubric", Accuracy}, func(m []float64) float64 { return (m[0]*m[1] + m[2]) / 2 }, suffix == ""},
		{"reasoning" + suffix, []string{"reasoning", "has_rubric"}, func(m []float64) float64 { return m[0] * m[1] }, suffix == ""},
	}
}

func measureVRBench(p *Protocol, group []Outcome, note noter) {
	measureTask(p, group, note)
	judgement := group[0].Judgement
	if judgement.Status != "" {
		note("has_rubric", oneIf(judgement.Status != score.Unscored))
	}
	if judgement.Status == score.Graded {
		note("reasoning", judgement.Value)
	}
}

func importVRBench(_ int, object []byte, to *importer) error {
	var row struct {
		ID      string                     `json:"video_id"`
		Results map[string]json.RawMessage `json:"mcq_result"`
	}
	if json.Unmarshal(object, &row) != nil || row.Results == nil {
		return errors.New(`the row has neither "video_id" and "mcq_result", nor "id" and "response"`)
	}
	for _, key := range byNumber(row.Results) {
		if err := to.addText(row.ID+"_"+key, row.Results[key]); err != nil {
			return err
		}
	}
	return nil
}

func exportVRBench(_ *Protocol, outcomes []Outcome) []File {
	replies, judgements := File{Name: "inference.jsonl"}, File{Name: "evaluation.jsonl"}
	for video := range runs(outcomes, func(a, b *Outcome) bool { return a.Video == b.Video }) {
		id, results := fspath.Stem(video[0].Video), fields{}
		for _, o := range video {
			if o.Score.Replied() {
				results[strings.TrimPrefix(o.ID, id+"_")] = []string{o.Reply.Text}
			}
			row := fields{
				"id": []string{o.ID}, "question": []string{o.Question}, "answer": []string{o.Reference}, "procedure": []string{strings.Join(o.Steps, "\n")},
				"type": []string{o.Tags["type"]}, "steps_and_answer": []string{o.Reply.Text}, "rate": "", "reason": "", "eval_response": o.Verdict,
			}
			if o.Judgement.Status == score.Graded {
				row["rate"] = decimal(10*o.Judgement.Value, 10)
			}
			if o.Judgement.Status == score.Graded || o.Judgement.Status == score.Unscored {
				judgements.Rows = append(judgements.Rows, row)
			}
		}
		replies.Rows = append(replies.Rows, fields{"video_id": id, "mcq_result": results})
	}
	if judgements.Rows == nil {
		return []File{replies}
	}
	return []File{replies, judgements}
}
