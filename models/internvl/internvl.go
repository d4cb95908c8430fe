// Package internvl describes InternVL3 and InternVL3.5 in their transformers format: an InternViT tower,
// a pixel shuffle, and a Qwen2 or a Qwen3.
package internvl

import (
	"cmp"
	"errors"
	"fmt"

	"framewise/models/hf"
	"framewise/models/llama"
	"framewise/models/local"
	"framewise/models/nn"
)

func init() { local.Register("internvl", describe) }

// shuffle is the side, in patches, of what becomes one token.
const shuffle = 2

type config struct {
	Text          llama.Config `json:"text_config"`
	Encoder       towerConfig  `json:"vision_config"`
	TieEmbeddings bool         `json:"tie_word_embeddings"`
}

type towerConfig struct {
	Width         int     `json:"hidden_size"`
	Inner         int     `json:"intermediate_size"`
	Layers        int     `json:"num_hidden_layers"`
	Heads         int     `json:"num_attention_heads"`
	ImageSize     [2]int  `json:"image_size"`
	PatchSize     [2]int  `json:"patch_size"`
	Epsilon       float32 `json:"layer_norm_eps"`
	NormType      string  `json:"norm_type"`
	QKNorm        bool    `json:"use_qk_norm"`
	AttentionBias bool    `json:"attention_bias"`
}

type processorConfig struct {
	LeastTiles int `json:"min_patches"`
	MostTiles  int `json:"max_patches"`
}

// vision implements local.Vision.
type vision struct {
	config
	processorConfig
	pixels nn.Pixels
}

// rename accepts the published names and those of the model in memory, which adapters use.
var rename = local.RenamePrefixes(
	"language_model.", "",
	"model.language_model.", "model.",
	"model.vision_tower.", "vision_tower.",
	"model.multi_modal_projector.", "multi_modal_projector.",
)

func describe(checkpoint *hf.Checkpoint) (local.Architecture, error) {
	// These are transformers' defaults, which a file may leave out.
	v := &vision{
		config: config{
			Text:          llama.Config{ModelType: "qwen2"},
			Encoder:       towerConfig{1024, 4096, 24, 16, [2]int{448, 448}, [2]int{14, 14}, 1e-6, "layer_norm", false, false},
			TieEmbeddings: true,
		},
		processorConfig: processorConfig{1, 12},
	}
	if err := cmp.Or(checkpoint.ReadJSON("config.json", &v.config), checkpoint.ReadJSON(nn.ImageProcessor, &v.processorConfig)); err != nil {
		return local.Architecture{}, err
	}
	// The published video processor's file is not read: it holds a size and colours that the tower was
	// not trained on, and that transformers itself cannot run.
	var pixelsErr error
	v.pixels, pixelsErr = nn.ReadPixels(checkpoint, nn.ImageProcessor, nn.Bicubic)
	v.Text.TieEmbeddings = v.TieEmbeddings
	decoder, err := v.Text.Decoder(v.Text.ModelType)
	return local.Architecture{Decoder: decoder, Vision: v, Rename: rename}, cmp.Or(err, v.check(checkpoint), pixelsErr)
}

func (v *vision) check(checkpoint *hf.Checkpoint) error {
	t := v.Encoder
	sizes := nn.Sizes{
		"hidden_size": t.Width, "intermediate_size": t.Inner, "num_hidden_layers": t.Layers, "num_attention_heads": t.Heads,
		"image_size": t.ImageSize[0], "patch_size": t.PatchSize[0],
	}
	switch err := cmp.Or(sizes.Check(), sizes.Divides("num_attention_heads", "hidden_size")); {
	case err != nil:
		return err
	case t.ImageSize[0] != t.ImageSize[1] || t.PatchSize[0] != t.PatchSize[1] || t.ImageSize[0]%(shuffle*t.PatchSize[0]) != 0:
		return errors.New("config.json: image_size must be a square of an even number of square patches")
	case t.NormType != "layer_norm" && t.NormType != "rms_norm":
		return fmt.Errorf("config.json: norm_type %q is not supported", t.NormType)
	case v.LeastTiles < 1 || v.MostTiles < v.LeastTiles || v.MostTiles > 256:
		return fmt.Errorf("%s: min_patches and max_patches must rise from 1 to 256", nn.ImageProcessor)
	}
	return cmp.Or(nn.Fixed{
		"downsample_ratio": 1.0 / shuffle, "projector_hidden_act": "gelu",
		"vision_feature_layer": -1, "vision_feature_select_strategy": "default",
		"vision_config.hidden_act": "gelu", "vision_config.use_mean_pooling": true, "vision_config.use_absolute_position_embeddings": true,
	}.Check(checkpoint, "config.json"), nn.Fixed{
		"size.height": t.ImageSize[0], "size.width": t.ImageSize[0],
	}.Check(checkpoint, nn.ImageProcessor))
}

// side is the number of patches along a tile's edge.
func (v *vision) side() int { return v.Encoder.ImageSize[0] / v.Encoder.PatchSize[0] }
