package tokenizer

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// maxIDs bounds the decoding table. The largest vocabularies in use have about 260,000 tokens.
const maxIDs = 1 << 22

// Each byte of an added token is a node of a trie, and each step a pass over the text.
const (
	maxAddedBytes    = 1 << 10
	maxAllAddedBytes = 2 << 20
	maxSteps         = 16
)

// File is the content of tokenizer.json.
type File struct {
	AddedTokens  []addedToken `json:"added_tokens"`
	Normalizer   *component   `json:"normalizer"`
	PreTokenizer *component   `json:"pre_tokenizer"`
	Decoder      *component   `json:"decoder"`
	Model        struct {
		Type         string     `json:"type"`
		Vocab        tokenIDs   `json:"vocab"`
		Merges       mergePairs `json:"merges"`
		IgnoreMerges bool       `json:"ignore_merges"`
		Dropout      float64    `json:"dropout"`
		Unknown      string     `json:"unk_token"`
		ByteFallback bool       `json:"byte_fallback"`
		Prefix       string     `json:"continuing_subword_prefix"`
		Suffix       string     `json:"end_of_word_suffix"`
	} `json:"model"`
}

// component is a normalizer, pre-tokenizer or decoder.
type component struct {
	Type             string      `json:"type"`
	Normalizers      []component `json:"normalizers"`
	PreTokenizers    []component `json:"pretokenizers"`
	Pattern          struct{ Regex, String string }
	Behavior         string `json:"behavior"`
	Invert           bool   `json:"invert"`
	AddPrefixSpace   bool   `json:"add_prefix_space"`
	UseRegex         *bool  `json:"use_regex"`
	IndividualDigits bool   `json:"individual_digits"`
}

// steps flattens sequences.
func (c *component) steps() []component {
	if c == nil {
		return nil
	}
	if c.Type != "Sequence" {
		return []component{*c}
	}
	var steps []component
	for _, inner := range slices.Concat(c.Normalizers, c.PreTokenizers) {
		steps = append(steps, inner.steps()...)
	}
	return steps
}

type tokenIDs map[string]int32

func (t *tokenIDs) UnmarshalJSON(data []byte) error {
	if data[0] == '[' {
		return unsupported("a Unigram vocabulary")
	}
	return json.Unmarshal(data, (*map[string]int32)(t))
}

// mergePairs is a list of merges, each written as "a b" or as ["a", "b"].
type mergePairs [][2]string

func (m *mergePairs) UnmarshalJSON(data []byte) error {
	if !bytes.HasPrefix(bytes.TrimSpace(data[1:]), []byte(`"`)) {
		return json.Unmarshal(data, (*[][2]string)(m))
	}
	var lines []string
	if err := json.Unmarshal(data, &lines); err != nil {
		return err
	}
	*m = splitMerges(lines)
	return nil
}

func splitMerges(lines []string) mergePairs {
	pairs := make(mergePairs, len(lines))
	for i, line := range lines {
		pairs[i][0], pairs[i][1], _ = strings.Cut(line, " ")
	}
	return pairs
}

// FromVocabulary builds the File of a checkpoint that has only vocab.json and merges.txt.
func FromVocabulary(vocab map[string]int32, merges string) *File {
	lines := strings.FieldsFunc(merges, func(r rune) bool { return r == '\n' || r == '\r' })
	var f File
	f.Model.Vocab = vocab
	f.Model.Merges = splitMerges(slices.DeleteFunc(lines, func(line string) bool { return strings.HasPrefix(line, "#version") }))
	return &f
}

// New builds a tokenizer, refusing by name any step that it does not implement.
func New(file *File, settings *Settings) (*Tokenizer, error) {
	if kind := file.Model.Type; kind != "BPE" && kind != "" {
		return nil, unsupported("the model type %q", kind)
	}
	if len(file.Model.Vocab) == 0 {
		return nil, errors.New("the vocabulary is empty")
	}
	vocabulary, err := newVocabulary(file.Model.Vocab, file.Model.Merges)
	if err != nil {
		return nil, err
	}
	t := &Tokenizer{vocabulary: vocabulary, added: map[string]addedToken{}, end: settings.Named["eos_token"]}
	if class := settings.class; class.pattern != "" {
		t.nfc, t.splitters = class.nfc, []splitter{patterns[class.pattern]}
	} else if err := t.followFile(file); err != nil {
		return nil, err
	}
	if err := t.addTokens(file, settings); err != nil {
		return nil, err
	}
	if err := t.tabulatePieces(); err != nil {
		return nil, err
	}
	return t, nil
}

func (t *Tokenizer) followFile(file *File) error {
	for _, step := range file.Normalizer.steps() {
		if t.nfc = step.Type == "NFC"; !t.nfc {
			return unsupported("the normalizer %q", step.Type)
		}
	}
	steps := file.PreTokenizer.steps()
	if len(steps) > maxSteps {
		return fmt.Errorf("the pre-tokenizer has %d steps; the limit is %d", len(steps), maxSteps)
	}
	for i, step := range steps {
		switch {
		case step.Type == "Digits" && step.IndividualDigits:
			t.splitters = append(t.splitters, digitWord)
		case step.Type == "Split" && step.Behavior == "Isolated" && !step.Invert:
			split, ok := patterns[step.Pattern.Regex]
			if !ok {
				return unsupported("the Split pattern %q", step.Pattern.Regex+step.Pattern.String)
			}
			t.splitters = append(t.splitters, split)
		case step.Type == "ByteLevel" && !step.AddPrefixSpace && i == len(steps)-1:
			if step.UseRegex == nil || *step.UseRegex {
				t.splitters = append(t.splitters, gpt2Word)
			}
		default:
			return unsupported("the pre-tokenizer %q, as set up here,", step.Type)
		}
	}
	switch model := file.Model; {
	case len(steps) == 0 || steps[len(steps)-1].Type != "ByteLevel":
		return unsupported("a tokenizer without a ByteLevel pre-tokenizer")
	case file.Decoder == nil || file.Decoder.Type != "ByteLevel":
		return unsupported("a decoder other than ByteLevel")
	case model.Dropout != 0:
		return unsupported("dropout")
	case model.Prefix != "" || model.Suffix != "":
		return unsupported("continuing_subword_prefix or end_of_word_suffix")
	case (model.Unknown != "" || model.ByteFallback) && slices.Contains(t.vocabulary.bytes[:], -1):
		return unsupported("unk_token or byte_fallback")
	}
	t.vocabulary.wholeWords = file.Model.IgnoreMerges
	return nil
}

// addTokens gives added tokens their ids as the reference does: the ids in the files only set the order.
func (t *Tokenizer) addTokens(file *File, settings *Settings) error {
	var tokens []addedToken
	if settings.class.pattern == "" {
		tokens = slices.Clone(file.AddedTokens)
	}
	listed := maps.Clone(settings.listed)
	if !settings.complete {
		for _, token := range file.AddedTokens {
			listed[token.ID] = token
		}
	}
	for _, id := range slices.Sorted(maps.Keys(listed)) {
		tokens = append(tokens, listed[id])
	}
	next := int32(len(t.vocabulary.ids))
	add := func(token addedToken) {
		var known bool
		if token.ID, known = t.ID(token.Content); !known {
			token.ID = next
		}
		next = max(next, token.ID+1)
		token.Special = token.Special || t.added[token.Content].Special
		if token.Content != "" {
			t.added[token.Content] = token
		}
	}
	for _, token := range tokens {
		if token.SingleWord {
			return unsupported("single_word, on the token %q,", token.Content)
		}
		add(token)
	}
	for _, content := range settings.specialTokens() {
		token := t.added[content]
		token.Content, token.Special = content, true
		add(token)
	}
	t.special.insert(escapeMark, addedToken{})
	if err := t.checkAddedSizes(); err != nil {
		return err
	}
	for content, token := range t.added {
		if token.Normalized {
			t.normalized.insert(t.normalize(content), token)
		} else {
			t.raw.insert(content, token)
		}
		if token.Special {
			t.special.insert(content, token)
		}
	}
	return nil
}

func (t *Tokenizer) checkAddedSizes() error {
	total := 0
	for content := range t.added {
		if total += len(content); len(content) > maxAddedBytes {
			return fmt.Errorf("the added token that starts %.20q has %d bytes; the limit is %d", content, len(content), maxAddedBytes)
		}
	}
	if total > maxAllAddedBytes {
		return fmt.Errorf("the added tokens have %d bytes together; the limit is %d MiB", total, maxAllAddedBytes>>20)
	}
	return nil
}

func (t *Tokenizer) tabulatePieces() error {
	t.pieces = make([]string, len(t.vocabulary.ids)+len(t.added))
	set := func(id int32, piece string) {
		t.pieces = append(t.pieces, make([]string, max(0, int(id)+1-len(t.pieces)))...)
		t.pieces[id] = piece
	}
	for token, id := range t.vocabulary.ids {
		if id < 0 || id >= maxIDs {
			return fmt.Errorf("the token %q has the id %d, outside 0 to %d", token, id, maxIDs-1)
		}
		set(id, unspell(token))
	}
	for content, token := range t.added {
		if token.Special {
			content = ""
		}
		set(token.ID, unspell(content))
	}
	return nil
}
