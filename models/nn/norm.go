package nn

import "framewise/infer/graph"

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
