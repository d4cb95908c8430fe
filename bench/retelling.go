package bench

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"framewise/internal/rows"
)

// A retelling is a text about each video, which a model gets before the prompt.
type retelling struct {
	heading string
	read    func(path string) (string, error)
	files   map[string]found // by video
}

// UseTranscripts gives the model each video's cues from a folder that transcribe wrote, or from one file for one video.
func (w *Prompter) UseTranscripts(path string, items []Item) error {
	if w.Settings["subtitles"] != "" { // they would say the same again
		w.Settings["subtitles"] = "off"
	}
	return w.retell("transcripts", path, items, transcriptExtensions, "A transcript of the video's speech:\n", func(path string) (string, error) {
		cues, _, err := ReadTranscript(path)
		_, text := allCues(cues, nil)
		return cmp.Or(text, "(Nobody speaks.)"), err
	})
}

// UseDescriptions gives the model each video's text from a folder that describe wrote, or from one file for one video.
func (w *Prompter) UseDescriptions(path string, items []Item) error {
	return w.retell("descriptions", path, items, []string{".txt"}, "A description of the video:\n", func(path string) (string, error) {
		text, err := rows.ReadText(path)
		if err == nil && strings.TrimSpace(string(text)) == "" {
			err = fmt.Errorf("%s is empty", path)
		}
		return strings.TrimSpace(string(text)), err
	})
}

func (w *Prompter) retell(setting, root string, items []Item, extensions []string, heading string, read func(string) (string, error)) error {
	paths := map[string]string{}
	for _, item := range items {
		if _, seen := paths[item.Video]; !seen {
			paths[item.Video], _ = w.FindVideo(item.Video) // the video itself need not be there
		}
	}
	files, err := findCompanions(root, extensions, paths)
	if err != nil {
		return err
	}
	if !slices.ContainsFunc(items, func(item Item) bool { return files[item.Video].err == nil }) {
		return files[items[0].Video].err
	}
	absolute, err := filepath.Abs(root)
	if err != nil {
		return err
	}
	w.Settings[setting], w.retellings = filepath.Base(absolute), append(w.retellings, retelling{heading, read, files})
	return nil
}
