package bench

import (
	"cmp"
	"encoding/json"
	"errors"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"framewise/internal/rows"
	"framewise/score/official"
)

var omniVideoBench = &benchmark{
	name:       "omnivideobench",
	files:      []string{"data.json", "data.parquet"},
	options:    map[string][]string{"video_only": videoOnly},
	needsAudio: true,
	asking:     []string{"Options are lettered by their position, which mends the few that the data letters A, B, A, B."},
	load:       loadOmniVideoBench,
	official:   &official.OmniVideoBench,
	metrics:    choiceMetrics,
	importRow:  importOmniVideoBench,
	export:     exportOmniVideoBench,
}

// loadOmniVideoBench numbers the questions of each video, since they have no ids. The hub's table has a row for each.
func loadOmniVideoBench(_ *Protocol, path string, add func(Item) error) error {
	type question struct {
		Question string
		Options  []string
		Right    string `json:"correct_option"`
		Type     string `json:"question_type"`
		Audio    string `json:"audio_type"`
	}
	type row struct {
		Video     string
		VideoType string `json:"video_type"`
		Questions []question
		question
	}
	counts := map[string]int{}
	return rows.Decode(path, func(r row) error {
		if r.Questions == nil && r.Question == "" {
			return errors.New(`"questions" is missing`)
		} else if r.Questions == nil {
			r.Questions = []question{r.question}
		}
		name := strings.TrimSuffix(strings.TrimPrefix(r.Video, "videos/"), ".mp4")
		for _, q := range r.Questions {
			err := add(Item{
				ID: name + "_" + strconv.Itoa(counts[name]), Video: "videos/" + name + ".mp4", Task: Choice, Question: q.Question,
				Options: withoutLabels(q.Options), Answer: q.Right, Tags: tags("question_type", q.Type, "audio_type", q.Audio, "video_type", r.VideoType),
			})
			if counts[name]++; err != nil {
				return err
			}
		}
		return nil
	})
}

func importOmniVideoBench(_ int, object []byte, to *importer) error {
	var row struct {
		Video, Question string
		Options         []string
		Answer          string `json:"model_answer"`
		Error           string `json:"error_type"`
	}
	if json.Unmarshal(object, &row) != nil || row.Video == "" {
		return errors.New(`the row has neither "video" and "model_answer", nor "id" and "response"`)
	}
	var reply Reply
	if reply.Text = row.Answer; row.Error != "" {
		reply.Err = errors.New("the imported request failed: " + row.Error)
	}
	id := to.unanswered(row.Video, row.Question, func(item *Item) bool {
		return row.Options == nil || slices.Equal(item.Options, withoutLabels(row.Options))
	})
	return to.add(cmp.Or(id, row.Video+": "+row.Question), reply)
}

func exportOmniVideoBench(_ *Protocol, outcomes []Outcome) []File {
	var results []fields
	for _, o := range outcomes {
		if o.Score.Replied() {
			results = append(results, fields{
				"video": filepath.Base(o.Video), "question": o.Question, "options": lettered(o.Options, "."), "correct_answer": o.Answer,
				"model_answer": o.Reply.Text, "is_correct": o.Score.Value == 1,
			})
		}
	}
	return []File{{Name: "results.json", Value: results}}
}
