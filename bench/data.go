package bench

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"framewise/internal/fspath"
	"framewise/score"
)

// Load reads the items of a question file, or of a benchmark's folder or annotation file.
func (p *Protocol) Load(path string) (items []Item, err error) {
	if fspath.IsFolder(path) && p.name != "" {
		if path, err = p.annotations(path); err != nil {
			return nil, err
		}
	}
	seen := map[string]bool{}
	err = p.load(p, path, func(item Item) error {
		if seen[item.ID] {
			return fmt.Errorf("the id %q is used twice", item.ID)
		}
		seen[item.ID], items = true, append(items, item)
		return p.validate(&item)
	})
	if err == nil && len(items) == 0 {
		err = fmt.Errorf("%s holds no questions%s", path, map[bool]string{true: " for " + p.Title()}[p.name != ""])
	}
	if err != nil {
		return nil, err
	}
	return items, nil
}

func (p *Protocol) annotations(dir string) (string, error) {
	files := newFolder(dir, true)
	for _, name := range p.files {
		if path, err := files.find(name); !errors.Is(err, fs.ErrNotExist) {
			return path, err
		}
	}
	return "", fmt.Errorf("%s has no %s: give --data the folder that the authors publish, or the annotation file", dir, p.files[0])
}

// validate catches a file of another kind, whose fields come out empty.
func (p *Protocol) validate(item *Item) error {
	switch {
	case p.name == "":
	case item.ID == "" || fspath.Stem(item.Video) == "" || strings.TrimSpace(item.Question) == "":
		return fmt.Errorf("the row lacks an id, a video or a question: is this %s's %s?", p.name, p.files[0])
	case !filepath.IsLocal(item.Video) || !filepath.IsLocal(cmp.Or(item.Image, ".")) || !filepath.IsLocal(cmp.Or(item.Subtitles, ".")):
		return fmt.Errorf("%s names a file outside the benchmark's folder", item.ID)
	case item.Task == Choice && (len(item.Options) < 2 || len(item.Options) > maxOptions):
		return fmt.Errorf("%s has %d options", item.ID, len(item.Options))
	case item.Task == Choice && (item.Answer != "" || p.name != longVideoBench.name) && // whose test split has no answers
		(len(item.Answer) != 1 || item.Answer < "A" || item.Answer > score.Letter(len(item.Options)-1)):
		return fmt.Errorf("%s has the answer %q, which is none of its options", item.ID, item.Answer)
	}
	return nil
}

// A folder finds the files that items name.
type folder struct {
	root string
	// index, if set, has every file below the root by its searchKey: archives unpack to various folders.
	index func() map[string][]string
}

func newFolder(root string, search bool) folder {
	if !search {
		return folder{root: root}
	}
	return folder{root, sync.OnceValue(func() map[string][]string {
		index := map[string][]string{}
		walk(root, map[string]bool{}, func(path string) { index[searchKey(path)] = append(index[searchKey(path)], path) })
		return index
	})}
}

// searchKey is a file's name, but the same for a video in any container.
func searchKey(path string) string {
	extension := strings.ToLower(filepath.Ext(path))
	if slices.Contains([]string{".mkv", ".webm", ".avi", ".mov"}, extension) {
		extension = ".mp4"
	}
	return fspath.Stem(path) + extension
}

// walk follows links to folders, which filepath.WalkDir does not.
func walk(dir string, visited map[string]bool, each func(path string)) {
	target, err := filepath.EvalSymlinks(dir)
	if err != nil || visited[target] {
		return
	}
	visited[target] = true
	entries, _ := os.ReadDir(dir) // what cannot be listed is reported as not found
	for _, entry := range entries {
		switch path := filepath.Join(dir, entry.Name()); {
		case strings.HasPrefix(entry.Name(), "."):
		case entry.IsDir() || entry.Type() == fs.ModeSymlink && fspath.IsFolder(path):
			walk(path, visited, each)
		default:
			each(path)
		}
	}
}

// has reports whether a folder that is searched holds any file of a kind.
func (f folder) has(extension string) bool {
	for name := range f.index() {
		if filepath.Ext(name) == extension {
			return true
		}
	}
	return false
}

// find prefers the place that the name gives. A folder that is not searched always returns that place.
func (f folder) find(name string) (string, error) {
	if filepath.IsAbs(name) {
		return name, nil
	}
	path := filepath.Join(f.root, name)
	if f.index == nil {
		return path, nil
	}
	if _, err := os.Stat(path); err == nil {
		return path, nil
	}
	switch found := f.index()[searchKey(name)]; len(found) {
	case 0:
		return path, fmt.Errorf("%s: %w anywhere under %s; unpack any archives there first", filepath.Base(name), fs.ErrNotExist, f.root)
	case 1:
		return found[0], nil
	default:
		return path, fmt.Errorf("both %s and %s could be %s: remove one, or name its folder with --videos or --data", found[0], found[1], name)
	}
}
