package local

import (
	"crypto/sha256"
	"encoding/binary"

	"framewise/infer"
	"framewise/infer/graph"
	"framewise/infer/ort"
	"framewise/models/nn"
)

// A chooser picks tokens from logits on the device, so that only the tokens come back.
type chooser struct {
	device          *ort.Device
	greedy, sampled *ort.Session
	lanes           int
	// With a repetition penalty, each lane has a row of the tokens that it has seen; padding has the last.
	seen    ort.Tensor
	staging *ort.Staging
}

func newChooser(d *ort.Device, vocabulary int, penalty float32, lanes int) *chooser {
	load := func(sampled bool) *ort.Session {
		b := nn.NewBuilder(nil, d.IsGPU())
		nn.Choice{Vocabulary: vocabulary, Penalty: penalty, Sampled: sampled}.Emit(b)
		return d.Load(b.Graph)
	}
	c := &chooser{device: d, greedy: load(false), sampled: load(true), lanes: lanes}
	if penalty != 1 {
		c.seen, c.staging = d.Tensor(graph.Bool, lanes+1, vocabulary), d.NewStaging(16*vocabulary, 2)
		d.Keep(nn.Seen, c.seen)
	}
	return c
}

// startLanes tells the device which tokens the requests that are new to their lanes have seen.
func (c *chooser) startLanes(outputs []infer.Output) {
	if c.staging == nil {
		return
	}
	var lanes []int
	var seen []bool
	vocabulary := c.seen.Shape[1]
	for _, out := range outputs {
		if out.NewLane {
			seen = append(seen, make([]bool, vocabulary)...)
			for _, t := range out.Seen() {
				seen[len(lanes)*vocabulary+int(t.ID)] = true
			}
			lanes = append(lanes, out.Lane)
		}
	}
	if len(lanes) > 0 {
		feeds, _ := c.staging.Send(graph.FeedOf(nn.Seen, seen, len(lanes), vocabulary))
		for i := 0; i < len(lanes) && c.device.Err() == nil; i++ {
			c.device.Copy(c.seen.Rows(lanes[i], 1).Buffer, feeds[nn.Seen].Rows(i, 1).Buffer)
		}
	}
}

// feeds describes the outputs, padded to count, and says whether any has a temperature.
func (c *chooser) feeds(outputs []infer.Output, count int, jobs map[int]*job) (feeds []graph.Feed, sampled bool) {
	lanes, dice := make([]int64, count), make([][4]float32, count)
	for i := range count {
		lanes[i], dice[i][0] = int64(c.lanes), float32(i)
	}
	for i, out := range outputs {
		lanes[i] = int64(out.Lane)
		if r := jobs[out.Group].answers[out.Request]; r.Temperature > 0 {
			sampled, dice[i][1] = true, float32(r.Temperature)
			dice[i][2], dice[i][3] = roll(r.Seed, r.SeedName(), out.Index)
		}
	}
	return []graph.Feed{graph.FeedOf(nn.Lanes, lanes, count, 1), graph.FeedOf(nn.Dice, graph.View[float32](dice), count, 4)}, sampled
}

func (c *chooser) run(feeds ort.Feeds, sampled bool) {
	if sampled {
		c.sampled.Run(feeds)
	} else {
		c.greedy.Run(feeds)
	}
}

// roll draws two numbers from [0, 1) that depend on its arguments alone, and so not on the batch.
func roll(seed uint64, request string, index int) (a, b float32) {
	order := binary.LittleEndian
	sum := sha256.Sum256(append(order.AppendUint64(order.AppendUint64(nil, seed), uint64(index)), request...))
	// With 23 bits, a draw times any total still rounds to less than the total.
	unit := func(bytes []byte) float32 { return float32(order.Uint32(bytes)>>9) / (1 << 23) }
	return unit(sum[:4]), unit(sum[4:])
}
