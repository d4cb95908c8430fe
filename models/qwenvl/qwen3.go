package qwenvl

import (
	"cmp"
	"fmt"

	"framewise/media"
	"framewise/models"
	"framewise/models/hf"
	"framewise/models/local"
	"framewise/models/nn"
)

// qwen3 is the local.Vision of Qwen3-VL and Qwen3.5.
type qwen3 struct {
	processor
	tower qwen3Tower
}

var fixedInQwen3 = nn.Fixed{
	"text_config.norm_topk_prob":                    true,
	"text_config.rope_scaling.mrope_interleaved":    true,
	"text_config.rope_parameters.mrope_interleaved": true,
}

func describeQwen3(checkpoint *hf.Checkpoint) (local.Architecture, error) {
	var c struct {
		Text          textConfig `json:"text_config"`
		Tower         qwen3Tower `json:"vision_config"`
		TieEmbeddings *bool      `json:"tie_word_embeddings"`
	}
	if err := checkpoint.ReadJSON("config.json", &c); err != nil {
		return local.Architecture{}, err
	}
	c.Tower.mergers = plainMergers
	c.Text.TieEmbeddings = *cmp.Or(c.TieEmbeddings, &c.Text.TieEmbeddings)
	decoder, err := c.Text.decoder(checkpoint.ModelType)
	if err = cmp.Or(err, c.Tower.check(checkpoint, decoder.Width), checkConfig(checkpoint, fixedInQwen3)); err != nil {
		return local.Architecture{}, err
	}
	p, err := readProcessor(checkpoint, c.Tower.geometry, nn.VideoProcessor, true)
	// The mtp layers guess ahead for speculative decoding.
	return local.Architecture{Decoder: decoder, Vision: &qwen3{p, c.Tower}, Rename: rename, Skipped: []string{"mtp."}}, err
}

// WriteVideo labels each pair of frames with its mean time.
func (v *qwen3) WriteVideo(p *local.Prompt, clip *media.Clip, label models.Labeller) {
	if label == nil {
		label = func(first, second media.Frame) string {
			return fmt.Sprintf("<%.1f seconds>", (first.Time.Seconds()+second.Time.Seconds())/2)
		}
	}
	v.writePairs(p, clip, label)
}
