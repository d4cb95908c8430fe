package nn

import (
	"slices"

	"framewise/infer/graph"
)

// Inputs of a vision tower's graph, which takes a batch of pictures of one size.
const (
	Patches      = "patches"       // u8 [pictures x patches, frames x side x side x 3]
	Places       = "places"        // f32 [pictures, patches, 2]: each patch's row and column
	PictureShape = "picture_shape" // i64 [3], on the host: pictures, patches, -1
	StoreRows    = "store_rows"    // i32 [rows, 1]: where in the planes the features go
)

// EmbedPatches normalises the Patches and applies the convolution here, whose stride is its kernel:
// [width, 3, side, side], or for video [width, 3, frames, side, side].
func (b Builder) EmbedPatches(p Pixels, width int, kernel []int, biased bool) *graph.Value {
	pixels := graph.Elements(kernel)
	scale, shift := slices.Repeat(p.scale[:], pixels), slices.Repeat(p.shift[:], pixels)
	x := b.Cast(b.Input(Patches, graph.Uint8, graph.Any, 3*pixels), graph.Float32)
	x = b.narrow(b.Add(b.Mul(x, graph.Const(b.Graph, scale)), graph.Const(b.Graph, shift)))
	// The patches keep their colours packed, so the kernel's move to its last axis.
	matrix := b.Stored("weight", append([]int{width, 3}, kernel...)...).Transposed(3, pixels, 1).As(width, 3*pixels)
	return b.Project(x, "weight", matrix, b.Bias(width, biased))
}

// PatchPlaces is the input Places.
func (b Builder) PatchPlaces() *graph.Value {
	return b.Input(Places, graph.Float32, graph.Any, graph.Any, 2)
}

// ByPicture reshapes a tower's activations to [pictures, patches, width].
func (b Builder) ByPicture(x *graph.Value) *graph.Value {
	return b.Op("Reshape", nil, x, b.Input(PictureShape, graph.Int64, 3))
}

// AddToEachPicture adds f32 [patches, width] to a tower's activations.
func (b Builder) AddToEachPicture(x, addend *graph.Value, width int) *graph.Value {
	return b.Reshape(b.Add(b.ByPicture(x), b.narrow(addend)), graph.Any, width)
}

// FullAttention lets each token see all of its own batch entry. It takes [batch, tokens, width] and
// returns [batch x tokens, width].
func (b Builder) FullAttention(q, k, v *graph.Value, heads, width int) *graph.Value {
	var x *graph.Value
	// On CUDA the second needs cuDNN; on the CPU the first holds every score of a picture at once.
	if b.CUDA && !b.CuDNN {
		x = b.Op("Attention", graph.Attrs{"q_num_heads": heads, "kv_num_heads": heads}, q, k, v)
	} else {
		x = b.Op(graph.Microsoft+"MultiHeadAttention", graph.Attrs{"num_heads": heads}, q, k, v)
	}
	return b.Reshape(x, graph.Any, width)
}

// KeyMask makes a mask for MaskedAttention out of f32 [batch, 1, 1, tokens], which is 0 for a key that
// is seen and minus infinity for one that is not.
func (b Builder) KeyMask(keys *graph.Value, tokens int) *graph.Value {
	// The kernels want a row for each query.
	return b.narrow(b.Add(keys, graph.Const(b.Graph, make([]float32, tokens), tokens, 1)))
}

// MaskedAttention is FullAttention under a KeyMask.
func (b Builder) MaskedAttention(q, k, v, mask *graph.Value, heads, width int) *graph.Value {
	return b.Reshape(b.Op("Attention", graph.Attrs{"q_num_heads": heads, "kv_num_heads": heads}, q, k, v, mask), graph.Any, width)
}

// StoreFeatures ends a tower's graph: it writes each plane's rows to their place.
func (b Builder) StoreFeatures(planes []*graph.Value, width int) {
	// CUDA's ScatterND would give each row a single thread.
	places := b.Op("Expand", nil, b.Input(StoreRows, graph.Int32, graph.Any, 1), graph.Const(b.Graph, []int64{1, int64(width)}))
	for i, rows := range planes {
		plane := b.Input(PlaneName(i), b.Float(), graph.Any, width)
		b.Update(plane, b.Op("ScatterElements", nil, plane, places, rows))
	}
}
