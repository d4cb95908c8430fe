package media

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"html"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/asticode/go-astisub"
)

// Cue is one subtitle.
type Cue struct {
	Start, End time.Duration
	Text       string
}

// styling matches the tags that the library leaves in a cue's text.
var styling = regexp.MustCompile(`(?i)</?(?:font|[biuc])\b[^<>]*>|\{\\[^{}]*\}`)

// ParseSubtitles reads SRT or WebVTT text with LF line ends. The cues come in order, without styling.
func ParseSubtitles(text []byte) (cues []Cue, err error) {
	defer func() {
		if recover() != nil { // the library panics at a time line that is cut off
			cues, err = nil, errors.New("a cue's times are incomplete")
		}
	}()
	text = bytes.TrimSpace(text)
	for line := range bytes.Lines(text) {
		if len(line) >= bufio.MaxScanTokenSize { // the library would stop there, and say nothing
			return nil, fmt.Errorf("a line is longer than the limit of %d KiB", bufio.MaxScanTokenSize>>10)
		}
	}
	read := astisub.ReadFromSRT
	if bytes.HasPrefix(text, []byte("WEBVTT")) {
		read = astisub.ReadFromWebVTT
	} else if len(text) > 0 && !bytes.Contains(text, []byte("-->")) {
		return nil, errors.New("not SRT or WebVTT subtitles")
	}
	subtitles, err := read(bytes.NewReader(text))
	if err != nil {
		return nil, fmt.Errorf("not SRT or WebVTT subtitles: %w", err)
	}
	for _, item := range subtitles.Items {
		var pieces []string
		for _, line := range item.Lines {
			for _, piece := range line.Items {
				pieces = append(pieces, strings.Fields(styling.ReplaceAllString(piece.Text, ""))...)
			}
		}
		if len(pieces) > 0 {
			cues = append(cues, Cue{item.StartAt, item.EndAt, html.UnescapeString(strings.Join(pieces, " "))})
		}
	}
	slices.SortStableFunc(cues, func(a, b Cue) int { return cmp.Compare(a.Start, b.Start) })
	return cues, nil
}

// FormatSRT writes cues, each of one line, as SubRip. Players show its text as it is, bar tags.
func FormatSRT(cues []Cue) string {
	escape := strings.NewReplacer("<", "&lt;", "-->", "--&gt;", `{\`, `&#123;\`)
	var text strings.Builder
	for i, cue := range cues {
		fmt.Fprintf(&text, "%d\n%s\n%s\n\n", i+1, cue.timeLine(","), escape.Replace(cue.Text))
	}
	return text.String()
}

// FormatVTT writes cues, each of one line, as WebVTT.
func FormatVTT(cues []Cue) string {
	escape := strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;")
	var text strings.Builder
	text.WriteString("WEBVTT\n\n")
	for _, cue := range cues {
		fmt.Fprintf(&text, "%s\n%s\n\n", cue.timeLine("."), escape.Replace(cue.Text))
	}
	return text.String()
}

func (c Cue) timeLine(point string) string {
	clock := func(t time.Duration) string {
		ms := t.Milliseconds()
		return fmt.Sprintf("%02d:%02d:%02d%s%03d", ms/3600000, ms/60000%60, ms/1000%60, point, ms%1000)
	}
	return clock(c.Start) + " --> " + clock(c.End)
}
