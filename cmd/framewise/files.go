package main

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"framewise/internal/fspath"
)

// A fileKind is what a command looks for in a folder.
type fileKind struct{ name, extensions string }

var (
	videoFiles = fileKind{"video", ".3gp .avi .flv .m2ts .m4v .mkv .mov .mp4 .mpeg .mpg .mts .mxf .ogv .ts .vob .webm .wmv"}
	soundFiles = fileKind{"video or audio", videoFiles.extensions + " .aac .flac .m4a .mka .mp3 .oga .ogg .opus .wav .wma"}
)

// find calls found with each path, but for a folder with the files under it. A file's name is its path from that folder.
func (k fileKind) find(paths []string, found func(path, name string)) error {
	extensions := strings.Fields(k.extensions)
	for _, path := range paths {
		if !fspath.IsFolder(path) {
			found(path, filepath.Base(path)) // decoding will say what is wrong with it
			continue
		}
		empty := true
		err := fs.WalkDir(os.DirFS(path), ".", func(name string, entry fs.DirEntry, err error) error {
			// macOS leaves a file of attributes, ._NAME, beside each file that it copies.
			if err == nil && !entry.IsDir() && !strings.HasPrefix(entry.Name(), "._") && slices.Contains(extensions, strings.ToLower(filepath.Ext(name))) {
				found(filepath.Join(path, name), name)
				empty = false
			}
			return err
		})
		if err != nil {
			return fmt.Errorf("%s: %w", path, err)
		} else if empty {
			return fmt.Errorf("%s holds no %s files", path, k.name)
		}
	}
	return nil
}
