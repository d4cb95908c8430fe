package bench

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"framewise/internal/rows"
	"framewise/media"
	"framewise/models"
	"framewise/score"
)

func seconds(s float64) time.Duration { return time.Duration(s * float64(time.Second)) }

// ReadTranscript reads a file that transcribe wrote, or that a person has edited since. Only JSON has a language.
func ReadTranscript(path string) (cues []media.Cue, language string, err error) {
	cues, language, err = readCues(path, 0)
	if err != nil && strings.EqualFold(filepath.Ext(path), ".json") {
		err = fmt.Errorf(`%w; a transcript in JSON is {"cues": [{"start": 1.5, "end": 3, "text": "..."}]}`, err)
	}
	return cues, language, err
}

// readCues reads SRT, WebVTT, what transcribe writes as JSON, or either of LongVideoBench's JSON forms, where a cue with no end lasts to the duration.
func readCues(path string, duration float64) (cues []media.Cue, language string, err error) {
	if !strings.EqualFold(filepath.Ext(path), ".json") {
		text, err := rows.ReadText(path)
		if err != nil {
			return nil, "", err
		}
		if cues, err = media.ParseSubtitles(text); err != nil {
			return nil, "", fmt.Errorf("%s: %w", path, err)
		}
		return cues, "", nil
	}
	type row struct {
		Start, End, Line, Text, Language string
		Timestamp                        []any
		Cues                             *[]struct {
			Start, End *float64
			Text       *string
		}
	}
	err = rows.Decode(path, func(r row) error {
		if r.Cues != nil {
			language = r.Language
			for i, cue := range *r.Cues {
				if cue.Start == nil || cue.End == nil || cue.Text == nil {
					return fmt.Errorf("cue %d lacks its start, end or text", i+1)
				}
				// Rounded, so that the times are those of the other formats.
				cues = append(cues, media.Cue{Start: seconds(*cue.Start).Round(time.Millisecond), End: seconds(*cue.End).Round(time.Millisecond), Text: *cue.Text})
			}
			return nil
		}
		start, hasStart := score.ParseTime(r.Start)
		end, hasEnd := score.ParseTime(r.End)
		if len(r.Timestamp) == 2 {
			start, hasStart = r.Timestamp[0].(float64)
			end, hasEnd = r.Timestamp[1].(float64)
		}
		if !hasStart {
			return fmt.Errorf("the cue %.40q has no start time", r.Line+r.Text)
		}
		if !hasEnd {
			end = duration
		}
		cues = append(cues, media.Cue{Start: seconds(start), End: seconds(end), Text: cmp.Or(r.Line, r.Text)})
		return nil
	})
	return cues, language, err
}

// allCues gives the prompt every cue, with its times.
func allCues(cues []media.Cue, clip *media.Clip) (parts []models.Part, text string) {
	lines := make([]string, len(cues))
	for i, cue := range cues {
		lines[i] = fmt.Sprintf("[%s - %s s] %s", decimal(cue.Start.Seconds(), 1), decimal(cue.End.Seconds(), 1), cue.Text)
	}
	if clip != nil {
		parts = []models.Part{{Clip: clip}}
	}
	return parts, strings.Join(lines, "\n")
}

// framesUpTo counts the frames at or before t.
func framesUpTo(clip *media.Clip, t time.Duration) int {
	count, _ := slices.BinarySearchFunc(clip.Frames, t+1, func(frame media.Frame, t time.Duration) int { return cmp.Compare(frame.Time, t) })
	return count
}
