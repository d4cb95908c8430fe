package whisper

import (
	"fmt"
	"math"
	"strings"

	"framewise/infer/graph"
	"framewise/models/hf"
	"framewise/models/nn"
)

// Inputs and outputs of the decoder. A row is one window that is being decoded.
const (
	tokenInput    = "tokens"    // i32 [rows]
	positionInput = "positions" // i32 [rows]
	textOutput    = "text"      // f32 [rows, textTokens]: logits, before any is suppressed
	scoresOutput  = "scores"    // f32 [rows, scoresWidth]: see scores
)

var halves = []string{"k_proj", "v_proj"}

// heardName names a layer's keys or values of the sound, and saidName those of the tokens so far.
func heardName(layer int, half string) string { return fmt.Sprint("heard.", layer, half) }
func saidName(layer int, half string) string  { return fmt.Sprint("said.", layer, half) }

// heardShape is the layout that each device's attention reads without a copy.
func (c *config) heardShape(rows int, cuda bool) []int {
	if cuda {
		return []int{rows, encodedRows, c.Width}
	}
	return []int{rows, c.DecoderHeads, encodedRows, c.Width / c.DecoderHeads}
}

func (c *config) saidShape(rows int) []int {
	return []int{rows, c.DecoderHeads, c.Positions, c.Width / c.DecoderHeads}
}

type graphs struct {
	encoder, decoder *graph.Graph
	float            graph.Type
}

func (c *config) emit(checkpoint *hf.Checkpoint, cuda bool) (graphs, error) {
	weights, err := checkpoint.Weights(func(name string) string { return strings.TrimPrefix(name, "model.") })
	if err != nil {
		return graphs{}, err
	}
	ledger := nn.NewLedger(weights)
	encoder, decoder := nn.NewBuilder(ledger, cuda), nn.NewBuilder(ledger, cuda)
	c.emitEncoder(encoder)
	c.emitDecoder(decoder)
	return graphs{encoder.Graph, decoder.Graph, encoder.Float()}, ledger.Check(func(string) bool { return false })
}

func (c *config) convolutions() []nn.Convolution {
	return []nn.Convolution{{Name: "conv1", In: c.Bins, Out: c.Width, Stride: 1}, {Name: "conv2", In: c.Width, Out: c.Width, Stride: 2}}
}

// emitEncoder takes one window, and gives what the decoder's layers attend to.
func (c *config) emitEncoder(root nn.Builder) {
	b := root.In("encoder")
	x := b.Add(b.Convolve(b.WindowSpectra(c.Bins, c.Bins), c.convolutions()), b.In("embed_positions").Parameter("weight", encodedRows, c.Width))
	x = c.Emit(b, x, func(x *graph.Value) *graph.Value { return b.Reshape(x, 1, graph.Any, c.Width) }).Normalised(b.In("layer_norm"), c.Norm())
	for i := range c.DecoderLayers {
		for _, half := range halves {
			heard := c.project(root.In("decoder.layers", i, "encoder_attn"), half, x, 1)
			if !b.CUDA {
				heard = b.Op("Transpose", graph.Attrs{"perm": []int{0, 2, 1, 3}}, b.Reshape(heard, 1, encodedRows, c.DecoderHeads, graph.Any))
			}
			b.Output(heardName(i, half), b.Float(), heard)
		}
	}
}

// project applies one of attention's projections, and gives [batch, tokens, width], where either is 1.
func (c *config) project(b nn.Builder, name string, x *graph.Value, batch int) *graph.Value {
	return b.Reshape(b.In(name).Linear(x, c.Width, c.Width, name != "k_proj"), batch, -batch, c.Width)
}

// emitDecoder takes one token for each row, at any position.
func (c *config) emitDecoder(root nn.Builder) {
	b := root.In("decoder")
	positions := b.Input(positionInput, graph.Int32, graph.Any)
	sum := b.NewResidual(b.Gather(b.In("embed_tokens").Parameter("weight", c.Vocabulary, c.Width), b.Input(tokenInput, graph.Int32, graph.Any), 0))
	sum.Add(b.Gather(b.In("embed_positions").Parameter("weight", c.Positions, c.Width), positions, 0))
	for i := range c.DecoderLayers {
		layer := b.In("layers", i)
		x := c.attendToSaid(layer.In("self_attn"), sum.Normalised(layer.In("self_attn_layer_norm"), c.Norm()), positions, i)
		sum.AddLinear(layer.In("self_attn.out_proj"), b.Reshape(x, graph.Any, c.Width), c.Width, c.Width)
		x = c.attendToHeard(layer.In("encoder_attn"), sum.Normalised(layer.In("encoder_attn_layer_norm"), c.Norm()), i)
		sum.AddLinear(layer.In("encoder_attn.out_proj"), b.Reshape(x, graph.Any, c.Width), c.Width, c.Width)
		x = layer.In("fc1").LinearGELU(sum.Normalised(layer.In("final_layer_norm"), c.Norm()), c.Width, c.DecoderInner, true)
		sum.AddLinear(layer.In("fc2"), x, c.DecoderInner, c.Width)
	}
	head := root.In("proj_out")
	if head.Shape("weight") == nil {
		head = b.In("embed_tokens")
	}
	c.emitScores(head, sum.Normalised(b.In("layer_norm"), c.Norm()))
}

// attendToSaid writes each row's key and value into its cache in place, and reads only as far as that.
func (c *config) attendToSaid(b nn.Builder, x, positions *graph.Value, layer int) *graph.Value {
	keys := b.Input(saidName(layer, halves[0]), b.Float(), c.saidShape(graph.Any)...)
	values := b.Input(saidName(layer, halves[1]), b.Float(), c.saidShape(graph.Any)...)
	results := b.Ops(graph.Microsoft+"GroupQueryAttention", graph.Attrs{"num_heads": c.DecoderHeads, "kv_num_heads": c.DecoderHeads}, []bool{true, true, true},
		c.project(b, "q_proj", x, graph.Any), c.project(b, "k_proj", x, graph.Any), c.project(b, "v_proj", x, graph.Any),
		keys, values, positions, graph.Const(b.Graph, []int32{int32(c.Positions)}))
	b.Update(keys, results[1])
	b.Update(values, results[2])
	return results[0]
}

func (c *config) attendToHeard(b nn.Builder, x *graph.Value, layer int) *graph.Value {
	q, attrs := c.project(b, "q_proj", x, graph.Any), graph.Attrs{"q_num_heads": c.DecoderHeads, "kv_num_heads": c.DecoderHeads}
	if !b.CUDA {
		q, attrs = b.Reshape(q, 0, c.DecoderHeads, 1, graph.Any), nil
	}
	shape := c.heardShape(graph.Any, b.CUDA)
	return b.Op("Attention", attrs, q, b.Input(heardName(layer, halves[0]), b.Float(), shape...), b.Input(heardName(layer, halves[1]), b.Float(), shape...))
}

// emitScores reduces the text tokens' logits to the three numbers that the rules need of them.
func (c *config) emitScores(b nn.Builder, x *graph.Value) {
	logits := func(name string, first, count int) *graph.Value {
		return b.Cast(b.Project(x, name, b.Stored("weight", c.Vocabulary, c.Width).Rows(first, count), nil), graph.Float32)
	}
	text, penalty := logits("text", 0, c.textTokens()), make([]float32, c.textTokens())
	b.Output(textOutput, graph.Float32, text)
	for _, token := range c.Suppressed {
		if token >= 0 && int(token) < len(penalty) {
			penalty[token] = float32(math.Inf(-1))
		}
	}
	text = b.Add(text, graph.Const(b.Graph, penalty))
	across := graph.Attrs{"axis": 1}
	best := b.Op("ArgMax", across, text)
	b.Output(scoresOutput, graph.Float32, b.Op("Concat", across,
		b.Cast(best, graph.Float32), b.Op("GatherElements", across, text, best), b.Op("GatherElements", across, b.Op("LogSoftmax", nil, text), best),
		logits("rest", c.textTokens(), c.Vocabulary-c.textTokens())))
}
