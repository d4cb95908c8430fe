package qwenvl

import (
	"cmp"
	"fmt"
	"slices"

	"framewise/infer/graph"
	"framewise/media"
	"framewise/models/local"
	"framewise/models/nn"
)

// soundConfig is the audio_config of the Omni models.
type soundConfig struct {
	nn.SoundLayers
	OutWidth int `json:"output_dim"`
	// Only Qwen3-Omni has these:
	Channels     int `json:"downsample_hidden_size"`
	WindowFrames int `json:"n_window_infer"`
}

const melBins = 128

// Further inputs of the sound towers.
const (
	soundPositions = "sound_positions" // f32 [tokens, width]
	evenTokens     = "even_tokens"     // i32 [rows]
	oddTokens      = "odd_tokens"
)

func (c soundConfig) check(textWidth int) error {
	sizes := nn.Sizes{
		"d_model": c.Width, "encoder_ffn_dim": c.Inner, "encoder_layers": c.Depth, "encoder_attention_heads": c.Heads,
		"downsample_hidden_size": c.Channels, "n_window_infer": c.WindowFrames,
	}
	switch err := cmp.Or(sizes.Check(), sizes.Divides("encoder_attention_heads", "d_model")); {
	case err != nil:
		return err
	case c.OutWidth != textWidth:
		return fmt.Errorf("config.json: output_dim is %d, but the text's hidden_size is %d", c.OutWidth, textWidth)
	case c.WindowFrames%qwen3Chunk != 0:
		return fmt.Errorf("config.json: n_window_infer is %d, which is not a multiple of %d", c.WindowFrames, qwen3Chunk)
	}
	return nil
}

// encode adds fixed positions to each window's tokens, and lets them attend to each other.
func (c soundConfig) encode(b nn.Builder, x *graph.Value) *nn.Residual {
	return c.Emit(b, b.AddToEachPicture(x, b.Input(soundPositions, graph.Float32, graph.Any, c.Width), c.Width), b.ByPicture)
}

// layout is that of windows that give the encoder so many tokens. Their positions restart after each period.
func (c soundConfig) layout(convolutions []nn.Convolution, grid nn.Grid, tokens, period int, more ...graph.Feed) *local.WindowLayout {
	convolve := nn.ConvolutionFeeds(convolutions, grid, tokens)
	more = append(more, graph.FeedOf(soundPositions, nn.Sinusoids(tokens, period, c.Width), tokens, c.Width))
	return &local.WindowLayout{Frames: grid.Filled, Bins: melBins, Rows: tokens, Feeds: func(windows int) []graph.Feed {
		return append(slices.Concat(convolve(windows), more), graph.HostFeedOf(nn.PictureShape, int64(windows), int64(tokens), graph.Any))
	}}
}

// cutWindows cuts features into windows of that many frames. The last may be shorter.
func cutWindows(mel []float32, frames int, layoutOf func(frames int) *local.WindowLayout) (windows []local.Window) {
	var layout *local.WindowLayout
	for piece := range slices.Chunk(mel, frames*melBins) {
		if layout == nil || len(piece) < frames*melBins {
			layout = layoutOf(len(piece) / melBins)
		}
		if layout.Rows > 0 {
			windows = append(windows, local.Window{Mel: piece, WindowLayout: layout})
		}
	}
	return windows
}

// qwen25Sound is Whisper's encoder on windows of two seconds, with its tokens then averaged in pairs.
type qwen25Sound struct{ soundConfig }

const qwen25Window = 200 // frames

func (qwen25Sound) SoundRate() int { return 25 }

func (s qwen25Sound) convolutions() []nn.Convolution {
	return []nn.Convolution{{Name: "conv1", In: melBins, Out: s.Width, Stride: 1}, {Name: "conv2", In: s.Width, Out: s.Width, Stride: 2}}
}

func (s qwen25Sound) Windows(sound *media.Sound) []local.Window {
	// The reference fills five minutes with silence, of which only the start reaches a frame with any sound.
	const filled, reach = 300 * media.SampleRate, 4 * media.MelHop
	samples := sound.Samples
	if len(samples) < filled {
		samples = slices.Concat(samples, make([]float32, min(reach, filled-len(samples))))
	}
	mel, begun := media.LogMel(samples, melBins), (len(sound.Samples)+media.MelHop-1)/media.MelHop
	return cutWindows(mel[:min(len(mel), begun*melBins)], qwen25Window, func(frames int) *local.WindowLayout {
		tokens := (frames + 1) / 2
		var even, odd []int32
		for row := range int32(tokens / 2) {
			even, odd = append(even, 2*row), append(odd, 2*row+1)
		}
		grid := nn.Grid{Chunks: 1, Frames: frames, Bins: 1, Filled: frames}
		layout := s.layout(s.convolutions(), grid, tokens, tokens, graph.FeedOf(evenTokens, even), graph.FeedOf(oddTokens, odd))
		layout.Rows = len(even)
		return layout
	})
}

func (s qwen25Sound) SoundTower(root nn.Builder) *graph.Value {
	b := root.In("audio_tower")
	x := b.ByPicture(s.encode(b, b.Convolve(b.WindowSpectra(melBins, melBins), s.convolutions())).Value())
	pick := func(name string) *graph.Value { return b.Gather(x, b.Input(name, graph.Int32, graph.Any), 1) }
	// A pair's sum has four times the variance of its mean, and is otherwise normalised alike.
	norm := s.Norm()
	norm.Epsilon *= 4
	sums := b.Reshape(b.Add(pick(evenTokens), pick(oddTokens)), graph.Any, s.Width)
	return b.In("proj").Linear(b.In("ln_post").Normalise(sums, norm), s.Width, s.OutWidth, true)
}

// qwen3Sound shrinks each second to 13 tokens, which attend within windows of several seconds.
type qwen3Sound struct{ soundConfig }

const (
	qwen3Chunk  = 100 // frames
	qwen3Shrink = 8   // by its three convolutions
)

func (qwen3Sound) SoundRate() int { return 13 }

func (s qwen3Sound) convolutions() (all []nn.Convolution) {
	for i, in := range []int{1, s.Channels, s.Channels} {
		all = append(all, nn.Convolution{Name: fmt.Sprint("conv2d", i+1), In: in, Out: s.Channels, Stride: 2, Square: true})
	}
	return all
}

func (s qwen3Sound) Windows(sound *media.Sound) []local.Window {
	mel := media.LogMel(sound.Samples, melBins)
	// The reference fills the last chunk with zeros, unless it is the only one.
	chunk := min(qwen3Chunk, len(mel)/melBins)
	shrunk := func(frames int) int { return (frames + qwen3Shrink - 1) / qwen3Shrink }
	return cutWindows(mel, s.WindowFrames, func(frames int) *local.WindowLayout {
		grid := nn.Grid{Chunks: (frames + chunk - 1) / chunk, Frames: chunk, Bins: melBins, Filled: frames}
		return s.layout(s.convolutions(), grid, frames/chunk*shrunk(chunk)+shrunk(frames%chunk), shrunk(chunk))
	})
}

func (s qwen3Sound) SoundTower(root nn.Builder) *graph.Value {
	b, bins := root.In("audio_tower"), melBins/qwen3Shrink
	x := b.Reshape(b.Convolve(b.WindowSpectra(melBins, 1), s.convolutions()), graph.Any, bins*s.Channels)
	// A token comes bin by bin, and the stored matrix takes it channel by channel.
	out := b.In("conv_out")
	x = out.Project(x, "weight", out.Stored("weight", s.Width, s.Channels*bins).Transposed(s.Channels, bins, 1), nil)
	x = s.encode(b, x).Normalised(b.In("ln_post"), s.Norm())
	return b.In("proj2").Linear(b.In("proj1").LinearGELU(x, s.Width, s.Width, true), s.Width, s.OutWidth, true)
}
