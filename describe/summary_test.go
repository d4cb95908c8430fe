package describe

import (
	"math/rand/v2"
	"strings"
	"testing"
	"time"
	"unicode/utf8"
)

func TestSegmentsCoverTheVideo(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	const least, most = Time(4 * time.Second), Time(20 * time.Second)
	for range 300 {
		var shots []Span
		var end Time
		for range 1 + random.IntN(40) {
			shots = append(shots, Span{end, end + 1 + Time(random.ExpFloat64()*8e9)})
			end = shots[len(shots)-1].End
		}
		var segments []Segment
		var at Time
		for _, s := range segmentsOf(shots, least, most) {
			if s.Start != at || s.length() < min(least, end) || s.length() > most+Time(time.Microsecond) {
				t.Fatalf("%v among the segments of %v", s, shots)
			}
			at, segments = s.End, append(segments, Segment{Span: s})
		}
		count := 0
		for _, chapter := range chaptersOf(segments, Time(time.Minute)) {
			if chapter[0].Span != segments[count].Span || chapter[len(chapter)-1].End-chapter[0].Start > Time(110*time.Second) {
				t.Fatalf("the chapter %v", chapter)
			}
			count += len(chapter)
		}
		if at != end || count != len(segments) {
			t.Fatalf("%d of %d segments are in chapters, and end at %v of %v", count, len(segments), at, end)
		}
	}
}

func TestPackingLosesNothing(t *testing.T) {
	notes := []note{{Text: "short"}, {Text: strings.Repeat("名前", 400)}, {Text: strings.Repeat("two words ", 90) + "end"}, {Text: "last"}}
	var want, got strings.Builder
	for _, n := range notes {
		want.WriteString(n.Text)
	}
	for _, p := range pack(notes, 200) {
		for _, n := range p {
			if got.WriteString(n.Text); size(p) > 200 || !utf8.ValidString(n.Text) {
				t.Fatalf("the pack %v", p)
			}
		}
	}
	if strings.ReplaceAll(got.String(), " ", "") != strings.ReplaceAll(want.String(), " ", "") {
		t.Errorf("got %s", &got)
	}
}
