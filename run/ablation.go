package run

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"framewise/internal/durable"
)

// ablation is ablation.json, beside the run folders of its variants.
type ablation struct {
	Variants []string `json:"variants"` // the first is the baseline
}

// IsAblation reports whether a folder holds the variants of an ablation.
func IsAblation(dir string) bool { return fileSize(filepath.Join(dir, ablationFile)) > 0 }

// CheckAblation refuses to put an ablation in a folder that holds a run.
func CheckAblation(dir string) error {
	if fileSize(filepath.Join(dir, manifestFile)) > 0 {
		return fmt.Errorf("%s holds a single run: choose another --out", dir)
	}
	return nil
}

// Answered holds the settings of the run folders in an ablation's folder that have answers, by name.
type Answered map[string]Settings

// AnsweredIn reads those in dir, listed or not.
func AnsweredIn(dir string) Answered {
	answered := Answered{}
	entries, _ := os.ReadDir(dir) // a new ablation has none
	for _, entry := range entries {
		folder := filepath.Join(dir, entry.Name())
		if manifest, err := readManifest(folder); err == nil && fileSize(filepath.Join(folder, recordsFile)) > 0 {
			answered[entry.Name()] = asked(manifest.Settings)
		}
	}
	return answered
}

// NameFor gives a variant the folder that it already has: its own name changes with the order of the lists, and with which flags have one.
func (a Answered) NameFor(own string, settings Settings) string {
	settings = asked(settings)
	for _, name := range append([]string{own}, slices.Sorted(maps.Keys(a))...) {
		if maps.Equal(a[name], settings) {
			return name
		}
	}
	return own
}

// asked keeps the settings that a command line gives.
func asked(settings Settings) Settings {
	settings = maps.Clone(settings)
	maps.DeleteFunc(settings, func(name, value string) bool {
		return value == "" || name == questionsSetting || name == summariesSetting || name == RevisionSetting
	})
	return settings
}

// ListVariants names the run folders in dir that make up its ablation. Any others are left as they are.
func ListVariants(dir string, names []string) error {
	return durable.ReplaceJSON(filepath.Join(dir, ablationFile), ablation{names})
}

func variantsOf(dir string) ([]string, error) {
	var a ablation
	path := filepath.Join(dir, ablationFile)
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	err = json.Unmarshal(data, &a)
	if err != nil || len(a.Variants) == 0 || slices.ContainsFunc(a.Variants, func(name string) bool { return !filepath.IsLocal(name) }) {
		return nil, fmt.Errorf("%s is not a list of variants: %w", path, cmp.Or(err, errors.New("it names none, or one outside its folder")))
	}
	return a.Variants, nil
}

// Expand replaces each ablation's folder by the run folders of its variants, in order.
func Expand(dirs []string) (runs []string, _ error) {
	for _, dir := range dirs {
		if !IsAblation(dir) {
			runs = append(runs, dir)
			continue
		}
		names, err := variantsOf(dir)
		if err != nil {
			return nil, err
		}
		for _, name := range names {
			runs = append(runs, filepath.Join(dir, name))
		}
	}
	return runs, nil
}

// MergeAblations joins the shards of an ablation, variant by variant.
func MergeAblations(out string, dirs []string) error {
	names, err := variantsOf(dirs[0])
	if err := cmp.Or(err, CheckAblation(out)); err != nil {
		return err
	}
	first, shards := AnsweredIn(dirs[0]), make([][]string, len(names))
	for _, dir := range dirs {
		answered := AnsweredIn(dir)
		for _, settings := range answered {
			delete(settings, shardSetting)
		}
		for i, name := range names {
			if delete(first[name], shardSetting); first[name] != nil {
				name = answered.NameFor(name, first[name])
			}
			shards[i] = append(shards[i], filepath.Join(dir, name))
		}
	}
	for i, name := range names {
		if err := Merge(filepath.Join(out, name), shards[i]); err != nil {
			return err
		}
	}
	return ListVariants(out, names)
}
