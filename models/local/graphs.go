package local

import (
	"framewise/infer/graph"
	"framewise/models"
	"framewise/models/hf"
	"framewise/models/nn"
)

// graphs are a model's graphs with weights, ready to load on any number of devices of one kind.
type graphs struct {
	float   graph.Type
	decoder *graph.Graph
	folded  *graph.Graph // the decoder with folded heads, or nil
	tower   *graph.Graph // nil for a text-only model
	sound   *graph.Graph // nil for a model that cannot hear
	planes  int
}

// emitGraphs reads no weight, but refuses a checkpoint whose weights are not exactly those needed.
func emitGraphs(a Architecture, weights *hf.Weights, cuda bool, o models.Options, tuning Tuning) (graphs, error) {
	var g graphs
	ledger := nn.NewLedger(weights)
	if a.Vision != nil {
		b := nn.NewBuilder(ledger, cuda)
		b.CuDNN = tuning.CuDNNTower
		planes := a.Vision.Tower(b)
		b.StoreFeatures(planes, a.Decoder.Width)
		g.tower, g.planes = b.Graph, len(planes)
	}
	if a.Hearing != nil {
		b := nn.NewBuilder(ledger, cuda)
		b.StoreSoundFeatures(a.Hearing.SoundTower(b), g.planes, a.Decoder.Width)
		g.sound = b.Graph
	}
	decoder := func(folded bool) *graph.Graph {
		b := nn.NewBuilder(ledger, cuda)
		a.Decoder.Emit(b, g.planes, folded)
		g.float = b.Float()
		return b.Graph
	}
	if g.decoder = decoder(false); o.DecodeAttention == "folded" {
		g.folded = decoder(true)
	}
	return g, ledger.Check(a.skips)
}

// weightBytes is what the weights take on a device. Its graphs share those that they do not embed.
func (g graphs) weightBytes() int {
	bytes, held := 0, map[string]bool{}
	for _, part := range []*graph.Graph{g.decoder, g.folded, g.tower, g.sound} {
		if part == nil {
			continue
		}
		for _, w := range part.Weights() {
			if w.Embedded || !held[w.Name] {
				bytes += w.Bytes()
			}
			held[w.Name] = true
		}
	}
	return bytes
}
