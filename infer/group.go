// Package infer batches token sequences and accounts for cache memory. It emits plans of plain
// numbers and never sees a tensor.
package infer

import "slices"

// Token is one place in a prompt. Two prompts share a prefix as far as their Tokens are equal.
type Token struct {
	ID       int32
	Position [3]float32 // rotary position: time, height, width; all equal for text
	Picture  int32      // 1 + an index into the group's pictures, or 0 for text
	Row      int32      // which of that picture's feature rows stands here
}

// Request is a prompt to continue. Its last token is text.
type Request struct {
	Prompt    []Token
	MaxTokens int
}

// Group is all the requests on one video, arranged by the prefixes that they share.
type Group struct {
	id       int
	leaves   []*node // in the order that they are to be computed
	pictures []picture
	open     int // unfinished leaves
}

// A node is one edge of a group's prefix tree: a shared prefix, or at a leaf the rest of a prompt
// and its answer.
type node struct {
	group  *Group
	parent *node
	tokens []Token // from the root on; a leaf appends its answer as it becomes known
	length int     // len(tokens), plus one while a chosen token is still on the device
	open   int     // unfinished leaves at or below this node
	// picturesEnd is where the edge's last picture ends, or 0 if it has none.
	picturesEnd int

	// While resident in the cache:
	pages    []int32 // from the root on
	started  bool    // it has taken over its parent's last page and state
	computed int     // tokens in the cache
	state    int     // slot of its recurrent state, once started

	// For a leaf:
	request   int // index in the group, or inner
	promptLen int
	maxTokens int
	lane      int
	answering bool // it has been given an output since it was admitted
	output    int  // its place among the outputs of the last plan that gave it one
}

const inner = -1

// minShared is the shortest edge worth a step, a page and a copy of its own.
const minShared = 16

// NewGroup builds the prefix tree of requests. The id names the group in plans, and pictureRows
// gives the number of feature rows of each picture. Requests keep their order, so that the caller can put
// those with the same pictures side by side, except that those which share a long prefix go together.
func NewGroup(id int, requests []Request, pictureRows []int) *Group {
	g := &Group{id: id, pictures: make([]picture, len(pictureRows)), open: len(requests)}
	for i, rows := range pictureRows {
		g.pictures[i].size = rows
	}
	all := make([]int, len(requests))
	for i := range all {
		all[i] = i
	}
	if len(all) > 0 {
		g.leaves = inOrder(g.branch(requests, all, nil, 0))
	}
	return g
}

// branch adds the members, whose first `agreed` tokens are equal, below parent. It returns their leaves,
// in runs that are to stay together.
func (g *Group) branch(requests []Request, members []int, parent *node, agreed int) (runs [][]*node) {
	first := requests[members[0]]
	if len(members) == 1 {
		n := len(first.Prompt)
		leaf := g.newNode(parent, first.Prompt[:n:n], 1)
		leaf.request, leaf.promptLen, leaf.maxTokens = members[0], n, first.MaxTokens
		return [][]*node{{leaf}}
	}
	// Each leaf keeps at least its last token, whose logits start its answer.
	end := len(first.Prompt) - 1
	for _, m := range members[1:] {
		prompt := requests[m].Prompt
		same := agreed
		for same < min(end, len(prompt)-1) && prompt[same] == first.Prompt[same] {
			same++
		}
		end = same
	}
	// A prefix stays in the cache until its last leaf ends, which matters only if it is most of what is left.
	long := end-parent.end() >= len(first.Prompt)-end
	if end-parent.end() >= minShared {
		parent = g.newNode(parent, first.Prompt[:end], len(members))
	}
	var parts [][]int
	partOf := map[Token]int{}
	for _, m := range members {
		prompt := requests[m].Prompt
		goesOn := len(prompt)-1 > end
		if part, seen := partOf[prompt[end]]; seen && goesOn {
			parts[part] = append(parts[part], m)
			continue
		}
		if goesOn {
			partOf[prompt[end]] = len(parts)
		}
		parts = append(parts, []int{m})
	}
	for _, part := range parts {
		runs = append(runs, g.branch(requests, part, parent, end+1)...)
	}
	if long {
		return [][]*node{inOrder(runs)}
	}
	return runs
}

func (g *Group) newNode(parent *node, tokens []Token, leaves int) *node {
	n := &node{group: g, parent: parent, tokens: tokens, length: len(tokens), open: leaves, request: inner}
	for i := parent.end(); i < len(tokens); i++ {
		if tokens[i].Picture != 0 {
			n.picturesEnd = i + 1
		}
	}
	return n
}

// inOrder joins runs of leaves in the order of their first requests.
func inOrder(runs [][]*node) []*node {
	slices.SortFunc(runs, func(a, b []*node) int { return a[0].request - b[0].request })
	return slices.Concat(runs...)
}

// end is where the edges below n begin. The root's parent is nil.
func (n *node) end() int {
	if n == nil {
		return 0
	}
	return n.length
}

func (n *node) isLeaf() bool   { return n.request != inner }
func (n *node) resident() bool { return n.pages != nil }

// spent says that a leaf has been given all the outputs that it may have.
func (n *node) spent() bool { return n.length-n.promptLen >= n.maxTokens }

func (n *node) decoding() bool { return n.answering && !n.spent() }

func (n *node) prefilling() bool {
	return !n.answering && n.computed < n.length && (n.started || n.parent == nil || n.parent.computed == n.parent.length)
}

// following returns the token with the given id that would come after a leaf's known ones.
func (n *node) following(id int32) Token {
	p := n.tokens[len(n.tokens)-1].Position[0] + 1
	return Token{ID: id, Position: [3]float32{p, p, p}}
}
