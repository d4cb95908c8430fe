package local

import (
	"math"

	"framewise/infer/graph"
	"framewise/models/nn"
)

// A cohort is rows whose tokens are all compared with the keys of the same pages, under a mask.
type cohort struct {
	rows    []int
	tokens  int
	pages   []int32
	placeOf map[int32]int // in pages
}

func (a paging) length(row int) int { return int(a.past[row] + a.starts[row+1] - a.starts[row]) }

// pages hold a row's first tokens.
func (a paging) pages(row, tokens int) []int32 {
	return a.table[row*a.width:][:(tokens+a.pageSize-1)/a.pageSize]
}

// A grouping is cohorts, padded to the most tokens and slots that any has.
type grouping struct {
	cohorts       []*cohort
	tokens, slots int
}

func (a paging) groupBy(key func(row int) int32) (g grouping) {
	byKey := map[int32]*cohort{}
	for row := range a.past {
		c := byKey[key(row)]
		if c == nil {
			c = &cohort{placeOf: map[int32]int{}}
			byKey[key(row)], g.cohorts = c, append(g.cohorts, c)
		}
		c.rows, c.tokens = append(c.rows, row), c.tokens+int(a.starts[row+1]-a.starts[row])
		for _, page := range a.pages(row, a.length(row)) {
			if _, listed := c.placeOf[page]; !listed {
				c.placeOf[page], c.pages = len(c.pages), append(c.pages, page)
			}
		}
		g.tokens, g.slots = max(g.tokens, c.tokens), max(g.slots, len(c.pages)*a.pageSize)
	}
	return g
}

func (g grouping) cost() int {
	const gathering = 8 // a key costs about as much as that many comparisons with it
	return len(g.cohorts) * g.slots * (g.tokens + gathering)
}

// lower works out what PagedAttention would read, from the inputs that it would get, so that every run
// on the CPU checks them. Rows that start on one page, as a video's do, read their shared pages once. They are
// kept from the other videos' keys, unless padding them all to one size costs more than that saves.
func (a paging) lower() []graph.Feed {
	g := a.groupBy(func(row int) int32 { return a.table[row*a.width] })
	if together := a.groupBy(func(int) int32 { return 0 }); together.cost() < g.cost() {
		g = together
	}
	groups := len(g.cohorts)
	queries, visible, seats := make([]int32, groups*g.tokens), make([]int32, groups*g.slots), make([]int32, len(a.slots))
	for i, c := range g.cohorts {
		for slot := range len(c.pages) * a.pageSize {
			visible[i*g.slots+slot] = c.pages[slot/a.pageSize]*int32(a.pageSize) + int32(slot%a.pageSize)
		}
		seat := int32(i * g.tokens)
		for _, row := range c.rows {
			for token := a.starts[row]; token < a.starts[row+1]; token, seat = token+1, seat+1 {
				queries[seat], seats[token] = token, seat
			}
		}
	}
	mask := graph.Feed{Name: nn.Mask, Array: graph.Array{Type: graph.Float32, Shape: []int{groups, 1, g.tokens, g.slots}}}
	mask.Fill = func(dst []byte) { a.fillMask(graph.View[float32](dst), g, seats) }
	// ScatterND reads None, which is -1, as the last slot, which no table reaches.
	slots := make([]int64, len(a.slots))
	for i, slot := range a.slots {
		slots[i] = int64(slot)
	}
	return []graph.Feed{
		graph.FeedOf(nn.Slots, slots, len(slots), 1), graph.FeedOf(nn.Queries, queries, groups, g.tokens), graph.FeedOf(nn.Seats, seats),
		graph.FeedOf(nn.Visible, visible, groups, g.slots), mask,
	}
}

// fillMask lets a padding seat see nothing. Its result is never read.
func (a paging) fillMask(cells []float32, g grouping, seats []int32) {
	for i := range cells {
		cells[i] = float32(math.Inf(-1))
	}
	for _, c := range g.cohorts {
		for _, row := range c.rows {
			for token := a.starts[row]; token < a.starts[row+1]; token++ {
				seen := a.length(row)
				if a.causal {
					seen -= int(a.starts[row+1] - 1 - token)
				}
				for i, page := range a.pages(row, seen) {
					clear(cells[int(seats[token])*g.slots+c.placeOf[page]*a.pageSize:][:min(a.pageSize, seen-i*a.pageSize)])
				}
			}
		}
	}
}
