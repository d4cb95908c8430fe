package bench

import (
	"regexp"
	"slices"
	"strings"

	"framewise/score"
)

// Evidence is where in its video the answer to a question can be seen.
type Evidence []score.Span

// Evidence is the item's span, stretched to its box times, or else the times in its steps. It is empty if the data gives none.
func (item *Item) Evidence() (evidence Evidence) {
	if span := item.Span; span != (score.Span{}) {
		for _, second := range item.BoxTimes {
			span = score.Span{min(span[0], second), max(span[1], second)}
		}
		return Evidence{span}
	}
	for _, step := range item.Steps {
		evidence = append(evidence, stepSpans(step)...)
	}
	return evidence
}

// Seen reports whether one of the frames, given in seconds, lies in one of the spans, ends included.
func (e Evidence) Seen(frameTimes []float64) bool {
	return slices.ContainsFunc(e, func(span score.Span) bool {
		return slices.ContainsFunc(frameTimes, func(second float64) bool { return span[0] <= second && second <= span[1] })
	})
}

const clockPattern = `(\d+(?::\d+){1,2}(?:\.\d+)?)`

var clockRange = regexp.MustCompile(clockPattern + `\s*(-+>|→|[-–—~]|to)\s*` + clockPattern)

// stepSpans reads marks such as [00:07:14->00:07:54]. With neither an arrow nor a bracket, "9:00 to 17:00" is part of the story.
func stepSpans(step string) (spans []score.Span) {
	colon := strings.IndexByte(step, ':')
	if colon < 0 {
		return nil
	}
	from := len(strings.TrimRight(step[:colon], "0123456789")) // the pattern is slow on the prose before
	for _, at := range clockRange.FindAllStringSubmatchIndex(step[from:], -1) {
		part := func(i int) string { return step[from+at[2*i] : from+at[2*i+1]] }
		start, _ := score.ParseTime(part(1))
		end, _ := score.ParseTime(part(3))
		before := step[:from+at[0]]
		bracketed := strings.LastIndexAny(before, "[(") > strings.LastIndexAny(before, "])")
		if start <= end && (bracketed || strings.ContainsAny(part(2), ">→")) {
			spans = append(spans, score.Span{start, end})
		}
	}
	return spans
}
