// Package bench defines the benchmarks, each in one file: its rows, prompts, metrics and output format.
package bench

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"slices"

	"framewise/score"
)

// Task is a kind of question.
type Task string

// The tasks.
const (
	Choice   Task = "choice"   // Answer is the right option's letter
	Temporal Task = "temporal" // Span is the answer
	Spatial  Task = "spatial"  // Boxes are the answer
	Open     Task = "open"     // Answer is a reference text, for a judge
	Unscored Task = "unscored" // there is no Answer
)

// Item is one request to a model, with its right answer. A run folder stores it in this form.
type Item struct {
	ID       string   `json:"id"`
	Video    string   `json:"video"`
	Task     Task     `json:"task"`
	Question string   `json:"question"`
	Options  []string `json:"options,omitempty"`
	// Prompt names its template, if that is not its task's.
	Prompt string `json:"prompt,omitempty"`
	// Group is shared by neighbouring items that are scored together, such as one question in two settings.
	Group string            `json:"group,omitempty"`
	Tags  map[string]string `json:"tags,omitempty"`

	Answer    string      `json:"answer,omitempty"`
	Span      score.Span  `json:"span,omitzero"`
	Boxes     []score.Box `json:"boxes,omitempty"`
	BoxTimes  []float64   `json:"box_times,omitempty"`
	Reference string      `json:"reference,omitempty"` // a right option in prose, for a judge
	Steps     []string    `json:"steps,omitempty"`     // the reasoning that leads to it

	Image         string  `json:"image,omitempty"`
	Subtitles     string  `json:"subtitles,omitempty"`
	SubtitleStart float64 `json:"subtitle_start,omitempty"` // the subtitles' time at the video's start

	// What the benchmark says of the video.
	Duration float64 `json:"duration,omitempty"`
	Size     [2]int  `json:"size,omitzero"`
	Summary  string  `json:"-"` // a run folder stores it once for each video
}

// Scorer returns what grades the item's reply carefully, with any boxes on the grid.
func (item *Item) Scorer() score.Scorer { return item.scorer(score.Parser{}, [2]int{}, nil) }

func (item *Item) scorer(parser score.Parser, boxSpace [2]int, numbered []float64) score.Scorer {
	switch item.Task {
	case Choice:
		return score.Choice{Options: item.Options, Right: item.Answer, Parser: parser}
	case Temporal:
		return score.Interval{Right: item.Span, Parser: parser, Frames: numbered}
	case Spatial:
		return score.Region{Right: item.Boxes, Times: item.BoxTimes, Space: boxSpace, Parser: parser}
	}
	return score.Ungraded{}
}

// ByVideo groups items by video, in order of first appearance.
func ByVideo(items []Item) [][]Item {
	var groups [][]Item
	place := map[string]int{}
	for _, item := range items {
		if _, seen := place[item.Video]; !seen {
			place[item.Video] = len(groups)
			groups = append(groups, nil)
		}
		groups[place[item.Video]] = append(groups[place[item.Video]], item)
	}
	return groups
}

// Limit keeps all the items of count videos, in their order. The choice depends only on the seed and
// the videos' names, and a larger count extends a smaller one.
func Limit(items []Item, count int, seed uint64) []Item {
	type lot struct {
		video  string
		number [sha256.Size]byte
	}
	var lots []lot
	for _, group := range ByVideo(items) {
		lots = append(lots, lot{group[0].Video, sha256.Sum256(fmt.Append(nil, seed, "/", group[0].Video))})
	}
	slices.SortFunc(lots, func(a, b lot) int { return bytes.Compare(a.number[:], b.number[:]) })
	kept := map[string]bool{}
	for _, drawn := range lots[:min(count, len(lots))] {
		kept[drawn.video] = true
	}
	return slices.DeleteFunc(slices.Clone(items), func(item Item) bool { return !kept[item.Video] })
}
