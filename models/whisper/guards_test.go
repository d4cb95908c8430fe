package whisper

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"
	"time"

	"framewise/internal/testmodel"
	"framewise/media"
)

func TestWindowsHoldAllSoundAndSplitNone(t *testing.T) {
	var samples []float32
	for seed, silence := range []int{0, 7, 95, 1, 29} {
		samples = slices.Concat(samples, make([]float32, silence*media.SampleRate), testmodel.Beeps(seed, 41*time.Second))
	}
	track, heard, total := testmodel.Track(samples), make([]float32, len(samples)), 0
	for c := (&cutter{track: &track}); ; {
		w, err := c.next(t.Context())
		if errors.Is(err, io.EOF) {
			break
		}
		if end := w.start + len(w.samples); len(w.samples) > windowSamples || end < len(samples) && samples[end-1] != 0 {
			t.Errorf("a window from %v to %v", media.SampleTime(w.start), media.SampleTime(end))
		}
		total += copy(heard[w.start:], w.samples)
	}
	if !slices.Equal(heard, samples) || total > len(samples)-90*media.SampleRate {
		t.Errorf("sound was lost, or the long silence was not: windows of %v in all", media.SampleTime(total))
	}
}

// Letters are text tokens, numbers are timestamps in seconds, and a dot is End.
func TestJudging(t *testing.T) {
	c := &config{End: 200, NoTimestamps: 206}
	w := measure(0, testmodel.Beeps(0, 24*time.Second))
	for _, test := range []struct {
		reply, want       string
		noSpeech, logProb float64
		mayRetry          bool
	}{
		{"0 abc 5 6 de 9 .", "0-5 abc, 6-9 de", 0, -99, true},
		{"0 abc 5 6 de 9 .", "", 0.3, -20, true},
		{"0 abc 5 6 de 9 .", "0-5 abc, 6-9 de", 0.9, -5, true},
		{"0 abc 5 6 .", "0-5 abc, again 5-24", 0, -99, true},
		{"0 abc 5 6 de", "0-5 abc, again 5-24", 0, -99, true},
		{"0 abc 5 6 de", "0-5 abc, 6-30 de", 0, -99, false},
		{"0 abc .", "0-30 abc", 0, -99, true},
		{"0 abcdefghi 1 1 abcdefghi 2 2 abcdefghi 3 .", "0-1 abcdefghi, 1-2 abcdefghi, 2-3 abcdefghi", 0, -99, true},
		{"0 xy 4 4 abcdef 5 5 abcdef 6 6 abcdef 7 7 abcdef 8 .", "0-4 xy, again 4-24", 0, -99, true},
		{"0 xy 4 4 abcdef 5 5 abcdef 6 6 abcdef 7 7 abcdef 8 .", "0-4 xy, 4-5 abcdef", 0, -99, false},
		{"0 x" + strings.Repeat("ab", 99), "again 0-13, again 13-24", 0, -99, true},
		{"0 x" + strings.Repeat("ab", 99), "0-30 xab", 0, -99, false},
		{"0 x" + strings.Repeat("ab", 99), "", 0.8, -5, false},
	} {
		r := &row{noSpeech: test.noSpeech, logProb: test.logProb}
		for field := range strings.FieldsSeq(test.reply) {
			var at int32
			if _, err := fmt.Sscan(field, &at); r.period > 0 {
				break
			} else if r.ended = field == "."; err == nil {
				r.tokens = append(r.tokens, c.firstTime()+at*second)
				continue
			}
			for _, letter := range field {
				if r.period == 0 && !r.ended {
					r.tokens, r.text = append(r.tokens, letter), append(r.text, letter)
					r.period = loopPeriod(r.text)
				}
			}
		}
		var got []string
		keep, again := c.judge(w, r, test.mayRetry)
		for _, s := range keep {
			if len(s.text) > 0 {
				got = append(got, fmt.Sprintf("%d-%d %s", s.first/second, s.end/second, string(s.text)))
			}
		}
		for _, part := range again {
			got = append(got, fmt.Sprintf("again %d-%d", part.start/media.SampleRate, (part.start+len(part.samples))/media.SampleRate))
		}
		if strings.Join(got, ", ") != test.want {
			t.Errorf("%.40s: %q, want %s", test.reply, got, test.want)
		}
	}
}

func TestUnsureWindowsTakeTheirFilesLanguage(t *testing.T) {
	c := &config{End: 8, NoTimestamps: 14, Vocabulary: 15, Languages: map[string]int32{"<|en|>": 10, "<|de|>": 11}}
	file := votes{}
	for _, test := range []struct {
		english, german, nobody float32
		want                    string
	}{{20, 25, 0, "de"}, {21, 20, 0, "de"}, {25, 20, 30, "de"}, {25, 20, 0, "en"}} {
		r := &row{votes: file}
		if c.listen(r, scores{0, 0, 0, 0, 0, test.english, test.german, 0, test.nobody, 0}); c.languageCode(r.language) != test.want {
			t.Errorf("%v: %s", test, c.languageCode(r.language))
		}
	}
}
