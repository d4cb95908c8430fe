package qwenvl

import (
	"cmp"
	"errors"
	"io/fs"
	"time"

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
	// Published configurations leave out whatever equals transformers' defaults.
	c.Tower = qwen25Tower{towerConfig{geometry{14, 2, 2}, 3584, 3420, 32, 16, 3584}, 112, []int{7, 15, 23, 31}, 4}
	if err := checkpoint.ReadJSON("config.json", &c); err != nil {
		return local.Architecture{}, err
	}
	text := *cmp.Or(c.Text, &c.Config)
	text.TieEmbeddings = text.TieEmbeddings || c.TieEmbeddings
	text.RopeTheta, text.RMSNormEps = cmp.Or(text.RopeTheta, 1e6), cmp.Or(text.RMSNormEps, 1e-5)
	decoder, err := text.Decoder("qwen2")
	if err == nil {
		err = assignAxes(decoder.Rotary.Axes, text.Rope().Sections, false)
	}
	if err = cmp.Or(err, c.Tower.check(checkpoint, decoder.Width)); err != nil {
		return local.Architecture{}, err
	}
	p, err := readProcessor(checkpoint, c.Tower.geometry, nn.VideoProcessor, false)
	if errors.Is(err, fs.ErrNotExist) {
		p, err = readProcessor(checkpoint, c.Tower.geometry, nn.ImageProcessor, false)
	}
	return local.Architecture{Decoder: decoder, Vision: &qwen25{p, c.Tower}, PixelBoxes: true, Rename: rename}, err
}

// WriteVideo gives the pairs of frames as one block, and their times only as positions. The reference
// multiplies a pair's index by the mean interval; for evenly spaced frames that is the time since the first.
func (v *qwen25) WriteVideo(p *local.Prompt, clip *media.Clip, label models.Labeller) {
	if label != nil {
		v.writePairs(p, clip, label)
		return
	}
	var units []local.Unit
	var ticks []int
	for first, second := range pairs(clip) {
		// Times are rounded to nanoseconds, which must not take one just below a whole tick.
		elapsed := first.Time - clip.Frames[0].Time + time.Microsecond
		units, ticks = append(units, local.Unit{first.Picture, second.Picture}), append(ticks, int(elapsed.Seconds()*v.tower.TicksPerSecond))
	}
	v.write(p, videoToken, units, ticks)
}
