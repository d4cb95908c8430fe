package transcribe

import (
	"encoding/json"
	"io"

	"framewise/media"
)

// Formats are those of a transcript, and its file's extensions. bench.ReadTranscript reads them all.
func Formats() []string { return []string{"srt", "vtt", "json"} }

// Write writes a file's transcript.
func (f *File) Write(w io.Writer, format string) (err error) {
	switch format {
	case "srt":
		_, err = io.WriteString(w, media.FormatSRT(f.Cues))
	case "vtt":
		_, err = io.WriteString(w, media.FormatVTT(f.Cues))
	default:
		t := JSON{Language: f.Language, Cues: []JSONCue{}}
		t.add("", f.Cues)
		encoder := json.NewEncoder(w)
		encoder.SetEscapeHTML(false)
		encoder.SetIndent("", "  ")
		err = encoder.Encode(t)
	}
	return err
}

// JSON is the transcript of one file, or those of several.
type JSON struct {
	Language string    `json:"language,omitempty"`
	Cues     []JSONCue `json:"cues"`
	Files    []*File   `json:"files,omitempty"`
}

// JSONCue is a cue with its times in seconds.
type JSONCue struct {
	Video string  `json:"video,omitempty"` // where there are several
	Start float64 `json:"start"`
	End   float64 `json:"end"`
	Text  string  `json:"text"`
}

// Join puts the transcripts of several files together.
func Join(files []*File) JSON {
	t := JSON{Cues: []JSONCue{}, Files: files}
	for _, f := range files {
		t.add(f.Video, f.Cues)
	}
	return t
}

func (t *JSON) add(video string, cues []media.Cue) {
	for _, cue := range cues {
		t.Cues = append(t.Cues, JSONCue{video, float64(cue.Start.Milliseconds()) / 1000, float64(cue.End.Milliseconds()) / 1000, cue.Text})
	}
}
