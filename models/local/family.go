// Package local runs checkpoints on this machine. It holds the single path from a request to tokens,
// through the scheduler and the device, to text, and spreads videos over GPUs.
package local

import (
	"errors"
	"fmt"
	"image"
	"io/fs"
	"maps"
	"slices"
	"strings"

	"framewise/infer/graph"
	"framewise/media"
	"framewise/models"
	"framewise/models/hf"
	"framewise/models/nn"
)

// Family reads a checkpoint's configuration, and refuses what it cannot follow.
type Family func(*hf.Checkpoint) (Architecture, error)

// Architecture is all that the engine needs to know of a model.
type Architecture struct {
	Decoder    nn.Decoder
	Vision     Vision  // nil for a text-only model
	Hearing    Hearing // nil for a model that cannot hear
	PixelBoxes bool    // as in models.Info
	// NeverThinks says that the model was not trained to reason first, though its template has the switch.
	NeverThinks bool
	// Rename gives a stored weight the name that the graphs use; nil keeps it.
	Rename func(string) string
	// Skipped holds the prefixes of renamed weights that are knowingly not used.
	Skipped []string
}

// Vision is how a model sees.
type Vision interface {
	FrameFormat(source media.Size, count int, framing models.Framing) (media.Format, error)

	// Placeholder returns what stands for a video or an image in the chat template's input, and the text
	// that the template makes of it, which must hold a special token. The Write methods replace that text.
	Placeholder(video bool) (content hf.Content, rendered string)
	// WriteVideo tells the frames' times in the model's own way or, given a labeller, by its labels alone.
	WriteVideo(*Prompt, *media.Clip, models.Labeller)
	// WriteFrame writes a frame as an image, at the size that it has.
	WriteFrame(*Prompt, *media.Picture)
	WriteImage(*Prompt, *media.Picture) error

	// Tower adds the layers from nn.Patches to the planes of features, each [pictures x rows, width].
	Tower(nn.Builder) []*graph.Value
	// Layout says how the tower wants pictures of one size.
	Layout(media.Size) Layout
}

// Layout is the order of a picture's square patches, and any further inputs of the tower.
type Layout struct {
	Side    int           // in pixels
	Patches []image.Point // in patches
	// Feeds, if not nil, gives the further inputs for a batch of that many pictures.
	Feeds func(pictures int) []graph.Feed
}

// BlockOrder lists a grid's patches block by block, so that the neighbours that a tower merges into one
// token are consecutive rows, and merging them is a reshape.
func BlockOrder(columns, rows, block int) []image.Point {
	order := make([]image.Point, 0, columns*rows)
	for top := 0; top < rows; top += block {
		for left := 0; left < columns; left += block {
			for i := range block * block {
				order = append(order, image.Pt(left+i%block, top+i/block))
			}
		}
	}
	return order
}

// RenamePrefixes returns an Architecture's Rename that replaces the first of the old prefixes that
// matches. They come in pairs: old, new.
func RenamePrefixes(pairs ...string) func(string) string {
	return func(name string) string {
		for pair := range slices.Chunk(pairs, 2) {
			if rest, ok := strings.CutPrefix(name, pair[0]); ok {
				return pair[1] + rest
			}
		}
		return name
	}
}

func (a Architecture) skips(name string) bool {
	// Old checkpoints hold the rotary frequencies, which follow from the configuration.
	return strings.HasSuffix(name, ".inv_freq") ||
		slices.ContainsFunc(a.Skipped, func(prefix string) bool { return strings.HasPrefix(name, prefix) })
}

var families = map[string]Family{}

// Register makes Open use a family for the checkpoints of a model_type. Call it from an init function.
func Register(modelType string, family Family) { families[modelType] = family }

// CheckFamily refuses the checkpoint in dir if no family runs it. It needs only config.json.
func CheckFamily(dir string) error {
	checkpoint, err := hf.Open(dir, hf.Options{})
	if err != nil {
		return err
	}
	defer checkpoint.Close()
	_, err = familyOf(checkpoint.ModelType)
	return err
}

func familyOf(modelType string) (Family, error) {
	family, ok := families[modelType]
	if modelType == "whisper" {
		return nil, errors.New("a Whisper checkpoint answers no questions: give it to transcribe as --model, or to describe as --transcriber")
	} else if !ok {
		return nil, fmt.Errorf("model_type %q is not one that Framewise runs (%s); %s",
			modelType, strings.Join(slices.Sorted(maps.Keys(families)), ", "), hf.ServeAdvice)
	}
	return family, nil
}

// describe has the checkpoint's family read its configuration.
func describe(checkpoint *hf.Checkpoint) (Architecture, error) {
	family, err := familyOf(checkpoint.ModelType)
	if err != nil {
		return Architecture{}, err
	}
	if err := plainGeneration.Check(checkpoint, "generation_config.json"); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return Architecture{}, err
	}
	return family(checkpoint)
}

// plainGeneration leaves out the settings for sampling, which is the user's choice and not the checkpoint's.
var plainGeneration = nn.Fixed{
	"num_beams": 1, "no_repeat_ngram_size": 0, "min_length": 0, "min_new_tokens": 0, "guidance_scale": 1,
	"bad_words_ids": nil, "suppress_tokens": nil, "begin_suppress_tokens": nil, "sequence_bias": nil, "stop_strings": nil,
	"forced_bos_token_id": nil, "forced_eos_token_id": nil, "exponential_decay_length_penalty": nil,
}
