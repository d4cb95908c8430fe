package nn

import (
	"fmt"

	"framewise/infer/graph"
)

// Inputs of cached attention. CUDA takes the plan's own arrays; the CPU takes what they imply.
const (
	Slots  = "slots"  // i32 [tokens] on CUDA, i64 [tokens, 1] on the CPU: where each key and value go
	Starts = "starts" // i32 [rows + 1]
	Past   = "past"   // i32 [rows]
	Table  = "table"  // i32 [rows, pages]
	Bounds = "bounds" // i32 [3], on the host: most tokens in a row; most and least in the longest sequence

	// The CPU attends within groups of rows, padded to one size.
	Queries = "queries" // i32 [groups, m]: each group's tokens
	Seats   = "seats"   // i32 [tokens]: each token's place among all those
	Visible = "visible" // i32 [groups, n]: the slots that any of its tokens attends to
	Mask    = "mask"    // f32 [groups, 1, m, n]: 0 where it does, minus infinity where not
)

// CacheName names a layer's cache of keys (0) or values (1): [pages, page size, heads, head size] on
// CUDA, [slots, heads x head size] on the CPU.
func CacheName(layer, half int) string { return fmt.Sprintf("cache.%d.%d", layer, half) }

// selfAttention is a decoder layer's attention, up to its output projection.
func (d *Decoder) selfAttention(b Builder, x *graph.Value, layer int, angles Angles, folded bool) *graph.Value {
	queryWidth, keyWidth := d.Heads*d.HeadSize, d.KVHeads*d.HeadSize
	var q, gate *graph.Value
	if d.GatedAttention {
		q, gate = d.queryAndGate(b.In("q_proj"), x)
	} else {
		q = b.In("q_proj").Linear(x, d.Width, queryWidth, d.QKVBias)
	}
	k := b.In("k_proj").Linear(x, d.Width, keyWidth, d.QKVBias)
	v := b.In("v_proj").Linear(x, d.Width, keyWidth, d.QKVBias)
	rotate := func(x *graph.Value, heads int, norm string) *graph.Value {
		if d.QKNorm {
			x = b.In(norm).normaliseAndRotate(x, heads, d.norm(d.HeadSize), angles)
		} else {
			x = b.Rotate(b.Reshape(x, 1, graph.Any, heads*d.HeadSize), heads, angles)
		}
		return b.Reshape(x, graph.Any, heads*d.HeadSize)
	}
	q, k = rotate(q, d.Heads, "q_norm"), rotate(k, d.KVHeads, "k_norm")
	if folded {
		x = d.foldedAttention(b, q, k, v, layer)
	} else {
		x = d.cachedAttention(b, q, k, v, layer, d.Heads, true)
	}
	if gate != nil {
		x = b.Mul(x, b.Op("Sigmoid", nil, gate))
	}
	return x
}

// queryAndGate splits a projection that alternates each head's query with its gate.
func (d *Decoder) queryAndGate(b Builder, x *graph.Value) (q, gate *graph.Value) {
	both := b.Stored("weight", 2*d.Heads*d.HeadSize, d.Width)
	var halves [2][]Source
	for i := range 2 * d.Heads {
		halves[i%2] = append(halves[i%2], both.Rows(i*d.HeadSize, d.HeadSize))
	}
	return b.Project(x, "query", Stack(halves[0]...), nil), b.Project(x, "gate", Stack(halves[1]...), nil)
}

// foldedAttention makes the query heads that share a key into tokens of one head, so that the kernel
// reads that key once for them all. It is for decode steps, fed by Plan.Folded.
func (d *Decoder) foldedAttention(b Builder, q, k, v *graph.Value, layer int) *graph.Value {
	group, keyWidth := d.Heads/d.KVHeads, d.KVHeads*d.HeadSize
	swap := func(x *graph.Value, outer, inner, width int) *graph.Value {
		x = b.Op("Transpose", graph.Attrs{"perm": []int{0, 2, 1, 3}}, b.Reshape(x, graph.Any, outer, inner, d.HeadSize))
		return b.Reshape(x, graph.Any, width)
	}
	repeat := func(x *graph.Value) *graph.Value {
		return b.Reshape(b.Op("Tile", nil, x, graph.Const(b.Graph, []int64{1, int64(group)})), graph.Any, keyWidth)
	}
	x := d.cachedAttention(b, swap(q, d.KVHeads, group, keyWidth), repeat(k), repeat(v), layer, d.KVHeads, false)
	return swap(x, group, d.KVHeads, group*keyWidth)
}

// cachedAttention stores k and v in the paged cache, and attends to each row's sequence there.
func (d *Decoder) cachedAttention(b Builder, q, k, v *graph.Value, layer, heads int, causal bool) *graph.Value {
	if b.CUDA {
		cache := func(half int) *graph.Value {
			return b.Input(CacheName(layer, half), b.Float(), graph.Any, graph.Any, d.KVHeads, d.HeadSize)
		}
		vector := func(name string) *graph.Value { return b.Input(name, graph.Int32, graph.Any) }
		attrs := graph.Attrs{"num_heads": heads, "kv_num_heads": d.KVHeads}
		if !causal {
			attrs["is_causal"] = 0
		}
		return b.Op(graph.Microsoft+"PagedAttention", attrs, []*graph.Value{
			q, k, v, cache(0), cache(1), vector(Starts), vector(Past), b.Input(Table, graph.Int32, graph.Any, graph.Any),
			10: vector(Slots), 16: vector(Bounds),
		}...)
	}
	keyWidth := d.KVHeads * d.HeadSize
	visible := func(half int, x *graph.Value) *graph.Value {
		cache := b.Input(CacheName(layer, half), b.Float(), graph.Any, keyWidth)
		cache = b.Update(cache, b.Op("ScatterND", nil, cache, b.Input(Slots, graph.Int64, graph.Any, 1), x))
		return b.Gather(cache, b.Input(Visible, graph.Int32, graph.Any, graph.Any), 0)
	}
	x := b.Op("Attention", graph.Attrs{"q_num_heads": heads, "kv_num_heads": d.KVHeads},
		b.Gather(q, b.Input(Queries, graph.Int32, graph.Any, graph.Any), 0), visible(0, k), visible(1, v),
		b.Input(Mask, graph.Float32, graph.Any, 1, graph.Any, graph.Any))
	return b.Gather(b.Reshape(x, graph.Any, heads*d.HeadSize), b.Input(Seats, graph.Int32, graph.Any), 0)
}
