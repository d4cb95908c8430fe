package local

import (
	"cmp"
	"fmt"
	"math"

	"framewise/infer"
	"framewise/infer/graph"
	"framewise/models/hf"
	"framewise/models/nn"
)

// Tuning overrides what the engine would choose for itself. Zero values leave it the choice.
type Tuning struct {
	Pages, Lanes, Chunk, FeatureRows int
	// LikeGPU makes the CPU plan its steps as a GPU does: padded, mixed, and one step ahead.
	LikeGPU bool
	// Optimistic leaves no room for answers to grow, so that a small cache has to yield.
	Optimistic bool
	// CuDNNTower gives the vision tower's attention to the operator that prefers cuDNN on Hopper and later.
	CuDNNTower bool
	// Observe receives each token of an answer, with the logits behind it before any penalty. It slows the engine.
	Observe func(request string, index int, token int32, logits []float32)
}

// limits are a device's budgets.
type limits struct {
	infer.Config
	towerPatches int  // most patches in one run of the tower, unless one picture has more
	pictureRows  int  // most feature rows of one picture
	lookahead    bool // plan each step while the one before runs
	concurrency  int
}

const gib = 1 << 30

// patchesPerFrame is about how many patches take the working memory of one frame of sound.
const patchesPerFrame = 5

// A GPU's working memory covers activations, kernel images and captured graphs.
const (
	largeGPU, largeWorkspace = 32 * gib, 5 * gib // by memory left after the weights
	smallWorkspace           = 5 * gib / 2
	leastCacheTokens         = 4096
)

// chooseLimits divides a device's memory, or refuses a model that cannot fit in it.
func chooseLimits(d *nn.Decoder, g graphs, gpu bool, available int, tuning Tuning) (limits, error) {
	// On the CPU each decode step reads all the weights, so there are few between two chunks, and long answers gather into one batch.
	l := limits{
		Config:       infer.Config{PageSize: 16, Lanes: 96, Chunk: 512, DecodeTurns: 2, FeatureRows: 32768, AnswerGuess: 512},
		towerPatches: 1024,
	}
	spare, workspace := available-g.weightBytes(), gib
	if gpu || tuning.LikeGPU {
		l.lookahead, l.Riders, l.Buckets = true, 8, []int{1, 2, 4, 8, 16, 32, 48, 64, 96, 128, 160, 192, 256}
		l.Lanes, l.DecodeTurns, l.towerPatches = 256, 1, 40960
	}
	if gpu {
		// FlashAttention needs pages of 256.
		l.PageSize, l.Chunk, workspace = 256, 8192, largeWorkspace
		if spare < largeGPU {
			l.Chunk, l.FeatureRows, l.towerPatches, workspace = 4096, 16384, 20480, smallWorkspace
		}
	}
	l.Lanes, l.Chunk, l.FeatureRows = cmp.Or(tuning.Lanes, l.Lanes), cmp.Or(tuning.Chunk, l.Chunk), cmp.Or(tuning.FeatureRows, l.FeatureRows)
	l.pictureRows = l.FeatureRows / 2
	if tuning.Optimistic {
		l.AnswerGuess = 0
	}
	workspace += g.planes*l.FeatureRows*d.Width*g.float.Size() + l.MaxOutputs()*d.Vocabulary*5

	if stateBytes := stateBytes(d, g.float); stateBytes > 0 {
		// A state is worth about 1,500 tokens of cache in the models that have both.
		l.States = min(l.Lanes*5/4, max(2, (spare-workspace)/4/stateBytes))
		l.Lanes = min(l.Lanes, l.States)
		workspace += l.StateSlots() * stateBytes
	}
	keyWidth, tokenBytes := d.KVHeads*d.HeadSize, 0
	for layer := range d.Layers {
		if d.Attends(layer) {
			tokenBytes += 2 * keyWidth * g.float.Size()
		}
	}
	least := min(leastCacheTokens, d.Context)
	if spare-workspace < least*tokenBytes {
		return l, fmt.Errorf("it does not fit: %.1f GiB of weights, %.1f GiB of working memory and %.1f GiB for a cache of %d tokens, "+
			"but the device has %.1f GiB; %s",
			inGiB(g.weightBytes()), inGiB(workspace), inGiB(least*tokenBytes), least, inGiB(available), hf.ServeAdvice)
	}
	// The kernels may count a layer's elements in 32 bits.
	tokens := min((spare-workspace)/tokenBytes, l.Lanes*d.Context, math.MaxInt32/keyWidth)
	if !gpu {
		tokens = min(tokens, 2*d.Context, max(least, tokens/2))
	}
	l.Pages, l.concurrency = cmp.Or(tuning.Pages, tokens/l.PageSize), l.Lanes*5/4
	return l, nil
}

func stateBytes(d *nn.Decoder, float graph.Type) int {
	bytes := 0
	for _, s := range d.States(float) {
		bytes += graph.Elements(s.Shape) * s.Type.Size()
	}
	return bytes
}

func inGiB(bytes int) float64 { return float64(bytes) / gib }
