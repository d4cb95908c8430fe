// Package durable writes files that survive a crash, for work that can be resumed.
package durable

import (
	"bufio"
	"encoding/json"
	"errors"
	"io"
	"os"
	"path/filepath"
)

// ReplaceFile writes a file so that a crash leaves either all of it or what was there before.
func ReplaceFile(path string, write func(io.Writer) error) error {
	file, err := os.Create(path + ".part")
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	buffer := bufio.NewWriter(file)
	if err = write(buffer); err == nil {
		err = buffer.Flush()
	}
	if err := errors.Join(err, file.Sync(), file.Close()); err != nil {
		return err
	}
	if err := os.Rename(file.Name(), path); err != nil {
		return err
	}
	SyncFolder(filepath.Dir(path))
	return nil
}

// ReplaceLines writes JSON Lines as ReplaceFile does.
func ReplaceLines[T any](path string, values []T) error {
	return ReplaceFile(path, func(w io.Writer) error { return EncodeLines(w, values) })
}

// ReplaceJSON writes an indented value as ReplaceFile does.
func ReplaceJSON(path string, value any) error {
	return ReplaceFile(path, func(w io.Writer) error {
		encoder := json.NewEncoder(w)
		encoder.SetEscapeHTML(false)
		encoder.SetIndent("", "  ")
		return encoder.Encode(value)
	})
}

// SyncFolder makes a folder's names durable, on the file systems that can.
func SyncFolder(path string) {
	if folder, err := os.Open(path); err == nil {
		_ = folder.Sync()
		folder.Close()
	}
}
