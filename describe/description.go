// Package describe turns videos into timed text: shots, a caption for each segment, the transcript,
// and summaries of segments, chapters and the whole.
package describe

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math"
	"sort"
	"strings"
	"time"

	"framewise/media"
	"framewise/models"
)

// Time counts from the container's start. In JSON it is in seconds.
type Time time.Duration

// Seconds is as in package time.
func (t Time) Seconds() float64 { return float64(t) / float64(time.Second) }

// MarshalJSON implements json.Marshaler.
func (t Time) MarshalJSON() ([]byte, error) { return json.Marshal(t.Seconds()) }

// UnmarshalJSON implements json.Unmarshaler.
func (t *Time) UnmarshalJSON(data []byte) error {
	var seconds float64
	err := json.Unmarshal(data, &seconds)
	*t = Time(math.Round(seconds * float64(time.Second)))
	return err
}

// Span is a stretch of a video.
type Span struct {
	Start Time `json:"start"`
	End   Time `json:"end"`
}

func (s Span) length() Time { return s.End - s.Start }

func (s Span) label() string {
	return fmt.Sprintf("[%.1f - %.1f s]", s.Start.Seconds(), s.End.Seconds())
}

// Shots is what one pass over a video finds.
type Shots struct {
	Duration Time   `json:"duration"`
	Shots    []Span `json:"shots"`
}

// Cue is a piece of speech.
type Cue struct {
	Span
	Text string `json:"text"`
}

func cuesOf(cues []media.Cue) []Cue {
	all := []Cue{}
	for _, cue := range cues {
		if text := oneLine(cue.Text); text != "" {
			all = append(all, Cue{Span{Time(cue.Start.Round(time.Millisecond)), Time(cue.End.Round(time.Millisecond))}, text})
		}
	}
	return all
}

// oneLine keeps a text from passing for further lines of a description.
func oneLine(text string) string { return strings.Join(strings.Fields(text), " ") }

// Answer is what a model wrote, without its reasoning.
type Answer struct {
	Text string      `json:"text"`
	Stop models.Stop `json:"stop"`
}

// Segment is the unit that is captioned.
type Segment struct {
	Span
	FrameTimes []Time `json:"frame_times"`
	Caption    Answer `json:"caption"`
	Summary    Answer `json:"summary"` // of the caption and the speech; without speech, the caption
}

// Chapter is a run of segments, or all of them.
type Chapter struct {
	Span
	Summary Answer `json:"summary"`
}

// Description is all that is known of a video.
type Description struct {
	Source
	Shots
	Transcript []Cue     `json:"transcript"`
	Segments   []Segment `json:"segments"`
	Chapters   []Chapter `json:"chapters"`
	Film       Chapter   `json:"film"`
	// Context is the Job's.
	Context  int               `json:"context,omitempty"`
	Settings map[string]Record `json:"settings"` // by stage
}

// Incomplete counts the answers that are empty, or that the model did not end itself.
func (d *Description) Incomplete() (count int) {
	add := func(a Answer) {
		if a.Text == "" || a.Stop != models.Finished {
			count++
		}
	}
	for _, segment := range d.Segments {
		if add(segment.Caption); segment.Summary != segment.Caption {
			add(segment.Summary)
		}
	}
	for _, chapter := range d.Chapters {
		add(chapter.Summary)
	}
	if len(d.Chapters) > 1 {
		add(d.Film.Summary)
	}
	return count
}

// speech gives each cue to the segment that holds its middle, or to the nearest.
func (d *Description) speech() [][]Cue {
	bySegment := make([][]Cue, len(d.Segments))
	for _, cue := range d.Transcript {
		i := sort.Search(len(d.Segments)-1, func(i int) bool { return d.Segments[i].End > cue.Start+cue.length()/2 })
		bySegment[i] = append(bySegment[i], cue)
	}
	return bySegment
}

// Detail is how much of a description its text holds.
type Detail string

// Each holds the summaries of those before it.
const (
	FilmOnly  Detail = "film"
	Chapters  Detail = "chapters"
	Summaries Detail = "segments" // each segment's summary
	Full      Detail = "full"     // each segment's caption and speech, in place of its summary
)

// Text is what a text-only model is given.
func (d *Description) Text(detail Detail) string {
	var text strings.Builder
	line := func(span Span, kind, content string) {
		fmt.Fprintf(&text, "%s %s: %s\n", span.label(), kind, cmp.Or(content, "(not described)"))
	}
	if line(d.Film.Span, "Whole video", d.Film.Summary.Text); detail == FilmOnly {
		return text.String()
	}
	speech, next := d.speech(), 0
	for number, chapter := range d.Chapters {
		if text.WriteString("\n"); len(d.Chapters) > 1 {
			line(chapter.Span, fmt.Sprint("Chapter ", number+1), chapter.Summary.Text)
		}
		for ; next < len(d.Segments) && d.Segments[next].End <= chapter.End; next++ {
			switch segment := d.Segments[next]; detail {
			case Summaries:
				line(segment.Span, "Segment", segment.Summary.Text)
			case Full:
				line(segment.Span, "Seen", segment.Caption.Text)
				for _, cue := range speech[next] {
					line(cue.Span, "Said", cue.Text)
				}
			}
		}
	}
	return strings.TrimSpace(text.String()) + "\n"
}
