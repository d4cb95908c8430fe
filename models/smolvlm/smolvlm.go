// Package smolvlm describes SmolVLM2: a SigLIP tower, a pixel shuffle and a Llama.
package smolvlm

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"

	"framewise/models/hf"
	"framewise/models/llama"
	"framewise/models/local"
	"framewise/models/nn"
)

func init() { local.Register("smolvlm", describe) }

type config struct {
	Text          llama.Config `json:"text_config"`
	Encoder       towerConfig  `json:"vision_config"`
	ScaleFactor   int          `json:"scale_factor"`
	TieEmbeddings bool         `json:"tie_word_embeddings"`
}

type towerConfig struct {
	Width     int     `json:"hidden_size"`
	Inner     int     `json:"intermediate_size"`
	Layers    int     `json:"num_hidden_layers"`
	Heads     int     `json:"num_attention_heads"`
	ImageSize int     `json:"image_size"`
	PatchSize int     `json:"patch_size"`
	Epsilon   float32 `json:"layer_norm_eps"`
}

type processorConfig struct {
	SplitImages bool `json:"do_image_splitting"`
	Size        edge `json:"size"`
}

type edge struct {
	Longest int `json:"longest_edge"`
}

// vision implements local.Vision.
type vision struct {
	config
	processor processorConfig
	pixels    nn.Pixels
}

func describe(checkpoint *hf.Checkpoint) (local.Architecture, error) {
	// Published configurations leave out whatever equals transformers' defaults.
	v := &vision{
		config: config{
			Text:        llama.Config{ModelType: "llama", Heads: 32, Layers: 32, MaxPositions: 2048},
			Encoder:     towerConfig{1152, 3072, 12, 16, 224, 32, 1e-6},
			ScaleFactor: 2,
		},
		processor: processorConfig{SplitImages: true, Size: edge{4 * 364}},
	}
	if err := cmp.Or(checkpoint.ReadJSON("config.json", &v.config), checkpoint.ReadJSON(nn.ImageProcessor, &v.processor)); err != nil {
		return local.Architecture{}, err
	}
	v.Text.TieEmbeddings = v.TieEmbeddings
	decoder, err := v.Text.Decoder(v.Text.ModelType)
	return local.Architecture{
		Decoder: decoder, Vision: v,
		Rename: local.RenamePrefixes("model.text_model.", "model.", "model.vision_model.", "vision_model.", "model.connector.", "connector."),
	}, cmp.Or(err, v.check(checkpoint), v.readPixels(checkpoint))
}

func (v *vision) check(checkpoint *hf.Checkpoint) error {
	t := v.Encoder
	sizes := nn.Sizes{
		"hidden_size": t.Width, "intermediate_size": t.Inner, "num_hidden_layers": t.Layers, "num_attention_heads": t.Heads,
		"image_size": t.ImageSize, "patch_size": t.PatchSize, "scale_factor": v.ScaleFactor,
	}
	switch err := cmp.Or(sizes.Check(), sizes.Divides("num_attention_heads", "hidden_size")); {
	case err != nil:
		return err
	case v.side() == 0 || v.side()%v.ScaleFactor != 0:
		return errors.New("config.json: scale_factor does not divide the grid of patches that image_size and patch_size give")
	case !placesAreExact(v.side()):
		return fmt.Errorf("config.json: image_size and patch_size give %d patches a side, which is not supported", v.side())
	case v.processor.Size.Longest < 1:
		return fmt.Errorf("%s: size has no longest_edge above 0", nn.ImageProcessor)
	}
	return cmp.Or(
		nn.Fixed{"vision_config.hidden_act": "gelu_pytorch_tanh"}.Check(checkpoint, "config.json"),
		nn.Fixed{"max_image_size.longest_edge": t.ImageSize}.Check(checkpoint, nn.ImageProcessor),
	)
}

func (v *vision) readPixels(checkpoint *hf.Checkpoint) (err error) {
	if v.pixels, err = nn.ReadPixels(checkpoint, nn.ImageProcessor, nn.Lanczos); err != nil {
		return err
	}
	// The published checkpoints have no such file.
	if err := v.pixels.CheckVideo(checkpoint, nn.VideoProcessor, nn.Lanczos); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// side is the number of patches along a picture's edge.
func (v *vision) side() int { return v.Encoder.ImageSize / v.Encoder.PatchSize }
