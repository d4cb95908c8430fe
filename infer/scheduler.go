package infer

import (
	"math/bits"
	"slices"
)

// Config gives a scheduler its budgets.
type Config struct {
	Pages, PageSize int
	Lanes           int   // most requests in the cache at once
	Chunk           int   // most prompt tokens in a step
	Riders          int   // up to this many decoding rows join a prefill step, and save a step of their own
	DecodeTurns     int   // decode steps after each prefill step, while there is work of both kinds
	Buckets         []int // ascending row counts that decode steps are padded to
	FeatureRows     int
	AnswerGuess     int // the length to leave room for, until answers show their own
	// States is the most tree nodes that may hold a recurrent state; 0 if the model has none.
	States int
}

// Scheduler decides what each step computes. A plan may be made while the one before it is still
// running, but no earlier one: Complete each plan before asking for the second after it.
type Scheduler struct {
	config   Config
	pages    *pagePool
	features *featurePool
	states   statePool
	lanes    []int // free

	waiting  []*node // leaves, oldest first
	resident []*node // in order of admission, so parents come before their children

	answerLength float64 // a moving mean, to leave room for answers to grow
	decodesDue   int
	yields       int
}

// NewScheduler returns a scheduler with an empty cache.
func NewScheduler(c Config) *Scheduler {
	s := &Scheduler{
		config: c, pages: newPagePool(c.Pages), features: newFeaturePool(c.FeatureRows),
		states: make(statePool, c.StateSlots()), answerLength: float64(c.AnswerGuess),
	}
	for lane := range c.Lanes {
		s.lanes = append(s.lanes, lane)
	}
	return s
}

// Add queues a group. Each request, with its longest answer, must fit in the cache alone, and each
// picture in the feature rows.
func (s *Scheduler) Add(g *Group) { s.waiting = append(s.waiting, g.leaves...) }

// Cancel drops what is left of a group.
func (s *Scheduler) Cancel(g *Group) {
	for _, leaf := range g.leaves {
		if leaf.open > 0 {
			s.finish(leaf)
		}
	}
}

// Yields counts the times that work was dropped from the cache, to be computed again.
func (s *Scheduler) Yields() int { return s.yields }

// Next returns the next step, or nil if there is none until a plan completes or a group is added.
func (s *Scheduler) Next() *Plan {
	s.admit()
	s.grow()
	var decoding []row
	for _, n := range s.resident {
		if n.decoding() {
			decoding = append(decoding, row{n, 1})
		}
	}
	plan := &Plan{Starts: []int32{0}}
	ride := len(decoding) <= s.config.Riders
	var rows []row
	if ride || s.decodesDue <= 0 {
		rows = s.prefill(plan)
	}
	if s.decodesDue--; !plan.Decode() {
		s.decodesDue = s.config.DecodeTurns
	}
	if plan.Decode() || ride {
		rows = append(rows, decoding...)
	}
	if len(rows) == 0 {
		return nil
	}
	s.fill(plan, rows)
	return plan
}

// Chosen is a token of an answer.
type Chosen struct {
	Group, Request int
	Token          int32
	Stopped        bool // by a stop token
	Last           bool // stopped, or at its limit
}

// Complete takes the tokens chosen for a plan's outputs, and returns those that belong to answers
// that had not already ended.
func (s *Scheduler) Complete(p *Plan, tokens, stops []int32) []Chosen {
	chosen := make([]Chosen, 0, len(p.Outputs))
	for i, out := range p.Outputs {
		if out.leaf.open == 0 {
			continue
		}
		out.leaf.tokens = append(out.leaf.tokens, out.leaf.following(tokens[i]))
		stopped := slices.Contains(stops, tokens[i])
		last := stopped || out.Index+1 == out.leaf.maxTokens
		if last {
			s.answerLength += (float64(out.Index+1) - s.answerLength) / 32
			s.finish(out.leaf)
		}
		chosen = append(chosen, Chosen{out.Group, out.Request, tokens[i], stopped, last})
	}
	return chosen
}

// Seen returns the prompt and the answer so far of an output that has NewLane set.
func (o Output) Seen() []Token { return o.leaf.tokens }

// A row is the next `count` tokens of a node.
type row struct {
	*node
	count int
}

// prefill picks up to a chunk of prompt tokens, oldest first, and plans what they need beforehand.
func (s *Scheduler) prefill(plan *Plan) []row {
	var rows []row
	s.features.beginStep()
	for _, n := range s.resident {
		budget := s.config.Chunk - plan.Prefilled
		if budget == 0 {
			break
		}
		if !n.prefilling() {
			if n.computed < n.picturesEnd {
				// It waits a step for its parent. Newer work could push out the features that it needs.
				break
			}
			continue
		}
		next := n.tokens[n.computed:min(n.length, n.computed+budget)]
		count := s.features.provide(plan, n.group, next)
		if count > 0 {
			s.start(plan, n)
			rows, plan.Prefilled = append(rows, row{n, count}), plan.Prefilled+count
		}
		if count < len(next) {
			break
		}
	}
	return rows
}

// start forks n from its parent. Only full pages can be shared, so the last one is copied.
func (s *Scheduler) start(plan *Plan, n *node) {
	if n.started {
		return
	}
	n.started = true
	if page := n.computed / s.config.PageSize; n.computed%s.config.PageSize != 0 {
		plan.PageCopies = append(plan.PageCopies, Copy{int(n.parent.pages[page]), int(n.pages[page])})
	}
	s.states.fork(plan, n)
}

// fill writes rows into the plan and counts them as computed.
func (s *Scheduler) fill(plan *Plan, rows []row) {
	padded := len(rows)
	if plan.Decode() {
		padded = s.config.bucket(padded)
	}
	s.states.arrange(plan, rows, padded)
	for _, r := range rows {
		plan.Width = max(plan.Width, s.config.pagesFor(r.computed+r.count))
	}
	// Few distinct widths mean few captured graphs.
	plan.Width = 1 << bits.Len(uint(plan.Width-1))
	plan.Table = make([]int32, padded*plan.Width)
	for _, r := range rows {
		s.addRow(plan, r)
	}
	for plan.Rows() < padded {
		plan.addToken(Token{}, None, None, None)
		plan.endRow(0, nil)
	}
}

func (s *Scheduler) addRow(plan *Plan, r row) {
	size := s.config.PageSize
	for i := r.computed; i < r.computed+r.count; i++ {
		slot := r.pages[i/size]*int32(size) + int32(i%size)
		if i < len(r.tokens) {
			plan.addToken(r.tokens[i], None, r.group.featureRow(r.tokens[i]), slot)
		} else {
			plan.addToken(r.following(0), int32(r.output), None, slot)
		}
	}
	plan.endRow(r.computed, r.pages)
	r.computed += r.count
	if r.isLeaf() && r.computed == r.length {
		r.output = len(plan.Outputs)
		plan.Outputs = append(plan.Outputs, Output{
			Group: r.group.id, Request: r.request, Token: int32(len(plan.Tokens) - 1),
			Lane: r.lane, NewLane: !r.answering, Index: r.length - r.promptLen, leaf: r.node,
		})
		r.answering = true
		r.length++
	}
}

func (c Config) pagesFor(tokens int) int { return (tokens + c.PageSize - 1) / c.PageSize }

func (c Config) bucket(rows int) int {
	if i, _ := slices.BinarySearch(c.Buckets, rows); i < len(c.Buckets) {
		return c.Buckets[i]
	}
	return rows
}

// MaxOutputs is the most outputs of a plan, or rows of a decode plan.
func (c Config) MaxOutputs() int { return c.bucket(c.Lanes) }
