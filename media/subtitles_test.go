package media

import (
	"slices"
	"strings"
	"testing"
	"time"
)

func TestWrittenSubtitlesReadBack(t *testing.T) {
	cues := []Cue{{20 * time.Millisecond, time.Second, "Tom & Jerry: 1 --> 2 <3"}, {100*time.Hour + 61*time.Second, 101 * time.Hour, "42"}}
	for line, text := range map[string]string{"2\n100:01:01,000 --> 101:00:00,000\n42\n": FormatSRT(cues), "\n00:00:00.020 --> 00:00:01.000\nTom &amp;": FormatVTT(cues)} {
		if got, err := ParseSubtitles([]byte(text)); err != nil || !slices.Equal(got, cues) || !strings.Contains(text, line) {
			t.Errorf("%v (%v) from\n%s", got, err, text)
		}
	}
}
