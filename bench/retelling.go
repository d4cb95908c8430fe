package bench

import (
	"cmp"
	"fmt"
	"os"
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

type found struct {
	path string
	err  error
}

// UseTranscripts gives the model each video's cues from a folder that transcribe wrote, or from one file for one video.
func (w *Prompter) UseTranscripts(path string, items []Item) error {
	if w.Settings["subtitles"] != "" { // they would say the same again
		w.Settings["subtitles"] = "off"
	}
	return w.retell("transcripts", path, items, []string{".srt", ".vtt", ".json"}, "A transcript of the video's speech:\n", func(path string) (string, error) {
		cues, err := readCues(path, 0)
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
	absolute, err := filepath.Abs(root)
	if _, missing := os.Stat(root); cmp.Or(err, missing) != nil {
		return cmp.Or(err, missing)
	}
	paths := map[string]string{}
	for _, item := range items {
		if _, seen := paths[item.Video]; !seen {
			path, _ := w.FindVideo(item.Video) // the video itself need not be there
			paths[item.Video], _ = filepath.Abs(path)
		}
	}
	r := retelling{heading: heading, read: read}
	switch {
	case isFolder(root):
		r.files = matchFiles(root, extensions, paths)
	case len(paths) > 1:
		return fmt.Errorf("%s cannot serve %d videos: give a folder with a file for each", root, len(paths))
	default:
		r.files = map[string]found{items[0].Video: {path: root}}
	}
	if !slices.ContainsFunc(items, func(item Item) bool { return r.files[item.Video].err == nil }) {
		return r.files[items[0].Video].err
	}
	w.Settings[setting], w.retellings = filepath.Base(absolute), append(w.retellings, r)
	return nil
}

// matchFiles gives each video the file under root that has its name. Among several, the one whose folders agree
// best with the video's wins, and then the earlier extension. No file serves two videos.
func matchFiles(root string, extensions []string, videos map[string]string) map[string]found {
	kind := func(path string) int { return slices.Index(extensions, strings.ToLower(filepath.Ext(path))) }
	named := map[string][]string{}
	walk(root, map[string]bool{}, func(path string) {
		if kind(path) >= 0 {
			named[stem(path)] = append(named[stem(path)], path)
		}
	})
	type claim struct{ agreement, videos int }
	files, claims := map[string]found{}, map[string]claim{}
	for video, path := range videos {
		better := func(a, b string) int { return cmp.Or(sharedFolders(b, path)-sharedFolders(a, path), kind(a)-kind(b)) }
		switch candidates := slices.SortedFunc(slices.Values(named[stem(video)]), better); {
		case len(candidates) == 0:
			files[video] = found{err: fmt.Errorf("%s has no file for the video %s, such as %s", root, video, stem(video)+extensions[0])}
		case len(candidates) > 1 && better(candidates[0], candidates[1]) == 0:
			files[video] = found{err: fmt.Errorf("both %s and %s could belong to the video %s: remove one", candidates[0], candidates[1], video)}
		default:
			file, agreement := candidates[0], sharedFolders(candidates[0], path)
			if files[video] = (found{path: file}); agreement > claims[file].agreement {
				claims[file] = claim{agreement, 1}
			} else if agreement == claims[file].agreement {
				claims[file] = claim{agreement, claims[file].videos + 1}
			}
		}
	}
	for video, f := range files {
		if f.err == nil && claims[f.path] != (claim{sharedFolders(f.path, videos[video]), 1}) {
			files[video] = found{err: fmt.Errorf("%s could belong to another video than %s: give each its own, in folders named as theirs are", f.path, video)}
		}
	}
	return files
}

// sharedFolders counts the folders, from the innermost outwards, in which two paths agree.
func sharedFolders(a, b string) (n int) {
	for a, b = filepath.Dir(a), filepath.Dir(b); filepath.Base(a) == filepath.Base(b) && a != filepath.Dir(a); n++ {
		a, b = filepath.Dir(a), filepath.Dir(b)
	}
	return n
}
