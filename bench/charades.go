package bench

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"path/filepath"
	"strconv"
	"strings"

	"framewise/internal/fspath"
	"framewise/internal/rows"
	"framewise/score"
)

var charadesSTA = &benchmark{
	name:    "charades-sta",
	files:   []string{"charades_sta_test.txt", "test-00000-of-00001.parquet"},
	scoring: []string{"The benchmark has no prompt or parser of its own. A span that ends before it starts is unparsed; lmms-eval swaps its ends."},
	load:    loadCharades,
	metrics: temporalMetrics,
	importRow: func(_ int, object []byte, to *importer) error {
		return eachAnswer(object, func(key string, reply json.RawMessage) error {
			// A query that the benchmark repeats has one key, and one reply for all its copies.
			err := to.addText(to.charadesID(key), reply)
			for id := to.charadesID(key); err == nil && id != key; id = to.charadesID(key) {
				err = to.addText(id, reply)
			}
			return err
		})
	},
	export: func(_ *Protocol, outcomes []Outcome) []File {
		replies := fields{}
		for _, o := range outcomes {
			if o.Score.Replied() {
				replies[fmt.Sprintf("%s>>>%s>>>[%v, %v]", filepath.Base(o.Video), o.Question, o.Span[0], o.Span[1])] = o.Reply.Text
			}
		}
		return []File{{Name: "predictions.json", Value: replies}}
	},
}

// loadCharades numbers the queries of each video, since they have no ids.
func loadCharades(_ *Protocol, path string, add func(Item) error) error {
	counts := map[string]int{}
	addQuery := func(video, query string, span score.Span) error {
		counts[video]++
		return add(Item{ID: video + "_" + strconv.Itoa(counts[video]-1), Video: "Charades_v1_480/" + video + ".mp4", Task: Temporal, Question: strings.TrimSpace(query), Span: span})
	}
	if !strings.EqualFold(filepath.Ext(path), ".txt") {
		type row struct {
			Video, Caption string
			Timestamp      score.Span
		}
		return rows.Decode(path, func(r row) error { return addQuery(fspath.Stem(r.Video), r.Caption, r.Timestamp) })
	}
	text, err := rows.ReadText(path)
	for i, line := range strings.Split(string(text), "\n") {
		if err != nil || strings.TrimSpace(line) == "" {
			continue
		}
		head, query, _ := strings.Cut(line, "##")
		words := append(strings.Fields(head), "", "", "")
		start, hasStart := score.ParseTime(words[1])
		end, hasEnd := score.ParseTime(words[2])
		if !hasStart || !hasEnd || words[3] != "" {
			return rows.At(path, i+1, errors.New("the line is not of the form VIDEO START END##QUERY"))
		}
		err = rows.At(path, i+1, addQuery(words[0], query, score.Span{start, end}))
	}
	return err
}

// charadesSeparator stands between the video, the query and the true span in lmms-eval's keys.
const charadesSeparator = ">>>"

// charadesID returns the first unanswered item that such a key names, or with none the key.
func (to *importer) charadesID(key string) string {
	var span score.Span
	parts := strings.Split(key, charadesSeparator)
	if len(parts) != 3 || json.Unmarshal([]byte(parts[2]), &span) != nil {
		return key
	}
	return cmp.Or(to.unanswered(parts[0], parts[1], func(item *Item) bool {
		return max(math.Abs(span[0]-item.Span[0]), math.Abs(span[1]-item.Span[1])) < 0.05 // its table may hold times less exactly
	}), key)
}
