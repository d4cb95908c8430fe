package qwenvl

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"strings"

	"framewise/media"
	"framewise/models/hf"
	"framewise/models/local"
	"framewise/models/nn"
)

// thinkerConfig describes the part of an Omni model that reads and writes text.
type thinkerConfig[Tower any] struct {
	Text           textConfig  `json:"text_config"`
	Tower          Tower       `json:"vision_config"`
	Sound          soundConfig `json:"audio_config"`
	TicksPerSecond int         `json:"position_id_per_seconds"`
	TieEmbeddings  bool        `json:"tie_word_embeddings"`
	speaks         bool
}

// read finds the thinker within a whole model's configuration, or alone as fine-tunes save it.
func (c *thinkerConfig[Tower]) read(checkpoint *hf.Checkpoint) error {
	c.Sound = soundConfig{SoundLayers: nn.SoundLayers{Width: 1280, Inner: 5120, Depth: 32, Heads: 20}, OutWidth: 3584, Channels: 480, WindowFrames: 800}
	c.TicksPerSecond, c.Text.RopeTheta = 25, 1e6
	var file any = &struct {
		Thinker any   `json:"thinker_config"`
		Speaks  *bool `json:"enable_audio_output"`
	}{c, &c.speaks}
	if strings.HasSuffix(checkpoint.ModelType, "_thinker") {
		file = c
	}
	err := checkpoint.ReadJSON("config.json", file)
	c.Text.TieEmbeddings = c.TieEmbeddings
	return err
}

// check refuses what the sound towers do not follow. A window is half a chunk of frames.
func (c *thinkerConfig[Tower]) check(checkpoint *hf.Checkpoint, rate, window int) error {
	if c.TicksPerSecond != rate {
		return fmt.Errorf("config.json: position_id_per_seconds is %d, but the sound has %d tokens a second", c.TicksPerSecond, rate)
	}
	features := nn.Fixed{"feature_size": melBins, "sampling_rate": media.SampleRate, "hop_length": media.MelHop, "n_fft": 400, "dither": 0, "padding_value": 0}
	// transformers 5 saves those as a section of the processor's file.
	resaved := features.AlsoUnder("feature_extractor").Check(checkpoint, "processor_config.json")
	if errors.Is(resaved, fs.ErrNotExist) {
		resaved = nil
	}
	return cmp.Or(c.Sound.check(c.Text.HiddenSize), features.Check(checkpoint, nn.ImageProcessor), resaved, checkConfig(checkpoint, nn.Fixed{
		"audio_config.activation_function": "gelu", "audio_config.num_mel_bins": melBins, "audio_config.n_window": window,
		"seconds_per_chunk": turnSeconds,
	}))
}

func describeQwen25Omni(checkpoint *hf.Checkpoint) (local.Architecture, error) {
	c := thinkerConfig[qwen25Tower]{Tower: defaultQwen25Tower()}
	if err := c.read(checkpoint); err != nil {
		return local.Architecture{}, err
	}
	sound := qwen25Sound{c.Sound}
	c.Tower.splitQKV = true
	decoder, err := qwen25Decoder(c.Text.Config)
	if err = cmp.Or(err, c.Tower.check(checkpoint, decoder.Width), c.check(checkpoint, sound.SoundRate(), qwen25Window/2)); err != nil {
		return local.Architecture{}, err
	}
	p, err := readOmniProcessor(checkpoint, c.Tower.geometry, markers{"<|vision_bos|>", "<|vision_eos|>", "<|IMAGE|>", "<|VIDEO|>"})
	a := thinker(decoder, &omni{
		Vision: &qwen25{p, c.Tower}, ear: sound, processor: p, inTurns: true,
		soundStart: "<|audio_bos|>", soundToken: "<|AUDIO|>", soundEnd: "<|audio_eos|>",
	})
	a.PixelBoxes = true
	return a, err
}

func describeQwen3Omni(checkpoint *hf.Checkpoint) (local.Architecture, error) {
	c := thinkerConfig[qwen3Tower]{Tower: qwen3Tower{Positions: 2304, mergers: omniMergers}}
	if err := c.read(checkpoint); err != nil {
		return local.Architecture{}, err
	}
	c.Sound.KeyBias = true
	sound := qwen3Sound{c.Sound}
	decoder, err := c.Text.decoder("qwen3_vl_moe")
	err = cmp.Or(err, c.Tower.check(checkpoint, decoder.Width), checkConfig(checkpoint, fixedInQwen3), c.check(checkpoint, sound.SoundRate(), qwen3Chunk/2))
	if err != nil {
		return local.Architecture{}, err
	}
	p, err := readOmniProcessor(checkpoint, c.Tower.geometry, plainMarkers)
	a := thinker(decoder, &omni{
		Vision: &qwen3{p, c.Tower}, ear: sound, processor: p,
		soundStart: "<|audio_start|>", soundToken: "<|audio_pad|>", soundEnd: "<|audio_end|>",
	})
	a.NeverThinks = c.speaks // The Thinking release has no talker.
	return a, err
}

// readOmniProcessor gives a video's frames the budget that the reference has built in, whatever the files say.
func readOmniProcessor(checkpoint *hf.Checkpoint, g geometry, m markers) (processor, error) {
	p, err := readFrameProcessor(checkpoint, g)
	token := float64(g.block() * g.block())
	p.markers, p.video = m, area{128 * token, 768 * token}
	return p, err
}

func thinker(decoder nn.Decoder, o *omni) local.Architecture {
	return local.Architecture{
		Decoder: decoder, Vision: o, Hearing: o,
		Rename: func(name string) string { return rename(strings.TrimPrefix(name, "thinker.")) },
		// The first three make speech. The reference never reads the last.
		Skipped: []string{"talker.", "token2wav.", "code2wav.", "audio_tower.audio_bos_eos_token."},
	}
}
