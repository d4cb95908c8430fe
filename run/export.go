package run

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"framewise/internal/durable"
)

// Export writes the results in the benchmark's official output format, and returns the files' paths. It replaces no file.
func (r *Results) Export(dir string) (paths []string, err error) {
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return nil, err
	}
	files := r.Protocol.Export(r.Outcomes)
	for _, file := range files {
		path := filepath.Join(dir, file.Name)
		if _, err := os.Lstat(path); !errors.Is(err, fs.ErrNotExist) {
			return nil, fmt.Errorf("%s exists: remove it, or export to another folder", path)
		}
		paths = append(paths, path)
	}
	for i, file := range files {
		if file.Value == nil {
			err = durable.ReplaceLines(paths[i], file.Rows)
		} else {
			err = durable.ReplaceJSON(paths[i], file.Value)
		}
		if err != nil {
			return nil, err
		}
	}
	return paths, nil
}
