package tokenizer

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// Settings is what the small files beside a vocabulary say about it.
type Settings struct {
	class class
	// Named maps names such as "eos_token" to spellings. A chat template sees them as variables.
	Named map[string]string
	extra []string
	// listed holds added tokens by id. If complete, they are the only ones that a class with its own pipeline takes.
	listed   map[int32]addedToken
	complete bool
}

// class describes a tokenizer class of transformers. One with a pattern takes only the vocabulary and
// merges from tokenizer.json and replaces the rest. The zero class follows the file.
type class struct {
	pattern string
	nfc     bool
	// defaults are the named tokens that are <|endoftext|> unless set.
	defaults []string
}

var classes = map[string]class{
	"":                    {},
	"PreTrainedTokenizer": {},
	"TokenizersBackend":   {},
	"LlamaTokenizer":      {}, // For a byte-level vocabulary, transformers ignores this name.
	"GPT2Tokenizer":       {gpt2Pattern, false, []string{"bos_token", "eos_token", "unk_token"}},
	"WhisperTokenizer":    {gpt2Pattern, false, []string{"bos_token", "eos_token", "unk_token"}}, // Encode never adds its prompt.
	"Qwen2Tokenizer":      {qwen2Pattern, true, []string{"eos_token", "unk_token", "pad_token"}},
	"Qwen3_5Tokenizer":    {qwen35Pattern, true, []string{"eos_token", "unk_token", "pad_token"}},
}

// className makes AutoTokenizer's choice, which for some model types overrules the class that the checkpoint declares.
func className(modelType, declared string) string {
	switch {
	case modelType == "smolvlm":
		return "TokenizersBackend"
	case modelType == "qwen3_5", modelType == "qwen3_5_moe", modelType == "qwen3_5_moe_text",
		declared == "" && modelType == "qwen3_5_text":
		return "Qwen3_5Tokenizer"
	case modelType == "qwen2", declared == "" && (strings.HasPrefix(modelType, "qwen") || modelType == "internvl"):
		return "Qwen2Tokenizer"
	}
	return strings.TrimSuffix(declared, "Fast")
}

// SettingsFiles holds the decoded files that Settings come from. Any may be nil.
type SettingsFiles struct {
	Config        map[string]json.RawMessage // tokenizer_config.json
	SpecialTokens map[string]json.RawMessage // special_tokens_map.json
	AddedTokens   map[string]int32           // added_tokens.json
}

// NewSettings resolves the files for the model_type of config.json.
func NewSettings(modelType string, files SettingsFiles) (*Settings, error) {
	var declared string
	var prefixSpace, splitSpecial bool
	s := &Settings{Named: map[string]string{}}
	for key, into := range map[string]any{
		"tokenizer_class": &declared, "added_tokens_decoder": &s.listed,
		"add_prefix_space": &prefixSpace, "split_special_tokens": &splitSpecial,
	} {
		if value, ok := files.Config[key]; ok {
			if err := json.Unmarshal(value, into); err != nil {
				return nil, fmt.Errorf("%s: %w", key, err)
			}
		}
	}
	var known bool
	switch s.class, known = classes[className(modelType, declared)]; {
	case !known:
		return nil, unsupported("tokenizer_class %q", declared)
	case prefixSpace:
		return nil, unsupported("add_prefix_space")
	case splitSpecial:
		return nil, unsupported("split_special_tokens")
	}
	for _, name := range s.class.defaults {
		s.Named[name] = "<|endoftext|>"
	}
	s.readSpecial(files.Config)
	if s.complete = s.listed != nil; !s.complete {
		s.readSpecial(files.SpecialTokens)
		s.listed = map[int32]addedToken{}
		special := slices.Sorted(slices.Values(s.specialTokens()))
		for content, id := range files.AddedTokens {
			_, is := slices.BinarySearch(special, content)
			s.listed[id] = addedToken{Content: content, Special: is, Normalized: !is}
		}
	}
	return s, nil
}

// spelling is a token written as a string, or as an object with a content field.
type spelling string

func (s *spelling) UnmarshalJSON(data []byte) error {
	var token addedToken
	var into any = &token.Content
	if data[0] == '{' {
		into = &token
	}
	err := json.Unmarshal(data, into)
	*s = spelling(token.Content)
	return err
}

// readSpecial collects special tokens. Their keys are known only by their endings and the shape of their values.
func (s *Settings) readSpecial(file map[string]json.RawMessage) {
	for _, key := range slices.Sorted(maps.Keys(file)) {
		var one spelling
		var list []spelling
		var named map[string]json.RawMessage
		isGroup := key == "additional_special_tokens" || key == "extra_special_tokens"
		switch value := file[key]; {
		case strings.HasSuffix(key, "_token") && json.Unmarshal(value, &one) == nil:
			s.Named[key] = string(one)
			if one == "" {
				delete(s.Named, key)
			}
		case isGroup && json.Unmarshal(value, &list) == nil:
			for _, token := range list {
				s.extra = append(s.extra, string(token))
			}
		case isGroup && json.Unmarshal(value, &named) == nil:
			maps.DeleteFunc(named, func(name string, _ json.RawMessage) bool { return !strings.HasSuffix(name, "_token") }) // groups do not nest
			s.readSpecial(named)
		}
	}
}

// specialTokens lists the special tokens in the order in which those not yet in the vocabulary get their ids.
func (s *Settings) specialTokens() []string {
	reversed := []string{"mask_token", "cls_token", "pad_token", "sep_token", "unk_token", "eos_token", "bos_token"}
	var tokens []string
	for _, name := range slices.SortedFunc(maps.Keys(s.Named), func(a, b string) int {
		return cmp.Or(slices.Index(reversed, b)-slices.Index(reversed, a), strings.Compare(a, b))
	}) {
		tokens = append(tokens, s.Named[name])
	}
	return append(tokens, s.extra...)
}

func unsupported(format string, args ...any) error {
	return fmt.Errorf(format+" is not supported: Framewise reads the byte-level BPE tokenizers of its model families", args...)
}
