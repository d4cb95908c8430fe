// Package hf reads a Hugging Face checkpoint folder: configuration, weights, tokenizer and chat template.
package hf

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"golang.org/x/sys/unix"
)

// Options name the other folders that a checkpoint draws on.
type Options struct {
	// BaseDir holds the model that an adapter changes. It is ignored for any other checkpoint.
	BaseDir string
	// Processor holds the tokenizer, template and processor files that the checkpoint lacks.
	Processor string
}

// Checkpoint is an open checkpoint. Its methods are safe for concurrent use.
type Checkpoint struct {
	// ModelType is the model_type of config.json.
	ModelType string

	config     modelConfig
	modelDir   string
	adapterDir string
	// dirs are searched in order for tokenizer, template and processor files.
	dirs []string

	mu       sync.Mutex
	mappings [][]byte
}

// modelConfig is the part of config.json that means the same in every family.
type modelConfig struct {
	ModelType    string         `json:"model_type"`
	End          any            `json:"eos_token_id"`
	Vision       any            `json:"vision_config"`
	Thinker      any            `json:"thinker_config"`
	Quantization map[string]any `json:"quantization_config"`
	Text         *modelConfig   `json:"text_config"`
}

// Open reads the config.json of the checkpoint in dir, or for an adapter that of its base, and nothing else.
func Open(dir string, o Options) (*Checkpoint, error) {
	for _, folder := range []string{dir, cmp.Or(o.Processor, dir)} {
		if _, err := os.ReadDir(folder); err != nil {
			return nil, err
		}
	}
	c := &Checkpoint{modelDir: dir}
	base, isAdapter, err := AdapterBase(dir)
	if err != nil {
		return nil, err
	}
	if isAdapter {
		if o.BaseDir == "" {
			return nil, fmt.Errorf("%s is an adapter, and needs its base model %q", dir, base)
		}
		c.adapterDir, c.modelDir = dir, o.BaseDir
	}
	c.dirs = slices.DeleteFunc([]string{dir, o.Processor, c.modelDir}, func(dir string) bool { return dir == "" })
	if err := c.ReadJSON(configFile, &c.config); err != nil {
		return nil, err
	}
	if c.ModelType = c.config.ModelType; c.ModelType == "" {
		return nil, fmt.Errorf("%s has no model_type", c.find(configFile))
	}
	return c, nil
}

// Close unmaps the weights. No Tensor may be used after it.
func (c *Checkpoint) Close() {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, mapping := range c.mappings {
		_ = unix.Munmap(mapping) // It fails only for memory that is not mapped.
	}
	c.mappings = nil
}

// ReadJSON decodes the named file. The error for a missing one wraps fs.ErrNotExist.
//
// transformers 5 saves preprocessor_config.json and video_preprocessor_config.json as sections of
// processor_config.json. Where such a section exists, it is read in place of the file.
func (c *Checkpoint) ReadJSON(name string, into any) error {
	section := map[string]string{imageProcessorFile: "image_processor", videoProcessorFile: "video_processor"}[name]
	for _, dir := range c.dirsFor(name) {
		if section != "" {
			path := filepath.Join(dir, processorFile)
			var sections map[string]json.RawMessage
			if err := optional(readJSON(path, &sections)); err != nil {
				return err
			}
			if data, ok := sections[section]; ok {
				return inFile(path, json.Unmarshal(data, into))
			}
		}
		if err := readJSON(filepath.Join(dir, name), into); !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	if describesModel(name) {
		return missingError(fmt.Sprintf("%s has no %s", c.modelDir, name))
	}
	return c.missing(name)
}

func (c *Checkpoint) dirsFor(name string) []string {
	if describesModel(name) {
		return []string{c.modelDir}
	}
	return c.dirs
}

// find returns the path of the named file, or "".
func (c *Checkpoint) find(name string) string {
	return firstFile(c.dirsFor(name), name)
}

func (c *Checkpoint) missing(what string) error {
	return missingError(fmt.Sprintf("%s has no %s: use --processor to name a model that has, such as the one it was trained from", c.dirs[0], what))
}
