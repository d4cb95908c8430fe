// Package fspath answers small questions about paths.
package fspath

import (
	"os"
	"path/filepath"
	"strings"
)

// IsFolder reports whether path leads to a folder.
func IsFolder(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

// IsFile reports whether path leads to anything but a folder.
func IsFile(path string) bool {
	info, err := os.Stat(path)
	return err == nil && !info.IsDir()
}

// TrimExt is path without its extension.
func TrimExt(path string) string { return strings.TrimSuffix(path, filepath.Ext(path)) }

// Stem is a file's name without its folders and extension.
func Stem(path string) string { return TrimExt(filepath.Base(path)) }
