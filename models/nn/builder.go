// Package nn emits the layers that model families share, as graph nodes over a checkpoint's weights.
// Activations are matrices with one row per token, unless a comment says otherwise.
package nn

import (
	"fmt"

	"framewise/infer/graph"
)

// Builder adds layers to a graph. It is a place in the checkpoint's tree of weight names.
type Builder struct {
	*graph.Graph
	// CUDA selects bf16 and the operators that only CUDA has; otherwise the graph is f32, for the CPU.
	CUDA bool
	// CuDNN lets FullAttention use cuDNN on CUDA.
	CuDNN bool

	ledger *Ledger
	prefix string
}

// NewBuilder starts an empty graph at the root of the weight tree.
func NewBuilder(ledger *Ledger, cuda bool) Builder {
	return Builder{Graph: new(graph.Graph), CUDA: cuda, ledger: ledger}
}

// In descends the weight tree: In("layers", 3) finds the weights under "layers.3.".
func (b Builder) In(path ...any) Builder {
	for _, step := range path {
		b.prefix += fmt.Sprint(step, ".")
	}
	return b
}

// Float is the type of weights and activations.
func (b Builder) Float() graph.Type {
	if b.CUDA {
		return graph.BFloat16
	}
	return graph.Float32
}

// narrow converts f32 to the activations' type.
func (b Builder) narrow(x *graph.Value) *graph.Value {
	if b.CUDA {
		return b.Cast(x, graph.BFloat16)
	}
	return x
}
