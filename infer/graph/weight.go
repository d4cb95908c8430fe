package graph

// Weight is a large constant. It is produced piece by piece when the graph is loaded, so it can be
// streamed from a checkpoint to a device without being held whole in between.
type Weight struct {
	Name   string // graphs on one device share the weights that have equal names
	Type   Type
	Shape  []int
	Pieces []Piece
	// Embedded is for the matrix of a Gemm on the CPU. It goes inside the serialised graph, and the kernel repacks it.
	// Otherwise it is an input.
	Embedded bool
	// Mapped, if set, is an Embedded weight as it lies in a mapped file. It is used in place of the Pieces.
	Mapped []byte
}

// Piece is a run of a Weight's elements. Pieces may be filled concurrently.
type Piece struct {
	Elements int
	Fill     func(dst []byte)
}

// Bytes is the weight's size, rounded up so that weights laid end to end stay aligned.
func (w *Weight) Bytes() int { return Align(Elements(w.Shape) * w.Type.Size()) }

// Align rounds a size up to the alignment that CUDA's libraries ask of a tensor.
func Align(bytes int) int { return (bytes + 255) &^ 255 }

// Weight adds a weight, or returns the one already so named.
func (g *Graph) Weight(w *Weight) *Value {
	if _, ok := g.byName[w.Name]; !ok {
		g.weights = append(g.weights, w)
	}
	return g.Input(w.Name, w.Type, w.Shape...)
}

// Weights lists the graph's weights.
func (g *Graph) Weights() []*Weight { return g.weights }
