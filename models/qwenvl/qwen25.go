package qwenvl

import (
	"cmp"

	"framewise/media"
	"framewise/models"
	"framewise/models/hf"
	"framewise/models/llama"
	"framewise/models/local"
	"framewise/models/nn"
)

// qwen25 is the local.Vision of Qwen2.5-VL.
type qwen25 struct {
	processor
	tower qwen25Tower
}

func describeQwen25(checkpoint *hf.Checkpoint) (local.Architecture, error) {
	var c struct {
		llama.Config               // as published, the language model's fields are at the top
		Text         *llama.Config `json:"text_config"`
		Tower        qwen25Tower   `json:"vision_config"`
	}
	c.Tower = defaultQwen25Tower()
	if err := checkpoint.ReadJSON("config.json", &c); err != nil {
		return local.Architecture{}, err
	}
	text := *cmp.Or(c.Text, &c.Config)
	text.TieEmbeddings = text.TieEmbeddings || c.TieEmbeddings
	text.RopeTheta, text.RMSNormEps = cmp.Or(text.RopeTheta, 1e6), cmp.Or(text.RMSNormEps, 1e-5)
	decoder, err := qwen25Decoder(text)
	if err = cmp.Or(err, c.Tower.check(checkpoint, decoder.Width)); err != nil {
		return local.Architecture{}, err
	}
	p, err := readFrameProcessor(checkpoint, c.Tower.geometry)
	return local.Architecture{Decoder: decoder, Vision: &qwen25{p, c.Tower}, PixelBoxes: true, Rename: rename}, err
}

// defaultQwen25Tower has transformers' defaults, which published configurations leave out.
func defaultQwen25Tower() qwen25Tower {
	sizes := towerConfig{geometry: geometry{14, 2, 2}, Width: 3584, Inner: 3420, Depth: 32, Heads: 16, OutWidth: 3584}
	return qwen25Tower{sizes, 112, []int{7, 15, 23, 31}, 4}
}

func qwen25Decoder(text llama.Config) (nn.Decoder, error) {
	decoder, err := text.Decoder("qwen2")
	return decoder, cmp.Or(err, assignAxes(decoder.Rotary.Axes, text.Rope().Sections, false))
}

// WriteVideo gives the pairs of frames as one block, and their times only as positions. The reference
// multiplies a pair's index by the mean interval; for evenly spaced frames that is the time since the first.
func (v *qwen25) WriteVideo(p *local.Prompt, clip *media.Clip, label models.Labeller) {
	if label != nil {
		v.writePairs(p, clip, label)
		return
	}
	units, ticks := timedPairs(clip, clip.Frames[0].Time, v.tower.TicksPerSecond, true)
	v.write(p, v.videoToken, units, ticks)
}
