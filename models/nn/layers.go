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

// Norm describes a normalisation over the last axis.
type Norm struct {
	Width   int
	Epsilon float32
	Layer   bool // LayerNorm, with a bias; otherwise RMSNorm
	FromOne bool // the stored weight is the scale minus 1
}

func (b Builder) normScale(n Norm) Source {
	if n.FromOne {
		return b.Stored("weight", n.Width).plusOne()
	}
	return b.Stored("weight", n.Width)
}

// Normalise applies the norm whose weights are here.
func (b Builder) Normalise(x *graph.Value, n Norm) *graph.Value {
	attrs, scale := graph.Attrs{"epsilon": n.Epsilon}, b.Weight("weight", b.normScale(n))
	if n.Layer {
		return b.Op("LayerNormalization", attrs, x, scale, b.Bias(n.Width, true))
	}
	return b.Op("RMSNormalization", attrs, x, scale)
}

// Residual is a transformer's running sum. It holds back each addition, so that the norm that follows
// can do it in the same pass over memory.
type Residual struct {
	b                 Builder
	sum, addend, bias *graph.Value
}

// NewResidual starts a sum at x.
func (b Builder) NewResidual(x *graph.Value) *Residual { return &Residual{b: b, sum: x} }

// Add adds x.
func (r *Residual) Add(x *graph.Value) { r.sum, r.addend = r.Value(), x }

// AddLinear adds the Linear at b, with a bias, of x.
func (r *Residual) AddLinear(b Builder, x *graph.Value, in, out int) {
	r.Add(b.Linear(x, in, out, false))
	r.bias = b.Bias(out, true)
}

// Value returns the sum so far.
func (r *Residual) Value() *graph.Value {
	for _, v := range []*graph.Value{r.addend, r.bias} {
		if v != nil {
			r.sum = r.b.Add(r.sum, v)
		}
	}
	r.addend, r.bias = nil, nil
	return r.sum
}

// Normalised returns the sum under the norm at b.
func (r *Residual) Normalised(b Builder, n Norm) *graph.Value {
	// The CPU's fused LayerNorm is several times slower than its plain one.
	if r.addend == nil || n.Layer && !b.CUDA {
		return b.Normalise(r.Value(), n)
	}
	op, inputs := "SkipSimplifiedLayerNormalization", []*graph.Value{r.addend, r.sum, b.Weight("weight", b.normScale(n))}
	if n.Layer {
		op, inputs = "SkipLayerNormalization", append(inputs, b.Bias(n.Width, true))
	}
	results := b.Ops(graph.Microsoft+op, graph.Attrs{"epsilon": n.Epsilon}, []bool{true, false, false, true}, append(inputs, r.bias)...)
	r.sum, r.addend, r.bias = results[1], nil, nil
	return results[0]
}
