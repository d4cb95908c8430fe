package qwenvl

import (
	"cmp"
	"math"
	"slices"

	"framewise/infer/graph"
	"framewise/media"
	"framewise/models/hf"
	"framewise/models/local"
	"framewise/models/nn"
)

// qwen3Tower is the vision_config of Qwen3-VL and Qwen3.5.
type qwen3Tower struct {
	towerConfig
	Positions int   `json:"num_position_embeddings"`
	DeepStack []int `json:"deepstack_visual_indexes"`
	mergers   mergerNames
}

// mergerNames are those of the list of DeepStack's mergers, and of each merger's layers.
type mergerNames struct{ list, norm, first, second string }

var (
	plainMergers = mergerNames{"deepstack_merger_list", "norm", "linear_fc1", "linear_fc2"}
	omniMergers  = mergerNames{"merger_list", "ln_q", "mlp.0", "mlp.2"}
)

// The learned positions are a square grid, resampled to each picture's from four corners a patch.
const (
	corners       = "corners"        // i32 [4, patches]
	cornerWeights = "corner_weights" // f32 [4, patches, 1]
)

func (t qwen3Tower) check(checkpoint *hf.Checkpoint, textWidth int) error {
	return cmp.Or(t.towerConfig.check(checkpoint, textWidth, "gelu_pytorch_tanh"), nn.Sizes{"num_position_embeddings": t.Positions}.Check())
}

func (v *qwen3) Layout(size media.Size) local.Layout {
	columns, rows := size.Width/v.Patch, size.Height/v.Patch
	order := local.BlockOrder(columns, rows, v.Merge)
	side := int(math.Sqrt(float64(v.tower.Positions)))
	// between finds the two grid lines around the ith of n patches, and how near it is to each.
	between := func(i, n int) (lines [2]int, nearness [2]float32) {
		at := float64(i*(side-1)) / float64(max(n-1, 1))
		below := int(at)
		return [2]int{below, min(below+1, side-1)}, [2]float32{float32(float64(below) + 1 - at), float32(at - float64(below))}
	}
	places, weights := make([]int32, 4*len(order)), make([]float32, 4*len(order))
	for i, p := range order {
		ys, yWeights := between(p.Y, rows)
		xs, xWeights := between(p.X, columns)
		for c := range 4 {
			places[c*len(order)+i], weights[c*len(order)+i] = int32(ys[c/2]*side+xs[c%2]), yWeights[c/2]*xWeights[c%2]
		}
	}
	return local.Layout{Side: v.Patch, Patches: order, Feeds: func(int) []graph.Feed {
		return []graph.Feed{graph.FeedOf(corners, places, 4, len(order)), graph.FeedOf(cornerWeights, weights, 4, len(order), 1)}
	}}
}

func (v *qwen3) Tower(root nn.Builder) []*graph.Value {
	b, t := root.In("visual"), v.tower
	norm := nn.Norm{Width: t.Width, Epsilon: 1e-6, Layer: true}
	project := func(b nn.Builder, x *graph.Value) *graph.Value {
		return t.project(b.In(t.mergers.first), b.In(t.mergers.second), x)
	}

	sum := b.NewResidual(b.AddToEachPicture(t.embed(b, v.pixels, true), t.positions(b.In("pos_embed")), t.Width))
	angles := t.angles(b, b.PatchPlaces())
	planes := []*graph.Value{nil}
	for i := range t.Depth {
		block := b.In("blocks", i)
		x := t.attend(block, sum.Normalised(block.In("norm1"), norm), b.ByPicture, angles, nil)
		sum.AddLinear(block.In("attn", "proj"), x, t.Width, t.Width)
		x = block.In("mlp", "linear_fc1").LinearGELU(sum.Normalised(block.In("norm2"), norm), t.Width, t.Inner, false)
		sum.AddLinear(block.In("mlp", "linear_fc2"), x, t.Inner, t.Width)
		if n := slices.Index(t.DeepStack, i); n >= 0 {
			// These mergers normalise after the regrouping, the main one before it.
			merger := b.In(t.mergers.list, n)
			x = merger.In(t.mergers.norm).Normalise(t.regroup(b, sum.Value()), nn.Norm{Width: t.mergedWidth(), Epsilon: norm.Epsilon, Layer: true})
			planes = append(planes, project(merger, x))
		}
	}
	planes[0] = project(b.In("merger"), t.regroup(b, sum.Normalised(b.In("merger", t.mergers.norm), norm)))
	return planes
}

func (t qwen3Tower) positions(b nn.Builder) *graph.Value {
	table := b.WideWeight("weight", b.Stored("weight", t.Positions, t.Width))
	near := b.Gather(table, b.Input(corners, graph.Int32, 4, graph.Any), 0)
	weighted := b.Mul(near, b.Input(cornerWeights, graph.Float32, 4, graph.Any, 1))
	return b.Op("ReduceSum", nil, weighted, graph.Const(b.Graph, []int64{0}))
}
