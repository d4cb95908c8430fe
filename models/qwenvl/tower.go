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

// turnedTogether is how many heads are rotated as one. CUDA gives each token's head a block of threads,
// and these heads are too small to be worth one each.
func (t towerConfig) turnedTogether() int { return min(4, t.Heads&-t.Heads) }

// angles turn half of each head by a patch's row and half by its column.
func (t towerConfig) angles(b nn.Builder, places *graph.Value) nn.Angles {
	half, heads := nn.Frequencies(towerTheta, t.Width/t.Heads/2), t.turnedTogether()
	axes := slices.Concat(make([]int32, len(half)), slices.Repeat([]int32{1}, len(half)))
	return b.Angles(nn.Rotary{Frequencies: slices.Repeat(half, 2*heads), Axes: slices.Repeat(axes, heads), Adjacent: true}, places)
}

// attend is a block's attention up to its output projection, within each entry of the batch that group makes.
func (t towerConfig) attend(block nn.Builder, x *graph.Value, group func(*graph.Value) *graph.Value, angles nn.Angles, mask *graph.Value) *graph.Value {
	b := block.In("attn")
	weights, biases := t.thirds(b, "weight", t.Width), t.thirds(b, "bias")
	project := func(name string, weight, bias nn.Source) *graph.Value {
		return group(b.In(name).Project(x, "weight", weight, b.In(name).Weight("bias", bias)))
	}
	rotate := func(name string, weight, bias nn.Source) *graph.Value {
		headSize := t.Width / t.Heads
		return b.Rotate(project(name, weight.Paired(headSize), bias.Paired(headSize)), t.Heads/t.turnedTogether(), angles)
	}
	q, k, v := rotate("q", weights[0], biases[0]), rotate("k", weights[1], biases[1]), project("v", weights[2], biases[2])
	if mask != nil {
		return b.MaskedAttention(q, k, v, mask, t.Heads, t.Width)
	}
	return b.FullAttention(q, k, v, t.Heads, t.Width)
}

// thirds finds a tensor of the query, key and value projections. Applying a fused one as three saves splitting its result.
func (t towerConfig) thirds(b nn.Builder, tensor string, columns ...int) (parts [3]nn.Source) {
	if t.splitQKV {
		for i, name := range []string{"q", "k", "v"} {
			parts[i] = b.In(name).Stored(tensor, append([]int{t.Width}, columns...)...)
		}
		return parts
	}
	fused := b.In("qkv").Stored(tensor, append([]int{3 * t.Width}, columns...)...)
	for i := range parts {
		parts[i] = fused.Rows(i*t.Width, t.Width)
	}
	return parts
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
