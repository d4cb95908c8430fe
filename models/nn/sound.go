package nn

import (
	"fmt"
	"math"

	"framewise/infer/graph"
)

// Spectra is the input of a sound tower, which takes a batch of equally long windows: f32 [windows, frames + 1, bins]
// of log-mel features. Each window's last frame is zeros, for convolutions to read outside it.
const Spectra = "spectra"

// Convolution has a kernel of 3 frames or, if it is Square, of 3 frames by 3 bins. It pads by one, and GELU follows.
// CUDA's own needs cuDNN, so this one gathers the cells under the kernel and multiplies them by a matrix.
type Convolution struct {
	Name    string
	In, Out int // channels
	Stride  int
	Square  bool
}

// Grid is a window's cells, in chunks that a Convolution treats apart. Only the first Filled frames are
// stored, and the rest count as zeros.
type Grid struct{ Chunks, Frames, Bins, Filled int }

func (c Convolution) input(name string) string { return fmt.Sprint(c.Name, ".", name) }

func (c Convolution) kernel() []int {
	if c.Square {
		return []int{3, 3}
	}
	return []int{3}
}

// Shrink is the length of the result along an axis of length n.
func (c Convolution) Shrink(n int) int { return (n-1)/c.Stride + 1 }

// Convolve takes [windows, cells + 1, in], whose last cell is zeros, through the convolutions in turn.
// It returns [windows x cells, out].
func (b Builder) Convolve(x *graph.Value, convolutions []Convolution) *graph.Value {
	for i, c := range convolutions {
		taps, layer := graph.Elements(c.kernel()), b.In(c.Name)
		if i > 0 {
			x = b.Op("Reshape", nil, x, b.Input(c.input("shape"), graph.Int64, 3))
			x = b.Mul(x, b.narrow(b.Input(c.input("kept"), graph.Float32, graph.Any, 1)))
		}
		x = b.Reshape(b.Gather(x, b.Input(c.input("taps"), graph.Int32, graph.Any), 1), graph.Any, taps*c.In)
		matrix := layer.Stored("weight", append([]int{c.Out, c.In}, c.kernel()...)...).Transposed(c.In, taps, 1).As(c.Out, taps*c.In)
		x = b.Op("Gelu", nil, layer.Project(x, "weight", matrix, layer.Bias(c.Out, true)))
	}
	return x
}

// ConvolutionFeeds returns the inputs of Convolve for a batch of windows, each of which gives the first
// `frames` frames of its result.
func ConvolutionFeeds(convolutions []Convolution, g Grid, frames int) func(windows int) []graph.Feed {
	var feeds []graph.Feed
	for i, c := range convolutions {
		var taps []int32
		taps, g = c.taps(g)
		if size := graph.Elements(c.kernel()); i == len(convolutions)-1 {
			taps = taps[:frames*g.Bins*size]
		} else {
			// One more cell is computed, and then multiplied by zero.
			kept := make([]float32, len(taps)/size+1)
			for cell := range len(kept) - 1 {
				kept[cell] = 1
			}
			taps = append(taps, taps[:size]...)
			feeds = append(feeds, graph.FeedOf(convolutions[i+1].input("kept"), kept, len(kept), 1))
		}
		feeds = append(feeds, graph.FeedOf(c.input("taps"), taps))
	}
	return func(windows int) (all []graph.Feed) {
		for _, c := range convolutions[1:] {
			all = append(all, graph.HostFeedOf(c.input("shape"), int64(windows), graph.Any, int64(c.In)))
		}
		return append(all, feeds...)
	}
}

// taps lists the cells under the kernel for each cell of the result. Gather reads -1 as the last cell.
func (c Convolution) taps(in Grid) (taps []int32, out Grid) {
	out = Grid{in.Chunks, c.Shrink(in.Frames), c.Shrink(in.Bins), in.Chunks * c.Shrink(in.Frames)}
	size := graph.Elements(c.kernel())
	for cell := range out.Filled * out.Bins {
		chunk, frame, bin := cell/out.Bins/out.Frames, cell/out.Bins%out.Frames, cell%out.Bins
		for tap := range size {
			t, f := frame*c.Stride+tap%3-1, bin*c.Stride+tap/3-size/9
			if at := chunk*in.Frames + t; t >= 0 && t < in.Frames && at < in.Filled && f >= 0 && f < in.Bins {
				taps = append(taps, int32(at*in.Bins+f))
			} else {
				taps = append(taps, -1)
			}
		}
	}
	return taps, out
}

// WindowSpectra is the input Spectra as [windows, cells, channels].
func (b Builder) WindowSpectra(bins, channels int) *graph.Value {
	return b.Reshape(b.narrow(b.Input(Spectra, graph.Float32, graph.Any, graph.Any, bins)), 0, graph.Any, channels)
}

// Sinusoids returns [count, width] fixed positions, which start again after each period: sines, then cosines.
func Sinusoids(count, period, width int) []float32 {
	table, half := make([]float32, count*width), width/2
	for i := range half {
		frequency := math.Pow(10000, -float64(i)/float64(half-1))
		for row := range count {
			sin, cos := math.Sincos(float64(row%period) * frequency)
			table[row*width+i], table[row*width+half+i] = float32(sin), float32(cos)
		}
	}
	return table
}

// SoundLayers describes the layers of Whisper's encoder, and of the towers built like it.
type SoundLayers struct {
	Width   int  `json:"d_model"`
	Inner   int  `json:"encoder_ffn_dim"`
	Depth   int  `json:"encoder_layers"`
	Heads   int  `json:"encoder_attention_heads"`
	KeyBias bool `json:"-"`
}

// Norm is the kind that they all have.
func (s SoundLayers) Norm() Norm { return Norm{Width: s.Width, Epsilon: 1e-5, Layer: true} }

// Emit adds the layers under b. Tokens attend within each entry of the batch that group makes of them.
func (s SoundLayers) Emit(b Builder, x *graph.Value, group func(*graph.Value) *graph.Value) *Residual {
	sum := b.NewResidual(x)
	for i := range s.Depth {
		layer := b.In("layers", i)
		x = sum.Normalised(layer.In("self_attn_layer_norm"), s.Norm())
		project := func(name string, biased bool) *graph.Value {
			return group(layer.In("self_attn", name).Linear(x, s.Width, s.Width, biased))
		}
		x = b.FullAttention(project("q_proj", true), project("k_proj", s.KeyBias), project("v_proj", true), s.Heads, s.Width)
		sum.AddLinear(layer.In("self_attn", "out_proj"), x, s.Width, s.Width)
		x = layer.In("fc1").LinearGELU(sum.Normalised(layer.In("final_layer_norm"), s.Norm()), s.Width, s.Inner, true)
		sum.AddLinear(layer.In("fc2"), x, s.Inner, s.Width)
	}
	return sum
}

// StoreSoundFeatures is StoreFeatures for sound, which adds nothing after any layer. Its rows of the
// later planes may have been a picture's, so they are cleared.
func (b Builder) StoreSoundFeatures(x *graph.Value, planes, width int) {
	all := []*graph.Value{x}
	for range planes - 1 {
		all = append(all, b.Mul(x, b.narrow(graph.Const(b.Graph, []float32{0}))))
	}
	b.StoreFeatures(all, width)
}
