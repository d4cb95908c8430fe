package main

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"framewise/hub"
	"framewise/internal/durable"
	"framewise/media"
	"framewise/models/hf"
	"framewise/models/whisper"
)

var (
	audioExtensions = strings.Fields(".aac .flac .m4a .mka .mp3 .oga .ogg .opus .wav .wma")
	cueFormats      = []string{"srt", "vtt", "json"}
)

// modelRecord, in a folder of transcripts, names the model that made them.
const modelRecord = ".transcribe.json"

// A speechFile is a file to transcribe, and what became of it.
type speechFile struct {
	Video    string `json:"video"`
	Out      string `json:"out,omitempty"`
	Language string `json:"language,omitempty"`
	Skipped  bool   `json:"skipped,omitempty"`
	Error    string `json:"error,omitempty"`

	name string // under --out, without an extension
	cues []media.Cue
}

// findSpeechFiles replaces each folder with the video and audio files under it.
func findSpeechFiles(paths []string) (files []*speechFile, err error) {
	add := func(path, name string) {
		files = append(files, &speechFile{Video: path, name: strings.TrimSuffix(name, filepath.Ext(name))})
	}
	for _, path := range paths {
		if !isFolder(path) {
			add(path, filepath.Base(path))
			continue
		}
		before := len(files)
		err := fs.WalkDir(os.DirFS(path), ".", func(name string, entry fs.DirEntry, err error) error {
			// macOS leaves a file of attributes, ._NAME, beside each file that it copies.
			if err == nil && !entry.IsDir() && !strings.HasPrefix(entry.Name(), "._") &&
				slices.Contains(slices.Concat(videoExtensions, audioExtensions), strings.ToLower(filepath.Ext(name))) {
				add(filepath.Join(path, name), name)
			}
			return err
		})
		if err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		} else if len(files) == before {
			return nil, fmt.Errorf("%s holds no video or audio files", path)
		}
	}
	return files, nil
}

func isFolder(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

// claimFolder refuses to mix the transcripts of two models.
func claimFolder(app *app, dir, name string, model hub.Snapshot) error {
	now := struct {
		Model    string `json:"model"`
		Revision string `json:"revision"`
	}{name, model.Revision}
	if now.Revision == "" {
		checkpoint, err := hf.Open(model.Dir, hf.Options{})
		if err != nil {
			return err
		}
		defer checkpoint.Close()
		if now.Revision, err = checkpoint.Revision(app.ctx); err != nil {
			return err
		}
	}
	path, before := filepath.Join(dir, modelRecord), now
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return cmp.Or(os.MkdirAll(dir, 0o777), durable.ReplaceJSON(path, now))
	}
	if err := cmp.Or(err, json.Unmarshal(data, &before)); err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	if before.Revision != now.Revision {
		return fmt.Errorf("%s holds transcripts by another model, %s at revision %s: choose another --out, or delete %s to mix them", dir, before.Model, before.Revision, path)
	}
	return nil
}

// jsonCue is a cue with its times in seconds.
type jsonCue struct {
	Video string  `json:"video,omitempty"` // where there are several
	Start float64 `json:"start"`
	End   float64 `json:"end"`
	Text  string  `json:"text"`
}

type jsonTranscript struct {
	Language string        `json:"language,omitempty"`
	Cues     []jsonCue     `json:"cues"`
	Files    []*speechFile `json:"files,omitempty"`
}

func (t *jsonTranscript) add(video string, cues []media.Cue) {
	for _, cue := range cues {
		t.Cues = append(t.Cues, jsonCue{video, float64(cue.Start.Milliseconds()) / 1000, float64(cue.End.Milliseconds()) / 1000, cue.Text})
	}
}

func writeTranscript(w io.Writer, format string, t whisper.Transcript) (err error) {
	switch format {
	case "srt":
		_, err = io.WriteString(w, media.FormatSRT(t.Cues))
	case "vtt":
		_, err = io.WriteString(w, media.FormatVTT(t.Cues))
	default:
		result := jsonTranscript{Language: t.Language, Cues: []jsonCue{}}
		result.add("", t.Cues)
		err = (&app{stdout: w}).printJSON(result)
	}
	return err
}

// readBack reads the transcript that an earlier start wrote.
func (f *speechFile) readBack(format string) error {
	data, err := os.ReadFile(f.Out)
	if err == nil && format != "json" {
		f.cues, err = media.ParseSubtitles(data)
	} else if err == nil {
		var stored jsonTranscript
		err = json.Unmarshal(data, &stored)
		at := func(seconds float64) time.Duration { return time.Duration(seconds*1000+0.5) * time.Millisecond }
		for _, cue := range stored.Cues {
			f.cues = append(f.cues, media.Cue{Start: at(cue.Start), End: at(cue.End), Text: cue.Text})
		}
		f.Language = stored.Language
	}
	if err != nil {
		return fmt.Errorf("%s: %w", f.Out, err)
	}
	return nil
}
