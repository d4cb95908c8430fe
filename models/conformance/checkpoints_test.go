package conformance

import (
	"compress/gzip"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"framewise/infer/graph"
	"framewise/internal/testenv"
	"framewise/internal/testmodel"
	"framewise/media"
	"framewise/models"
	"framewise/models/local"
)

func writeTensors(t *testing.T, dir string, weights []testmodel.Weight, random bool) {
	check(t, testmodel.WriteTensors(filepath.Join(dir, "model.safetensors"), weights, random))
}

// refusal returns the message with which a checkpoint is refused.
func refusal(t *testing.T, o models.Options) string {
	t.Helper()
	o.Device = "cpu"
	m, err := local.Open(t.Context(), o)
	if err == nil {
		check(t, m.Close())
		return "it was accepted"
	}
	return err.Error()
}

// publishedNames returns the names of a real checkpoint's weights, and their size if it is known.
func publishedNames(t *testing.T, name string) (names []string, bytes int) {
	dir := testenv.Shared(t, "checkpoints", name)
	if text, err := os.ReadFile(filepath.Join(dir, "tensor-names.derived.txt")); err == nil {
		return slices.Sorted(strings.FieldsSeq(string(text))), 0
	}
	file, err := os.Open(filepath.Join(dir, "model.safetensors.index.json.gz"))
	check(t, err)
	defer file.Close()
	unzipped, err := gzip.NewReader(file)
	check(t, err)
	var index struct {
		Metadata map[string]int
		Files    map[string]string `json:"weight_map"`
	}
	check(t, json.NewDecoder(unzipped).Decode(&index))
	return slices.Sorted(maps.Keys(index.Files)), index.Metadata["total_size"]
}

// One stray weight stops the loading, and must be the only complaint.
func TestPublishedWeightsAreUsedOrKnowinglySkipped(t *testing.T) {
	for _, name := range testmodel.FullSize() {
		if name == "Qwen2.5-Omni-7B" {
			continue // We have no copy of its index. Ke-Omni-R-3B is a fine-tune of its family's thinker.
		}
		names, bytes := publishedNames(t, name)
		weights, size := testmodel.Weights(name), 0
		for _, w := range weights {
			i, found := slices.BinarySearch(names, w.Name)
			if !found {
				t.Fatalf("%s: %s is not published", name, w.Name)
			}
			names, size = slices.Delete(names, i, i+1), size+2*graph.Elements(w.Shape)
		}
		// A talker's shapes are not recorded, and one index is larger by about what the files' headers would take.
		slack := map[string]int{"Ke-Omni-R-3B": 128 * len(weights)}[name]
		if bytes != 0 && (bytes < size || bytes > size+slack) && !slices.Contains(names, "talker.codec_head.weight") {
			t.Errorf("%s: the recorded shapes take %d bytes, the published weights %d", name, size, bytes)
		}
		for _, unknown := range append(names, "stray") {
			weights = append(weights, testmodel.Weight{Name: unknown, Shape: []int{1}})
		}
		dir := t.TempDir()
		check(t, testmodel.WriteFullSize(dir, name, testenv.Shared(t, "checkpoints")))
		writeTensors(t, dir, weights, false)
		if got := refusal(t, models.Options{Dir: dir}); got != "model "+dir+": unexpected weights: stray" {
			t.Errorf("%s: %s", name, got)
		}
	}
}

func TestNamesSavedByOtherReleases(t *testing.T) {
	for name, rename := range map[string]func(string) string{
		"qwen2_5_vl": local.RenamePrefixes("model.", "model.language_model.", "visual.", "model.visual."),
		"qwen3_5": local.RenamePrefixes(
			"model.language_model.", "model.language_model.language_model.language_model.", "model.visual.", "model.language_model.visual."),
		"qwen2_5_omni": local.RenamePrefixes(
			"thinker.model.", "model.language_model.", "thinker.lm_head.", "lm_head.", "thinker.", "model."),
		"internvl": local.RenamePrefixes("language_model.model.", "model.language_model.", "language_model.", "", "", "model."),
	} {
		dir, weights := write(t, name), testmodel.Weights(name)
		for i := range weights {
			weights[i].StoredAs = rename(weights[i].Name)
		}
		writeTensors(t, dir, weights, true)
		open(t, models.Options{Dir: dir}, local.Tuning{}).check(t, readAnswers(t, name), request(name, "one frame"))
	}
}

func TestProcessorFilesFromElsewhere(t *testing.T) {
	for _, name := range []string{"qwen3_vl", "qwen2_5_vl-resaved", "smolvlm"} {
		full, bare := write(t, name), t.TempDir()
		for _, file := range []string{"config.json", "generation_config.json", "model.safetensors"} {
			_ = os.Rename(filepath.Join(full, file), filepath.Join(bare, file)) // not all have generation settings
		}
		if got := refusal(t, models.Options{Dir: bare}); !strings.Contains(got, "--processor") {
			t.Errorf("%s: %s", name, got)
		}
		open(t, models.Options{Dir: bare, Processor: full}, local.Tuning{}).check(t, readAnswers(t, name), request(name, "odd"))
	}
}

func TestWrongWeightsAreNamed(t *testing.T) {
	for _, name := range testmodel.Families() {
		dir, weights := write(t, name), testmodel.Weights(name)
		for i, w := range weights {
			// The last words of a name are the same before and after renaming.
			words := strings.Split(w.Name, ".")
			tail := strings.Join(words[len(words)-2:], ".")
			if i%5 != 0 || strings.HasPrefix(tail, "language_model") || strings.HasPrefix(tail, "audio_bos_eos_token") {
				continue
			}
			changed := slices.Clone(weights)
			changed[i].Shape = append(slices.Clone(w.Shape), 2)
			for problem, list := range map[string][]testmodel.Weight{
				"missing weights": slices.Delete(slices.Clone(weights), i, i+1), "disagree with config.json": changed,
			} {
				writeTensors(t, dir, list, false)
				if got := refusal(t, models.Options{Dir: dir}); !strings.Contains(got, problem) || !strings.Contains(got, tail) {
					t.Errorf("%s: %s, for %s: %s", name, problem, w.Name, got)
				}
			}
		}
	}
}

// patch sets one value of a checkpoint's JSON file.
func patch(t *testing.T, dir, file, path string, value any) {
	for _, key := range slices.Backward(strings.Split(path, ".")) {
		value = map[string]any{key: value}
	}
	check(t, testmodel.Patch(dir, file, value))
}

func TestSettingsThatWeDoNotFollowAreNamed(t *testing.T) {
	const config, image, video = "config.json", "preprocessor_config.json", "video_preprocessor_config.json"
	for _, c := range []struct {
		family, file, path string
		value              any
		also               string
	}{
		{"llama", config, "model_type", "gemma3", "vLLM"},
		{"llama", config, "quantization_config.quant_method", "awq", "quantised"},
		{"llama", config, "hidden_act", "gelu", ""},
		{"llama", config, "rope_scaling.rope_type", "yarn", ""},
		{"llama", config, "rope_parameters.partial_rotary_factor", 0.5, ""},
		{"llama3", config, "rope_scaling.high_freq_factor", 1, ""},
		{"llama", "generation_config.json", "no_repeat_ngram_size", 3, ""},
		{"llama", "generation_config.json", "suppress_tokens", []int{7}, ""},
		{"qwen2", config, "use_sliding_window", true, ""},
		{"smolvlm", config, "text_config.model_type", "mistral", ""},
		{"smolvlm", config, "vision_config.hidden_act", "gelu", ""},
		{"smolvlm", image, "max_image_size.longest_edge", 512, ""},
		{"smolvlm", image, "resample", 2, ""},
		{"smolvlm", video, "image_mean", []int{0, 0, 0}, ""},
		{"internvl", config, "text_config.model_type", "qwen3_moe", ""},
		{"internvl", config, "vision_feature_layer", -2, ""},
		{"internvl", config, "vision_config.norm_type", "batch_norm", ""},
		{"internvl", image, "size.height", 448, ""},
		{"qwen2_5_vl", config, "rope_scaling.mrope_section", []int{16, 24, 24}, ""},
		{"qwen2_5_vl", config, "vision_config.hidden_act", "quick_gelu", ""},
		{"qwen2_5_vl", image, "do_normalize", false, ""},
		{"qwen2_5_vl", image, "image_mean", []float64{0.5}, ""},
		{"qwen3_vl", config, "text_config.rope_parameters.mrope_interleaved", false, ""},
		{"qwen3_vl", config, "vision_config.rope_parameters.rope_theta", 100, ""},
		{"qwen3_vl", config, "vision_config.temporal_patch_size", 1, ""},
		{"qwen3_vl", image, "merge_size", 4, ""},
		{"qwen3_vl", video, "cap_pixels_per_frame", true, ""},
		{"qwen3_vl", video, "image_std", []int{1, 1, 1}, ""},
		{"qwen3_vl_moe", config, "text_config.norm_topk_prob", false, ""},
		{"qwen2_5_omni", config, "quantization_config.quant_method", "awq", "quantised"},
		{"qwen2_5_omni", config, "thinker_config.seconds_per_chunk", 4, ""},
		{"qwen2_5_omni", config, "thinker_config.vision_config.hidden_act", "quick_gelu", ""},
		{"qwen2_5_omni", image, "sampling_rate", 8000, ""},
		{"qwen2_5_omni-resaved", config, "audio_config.activation_function", "relu", ""},
		{"qwen2_5_omni-resaved", "processor_config.json", "feature_extractor.dither", 0.1, ""},
		{"qwen3_omni_moe", config, "thinker_config.position_id_per_seconds", 25, ""},
		{"qwen3_omni_moe", config, "thinker_config.audio_config.n_window", 100, ""},
		{"qwen3_omni_moe", config, "thinker_config.audio_config.n_window_infer", 450, ""},
		{"qwen3_omni_moe", config, "thinker_config.text_config.norm_topk_prob", false, ""},
		{"qwen3_5", config, "text_config.layer_types", []string{"full_attention"}, ""},
	} {
		dir := write(t, c.family)
		patch(t, dir, c.file, c.path, c.value)
		got := refusal(t, models.Options{Dir: dir})
		key := c.path[strings.LastIndex(c.path, ".")+1:]
		if text, ok := c.value.(string); ok {
			key = text
		}
		if !strings.Contains(got, key) || !strings.Contains(got, c.also) {
			t.Errorf("%s, %s: %s", c.family, c.path, got)
		}
	}
}

func TestFlagsThatCannotApplyAreRefused(t *testing.T) {
	for _, c := range []struct {
		family, flag string
		models.Options
	}{
		{"qwen3_vl", "--thinking on", models.Options{Thinking: "on"}},
		{"Qwen3-Omni-shrunk", "--thinking on", models.Options{Thinking: "on"}},
		{"Qwen3-VL-Thinking-shrunk", "--thinking off", models.Options{Thinking: "off"}},
	} {
		c.Dir = write(t, c.family)
		if got := refusal(t, c.Options); !strings.Contains(got, c.flag) {
			t.Errorf("%s, %s: %s", c.family, c.flag, got)
		}
	}
	for family, pixels := range map[string]int{"smolvlm": 50000, "internvl": 50000, "qwen3_vl": 1023} {
		m := open(t, models.Options{Dir: write(t, family)}, local.Tuning{})
		if _, err := m.FrameFormat(media.Size{Width: 64, Height: 64}, 2, models.Framing{MaxPixels: pixels}); err == nil || !strings.Contains(err.Error(), "--max-pixels") {
			t.Errorf("%s, --max-pixels: %v", family, err)
		}
	}
}

// numbersIn lists the paths of the numbers, and lists of them, in decoded JSON.
func numbersIn(value any, path string) (paths []string) {
	switch value := value.(type) {
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(value)) {
			paths = append(paths, numbersIn(value[key], path+"."+key)...)
		}
	case []any, float64:
		paths = []string{path[1:]}
	}
	return paths
}

var namesCause = regexp.MustCompile(`\.json|(missing|unexpected) weights: `)

// A damaged number is refused in words that name a file or a weight, or else the model runs. Neither takes much memory.
func TestDamagedNumbers(t *testing.T) {
	for _, name := range []string{"llama3", "smolvlm", "internvl", "qwen2_5_vl", "qwen3_vl_moe", "qwen3_5_moe", "qwen3_omni_moe"} {
		dir := write(t, name)
		files, _ := filepath.Glob(filepath.Join(dir, "*config.json"))
		for _, file := range files {
			var intact any
			readJSON(t, file, &intact)
			for _, path := range numbersIn(intact, "") {
				for _, value := range []any{0, -1, 4096, 1 << 40, []int{-1, 1 << 40, 0}} {
					patch(t, dir, filepath.Base(file), path, value)
					before := allocated()
					err := tryAnswer(t, dir, name)
					if used := allocated() - before; used > 400<<20 || err != nil && !namesCause.MatchString(err.Error()) {
						t.Errorf("%s: %s = %v: %d MB, and %v", name, path, value, used>>20, err)
					}
					check(t, testmodel.Patch(dir, filepath.Base(file), intact))
				}
			}
		}
	}
}

// tryAnswer returns an error in loading or running a model, but not a request's own refusal.
func tryAnswer(t *testing.T, dir, name string) error {
	m, err := local.Open(t.Context(), models.Options{Dir: dir, Device: "cpu", Revision: "test"})
	if err != nil {
		return err
	}
	defer m.Close()
	r := request(name, "heard, briefly", "one frame", "blind")
	r.MaxTokens = 1
	for _, err := range m.Generate(t.Context(), []models.Request{r}) {
		if err != nil {
			return fmt.Errorf("running: %w", err)
		}
	}
	return nil
}
