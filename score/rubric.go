package score

import (
	"errors"
	"fmt"
	"strings"

	"framewise/models"
)

// Rubric says which marks a judge gives, and what they come to.
type Rubric struct {
	Name  string // of its prompt
	Marks []Mark
	Top   float64 // the highest mark; the lowest is 0
	Pass  float64 // if set, the score is 1 from this mark up, and otherwise 0
}

// Mark is one of a judge's marks, given as <tag>7</tag>.
type Mark struct {
	Tags   []string // the first is ours; others let a benchmark's own wording be used
	Weight float64  // those of a rubric add up to 1
}

// ForJudge returns the part of a reply that a judge is shown. With none, the reply scores 0 unjudged.
func ForJudge(response models.Response) (text string, ok bool) {
	text, concluded := response.AfterReasoning()
	text = strings.TrimSpace(text)
	return text, concluded && text != "" && response.Stop != models.Refused
}

// Read turns a judge's reply into a score from 0 to 1. A reply that lacks a mark is an error, never a 0.
func (r Rubric) Read(verdict models.Response) (float64, error) {
	text, ok := ForJudge(verdict)
	if !ok {
		return 0, errors.New("the judge refused, said nothing, or was cut off while reasoning")
	}
	text = fold(text)
	var total float64
	for _, mark := range r.Marks {
		value, ok := r.markIn(mark.find(text, len(r.Marks) == 1))
		if !ok {
			return 0, fmt.Errorf("the judge gave no <%s> mark from 0 to %v", mark.Tags[0], r.Top)
		}
		total += value * mark.Weight
	}
	switch {
	case r.Pass == 0:
		return total / r.Top, nil
	case total >= r.Pass:
		return 1, nil
	}
	return 0, nil
}

// find returns what the last whole pair of the mark's tags holds. A lone mark may come without them.
func (m Mark) find(text string, alone bool) string {
	for _, tag := range m.Tags {
		if end := strings.LastIndex(text, "</"+tag+">"); end >= 0 {
			if start := strings.LastIndex(text[:end], "<"+tag+">"); start >= 0 {
				return text[start+len(tag)+2 : end]
			}
		}
	}
	if alone {
		return text
	}
	return ""
}

// markIn reads "8", "[8]" and "8/10", but not the "0-10" of an echoed pattern.
func (r Rubric) markIn(text string) (float64, bool) {
	text = strings.Trim(text, " \t\n[]*.")
	found := numbers(text)
	if len(found) == 0 || found[0].start > 0 || found[0].isTime() || found[0].value > r.Top {
		return 0, false
	}
	rest := strings.TrimSpace(text[found[0].end:])
	outOf := len(found) == 2 && found[1].value == r.Top && found[1].end == len(text) && (rest[0] == '/' || strings.HasPrefix(rest, "out of"))
	return found[0].value, rest == "" || outOf
}
