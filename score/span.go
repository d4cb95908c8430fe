package score

import (
	"strings"

	"framewise/models"
)

// Span is a start and an end, in seconds.
type Span [2]float64

// IoU is the overlap over the whole extent, and 0 if there is no extent.
func (s Span) IoU(other Span) float64 {
	extent := max(s[1], other[1]) - min(s[0], other[0])
	if extent <= 0 {
		return 0
	}
	return max(0, min(s[1], other[1])-max(s[0], other[0])) / extent
}

// Interval grades the answer to "when?".
type Interval struct {
	Right  Span
	Parser Parser
	// Frames, if any, are the times of frames that the reply was asked to name by their numbers, from 1.
	Frames []float64
}

// Score gives the IoU of the span that the reply states.
func (i Interval) Score(response models.Response) Score {
	return grade(response, i.Parser.Span != nil, func(text string, whole bool) (s Score, ok bool) {
		switch {
		case i.Parser.Span != nil:
			s.Span, ok = i.Parser.Span(text)
			s.Span = framesToSeconds(s.Span, i.Frames)
		case len(i.Frames) > 0:
			s.Span, ok = readFrameSpan(text, whole, i.Frames)
		default:
			s.Span, _, ok = readSpan(text, whole)
		}
		s.Value = s.Span.IoU(i.Right)
		return s, ok
	})
}

// fold brings a reply to the form that numbers reads.
func fold(text string) string { return strings.ToLower(plain(text)) }

// How surely two neighbouring numbers are a span.
const (
	unrelated = iota
	possible  // "2-1", which counts only if the reply has no other number
	stated    // "from 75 to 102", "12-20 s", "[12, 20]", "starts at 12 and ends at 20"
)

// readSpan takes the first span stated after the last "answer" or, with none, the last one stated.
// It is timed if it has a unit or a clock's form.
func readSpan(text string, whole bool) (span Span, timed, ok bool) {
	text = fold(text)
	found, cue := numbers(text), strings.LastIndex(text, "answer")
	// gap is the text before number i, or after the last.
	gap := func(i int) string {
		from, to := 0, len(text)
		if i > 0 {
			from = found[i-1].end
		}
		if i < len(found) {
			to = found[i].start
		}
		return text[from:to]
	}
	for i := 0; i+1 < len(found); i++ {
		a, b, before, after := found[i], found[i+1], gap(i), gap(i+2)
		sureness := relation(before, a, gap(i+1), b, after)
		if edgeNamed(before) == endEdge && edgeNamed(gap(i+1)) == startEdge && strings.Contains(gap(i+1), ":") {
			a, b, sureness = b, a, stated
		}
		if sureness == unrelated || sureness == possible && (len(found) > 2 || !whole) || !whole && after == "" && b.unit == 0 {
			continue // the last case is a number that may have lost digits
		}
		if !a.isTime() && b.unit > 0 { // "2 to 3 minutes"
			a.value *= b.unit
		}
		if a.value > b.value || isNegative(before) {
			continue
		}
		if span, timed, ok, i = (Span{a.value, b.value}), a.isTime() || b.isTime(), true, i+1; cue >= 0 && a.start > cue {
			break
		}
	}
	return span, timed, ok
}

func isNegative(before string) bool {
	rest, minus := strings.CutSuffix(before, "-")
	return minus && (rest == "" || strings.ContainsAny(rest[len(rest)-1:], " [(:"))
}

func relation(before string, a number, between string, b number, after string) int {
	const decoration = " \t\n*_`\"'<>$"
	link, opening, closing := strings.Trim(between, decoration+"()[]"), strings.TrimRight(before, decoration), strings.TrimLeft(after, decoration)
	for _, hedge := range []string{"about", "around", "approximately"} {
		link, opening = strings.TrimRight(strings.TrimSuffix(link, hedge), " "), strings.TrimRight(strings.TrimSuffix(opening, hedge), " ")
	}
	ranged := isOneOf(link, "-", "--", "–", "—", "~", "→", "to", "until", "till", "through", "到", "至")
	switch {
	case edgeNamed(before) == startEdge && edgeNamed(between) == endEdge,
		ranged && (a.isTime() || b.isTime() || strings.HasSuffix(opening, "from")),
		(ranged || link == "and") && strings.HasSuffix(opening, "between"),
		(ranged || link == ",") && strings.HasSuffix(opening, "[") && strings.HasPrefix(closing, "]"):
		return stated
	case ranged, link == "," || link == "", link == "and" && b.isTime():
		return possible
	}
	return unrelated
}
