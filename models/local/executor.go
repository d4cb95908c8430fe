package local

import (
	"slices"
	"time"

	"framewise/infer"
	"framewise/infer/graph"
	"framewise/infer/ort"
	"framewise/models/nn"
)

// An executor holds a model's sessions and tensors on one device, and queues the work of each plan.
type executor struct {
	device  *ort.Device
	limits  limits
	decoder *nn.Decoder
	observe func(request string, index int, token int32, logits []float32)

	tower          *tower      // nil for a text-only model
	sound          *soundTower // nil for a model that cannot hear
	plain, folded  *ort.Session
	chooser        *chooser
	weigher        *weigher
	caches         []ort.Tensor // each with one row a page
	states         ort.Feeds    // each with one row a slot
	logits, chosen ort.Tensor
	staging        *ort.Staging
	replays        map[stepShape]func()
	steps          [2]step // one runs while the next is queued
	launched       int
}

// A step is a plan in the device's queue.
type step struct {
	plan                     *infer.Plan
	pictures                 int
	began, encoded, finished ort.Event
	tokens, logProbs         ort.Buffer
}

// Decode steps of equal stepShape can replay one captured graph.
type stepShape struct {
	rows, width     int
	folded, sampled bool
}

func newExecutor(d *ort.Device, a Architecture, g graphs, penalty float32, tuning Tuning) (*executor, error) {
	available := d.Available()
	if d.Err() != nil {
		return nil, d.Err()
	}
	l, err := chooseLimits(&a.Decoder, g, d.IsGPU(), available, tuning)
	if err != nil {
		return nil, err
	}
	x := &executor{device: d, limits: l, decoder: &a.Decoder, observe: tuning.Observe, states: ort.Feeds{}, replays: map[stepShape]func(){}}
	sessions := d.LoadAll(g.decoder, g.folded, g.tower, g.sound)
	x.plain, x.folded = sessions[0], sessions[1]
	if g.tower != nil {
		x.tower = &tower{device: d, vision: a.Vision, session: sessions[2], staging: d.NewStaging(1<<20, 3), patches: l.towerPatches}
	}
	if g.sound != nil {
		x.sound = &soundTower{session: sessions[3], staging: x.tower.staging, frames: l.towerPatches / patchesPerFrame}
	}
	x.chooser = newChooser(d, a.Decoder.Vocabulary, penalty, l.Lanes)
	x.weigher = newWeigher(d, l.MaxOutputs())
	x.allocate(g)
	return x, d.Err()
}

// allocate makes the tensors that last from step to step. The features, the chosen tokens and the CPU's
// cache have a spare place at the end, for the entries of a plan that are None.
func (x *executor) allocate(g graphs) {
	d, l, m := x.device, x.limits, x.decoder
	for plane := range g.planes {
		d.Keep(nn.PlaneName(plane), d.Tensor(g.float, l.FeatureRows+1, m.Width))
	}
	for layer := range m.Layers {
		for half := 0; half < 2 && m.Attends(layer); half++ {
			cache := d.Tensor(g.float, l.Pages+1, l.PageSize, m.KVHeads, m.HeadSize)
			if x.caches = append(x.caches, cache); !d.IsGPU() {
				cache.Shape = []int{(l.Pages + 1) * l.PageSize, m.KVHeads * m.HeadSize}
			}
			d.Keep(nn.CacheName(layer, half), cache)
		}
	}
	for _, s := range m.States(g.float) {
		x.states[s.Name] = d.Tensor(s.Type, append([]int{l.StateSlots()}, s.Shape...)...)
	}
	x.logits, x.chosen = d.Tensor(graph.Float32, l.MaxOutputs(), m.Vocabulary), d.Tensor(graph.Int32, l.MaxOutputs()+1)
	d.Keep(nn.Previous, x.chosen)
	x.staging = d.NewStaging(1<<20, len(x.steps))
	for i := range x.steps {
		x.steps[i].tokens = d.HostBuffer(4 * l.MaxOutputs())
		x.steps[i].logProbs = d.HostBuffer(4 * l.MaxOutputs() * mostCandidates)
	}
}

// launch queues a plan.
func (x *executor) launch(plan *infer.Plan, jobs map[int]*job) (*step, error) {
	if err := plan.Check(x.limits.Config); err != nil {
		return nil, err
	}
	d, s := x.device, &x.steps[x.launched%len(x.steps)]
	s.plan, s.pictures, x.launched = plan, 0, x.launched+1
	d.Mark(&s.began)
	for _, batch := range x.tower.batches(plan.Encode, jobs) {
		x.tower.encode(batch)
		s.pictures += len(batch.units)
	}
	x.sound.encode(plan.Encode, jobs)
	d.Mark(&s.encoded)
	for _, c := range plan.PageCopies {
		for _, cache := range x.caches {
			x.copyRow(cache, c)
		}
	}
	for _, c := range plan.StateCopies {
		for _, state := range x.states {
			x.copyRow(state, c)
		}
	}
	x.chooser.startLanes(plan.Outputs)
	x.runDecoder(plan, jobs)
	if len(plan.Outputs) > 0 {
		d.Copy(s.tokens, x.chosen.Rows(0, len(plan.Outputs)).Buffer)
	}
	x.weigher.queue(plan.Outputs, jobs, x.logits, s.logProbs)
	d.Mark(&s.finished)
	if x.observe != nil {
		x.showLogits(plan, jobs)
	}
	return s, d.Err()
}

func (x *executor) copyRow(t ort.Tensor, c infer.Copy) {
	if to := t.Rows(c.To, 1).Buffer; c.From == infer.None {
		x.device.Zero(to)
	} else {
		x.device.Copy(to, t.Rows(c.From, 1).Buffer)
	}
}

func (x *executor) runDecoder(plan *infer.Plan, jobs map[int]*job) {
	// The graph cannot give no logits at all, and a replay always gives as many.
	outputs := max(1, len(plan.Outputs))
	if plan.Decode() {
		outputs = plan.Rows()
	}
	attention, folded := x.attentionFeeds(plan)
	choice, sampled := x.chooser.feeds(plan.Outputs, outputs, jobs)
	feeds, moved := x.staging.Send(slices.Concat(x.tokenFeeds(plan, outputs), attention, choice)...)
	if moved {
		clear(x.replays)
	}
	work := func() {
		for name, state := range x.states {
			feeds[name] = state.Rows(0, plan.Rows())
		}
		feeds[nn.Logits], feeds[nn.Chosen] = x.logits.Rows(0, outputs), x.chosen.Rows(0, outputs)
		if folded {
			x.folded.Run(feeds)
		} else {
			x.plain.Run(feeds)
		}
		if len(plan.Outputs) > 0 {
			x.chooser.run(feeds, sampled)
		}
	}
	if !plan.Decode() || !x.device.IsGPU() {
		work()
		return
	}
	// A shape's first step loads its kernels, its second is captured, and the rest replay that.
	shape := stepShape{plan.Rows(), plan.Width, folded, sampled}
	replay, seen := x.replays[shape]
	if !seen {
		replay, x.replays[shape] = work, nil
	} else if replay == nil {
		replay = x.device.Capture(work)
		x.replays[shape] = replay
	}
	replay()
}

// await returns a step's tokens, which hold until the second launch after its own, and its times.
func (x *executor) await(s *step) (tokens []int32, vision, language time.Duration, err error) {
	d := x.device
	d.Await(&s.finished)
	vision, language = d.Between(&s.began, &s.encoded), d.Between(&s.encoded, &s.finished)
	return graph.View[int32](s.tokens.Bytes()), vision, language, d.Err()
}

func (x *executor) showLogits(plan *infer.Plan, jobs map[int]*job) {
	tokens := graph.View[int32](x.device.Read(x.chosen.Buffer))
	for i, out := range plan.Outputs {
		logits := graph.View[float32](x.device.Read(x.logits.Rows(i, 1).Buffer))
		x.observe(jobs[out.Group].answers[out.Request].ID, out.Index, tokens[i], logits)
	}
}
