package bench

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"framewise/internal/fspath"
	"framewise/internal/rows"
	"framewise/score"
	"framewise/score/official"
)

var vStar = &benchmark{
	name:      "v-star",
	files:     []string{"V_STaR_test.json"},
	published: Settings{"fps": "1"},
	defaults:  Settings{"frames": "128"},
	asking:    []string{"--frames caps the frames of a long video. Boxes are asked for and read in the space that --boxes declares, and converted."},
	scoring:   []string{"The authors' judge is Qwen2.5-72B-Instruct. A judgement that fails is left out, not counted as wrong, and an empty answer to what keeps its item in the IoU means."},
	load:      loadVStar,
	official:  &official.VStar,
	rubric:    questionFile.rubric,
	metrics:   vStarMetrics(),
	measure:   measureVStar,
	importRow: importVStar,
	export:    exportVStar,
}

// vStarRequests are an item's five, in order, each with the field that the authors store its answer in.
var vStarRequests = []struct{ name, field string }{
	{"what", "answer_vqa"}, {"when1", "answer_temporal"}, {"where1", "answer_spatial"}, {"when2", "answer_temporal_2"}, {"where2", "answer_spatial_2"},
}

var apThresholds = []float64{0.1, 0.3, 0.5, 0.7, 0.9}

type vStarBox struct{ Timestamp, XMin, YMin, XMax, YMax float64 }

// UnmarshalJSON also takes the older form, {"<second>_<frame>": {...}}.
func (b *vStarBox) UnmarshalJSON(data []byte) error {
	type plain vStarBox
	var older map[string]plain
	if json.Unmarshal(data, &older) != nil || len(older) != 1 {
		return json.Unmarshal(data, (*plain)(b))
	}
	key := slices.Collect(maps.Keys(older))[0]
	second, _, _ := strings.Cut(key, "_")
	*b = vStarBox(older[key])
	return json.Unmarshal([]byte(second), &b.Timestamp)
}

func loadVStar(_ *Protocol, path string, add func(Item) error) error {
	type row struct {
		Vid                      json.RawMessage
		Domain, Question, Answer string
		FPS                      float64
		Frames                   float64 `json:"frame_count"`
		Width, Height            int
		When                     string `json:"temporal_question"`
		Where1                   string `json:"spatial_question"`
		Where2                   string `json:"spatial_question_2"`
		Timestamps               score.Span
		BBoxes                   []vStarBox
	}
	position := -1
	return rows.Decode(path, func(r row) error {
		if position++; min(r.Width, r.Height) < 1 || r.FPS <= 0 {
			return errors.New("the row lacks a width, a height or an fps")
		}
		video, err := rows.Scalar(r.Vid)
		duration := math.Round(100*r.Frames/r.FPS) / 100
		item := Item{
			Video: "videos/" + video + ".mp4", Group: strconv.Itoa(position), Answer: r.Answer, Span: r.Timestamps, Duration: duration, Size: [2]int{r.Width, r.Height},
			Tags: tags("domain", r.Domain, "duration", lengthGroup(duration, 60, 180)),
		}
		for _, b := range r.BBoxes {
			item.Boxes = append(item.Boxes, score.Box{b.XMin, b.YMin, b.XMax, b.YMax}.Scaled(item.Size, grid))
			item.BoxTimes = append(item.BoxTimes, b.Timestamp)
		}
		for i, request := range vStarRequests {
			item.ID, item.Prompt = item.Group+"."+request.name, request.name
			item.Task, item.Question = []Task{Open, Temporal, Spatial, Temporal, Spatial}[i], []string{r.Question, r.When, r.Where1, r.When, r.Where2}[i]
			err = cmp.Or(err, add(item))
		}
		return err
	})
}

// lgm is the mean of -ln(1 - x), which is infinite at 1.
func lgm(means []float64) (total float64) {
	for _, x := range means {
		total -= math.Log(1 - x)
	}
	return total / float64(len(means))
}

func vStarMetrics() []Metric {
	both := []string{"what", "when1", "where1", "what", "when2", "where2"}
	metrics := []Metric{meanOf("mam", true, both...), {Name: "mlgm", Of: both, Combine: lgm}, mainMetric("what")}
	for i, chain := range []string{"1", "2"} {
		parts := both[3*i : 3*i+3]
		metrics = append(metrics, meanOf("am"+chain, false, parts...), Metric{Name: "lgm" + chain, Of: parts, Combine: lgm}, Metric{Name: parts[1], Main: i == 0})
		metrics = append(append(metrics, recallMetrics(parts[1]+".")...), Metric{Name: parts[2], Main: i == 0})
		for _, threshold := range apThresholds {
			metrics = append(metrics, Metric{Name: fmt.Sprint(parts[2], ".ap@", threshold)})
		}
		for _, joint := range []string{"what+when", "what+where", "when+where", "what+when+where"} {
			metrics = append(metrics, Metric{Name: "joint" + chain + "." + joint})
		}
	}
	return metrics
}

func measureVStar(_ *Protocol, group []Outcome, note noter) {
	what := group[0].Judgement
	if what.Status == score.Graded {
		note("what", what.Value)
	}
	for i, chain := range []string{"1", "2"} {
		when, where := group[1+2*i].Score, group[2+2*i].Score
		if when.Replied() {
			note("when"+chain, when.Value)
			noteRecalls("when"+chain+".", when.Value, note)
		}
		if !where.Replied() {
			continue
		}
		note("where"+chain, where.Value)
		for _, threshold := range apThresholds {
			var hits float64
			for j, box := range where.Boxes {
				hits += oneIf(box.IoU(group[0].Boxes[j]) >= threshold)
			}
			note(fmt.Sprint("where", chain, ".ap@", threshold), hits/float64(max(1, len(where.Boxes))))
		}
		if !when.Replied() {
			continue
		}
		joint, timely, placed := "joint"+chain+".", oneIf(when.Value >= 0.3), oneIf(where.Value >= 0.1)
		if note(joint+"when+where", timely*placed); what.Status == score.Graded {
			note(joint+"what+when", what.Value*timely)
			note(joint+"what+where", what.Value*placed)
			note(joint+"what+when+where", what.Value*timely*placed)
		}
	}
}

// importVStar reads the annotation file with answers added. Its boxes are in the source's pixels.
func importVStar(position int, object []byte, to *importer) error {
	row, err := rows.Parse(object)
	for _, request := range vStarRequests {
		id, value := strconv.Itoa(position)+"."+request.name, row[request.field]
		if value == nil || err != nil {
			continue
		}
		var reply Reply
		if reply.Text, err = rows.Scalar(value); err != nil {
			reply.Text = string(value)
		}
		if item := to.byID[id]; item != nil {
			if video, _ := row.Text("vid"); video != fspath.Stem(item.Video) {
				return fmt.Errorf("the row is about the video %q, and item %d about %q: the rows must be the benchmark's, in its order", video, position, fspath.Stem(item.Video))
			}
			reply.BoxSpace = item.Size
		}
		err = to.add(id, reply)
	}
	return err
}

func exportVStar(_ *Protocol, outcomes []Outcome) []File {
	var all []fields
	for group := range groups(outcomes) {
		item := group[0].Item
		var truth []fields
		for i, box := range item.Boxes {
			b := box.Scaled(grid, item.Size)
			truth = append(truth, fields{"timestamp": item.BoxTimes[i], "xmin": b[0], "ymin": b[1], "xmax": b[2], "ymax": b[3]})
		}
		row := fields{
			"vid": fspath.Stem(item.Video), "domain": item.Tags["domain"], "question": item.Question, "answer": item.Answer, "timestamps": item.Span, "bboxes": truth,
			"width": item.Size[0], "height": item.Size[1], "fps": 100, "frame_count": math.Round(100 * item.Duration), // only their ratio is read
		}
		for i, o := range group {
			boxes := fields{}
			for j, box := range o.Score.Boxes {
				boxes[decimal(item.BoxTimes[j], 6)] = box.Scaled(grid, item.Size)
			}
			answer := map[Task]any{Open: o.Reply.Text, Spatial: boxes, Temporal: []float64{}}[o.Task]
			if o.Task == Temporal && o.Score.Status == score.Graded {
				answer = o.Score.Span
			}
			if o.Score.Replied() {
				row[vStarRequests[i].field] = answer
			}
		}
		all = append(all, row)
	}
	return []File{{Name: "results.json", Value: all}}
}
