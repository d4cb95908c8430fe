package local

import (
	"framewise/infer"
	"framewise/infer/graph"
	"framewise/models/nn"
)

// tokenFeeds gives the decoder a plan's tokens, and asks for that many rows of logits.
func (x *executor) tokenFeeds(p *infer.Plan, outputs int) []graph.Feed {
	wanted := make([]int32, outputs)
	for i, out := range p.Outputs {
		wanted[i] = out.Token
	}
	isText := make([]bool, len(p.Features))
	for i, row := range p.Features {
		isText[i] = row == infer.None
	}
	// Gather reads None, which is -1, as the last place: the spare one, which holds zeros.
	return []graph.Feed{
		graph.FeedOf(nn.Tokens, p.Tokens),
		graph.FeedOf(nn.Carried, p.Carried),
		graph.FeedOf(nn.Positions, graph.View[float32](p.Positions), 1, len(p.Positions), 3),
		graph.FeedOf(nn.FeatureRows, p.Features),
		graph.FeedOf(nn.IsText, isText, len(isText), 1),
		graph.FeedOf(nn.RowStarts, p.Starts),
		graph.FeedOf(nn.Wanted, wanted),
	}
}

// paging is what PagedAttention is told of a step.
type paging struct {
	starts, past, slots, table []int32
	width, pageSize            int
	causal                     bool
}

// attentionFeeds gives cached attention a plan, with folded heads if that is chosen and can serve.
func (x *executor) attentionFeeds(p *infer.Plan) (feeds []graph.Feed, folded bool) {
	a := paging{p.Starts, p.Past, p.Slots, p.Table, p.Width, x.limits.PageSize, true}
	longestRow, _ := p.Longest()
	if x.folded != nil && p.Decode() {
		group := x.decoder.Heads / x.decoder.KVHeads
		if starts, past, slots, ok := p.Folded(group); ok {
			a.starts, a.past, a.slots, a.causal, longestRow, folded = starts, past, slots, false, group, true
		}
	}
	if !x.device.IsGPU() {
		return a.lower(), folded
	}
	// The bounds on the longest sequence follow from the width alone, so they hold for every replay.
	most := a.width * a.pageSize
	return []graph.Feed{
		graph.FeedOf(nn.Starts, a.starts),
		graph.FeedOf(nn.Past, a.past),
		graph.FeedOf(nn.Slots, a.slots),
		graph.FeedOf(nn.Table, a.table, len(a.past), a.width),
		graph.HostFeedOf(nn.Bounds, int32(longestRow), int32(most), int32(a.width/2*a.pageSize+1)),
	}, folded
}
