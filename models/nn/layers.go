package nn

import "framewise/infer/graph"

// Linear is x times the transpose of "weight" [out, in], plus "bias" if the layer has one.
func (b Builder) Linear(x *graph.Value, in, out int, biased bool) *graph.Value {
	return b.Project(x, "weight", b.Stored("weight", out, in), b.Bias(out, biased))
}

// Bias is the layer's "bias", or nil if it has none.
func (b Builder) Bias(width int, biased bool) *graph.Value {
	if !biased {
		return nil
	}
	return b.Parameter("bias", width)
}

// Project is x times the transpose of a matrix [out, in], plus a bias, which may be nil.
func (b Builder) Project(x *graph.Value, name string, matrix Source, bias *graph.Value) *graph.Value {
	w := b.weight(name+".matrix", matrix, b.Float())
	if w.Embedded = !b.CUDA; b.CUDA {
		// Under its plain name, a head that is tied to the embeddings shares their memory.
		w.Name = b.prefix + name
	} else {
		w.Mapped = matrix.mapped
	}
	inputs := []*graph.Value{x, b.Graph.Weight(w)}
	if bias != nil {
		inputs = append(inputs, bias)
	}
	return b.Op("Gemm", graph.Attrs{"transB": 1}, inputs...)
}

// LinearGELU is a Linear with a bias, then GELU: exact, or its tanh approximation.
func (b Builder) LinearGELU(x *graph.Value, in, out int, exact bool) *graph.Value {
	if exact {
		return b.Op("Gelu", nil, b.Linear(x, in, out, true))
	}
	return b.Op(graph.Microsoft+"FastGelu", nil, b.Linear(x, in, out, false), b.Bias(out, true))
}

// GatedMLP is "down_proj" of SiLU("gate_proj") x "up_proj".
func (b Builder) GatedMLP(x *graph.Value, width, inner int, biased bool) *graph.Value {
	// Tensor cores need rows of a multiple of 16 bytes, which Qwen2.5-VL's tower does not have.
	aligned := (inner + 7) &^ 7
	// expand applies the named projections as one.
	expand := func(names ...string) *graph.Value {
		joined := func(tensor string, shape ...int) Source {
			var parts []Source
			for _, name := range names {
				parts = append(parts, b.In(name).Stored(tensor, shape...).padded(0, aligned))
			}
			return Stack(parts...)
		}
		var bias *graph.Value
		if biased {
			bias = b.In(names[0]).Weight("bias", joined("bias", inner))
		}
		return b.In(names[0]).Project(x, "weight", joined("weight", inner, width), bias)
	}
	if b.CUDA {
		x = b.Op(graph.Microsoft+"SwiGLU", nil, expand("gate_proj", "up_proj"))
	} else {
		x = b.Mul(b.Op(graph.Microsoft+"QuickGelu", graph.Attrs{"alpha": float32(1)}, expand("gate_proj")), expand("up_proj"))
	}
	down := b.In("down_proj")
	return down.Project(x, "weight", down.Stored("weight", width, inner).padded(1, aligned), down.Bias(width, biased))
}
