package describe

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"framewise/internal/durable"
	"framewise/internal/fspath"
)

// workFolder, in the output folder, holds the stages' records and a log for each video.
const workFolder = ".describe"

// Video is a file to describe.
type Video struct {
	Path string
	Name string // its path from the folder of videos
}

// Stem is the name of the video's output, without an extension.
func (v Video) Stem() string { return fspath.TrimExt(v.Name) }

// Source identifies a video, wherever its folder is.
type Source struct {
	Video string `json:"video"`
	Bytes int64  `json:"video_bytes"`
	// Digest is the SHA-256 of the file's first MiB.
	Digest string `json:"video_digest"`
}

func identify(v Video) (Source, error) {
	info, err := os.Stat(v.Path)
	if err != nil {
		return Source{}, err
	} else if !info.Mode().IsRegular() {
		return Source{}, errors.New("not a plain file")
	}
	file, err := os.Open(v.Path)
	if err != nil {
		return Source{}, err
	}
	defer file.Close()
	hash := sha256.New()
	_, err = io.Copy(hash, io.LimitReader(file, 1<<20))
	return Source{v.Name, info.Size(), fmt.Sprintf("%x", hash.Sum(nil))}, err
}

func (s Source) sameFile(other Source) bool {
	return s.Bytes == other.Bytes && s.Digest == other.Digest
}

// entry is a line of a video's log: the source and the shots, the transcript, or an answer.
type entry struct {
	Source     *Source `json:"source,omitempty"`
	Shots      *Shots  `json:"shots,omitempty"`
	Transcript []Cue   `json:"transcript,omitzero"`

	Key        string `json:"key,omitempty"`
	Answer     Answer `json:"answer,omitzero"`
	FrameTimes []Time `json:"frame_times,omitempty"`
}

// work is a video's stored results, and its log for further ones.
type work struct {
	Video
	source     Source
	shots      *Shots
	transcript []Cue            // nil until it is made
	answers    map[string]entry // of earlier starts, by key
	earlier    *Description     // if one was finished
	log        *durable.Log[entry]
}

func (j *job) output(v Video, extension string) string {
	return filepath.Join(j.Out, v.Stem()+extension)
}

// openWork refuses a video whose output would replace that of another, or a file that is no description.
func (j *job) openWork(v Video) (w *work, err error) {
	w = &work{Video: v, answers: map[string]entry{}}
	if w.source, err = identify(v); err != nil {
		return nil, err
	}
	path := filepath.Join(j.Out, workFolder, "logs", v.Stem()+".jsonl")
	var logged Source
	err = durable.ReadLines(path, func(e entry) error {
		switch {
		case e.Source != nil:
			logged = *e.Source
		case e.Shots != nil:
			w.shots = e.Shots
		case e.Transcript != nil:
			w.transcript = e.Transcript
		default:
			w.answers[e.Key] = e
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	started := w.shots != nil || w.transcript != nil // a file that could not be read may since have been mended
	if started && !logged.sameFile(w.source) {
		return nil, fmt.Errorf("%s holds the work on another file (%s, %d bytes): delete %s and its .json and .txt, or choose another --out",
			j.Out, logged.Video, logged.Bytes, path)
	}
	if err := j.readEarlier(w, started); err != nil {
		return nil, err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return nil, err
	}
	if w.log, err = durable.OpenLog[entry](path, j.fail); err == nil && !logged.sameFile(w.source) {
		w.log.Add(entry{Source: &w.source})
	}
	return w, err
}

func (j *job) readEarlier(w *work, started bool) error {
	foreign := func(path string) error {
		return fmt.Errorf("%s is not from its description, and would be replaced: move it, or choose another --out", path)
	}
	data, err := os.ReadFile(j.output(w.Video, ".json"))
	if errors.Is(err, fs.ErrNotExist) {
		if _, err := os.Lstat(j.output(w.Video, ".txt")); err == nil && !started {
			return foreign(j.output(w.Video, ".txt"))
		}
		return nil
	} else if err != nil {
		return err
	}
	if json.Unmarshal(data, &w.earlier) != nil || w.earlier == nil || !w.earlier.sameFile(w.source) || len(w.earlier.Segments) == 0 {
		return foreign(j.output(w.Video, ".json"))
	}
	return nil
}

// publish writes the text last, since readers take it to mean that the description is complete.
func (j *job) publish(w *work, d *Description) error {
	if d != w.earlier {
		if err := os.MkdirAll(filepath.Dir(j.output(w.Video, "")), 0o777); err != nil {
			return err
		}
		if err := durable.ReplaceJSON(j.output(w.Video, ".json"), d); err != nil {
			return err
		}
	}
	return durable.ReplaceFile(j.output(w.Video, ".txt"), func(out io.Writer) error {
		_, err := io.WriteString(out, d.Text(j.Detail))
		return err
	})
}
