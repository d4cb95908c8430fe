package run

import (
	"cmp"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
)

// storedName matches the files that records refer to, and so keeps a record from pointing at any other.
var storedName = regexp.MustCompile(`^(?:` + thumbnailsFolder + `|` + textsFolder + `)/([0-9a-f]{24})\.(?:jpg|txt)$`)

func contentName(data []byte) string { return fmt.Sprintf("%.12x", sha256.Sum256(data)) }

// ReadStored returns the thumbnails or the text that a record names, or nil if the file is missing or damaged.
func ReadStored(dir, name string) []byte {
	match, path := storedName.FindStringSubmatch(name), filepath.Join(dir, name)
	if info, err := os.Stat(path); match == nil || err != nil || !info.Mode().IsRegular() {
		return nil
	}
	if data, _ := os.ReadFile(path); contentName(data) == match[1] {
		return data
	}
	return nil
}

// writeStored is safe for concurrent use. It does not wait for the disk, since readers notice a damaged file.
func writeStored(dir, name string, data []byte) error {
	path := filepath.Join(dir, name)
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	part := path + "." + rand.Text() + ".part"
	err := os.WriteFile(part, data, 0o666)
	if err == nil {
		err = os.Rename(part, path)
	}
	if err != nil {
		os.Remove(part)
	}
	return err
}

// copyStored gives a folder's thumbnails and texts to another. They never change, so where it can it links them.
func copyStored(from, to string) error {
	for _, folder := range []string{thumbnailsFolder, textsFolder} {
		entries, err := os.ReadDir(filepath.Join(from, folder))
		if len(entries) > 0 {
			err = cmp.Or(err, os.MkdirAll(filepath.Join(to, folder), 0o777))
		}
		for _, entry := range entries {
			name := folder + "/" + entry.Name()
			if !storedName.MatchString(name) || entry.Type().IsRegular() && os.Link(filepath.Join(from, name), filepath.Join(to, name)) == nil {
				continue
			}
			if data := ReadStored(from, name); data != nil {
				err = cmp.Or(err, writeStored(to, name, data))
			}
		}
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}
