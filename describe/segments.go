package describe

import "time"

// segmentsOf joins each shot that is shorter than least to its neighbours, and then divides what is
// longer than most into equal parts.
func segmentsOf(shots []Span, least, most Time) (segments []Span) {
	for _, s := range joined(shots, least) {
		parts := max(1, (s.length()+most-1)/most)
		step := s.length() / parts
		for i := range parts - 1 {
			segments = append(segments, Span{s.Start + i*step, s.Start + (i+1)*step})
		}
		segments = append(segments, Span{s.Start + (parts-1)*step, s.End})
	}
	return segments
}

// joined adds to each span those after it until it is long enough. A short last one joins the one before.
func joined(spans []Span, least Time) (all []Span) {
	for _, span := range spans {
		if last := len(all) - 1; last >= 0 && all[last].length() < least {
			all[last].End = span.End
		} else {
			all = append(all, span)
		}
	}
	if last := len(all) - 1; last > 0 && all[last].length() < least {
		all[last-1].End = all[last].End
		return all[:last]
	}
	return all
}

// chaptersOf groups segments into chapters of equal length, as near to the one given as can be.
func chaptersOf(segments []Segment, length Time) (chapters [][]Segment) {
	duration := segments[len(segments)-1].End
	length = max(1, duration/max(1, (duration+length/2)/length))
	start := 0
	for i, segment := range segments {
		if middle := segment.Start + segment.length()/2; i > start && middle >= Time(len(chapters)+1)*length {
			chapters, start = append(chapters, segments[start:i]), i
		}
	}
	return append(chapters, segments[start:])
}

// centers returns the middles of count equal parts of a span.
func (s Span) centers(count int) []time.Duration {
	times := make([]time.Duration, count)
	for i := range times {
		times[i] = time.Duration(s.Start + s.length()/Time(2*count)*Time(2*i+1))
	}
	return times
}
