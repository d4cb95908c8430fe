// Package testmodel writes checkpoints with made-up weights, and the requests to try on them.
//
// recipes.json says how each checkpoint is put together, from published files or from files of its own.
// tools/reference/conformance.py follows the same recipes, and leaves in recorded/ what only transformers
// can say: the weights' names and shapes, and the sizes of frames.
package testmodel

import (
	"embed"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
)

//go:embed recipes.json recorded
var data embed.FS

// files maps a file's name to its text, or to JSON that is merged into it.
type files map[string]any

type recipe struct {
	Name string
	// Sources hold published files: each a Hugging Face name, or a folder of ../shared/checkpoints.
	Sources  []string
	Layers   []string
	FullSize bool   // although it has Layers
	Adapts   string // the base, if this is a LoRA adapter

	// Recorded:
	Files   files
	Weights []string
	Cases   []string
	Frames  map[string][2]int // by case
}

type cookbook struct {
	Checkpoints []recipe
	Layers      map[string]files
	Cases       []caseRecipe
	Clips       map[string]clipRecipe
}

// decode reads a file that is built in, so a fault in it is a bug.
func decode(name string, into any) {
	text, err := data.ReadFile(name)
	if err == nil {
		err = json.Unmarshal(text, into)
	}
	if err != nil {
		panic(fmt.Errorf("%s: %w", name, err))
	}
}

var recipes = sync.OnceValue(func() (book cookbook) {
	decode("recipes.json", &book)
	for i, r := range book.Checkpoints {
		decode("recorded/"+r.Name+".json", &book.Checkpoints[i])
	}
	return book
})

func recipeOf(name string) recipe {
	all := recipes().Checkpoints
	if i := slices.IndexFunc(all, func(r recipe) bool { return r.Name == name }); i >= 0 {
		return all[i]
	}
	return recipe{}
}

func names(wanted func(recipe) bool) (list []string) {
	for _, r := range recipes().Checkpoints {
		if wanted(r) {
			list = append(list, r.Name)
		}
	}
	return list
}

// Families lists the small checkpoints that need no file from outside: at least one for each model_type.
// Their tokenizer has a token for each byte, and their sizes suit CUDA's kernels.
func Families() []string {
	return names(func(r recipe) bool { return r.Sources == nil && r.Adapts == "" })
}

// Adapters lists LoRA adapters on some of the Families.
func Adapters() []string { return names(func(r recipe) bool { return r.Adapts != "" }) }

// BaseFolder is where, inside an adapter's folder, its base is written.
const BaseFolder = "base"

// Shrunk lists the small checkpoints that keep a published model's tokenizer, template and processor.
func Shrunk() []string {
	return names(func(r recipe) bool { return r.Sources != nil && r.Layers != nil && !r.FullSize })
}

// FullSize lists the published models that WriteFullSize can imitate.
func FullSize() []string {
	return names(func(r recipe) bool { return r.Sources != nil && r.Layers == nil || r.FullSize })
}

// Write writes one of the Families into a folder.
func Write(dir, family string) error {
	if !slices.Contains(Families(), family) {
		return fmt.Errorf("%q is not one of %q", family, Families())
	}
	return WriteShrunk(dir, family, nil)
}

// WriteShrunk writes any small checkpoint or adapter. The locate function returns the folder of a source of
// published files: a Hugging Face name if it has a slash, and otherwise a folder of ../shared/checkpoints.
func WriteShrunk(dir, name string, locate func(source string) string) error {
	r := recipeOf(name)
	if err := r.writeFiles(dir, locate); err != nil {
		return err
	}
	if r.Adapts != "" {
		return errors.Join(Write(filepath.Join(dir, BaseFolder), r.Adapts),
			WriteTensors(filepath.Join(dir, "adapter_model.safetensors"), Weights(name), true))
	}
	return WriteWeights(dir, name, true)
}

// WriteFullSize writes one of the FullSize checkpoints, given the folder ../shared/checkpoints.
// Its weights are zeros in a sparse file.
func WriteFullSize(dir, name, checkpoints string) error {
	if err := recipeOf(name).writeFiles(dir, func(source string) string { return filepath.Join(checkpoints, source) }); err != nil {
		return err
	}
	return WriteWeights(dir, name, false)
}

func (r recipe) writeFiles(dir string, locate func(string) string) error {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	tokenizer, _ := data.ReadFile("recorded/tokenizer.json")
	if err := Patch(dir, "tokenizer.json", string(tokenizer)); err != nil {
		return err
	}
	for _, source := range r.Sources {
		if err := copyPublished(dir, locate(source)); err != nil {
			return err
		}
	}
	layers := []files{r.Files}
	for _, name := range r.Layers {
		layers = append(layers, recipes().Layers[name])
	}
	for _, layer := range layers {
		for name, patch := range layer {
			if err := Patch(dir, name, patch); err != nil {
				return err
			}
		}
	}
	return nil
}

func copyPublished(dir, source string) error {
	entries, err := os.ReadDir(source)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		var text []byte
		switch path := filepath.Join(source, entry.Name()); filepath.Ext(path) {
		case ".json", ".jinja":
			text, err = os.ReadFile(path)
		case ".xz":
			text, err = exec.Command("xz", "--decompress", "--stdout", path).Output()
		default:
			continue
		}
		if err == nil {
			err = Patch(dir, strings.TrimSuffix(entry.Name(), ".xz"), string(text))
		}
		if err != nil {
			return fmt.Errorf("%s: %w", entry.Name(), err)
		}
	}
	return nil
}

// Patch changes or creates a file of a checkpoint. A string replaces its text; decoded JSON is merged into it.
func Patch(dir, name string, patch any) error {
	path := filepath.Join(dir, name)
	if text, ok := patch.(string); ok {
		return os.WriteFile(path, []byte(text), 0o644)
	}
	var base any
	if text, err := os.ReadFile(path); err == nil {
		if err := json.Unmarshal(text, &base); err != nil {
			return fmt.Errorf("%s: %w", path, err)
		}
	}
	text, err := json.Marshal(merge(base, patch))
	if err != nil {
		return err
	}
	return os.WriteFile(path, text, 0o644)
}

func merge(base, patch any) any {
	changes, isObject := patch.(map[string]any)
	if !isObject {
		return patch
	}
	merged, _ := base.(map[string]any)
	if merged == nil {
		merged = map[string]any{}
	}
	for key, value := range changes {
		merged[key] = merge(merged[key], value)
	}
	return merged
}
