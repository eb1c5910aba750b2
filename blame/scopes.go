package blame

import (
	"slices"

	"github.com/hpcimb/hpcimb/cct"
	"github.com/hpcimb/hpcimb/internal/rules"
)

// nodeID is an index into the nodes of a scopeTree.
type nodeID = rules.ScopeID

// Every scopeTree has these nodes.
const (
	root          = rules.RootScope
	noThreadNode  = rules.NoThreadScope
	noProcessNode = rules.NoProcessScope
)

// scopeTree is the calling-context tree folded into the user's functions and loops, with each library
// as a leaf. Workers are compared on it.
type scopeTree struct {
	nodes   []rules.Scope
	parents []nodeID // of the nodes again, close together for loops over every cell
	of      []nodeID // for each context
}

func newScopeTree(tree *cct.Tree, r *rules.Rules, grafts rules.Grafts) *scopeTree {
	t := &scopeTree{}
	t.nodes, t.of = r.Fold(tree, grafts)
	t.parents = make([]nodeID, len(t.nodes))
	for id := range t.nodes {
		t.parents[id] = t.nodes[id].Parent
	}
	return t
}

// frames returns the path to a node.
func (t *scopeTree) frames(id nodeID) []cct.Frame {
	var frames []cct.Frame
	for ; id != root; id = t.nodes[id].Parent {
		frames = append(frames, t.nodes[id].Frame)
	}
	slices.Reverse(frames)
	return frames
}

func (t *scopeTree) path(id nodeID) cct.Path {
	if id == root {
		return cct.Path{t.nodes[root].Frame}
	}
	return t.frames(id)
}

func (t *scopeTree) contains(ancestor, id nodeID) bool {
	for id > ancestor {
		id = t.parents[id]
	}
	return id == ancestor
}

// vector returns a zero for each node.
func (t *scopeTree) vector() []float64 { return make([]float64, len(t.nodes)) }

// inclusive sums exclusive values up the scope tree, in a copy.
func (t *scopeTree) inclusive(exclusive []float64) []float64 {
	values := slices.Clone(exclusive)
	for id := len(values) - 1; id > 0; id-- {
		values[t.parents[id]] += values[id]
	}
	return values
}

// sums adds up the cells of one worker at a time, in time proportional to their number.
type sums struct {
	scopes  *scopeTree
	values  []float64
	seen    []bool
	touched []nodeID // parents first
}

func (t *scopeTree) newSums() *sums {
	return &sums{scopes: t, values: t.vector(), seen: make([]bool, len(t.nodes))}
}

// load sets the values to the inclusive time of the cells whose state counts.
func (s *sums) load(cells []cell, counts func(cct.State) bool) {
	values, seen, parents, counted := s.values, s.seen, s.scopes.parents, tabulate(counts)
	for _, id := range s.touched {
		values[id], seen[id] = 0, false
	}
	touched := s.touched[:0]
	for _, c := range cells {
		if !counted[c.state] {
			continue
		}
		known := len(touched)
		for id := c.node; !seen[id]; id = parents[id] {
			seen[id], touched = true, append(touched, id)
		}
		slices.Reverse(touched[known:])
		values[c.node] += c.seconds
	}
	for i := len(touched) - 1; i > 0; i-- {
		values[parents[touched[i]]] += values[touched[i]]
	}
	s.touched = touched
}
