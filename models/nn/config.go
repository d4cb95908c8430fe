package nn

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"framewise/models/hf"
)

// Sizes are numbers from config.json, by their names there.
type Sizes map[string]int

// Check refuses sizes far above any real model's, so that a damaged file costs no time or memory.
func (s Sizes) Check() error {
	const widest = 1 << 18
	limits := map[string]int{
		"max_position_embeddings": 1 << 24, "vocab_size": 1 << 21, "num_position_embeddings": widest,
		"hidden_size": widest, "intermediate_size": widest, "moe_intermediate_size": widest, "encoder_ffn_dim": widest, "patch_size": 64,
	}
	for _, name := range slices.Sorted(maps.Keys(s)) {
		if n, most := s[name], cmp.Or(limits[name], 4096); n < 1 || n > most {
			return fmt.Errorf("config.json: %s is %d, not from 1 to %d", name, n, most)
		}
	}
	return nil
}

// Divides refuses a named size that is not a factor of another. Both must have passed Check.
func (s Sizes) Divides(factor, whole string) error {
	if s[factor] < 1 || s[whole]%s[factor] != 0 {
		return fmt.Errorf("config.json: %s is %d, which does not divide %s, %d", factor, s[factor], whole, s[whole])
	}
	return nil
}

// Fixed holds the settings of a JSON file that would change the result, each with the one value that is
// followed here, or nil if none is. A name with dots is a path.
type Fixed map[string]any

// AlsoUnder adds the same settings within a section.
func (f Fixed) AlsoUnder(section string) Fixed {
	both := maps.Clone(f)
	for path, value := range f {
		both[section+"."+path] = value
	}
	return both
}

// Check refuses a checkpoint whose file gives one of the settings another value. Null counts as no value.
func (f Fixed) Check(checkpoint *hf.Checkpoint, file string) error {
	var root any
	if err := checkpoint.ReadJSON(file, &root); err != nil {
		return err
	}
	for _, path := range slices.Sorted(maps.Keys(f)) {
		value := root
		for key := range strings.SplitSeq(path, ".") {
			object, _ := value.(map[string]any)
			value = object[key]
		}
		if got := fmt.Sprint(value); value != nil && got != "[]" && got != fmt.Sprint(f[path]) {
			return fmt.Errorf("%s: %s is %.60q, which is not supported", file, path, got)
		}
	}
	return nil
}
