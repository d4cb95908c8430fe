package nn

import (
	"math"

	"framewise/infer/graph"
)

// Rotary describes rotary position embeddings: each frequency turns one pair of a head's channels, by
// one axis of the token's position. That covers plain, multimodal and two-dimensional layouts.
type Rotary struct {
	Frequencies []float32
	Axes        []int32
	// Adjacent says that a pair's channels are neighbours, as Source.Paired makes them, and not half a head apart.
	Adjacent bool
}

// Frequencies returns the usual geometric series for a rotary embedding over that many channels.
func Frequencies(theta float64, channels int) []float32 {
	f := make([]float32, channels/2)
	for i := range f {
		// Rounded to f32 where PyTorch rounds, since positions multiply the difference.
		f[i] = 1 / float32(math.Pow(theta, float64(float32(2*i)/float32(channels))))
	}
	return f
}

// Angles are a step's cosines and sines, [batch, tokens, frequencies].
type Angles struct {
	cos, sin *graph.Value
	channels int
	adjacent bool
}

// Angles computes the tables for positions, which are f32 [batch, tokens, axes].
func (b Builder) Angles(r Rotary, positions *graph.Value) Angles {
	angles := b.Mul(b.Gather(positions, graph.Const(b.Graph, r.Axes), 2), graph.Const(b.Graph, r.Frequencies))
	return Angles{b.narrow(b.Op("Cos", nil, angles)), b.narrow(b.Op("Sin", nil, angles)), 2 * len(r.Frequencies), r.Adjacent}
}

// Rotate turns each head of x, which is [batch, tokens, heads x head size].
func (b Builder) Rotate(x *graph.Value, heads int, a Angles) *graph.Value {
	attrs := graph.Attrs{"num_heads": heads, "rotary_embedding_dim": a.channels}
	if a.adjacent {
		attrs["interleaved"] = 1
	}
	return b.Op("RotaryEmbedding", attrs, x, a.cos, a.sin)
}

// Paired reorders a projection's weight or bias for an Adjacent Rotary. If queries and keys are both
// reordered, their products stay the same.
func (s Source) Paired(headSize int) Source {
	return s.Transposed(2, headSize/2, graph.Elements(s.shape[1:]))
}

// normaliseAndRotate applies the norm here to each head of x, then turns it.
func (b Builder) normaliseAndRotate(x *graph.Value, heads int, n Norm, a Angles) *graph.Value {
	x = b.Reshape(x, 1, graph.Any, heads, n.Width)
	if !b.CUDA {
		return b.Rotate(b.Reshape(b.Normalise(x, n), 1, graph.Any, heads*n.Width), heads, a)
	}
	// The tables have a row for each token, so the tokens' places in them count from 0.
	return b.Op(graph.Microsoft+"RMSNormRotary", graph.Attrs{"epsilon": n.Epsilon, "rotary_embedding_dim": a.channels},
		x, b.WideWeight("weight", b.normScale(n)), graph.Const(b.Graph, []int64{0}),
		b.Reshape(a.cos, graph.Any, a.channels/2), b.Reshape(a.sin, graph.Any, a.channels/2))
}
