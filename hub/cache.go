package hub

import (
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
)

var namePattern = regexp.MustCompile(`^(\w[\w.-]*/\w[\w.-]*)(?:@(\w[\w.+/-]*))?$`)

// A kind of repository is named as in the API's addresses and the cache's folders.
const (
	models   = "models"
	datasets = "datasets"
)

// incomplete ends the name of a file that is being written.
const incomplete = ".incomplete"

// repository is one revision of a model or data set, and its folder in the cache:
//
//	refs/REVISION          the commit that a branch or tag stood at
//	trees/COMMIT.json      the listing
//	blobs/CHECKSUM         contents
//	snapshots/COMMIT/NAME  links to blobs
type repository struct {
	kind, id, revision string
	// commit is "" until it is known.
	commit     string
	dir, locks string
}

func newRepository(cache, kind, name string) (*repository, error) {
	match := namePattern.FindStringSubmatch(name)
	if match == nil || strings.Contains(name, "..") || strings.Contains(match[1], "--") {
		return nil, fmt.Errorf("%q is not a Hugging Face name, which has the form owner/name or owner/name@revision", name)
	}
	folder := kind + "--" + strings.ReplaceAll(match[1], "/", "--")
	r := &repository{kind: kind, id: match[1], revision: match[2], dir: filepath.Join(cache, folder), locks: filepath.Join(cache, ".locks", folder)}
	if r.revision == "" {
		r.revision = "main"
	}
	saved, _ := os.ReadFile(r.refPath()) // Without it, the hub is asked.
	for _, commit := range []string{strings.TrimSpace(string(saved)), r.revision} {
		if sha1Hex.MatchString(commit) {
			r.commit = commit
		}
	}
	return r, nil
}

// page is the repository's address on the hub.
func (r *repository) page() string {
	return strings.TrimPrefix(r.kind+"/"+r.id, models+"/")
}

func (r *repository) refPath() string     { return filepath.Join(r.dir, "refs", r.revision) }
func (r *repository) listingPath() string { return filepath.Join(r.dir, "trees", r.commit+".json") }
func (r *repository) snapshotDir() string { return filepath.Join(r.dir, "snapshots", r.commit) }

type listingFile struct {
	Version int     `json:"format_version"`
	Files   listing `json:"files"`
}

// readListing returns the cached listing, or nil if there is no usable one.
func (r *repository) readListing() listing {
	var saved listingFile
	data, err := os.ReadFile(r.listingPath())
	if err != nil || json.Unmarshal(data, &saved) != nil || saved.Version != 1 || !saved.Files.valid() {
		return nil
	}
	return saved.Files
}

// writeListing also pins the revision, so that an interrupted download goes on at the same commit.
func (r *repository) writeListing(files listing) error {
	data, err := json.Marshal(listingFile{1, files})
	if err != nil {
		return err
	}
	// huggingface_hub takes a ref without its snapshot folder for a damaged cache.
	if err := os.MkdirAll(r.snapshotDir(), 0o777); err != nil {
		return err
	}
	if err := r.write(r.listingPath(), data); err != nil || r.revision == r.commit {
		return err
	}
	return r.write(r.refPath(), []byte(r.commit))
}

func (r *repository) write(path string, data []byte) error {
	return r.replace(path, func(temporary string) error { return os.WriteFile(temporary, data, 0o666) })
}

// replace puts what create makes at path in one step. A kill leaves no stray file where other tools would read it.
func (r *repository) replace(path string, create func(temporary string) error) error {
	temporary := filepath.Join(r.dir, "blobs", rand.Text()+incomplete)
	defer os.Remove(temporary)
	if err := errors.Join(os.MkdirAll(filepath.Dir(temporary), 0o777), os.MkdirAll(filepath.Dir(path), 0o777)); err != nil {
		return err
	}
	if err := create(temporary); err != nil {
		return err
	}
	return os.Rename(temporary, path)
}

// link puts a blob in the snapshot. Where the file system has no symbolic links, the blob itself moves there.
func (r *repository) link(f file) error {
	return r.replace(filepath.Join(r.snapshotDir(), f.path), func(temporary string) error {
		if os.Symlink(filepath.Join("..", "..", "blobs", f.checksum()), temporary) == nil {
			return nil
		}
		return os.Rename(r.blobPath(f), temporary)
	})
}

func (r *repository) blobPath(f file) string {
	return filepath.Join(r.dir, "blobs", f.checksum())
}

// absent returns the needed files that the snapshot lacks, or has at the wrong size.
func (r *repository) absent(files listing, weights bool) []file {
	names := files.settings()
	if weights {
		names = append(names, files.weights()...)
	}
	var absent []file
	for _, name := range names {
		f := files[name]
		if f.path = name; !hasSize(filepath.Join(r.snapshotDir(), name), f.Size) {
			absent = append(absent, f)
		}
	}
	return absent
}

// lacking is what the files would add to the cache.
func (r *repository) lacking(files []file) (bytes int64) {
	for _, f := range files {
		bytes += min(lacking(r.blobPath(f), f), lacking(r.blobPath(f)+incomplete, f))
	}
	return bytes
}

func hasSize(path string, size int64) bool {
	info, err := os.Stat(path)
	return err == nil && info.Size() == size
}

// looksComplete judges a snapshot that has no listing by the files that no model can do without.
func (r *repository) looksComplete(weights bool) bool {
	has := func(names ...string) bool {
		for _, name := range names {
			if _, err := os.Stat(filepath.Join(r.snapshotDir(), name)); err != nil {
				return false
			}
		}
		return r.commit != ""
	}
	if !weights {
		return has("tokenizer_config.json")
	}
	if has("config.json", "model.safetensors") || has("adapter_config.json", "adapter_model.safetensors") {
		return true
	}
	var index struct {
		Files map[string]string `json:"weight_map"`
	}
	data, err := os.ReadFile(filepath.Join(r.snapshotDir(), "model.safetensors.index.json"))
	if err != nil || json.Unmarshal(data, &index) != nil {
		return false
	}
	for _, shard := range index.Files {
		if !has(shard) {
			return false
		}
	}
	return has("config.json")
}
