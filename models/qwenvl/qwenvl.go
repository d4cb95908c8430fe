// Package qwenvl describes Qwen's vision-language models, which share their treatment of frames:
// any size in whole blocks, merged in pairs, with positions on three axes. Those named Omni also hear.
package qwenvl

import (
	"fmt"
	"slices"

	"framewise/models/hf"
	"framewise/models/local"
	"framewise/models/nn"
)

func init() {
	local.Register("qwen2_5_vl", describeQwen25)
	for _, modelType := range []string{"qwen3_vl", "qwen3_vl_moe", "qwen3_5", "qwen3_5_moe"} {
		local.Register(modelType, describeQwen3)
	}
	for _, suffix := range []string{"", "_thinker"} {
		local.Register("qwen2_5_omni"+suffix, describeQwen25Omni)
		local.Register("qwen3_omni_moe"+suffix, describeQwen3Omni)
	}
}

// checkConfig looks for the settings at the top of config.json, and where an Omni model has them.
func checkConfig(checkpoint *hf.Checkpoint, fixed nn.Fixed) error {
	return fixed.AlsoUnder("thinker_config").Check(checkpoint, "config.json")
}

// rename turns names into those that Qwen2.5-VL is published with.
var rename = local.RenamePrefixes(
	// transformers 5.5 and some releases before it saved Qwen3.5 so.
	"model.language_model.visual.", "visual.",
	"model.language_model.language_model.language_model.", "model.",
	// Later generations are published so, and transformers 4.52 saved Qwen2.5-VL so. Adapters use these too.
	"model.language_model.", "model.",
	"model.visual.", "visual.",
	"model.audio_tower.", "audio_tower.",
)

// assignAxes gives each rotary frequency to time, height or width, which have the given shares of them.
// They come one after another, or take turns until the last two have had their share.
func assignAxes(axes []int32, shares []int, interleaved bool) error {
	if len(shares) != 3 || slices.Min(shares) < 0 || shares[0]+shares[1]+shares[2] != len(axes) {
		return fmt.Errorf("config.json: mrope_section is %v, but must be three numbers that add up to %d", shares, len(axes))
	}
	for i := range axes {
		switch {
		case interleaved:
			if i/3 < shares[i%3] {
				axes[i] = int32(i % 3)
			}
		case i >= shares[0]+shares[1]:
			axes[i] = 2
		case i >= shares[0]:
			axes[i] = 1
		}
	}
	return nil
}
