package whisper

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"framewise/media"
	"framewise/models/hf"
	"framewise/models/nn"
)

const (
	// windowSamples is the sound that the encoder takes at once, and encodedRows what it makes of it.
	windowSamples = 30 * media.SampleRate
	windowFrames  = windowSamples / media.MelHop
	encodedRows   = windowFrames / 2
	// tick is the samples from one timestamp token to the next.
	tick = windowSamples / encodedRows
)

// config holds what config.json and generation_config.json say.
type config struct {
	nn.SoundLayers
	Bins          int `json:"num_mel_bins"`
	Vocabulary    int `json:"vocab_size"`
	Positions     int `json:"max_target_positions"`
	DecoderLayers int `json:"decoder_layers"`
	DecoderHeads  int `json:"decoder_attention_heads"`
	DecoderInner  int `json:"decoder_ffn_dim"`

	// The vocabulary is text, then End, the tokens of prompts up to NoTimestamps, and the timestamps.
	End          int32            `json:"eos_token_id"`
	Start        int32            `json:"decoder_start_token_id"`
	NoTimestamps int32            `json:"no_timestamps_token_id"`
	Languages    map[string]int32 `json:"lang_to_id"` // empty for an English-only model
	Tasks        map[string]int32 `json:"task_to_id"`
	Suppressed   []int32          `json:"suppress_tokens"`
	LatestStart  int32            `json:"max_initial_timestamp_index"`
}

func (c *config) noSpeech() int32  { return c.NoTimestamps - 1 }
func (c *config) firstTime() int32 { return c.NoTimestamps + 1 }

// textTokens is how much of the vocabulary the device sums up. The rest, which the rules for
// timestamps need, comes back whole. Tensor cores want a multiple of 8.
func (c *config) textTokens() int { return int(c.End) &^ 7 }

// Check refuses a folder whose small files are not those of a Whisper checkpoint.
func Check(dir string) error {
	checkpoint, err := hf.Open(dir, hf.Options{})
	if err != nil {
		return err
	}
	defer checkpoint.Close()
	_, err = readConfig(checkpoint)
	return err
}

const modelType = "whisper"

// Recognises reports whether a checkpoint says that it is Whisper's, whether or not it passes Check.
func Recognises(dir string) bool {
	checkpoint, err := hf.Open(dir, hf.Options{})
	if err != nil {
		return false
	}
	defer checkpoint.Close()
	return checkpoint.ModelType == modelType
}

func readConfig(checkpoint *hf.Checkpoint) (*config, error) {
	if checkpoint.ModelType != modelType {
		return nil, fmt.Errorf("its model_type is %q: transcribing takes a Whisper checkpoint, such as openai/whisper-large-v3-turbo", checkpoint.ModelType)
	}
	c := &config{LatestStart: encodedRows}
	fixed := nn.Fixed{"activation_function": "gelu", "scale_embedding": false, "max_source_positions": encodedRows}
	if err := cmp.Or(checkpoint.ReadJSON("config.json", c), fixed.Check(checkpoint, "config.json"), checkpoint.ReadJSON("generation_config.json", c)); err != nil {
		return nil, err
	}
	sizes := nn.Sizes{
		"d_model": c.Width, "num_mel_bins": c.Bins, "vocab_size": c.Vocabulary, "max_target_positions": c.Positions,
		"encoder_layers": c.Depth, "encoder_attention_heads": c.Heads,
		"decoder_layers": c.DecoderLayers, "decoder_attention_heads": c.DecoderHeads,
	}
	if err := cmp.Or(sizes.Check(), sizes.Divides("encoder_attention_heads", "d_model"), sizes.Divides("decoder_attention_heads", "d_model")); err != nil {
		return nil, err
	}
	prompts := []int32{c.Start, c.noSpeech()}
	if len(c.Languages) > 0 {
		prompts = slices.AppendSeq(append(prompts, c.Tasks["transcribe"]), maps.Values(c.Languages))
	}
	if c.End < 8 || slices.Min(prompts) <= c.End || slices.Max(prompts) >= c.NoTimestamps || int(c.firstTime())+encodedRows+1 != c.Vocabulary || c.LatestStart < 0 {
		return nil, fmt.Errorf("generation_config.json lacks Whisper's token ids, or they do not fit a vocabulary of %d: copy that file from the model this one was trained from", c.Vocabulary)
	}
	return c, nil
}

// languageToken takes a code such as de, and gives 0 for "" and for a model that has no such tokens.
func (c *config) languageToken(code string) (int32, error) {
	token, known := c.Languages["<|"+code+"|>"]
	switch {
	case known || code == "" || code == "en" && len(c.Languages) == 0:
		return token, nil
	case len(c.Languages) == 0:
		return 0, fmt.Errorf("this model knows only English, not %q", code)
	}
	var codes []string
	for _, name := range slices.Sorted(maps.Keys(c.Languages)) {
		codes = append(codes, strings.Trim(name, "<|>"))
	}
	return 0, fmt.Errorf("unknown language %q: choose from %s", code, strings.Join(codes, " "))
}

func (c *config) languageCode(token int32) string {
	for name, id := range c.Languages {
		if id == token {
			return strings.Trim(name, "<|>")
		}
	}
	return "en"
}
