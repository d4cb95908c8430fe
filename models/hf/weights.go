package hf

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"fmt"
	"maps"
	"math"
	"path/filepath"
	"slices"
	"strings"

	"github.com/nlpodyssey/safetensors"
	"golang.org/x/sys/unix"
)

// ServeAdvice ends the refusal of a model that cannot run here.
const ServeAdvice = "serve it with vLLM or SGLang, and use --model openai:NAME --base-url URL"

// Weights are a checkpoint's tensors, mapped into memory until it is closed.
type Weights struct {
	tensors map[string]Tensor
}

// Names returns the names of all tensors, sorted.
func (w *Weights) Names() []string {
	return slices.Sorted(maps.Keys(w.tensors))
}

// Lookup returns the named tensor.
func (w *Weights) Lookup(name string) (Tensor, bool) {
	tensor, ok := w.tensors[name]
	return tensor, ok
}

// Weights maps the weight files and attaches the adapter, if there is one. rename turns each stored name,
// the adapter's too, into the family's own spelling; nil keeps the names.
//
// An adapter that changes tied embeddings or their head unties them, so prefer lm_head.weight whenever it is present.
func (c *Checkpoint) Weights(rename func(string) string) (*Weights, error) {
	if rename == nil {
		rename = func(name string) string { return name }
	}
	paths, index, err := c.weightFiles()
	if err != nil {
		return nil, err
	}
	w := &Weights{tensors: map[string]Tensor{}}
	for _, path := range paths {
		tensors, err := c.mapFile(path)
		if err != nil {
			return nil, err
		}
		for _, tensor := range tensors {
			delete(index, tensor.Name)
			tensor.Name = rename(tensor.Name)
			if _, taken := w.tensors[tensor.Name]; taken {
				return nil, fmt.Errorf("%s: the weight %q is stored twice", path, tensor.Name)
			}
			w.tensors[tensor.Name] = tensor
		}
	}
	if len(index) > 0 {
		name := slices.Min(slices.Collect(maps.Keys(index)))
		return nil, fmt.Errorf("%s lacks the weight %q, which %s lists", filepath.Join(c.modelDir, index[name]), name, indexFile)
	}
	if c.adapterDir != "" {
		if err := c.attachAdapter(w, rename); err != nil {
			return nil, err
		}
	}
	return w, nil
}

// weightFiles returns the model's files, sorted, and for a sharded model the file of each tensor.
func (c *Checkpoint) weightFiles() (paths []string, index map[string]string, err error) {
	for config := &c.config; config != nil; config = config.Text {
		if len(config.Quantization) > 0 {
			method, _ := config.Quantization["quant_method"].(string)
			return nil, nil, fmt.Errorf("%s is quantised (%q), and only unquantised weights run here: %s",
				c.modelDir, cmp.Or(method, "quantization_config"), ServeAdvice)
		}
	}
	if path := c.find(weightsFile); path != "" {
		return []string{path}, nil, nil
	}
	path := c.find(indexFile)
	if path == "" {
		return nil, nil, missingError(fmt.Sprintf("%s has neither %s nor %s: weights are read only in the safetensors format", c.modelDir, weightsFile, indexFile))
	}
	var file struct {
		Files map[string]string `json:"weight_map"`
	}
	if err := readJSON(path, &file); err != nil {
		return nil, nil, err
	}
	if len(file.Files) == 0 {
		return nil, nil, fmt.Errorf("%s has no weight_map", path)
	}
	for _, name := range slices.Compact(slices.Sorted(maps.Values(file.Files))) {
		if !filepath.IsLocal(name) {
			return nil, nil, fmt.Errorf("%s names the file %q, which is outside its folder", path, name)
		}
		paths = append(paths, filepath.Join(c.modelDir, name))
	}
	return paths, file.Files, nil
}

// mapFile maps a safetensors file and returns its tensors, sorted by their stored names.
func (c *Checkpoint) mapFile(path string) ([]Tensor, error) {
	file, size, err := openSized(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	if size == 0 {
		return nil, fmt.Errorf("%s is empty", path)
	}
	data, err := unix.Mmap(int(file.Fd()), 0, int(size), unix.PROT_READ, unix.MAP_SHARED)
	if err != nil {
		return nil, fmt.Errorf("%s: mapping it into memory: %w", path, err)
	}
	c.mu.Lock()
	c.mappings = append(c.mappings, data)
	c.mu.Unlock()
	tensors, err := parseTensors(data)
	return tensors, inFile(path, err)
}

// maxHeaderBytes has room for over 100,000 tensors in one file.
const maxHeaderBytes = 16 << 20

func parseTensors(file []byte) ([]Tensor, error) {
	if len(file) > 8 {
		if size := binary.LittleEndian.Uint64(file); size > maxHeaderBytes && size < uint64(len(file)) {
			return nil, fmt.Errorf("its header has %d bytes; the limit is %d MiB", size, maxHeaderBytes>>20)
		}
	}
	headerSize, header, err := safetensors.ReadMetadata(file)
	switch {
	case err == nil:
	case bytes.HasPrefix(file, []byte("version https://git-lfs")):
		return nil, fmt.Errorf("it is a Git LFS pointer, not the weights: run git lfs pull (%w)", err)
	case strings.Contains(err.Error(), `"F8_`):
		return nil, fmt.Errorf("it is quantised (%w): %s", err, ServeAdvice)
	default:
		return nil, fmt.Errorf("it is damaged or cut off: %w", err)
	}
	body := file[8+headerSize:]
	infos := header.Tensors()
	tensors := make([]Tensor, 0, len(infos))
	for _, name := range slices.Sorted(maps.Keys(infos)) {
		info := infos[name]
		if info.DType != safetensors.F32 && info.DType != safetensors.F16 && info.DType != safetensors.BF16 {
			return nil, fmt.Errorf("the weight %q is %v, not F32, F16 or BF16; if the model is quantised, %s", name, info.DType, ServeAdvice)
		}
		// The library's own sum of the offsets can overflow.
		if info.DataOffsets[1] > uint64(len(body)) || len(info.Shape) > 0 && slices.Max(info.Shape) > math.MaxInt32 {
			return nil, fmt.Errorf("it is damaged: the weight %q has the shape %v", name, info.Shape)
		}
		tensor := Tensor{Name: name, Shape: make([]int, len(info.Shape)), format: info.DType, file: file}
		for i, size := range info.Shape {
			tensor.Shape[i] = int(size)
		}
		tensor.data = body[info.DataOffsets[0]:info.DataOffsets[1]]
		tensors = append(tensors, tensor)
	}
	return tensors, nil
}
