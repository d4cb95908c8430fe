package qwenvl

import (
	"fmt"
	"slices"

	"framewise/infer/graph"
	"framewise/models/hf"
	"framewise/models/nn"
)

// towerConfig is the part of vision_config that every generation has.
type towerConfig struct {
	geometry
	Width    int  `json:"hidden_size"`
	Inner    int  `json:"intermediate_size"`
	Depth    int  `json:"depth"`
	Heads    int  `json:"num_heads"`
	OutWidth int  `json:"out_hidden_size"`
	splitQKV bool // stored as three projections
}

const towerTheta = 10000

func (t towerConfig) check(checkpoint *hf.Checkpoint, textWidth int, activation string) error {
	switch err := (nn.Sizes{
		"hidden_size": t.Width, "intermediate_size": t.Inner, "depth": t.Depth, "num_heads": t.Heads,
		"patch_size": t.Patch, "spatial_merge_size": t.Merge,
	}).Check(); {
	case err != nil:
		return err
	case t.Width%(4*t.Heads) != 0:
		return fmt.Errorf("config.json: num_heads is %d, which does not divide the tower's hidden_size, %d, into multiples of 4", t.Heads, t.Width)
	case t.OutWidth != textWidth:
		return fmt.Errorf("config.json: out_hidden_size is %d, but the text's hidden_size is %d", t.OutWidth, textWidth)
	case t.Temporal != 2:
		return fmt.Errorf("config.json: a temporal_patch_size of %d is not supported", t.Temporal)
	}
	return checkConfig(checkpoint, nn.Fixed{
		"vision_config.hidden_act":                 activation,
		"vision_config.rope_parameters.rope_theta": towerTheta,
	})
}

func (t towerConfig) embed(b nn.Builder, pixels nn.Pixels, biased bool) *graph.Value {
	return b.In("patch_embed", "proj").EmbedPatches(pixels, t.Width, []int{t.Temporal, t.Patch, t.Patch}, biased)
}

// angles turn half of each head by a patch's row and half by its column.
func (t towerConfig) angles(b nn.Builder, places *graph.Value) nn.Angles {
	half := nn.Frequencies(towerTheta, t.Width/t.Heads/2)
	axes := slices.Concat(make([]int32, len(half)), slices.Repeat([]int32{1}, len(half)))
	return b.Angles(nn.Rotary{Frequencies: slices.Concat(half, half), Axes: axes}, places)
}

// attend is a block's attention up to its output projection, within each entry of the batch that group makes.
func (t towerConfig) attend(block nn.Builder, x *graph.Value, group func(*graph.Value) *graph.Value, angles nn.Angles, mask *graph.Value) *graph.Value {
	b := block.In("attn", "qkv")
	third := func(i int) *graph.Value {
		return group(block.In("attn", []string{"q", "k", "v"}[i]).Linear(x, t.Width, t.Width, true))
	}
	if !t.splitQKV {
		weight, bias := b.Stored("weight", 3*t.Width, t.Width), b.Stored("bias", 3*t.Width)
		// Applying the fused projection as three saves splitting its result.
		third = func(i int) *graph.Value {
			return group(b.In(i).Project(x, "weight", weight.Rows(i*t.Width, t.Width), b.In(i).Weight("bias", bias.Rows(i*t.Width, t.Width))))
		}
	}
	q, k := b.Rotate(third(0), t.Heads, angles), b.Rotate(third(1), t.Heads, angles)
	if mask != nil {
		return b.MaskedAttention(q, k, third(2), mask, t.Heads, t.Width)
	}
	return b.FullAttention(q, k, third(2), t.Heads, t.Width)
}

func (t towerConfig) mergedWidth() int { return t.Width * t.Merge * t.Merge }

// regroup joins the patches of each block into one row.
func (t towerConfig) regroup(b nn.Builder, x *graph.Value) *graph.Value {
	return b.Reshape(x, graph.Any, t.mergedWidth())
}

// project takes regrouped rows to the language model's width.
func (t towerConfig) project(first, second nn.Builder, x *graph.Value) *graph.Value {
	return second.Linear(first.LinearGELU(x, t.mergedWidth(), t.mergedWidth(), true), t.mergedWidth(), t.OutWidth, true)
}
