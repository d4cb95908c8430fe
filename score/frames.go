package score

import "regexp"

var frameWord = regexp.MustCompile(`(?i)\b(from )?frames? ?(numbers? )?#?(\d)`)

// readFrameSpan reads a span of frame numbers, or one that is plainly in seconds after all.
func readFrameSpan(text string, whole bool, frames []float64) (Span, bool) {
	span, timed, ok := readSpan(frameWord.ReplaceAllString(text, "$1$3"), whole)
	if timed {
		return span, ok
	}
	return framesToSeconds(span, frames), ok
}

// framesToSeconds gives each number its frame's time. One between two frames, or beyond the first or
// the last, is placed by the spacing there.
func framesToSeconds(span Span, frames []float64) Span {
	for edge, number := range span {
		if len(frames) == 1 {
			span[edge] = frames[0]
		} else if len(frames) > 1 {
			i := int(min(max(number-1, 0), float64(len(frames)-2)))
			span[edge] = max(0, frames[i]+(number-1-float64(i))*(frames[i+1]-frames[i]))
		}
	}
	return span
}
