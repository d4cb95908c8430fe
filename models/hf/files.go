package hf

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// The files of a checkpoint.
const (
	configFile          = "config.json"
	generationFile      = "generation_config.json"
	weightsFile         = "model.safetensors"
	indexFile           = "model.safetensors.index.json"
	adapterConfigFile   = "adapter_config.json"
	adapterWeightsFile  = "adapter_model.safetensors"
	tokenizerFile       = "tokenizer.json"
	tokenizerConfigFile = "tokenizer_config.json"
	vocabularyFile      = "vocab.json"
	mergesFile          = "merges.txt"
	specialTokensFile   = "special_tokens_map.json"
	addedTokensFile     = "added_tokens.json"
	templateFile        = "chat_template.jinja"
	templateJSONFile    = "chat_template.json"
	processorFile       = "processor_config.json"
	imageProcessorFile  = "preprocessor_config.json"
	videoProcessorFile  = "video_preprocessor_config.json"
)

// sizeLimit is for every file but the weights. The largest tokenizer.json in use has about 35 MB.
func sizeLimit(path string) int64 {
	switch filepath.Base(path) {
	case tokenizerFile, vocabularyFile, mergesFile, indexFile:
		return 128 << 20
	}
	return 16 << 20
}

// describesModel reports whether a file must come from the folder that holds the weights.
func describesModel(name string) bool {
	return name == configFile || name == generationFile || name == weightsFile || name == indexFile
}

// firstFile returns the first of the names in the first folder that has any, or "".
func firstFile(dirs []string, names ...string) string {
	for _, dir := range dirs {
		for _, name := range names {
			path := filepath.Join(dir, name)
			if _, err := os.Stat(path); !errors.Is(err, fs.ErrNotExist) {
				return path
			}
		}
	}
	return ""
}

func readText(path string) ([]byte, error) {
	file, size, err := openSized(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	if limit := sizeLimit(path); size > limit {
		return nil, fmt.Errorf("%s has %d bytes; the limit is %d MiB", path, size, limit>>20)
	}
	data := make([]byte, size)
	if _, err := io.ReadFull(file, data); err != nil {
		return nil, inFile(path, err)
	}
	data, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	return data, inFile(path, err)
}

func openSized(path string) (*os.File, int64, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, 0, err
	}
	if !info.Mode().IsRegular() {
		return nil, 0, fmt.Errorf("%s is not a regular file", path)
	}
	file, err := os.Open(path)
	return file, info.Size(), err
}

func readJSON(path string, into any) error {
	data, err := readText(path)
	if err != nil {
		return err
	}
	return inFile(path, json.Unmarshal(data, into))
}

// inFile names the file in an error, if there is one.
func inFile(path string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", path, err)
}

// optional forgives a missing file.
func optional(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

// missingError is fs.ErrNotExist in other words.
type missingError string

func (e missingError) Error() string { return string(e) }
func (e missingError) Unwrap() error { return fs.ErrNotExist }
