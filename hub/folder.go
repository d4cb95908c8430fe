package hub

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"framewise/hub/archive"
	"framewise/internal/durable"
)

// workDir is the part of a data set's folder that is ours: the record, downloads and the member being written.
const workDir = ".pull"

// folder is a data set's folder, locked. Every write goes through root, and so stays inside.
type folder struct {
	*Client
	root *os.Root
	lock io.Closer
	record
}

// record is what a folder remembers between attempts.
type record struct {
	// The first three are empty in a folder that has only been unpacked.
	Repository string  `json:"repository,omitempty"`
	Commit     string  `json:"commit,omitempty"`
	Files      listing `json:"files,omitempty"`
	// Verified says which files have matched their checksum at their name. After that, their size stands for it.
	Verified map[string]bool       `json:"verified"`
	Archives map[string]*unpacking `json:"archives"`
}

// unpacking is how far an archive has been unpacked.
type unpacking struct {
	archive.Archive
	Mark archive.Mark
	Done bool
	// Members has the sizes of the files before the mark.
	Members map[string]int64
}

func (c *Client) openFolder(dir string) (*folder, error) {
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return nil, err
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return nil, err
	}
	f := &folder{Client: c, root: root, record: record{Verified: map[string]bool{}, Archives: map[string]*unpacking{}}}
	if err = root.MkdirAll(workDir, 0o777); err == nil {
		f.lock, err = durable.Lock(f.path(workDir, "lock"), dir)
	}
	if err != nil {
		return nil, errors.Join(err, root.Close())
	}
	_ = root.Remove(memberInProgress) // a kill leaves one, which would count against the free space
	data, err := os.ReadFile(f.recordPath())
	if errors.Is(err, fs.ErrNotExist) {
		return f, nil
	}
	if err != nil || json.Unmarshal(data, &f.record) != nil || !f.valid() {
		f.close()
		return nil, fmt.Errorf("%s is damaged: delete it, and pull again", f.recordPath())
	}
	return f, nil
}

func (r *record) valid() bool {
	for _, u := range r.Archives {
		if u == nil || len(u.Parts) == 0 || u.Members == nil {
			return false
		}
	}
	return r.Archives != nil && r.Verified != nil && r.Files.valid()
}

func (f *folder) close() {
	f.lock.Close()
	f.root.Close()
}

func (f *folder) path(elements ...string) string {
	return filepath.Join(f.root.Name(), filepath.Join(elements...))
}

func (f *folder) recordPath() string { return f.path(workDir, "record.json") }

func (f *folder) save() error { return durable.ReplaceJSON(f.recordPath(), f.record) }

func (f *folder) exists(name string) bool {
	_, err := os.Stat(f.path(name))
	return err == nil
}

// place moves a finished file from the work folder to its name.
func (f *folder) place(from, name string) error {
	if err := f.root.MkdirAll(filepath.Dir(name), 0o777); err != nil {
		return err
	}
	if err := f.root.Rename(from, name); err != nil {
		return err
	}
	durable.SyncFolder(f.path(filepath.Dir(name)))
	return nil
}

// admit refuses a name that leads out of the folder. It is false for one that is hidden, such as
// .git/hooks/x or the work folder, and for the litter of macOS.
func admit(name string) (bool, error) {
	elements := strings.Split(name, "/")
	if !filepath.IsLocal(name) || slices.Contains(elements, "..") {
		return false, fmt.Errorf("the name %q leads out of the folder", name)
	}
	return !slices.ContainsFunc(elements, func(e string) bool { return e != "." && strings.HasPrefix(e, ".") || e == "__MACOSX" }), nil
}

var errInTheWay = errors.New("is there already")

// inTheWay is the answer to a file that we would have to replace.
func (f *folder) inTheWay(name, origin string) error {
	return fmt.Errorf("%s %w, and differs from the %s: delete or move it", f.path(name), errInTheWay, origin)
}
