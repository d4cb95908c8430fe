package bench

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"strconv"
	"strings"

	"framewise/internal/fspath"
	"framewise/internal/rows"
	"framewise/score/official"
)

var dailyOmni = &benchmark{
	name:       "daily-omni",
	files:      []string{"qa.json"},
	options:    map[string][]string{"video_only": videoOnly},
	needsAudio: true,
	soundBeside: func(video string) string {
		return filepath.Join(filepath.Dir(video), strings.TrimSuffix(fspath.Stem(video), "_video")+"_audio.wav")
	},
	load:      loadDailyOmni,
	official:  &official.DailyOmni,
	metrics:   choiceMetrics,
	importRow: importDailyOmni,
	export:    exportDailyOmni,
}

// loadDailyOmni takes a row's position for its id.
func loadDailyOmni(_ *Protocol, path string, add func(Item) error) error {
	type row struct {
		Question, Answer, Type string
		Choice                 []string
		Video                  string `json:"video_id"`
		Category               string `json:"video_category"`
		Duration               string `json:"video_duration"`
	}
	position := -1
	return rows.Decode(path, func(r row) error {
		position++
		return add(Item{
			ID: strconv.Itoa(position), Video: "Videos/" + r.Video + "/" + r.Video + "_video.mp4", Task: Choice, Question: r.Question,
			Options: withoutLabels(r.Choice), Answer: r.Answer, Tags: tags("type", r.Type, "video_category", r.Category, "duration", r.Duration),
		})
	})
}

func dailyOmniVideo(item *Item) string { return strings.TrimSuffix(fspath.Stem(item.Video), "_video") }

func importDailyOmni(_ int, object []byte, to *importer) error {
	var row struct {
		Position *int   `json:"item_index"`
		Video    string `json:"video_id"`
		Output   string `json:"raw_output"` // saved only on request
		Letter   string `json:"predicted_answer"`
		Failed   bool   `json:"api_call_failed"`
		Reason   string
	}
	if json.Unmarshal(object, &row) != nil || row.Position == nil {
		return errors.New(`the row has neither "item_index", nor "id" and "response"`)
	}
	id := strconv.Itoa(*row.Position)
	if item := to.byID[id]; item != nil && row.Video != dailyOmniVideo(item) {
		return fmt.Errorf("the row is about the video %q, and question %s about %q: it is from another version of qa.json", row.Video, id, dailyOmniVideo(item))
	}
	var reply Reply
	if reply.Text = cmp.Or(row.Output, row.Letter); row.Failed {
		reply.Err = errors.New("the imported request failed: " + row.Reason)
	}
	return to.add(id, reply)
}

func exportDailyOmni(_ *Protocol, outcomes []Outcome) []File {
	file := File{Name: "item_results.jsonl"}
	for _, o := range outcomes {
		file.Rows = append(file.Rows, fields{
			"item_index": json.Number(o.ID), "video_id": dailyOmniVideo(o.Item), "question": o.Question, "choices": lettered(o.Options, ". "), "correct_answer": o.Answer,
			"predicted_answer": o.Score.Answer, "is_correct": o.Score.Value == 1, "api_call_failed": !o.Score.Replied(), "raw_output": o.Reply.Text,
			"qa_type": o.Tags["type"], "video_category": o.Tags["video_category"], "video_duration": o.Tags["duration"],
		})
	}
	return []File{file}
}
