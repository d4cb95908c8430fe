package nn

import (
	"math"
	"slices"
	"sort"
	"sync/atomic"

	"framewise/infer/graph"
)

// Source says how to read a weight out of a checkpoint. Nothing is read until a graph is loaded.
type Source struct {
	shape  []int
	floats func(dst []float32, first int)
	halves func(dst []uint16, first int) // bf16
	block  int                           // reads start and end on multiples of this
	mapped []byte                        // the floats, if the checkpoint holds them just so
}

// Shape returns the shape of a stored weight, or nil if the checkpoint has none of that name.
func (b Builder) Shape(name string) []int {
	t, _ := b.ledger.weights.Lookup(b.prefix + name)
	return t.Shape
}

// Stored is a weight as the checkpoint has it. If it is not there, the Ledger will say so.
func (b Builder) Stored(name string, shape ...int) Source {
	t, _ := b.ledger.take(b.prefix+name, shape)
	var read atomic.Int64
	count := func(n int) {
		if read.Add(int64(n))%int64(graph.Elements(shape)) == 0 {
			t.Release()
		}
	}
	return Source{
		shape: shape, block: 1, mapped: t.Mapped(),
		floats: func(dst []float32, first int) { t.Float32s(dst, first); count(len(dst)) },
		halves: func(dst []uint16, first int) { t.BFloat16s(dst, first); count(len(dst)) },
	}
}

// As gives the same elements another shape.
func (s Source) As(shape ...int) Source {
	s.shape = shape
	return s
}

// Rows takes count places of the first axis.
func (s Source) Rows(first, count int) Source {
	offset := first * graph.Elements(s.shape[1:])
	var mapped []byte
	if end := 4 * (offset + count*graph.Elements(s.shape[1:])); end <= len(s.mapped) {
		mapped = s.mapped[4*offset : end]
	}
	return Source{
		shape: append([]int{count}, s.shape[1:]...), block: s.block, mapped: mapped,
		floats: func(dst []float32, first int) { s.floats(dst, offset+first) },
		halves: func(dst []uint16, first int) { s.halves(dst, offset+first) },
	}
}

// Stack joins sources along the first axis.
func Stack(parts ...Source) Source {
	if len(parts) == 1 {
		return parts[0]
	}
	s := Source{shape: append([]int{0}, parts[0].shape[1:]...), block: parts[0].block}
	ends := make([]int, len(parts))
	for i, p := range parts {
		s.shape[0] += p.shape[0]
		ends[i] = graph.Elements(s.shape)
	}
	each := func(first, count int, read func(p Source, from, to, first int)) {
		for i, done := sort.SearchInts(ends, first+1), 0; done < count; i++ {
			n := min(count-done, ends[i]-first-done)
			read(parts[i], done, done+n, first+done-ends[i]+graph.Elements(parts[i].shape))
			done += n
		}
	}
	s.floats = func(dst []float32, first int) {
		each(first, len(dst), func(p Source, from, to, first int) { p.floats(dst[from:to], first) })
	}
	s.halves = func(dst []uint16, first int) {
		each(first, len(dst), func(p Source, from, to, first int) { p.halves(dst[from:to], first) })
	}
	return s
}

// Transposed swaps the axes of each consecutive rows x columns matrix of the source, whose elements
// are runs of the given length. The caller gives the result its shape with As.
func (s Source) Transposed(rows, columns, run int) Source {
	return Source{
		shape: s.shape, block: max(s.block, rows*columns*run),
		floats: transposing(s.floats, rows, columns, run),
		halves: transposing(s.halves, rows, columns, run),
	}
}

func transposing[T any](read func([]T, int), rows, columns, run int) func([]T, int) {
	return func(dst []T, first int) {
		src := make([]T, rows*columns*run)
		for ; len(dst) > 0; dst, first = dst[len(src):], first+len(src) {
			if read(src, first); run == 1 {
				transpose(dst, src, rows, columns)
				continue
			}
			for i := range rows * columns {
				copy(dst[(i%columns*rows+i/columns)*run:][:run], src[i*run:])
			}
		}
	}
}

// transpose goes through a small tile, since rows a power of two apart compete for the processor's cache.
func transpose[T any](dst, src []T, rows, columns int) {
	const side = 64
	var tile [side][side]T
	for top := 0; top < rows; top += side {
		for left := 0; left < columns; left += side {
			height, width := min(side, rows-top), min(side, columns-left)
			for r := range height {
				copy(tile[r][:width], src[(top+r)*columns+left:])
			}
			for c := range width {
				column := dst[(left+c)*rows+top:][:height]
				for r := range column {
					column[r] = tile[r%side][c%side]
				}
			}
		}
	}
}

// padded lengthens an axis with zeros.
func (s Source) padded(axis, length int) Source {
	if s.shape[axis] == length {
		return s
	}
	shape := slices.Clone(s.shape)
	shape[axis] = length
	from, to := graph.Elements(s.shape[axis:]), graph.Elements(shape[axis:])
	return Source{shape: shape, block: to, floats: padding(s.floats, from, to), halves: padding(s.halves, from, to)}
}

func padding[T any](read func([]T, int), from, to int) func([]T, int) {
	return func(dst []T, first int) {
		clear(dst)
		for i := range len(dst) / to {
			read(dst[i*to:][:from], (first/to+i)*from)
		}
	}
}

// plusOne is for norms that store their scale as its difference from 1.
func (s Source) plusOne() Source {
	floats := func(dst []float32, first int) {
		s.floats(dst, first)
		for i := range dst {
			dst[i]++
		}
	}
	return Source{shape: s.shape, block: s.block, floats: floats, halves: func(dst []uint16, first int) {
		wide := make([]float32, len(dst))
		floats(wide, first)
		for i, f := range wide {
			bits := math.Float32bits(f)
			dst[i] = uint16((bits + 0x7fff + bits>>16&1) >> 16) // to nearest, ties to even
		}
	}}
}

// Weight adds a source to the graph in the activations' type, under a name of the caller's choice.
func (b Builder) Weight(name string, s Source) *graph.Value {
	return b.Graph.Weight(b.weight(name, s, b.Float()))
}

// WideWeight is Weight in f32 on every device.
func (b Builder) WideWeight(name string, s Source) *graph.Value {
	return b.Graph.Weight(b.weight(name, s, graph.Float32))
}

// Parameter adds a weight as it is stored.
func (b Builder) Parameter(name string, shape ...int) *graph.Value {
	return b.Weight(name, b.Stored(name, shape...))
}

func (b Builder) weight(name string, s Source, t graph.Type) *graph.Weight {
	const pieceElements = 1 << 20
	w := &graph.Weight{Name: b.prefix + name, Type: t, Shape: s.shape}
	if len(b.ledger.missing)+len(b.ledger.misshaped) > 0 {
		return w // The graph will be refused, and its shapes may be absurdly large.
	}
	step := max(1, pieceElements/s.block) * s.block
	for first, total := 0, graph.Elements(s.shape); first < total; first += step {
		w.Pieces = append(w.Pieces, graph.Piece{Elements: min(step, total-first), Fill: func(dst []byte) {
			if t == graph.Float32 {
				s.floats(graph.View[float32](dst), first)
			} else {
				s.halves(graph.View[uint16](dst), first)
			}
		}})
	}
	return w
}
