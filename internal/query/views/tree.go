package views

import (
	"fmt"
	"slices"

	"github.com/hpcimb/hpcimb/cct"
	"github.com/hpcimb/hpcimb/internal/rules"
	"github.com/hpcimb/hpcimb/internal/textfmt"
)

// nodeID numbers nodes in preorder, so that a subtree is a range. The root is 0.
type nodeID int32

const none nodeID = -1

// outsideCode takes the costs that folding would leave on the root.
const outsideCode = "[outside the program's code]"

type node struct {
	parent  nodeID
	end     nodeID // the first node after its subtree
	frame   cct.FrameID
	entries []cct.ContextID // the contexts by which it is entered
	costly  bool            // there is some cost at or below it
}

// foldedTree is the tree of nodes, after folding, focusing and hiding.
type foldedTree struct {
	nodes    []node
	frames   []cct.Frame
	of       []nodeID        // for each context; none if it is out of focus
	contexts []cct.ContextID // in the order of their nodes
	first    []int           // where each node's start among them, and where the last's end
}

func (o *foldedTree) frame(n nodeID) *cct.Frame { return &o.frames[o.nodes[n].frame] }

// within returns the contexts of the nodes from one up to another.
func (o *foldedTree) within(from, to nodeID) []cct.ContextID {
	return o.contexts[o.first[from]:o.first[to]]
}

func (o *foldedTree) children(n nodeID) (children []nodeID) {
	for c := n + 1; c < o.nodes[n].end; c = o.nodes[c].end {
		if o.nodes[c].costly {
			children = append(children, c)
		}
	}
	return children
}

// function returns the node of the function that holds a node: itself, unless it is a loop.
func (o *foldedTree) function(n nodeID) nodeID {
	for o.frame(n).Kind == cct.Loop && o.nodes[n].parent != 0 {
		n = o.nodes[n].parent
	}
	return n
}

func foldTree(tree *cct.Tree, options Options, costs func(cct.ContextID) bool) (*foldedTree, error) {
	folded, of := tree, make([]cct.ContextID, tree.Len())
	for id := range of {
		of[id] = cct.ContextID(id)
	}
	if !options.Internals {
		folded, of = fold(tree, options.Rules)
		outside := folded.Child(0, cct.Frame{Kind: cct.Marker, Name: outsideCode})
		for id := 1; id < len(of); id++ {
			if of[id] == 0 && costs(cct.ContextID(id)) {
				of[id] = outside
			}
		}
	}
	focus := make([]bool, folded.Len())
	focus[0] = len(options.Focus) == 0
	shown := func(id cct.ContextID) bool { return id == 0 || of[id] != of[tree.Parent(id)] }
	seen := false
	for _, id := range options.Focus {
		for tree.Frame(id).Kind == cct.Statement {
			id = tree.Parent(id)
		}
		if shown(id) || tree.Frame(id).Name == folded.Frame(of[id]).Name {
			focus[of[id]], seen = true, true
		}
	}
	if !seen && !focus[0] {
		id := options.Focus[0]
		return nil, fmt.Errorf("%s is folded into %s; add --internals to see it", textfmt.Text(tree.Frame(id).Name),
			textfmt.Text(folded.Frame(of[id]).Name))
	}
	hide := map[[2]string]bool{}
	for _, id := range options.Hide {
		if f := folded.Frame(of[id]); shown(id) {
			hide[[2]string{f.Name, f.Symbol}] = true
		}
	}
	joined, to := join(folded, focus, hide, !options.Internals)
	o := &foldedTree{frames: slices.Clone(joined.Frames()), of: make([]nodeID, tree.Len())}
	numbers := o.number(joined)
	for id := range o.of {
		o.of[id] = none
		if to[of[id]] != none {
			o.of[id] = numbers[to[of[id]]]
		}
	}
	o.index(tree, costs)
	o.placeImports(tree)
	return o, nil
}

// fold returns the tree that findings are named by, and the context in it of each
// one in the given tree. A library call loses its symbol, so that its aliases are one row.
func fold(tree *cct.Tree, ruleSet *rules.Rules) (folded *cct.Tree, of []cct.ContextID) {
	scopes, scopeOf := ruleSet.Fold(tree, nil)
	folded, of = cct.NewTree(), make([]cct.ContextID, tree.Len())
	ids := make([]cct.ContextID, len(scopes))
	for i, s := range scopes[1:] {
		if s.Library != rules.User {
			s.Frame.Symbol = ""
		}
		ids[i+1] = folded.Child(ids[s.Parent], s.Frame)
	}
	for id, scope := range scopeOf {
		of[id] = ids[scope]
	}
	return folded, of
}

// join makes one context of the calls of a function from several lines, and
// drops the statements. With flatten, a function that calls itself is one context
// too. It returns the new context of each old one, or none.
func join(tree *cct.Tree, focus []bool, hide map[[2]string]bool, flatten bool) (*cct.Tree, []nodeID) {
	type key struct {
		parent       nodeID
		name, symbol string
	}
	joined, to, index := cct.NewTree(), make([]nodeID, tree.Len()), map[key]nodeID{}
	for id := range cct.ContextID(tree.Len()) {
		f, above := tree.Frame(id), none
		if id > 0 {
			above = to[tree.Parent(id)]
		}
		if above == none && focus[id] {
			above = 0
		}
		to[id] = above
		if id == 0 || above == none || hide[[2]string{f.Name, f.Symbol}] || f.Kind == cct.Statement {
			continue
		}
		if earlier, ok := recurs(joined, cct.ContextID(above), f); flatten && ok {
			to[id] = nodeID(earlier)
			continue
		}
		k := key{above, f.Name, f.Symbol}
		if index[k] == 0 {
			f.Call = cct.Position{}
			index[k] = nodeID(joined.Child(cct.ContextID(above), f))
		}
		to[id] = index[k]
	}
	return joined, to
}

// recurs finds where a function that calls itself goes on, or a region that it opens again: in the
// innermost named region that it is in, or else in the function.
func recurs(tree *cct.Tree, above cct.ContextID, f cct.Frame) (earlier cct.ContextID, ok bool) {
	for ; above != 0; above = tree.Parent(above) {
		c := tree.Frame(above)
		if earlier == 0 && c.Kind != cct.Loop {
			earlier = above
		}
		if c.Kind != cct.Loop && c.Name == f.Name && c.Symbol == f.Symbol {
			return earlier, true
		} else if c.Kind != cct.Loop && c.Kind != cct.Region {
			break
		}
	}
	return 0, false
}

// number makes a node of each context of a tree, and returns their numbers.
func (o *foldedTree) number(tree *cct.Tree) []nodeID {
	size, numbers := make([]nodeID, tree.Len()), make([]nodeID, tree.Len())
	for id := tree.Len() - 1; id > 0; id-- {
		size[tree.Parent(cct.ContextID(id))] += size[id] + 1
	}
	o.nodes = make([]node, tree.Len())
	o.nodes[0].end = nodeID(tree.Len())
	used := make([]nodeID, tree.Len())
	for id := cct.ContextID(1); int(id) < tree.Len(); id++ {
		parent := tree.Parent(id)
		numbers[id] = numbers[parent] + 1 + used[parent]
		used[parent] += size[id] + 1
		o.nodes[numbers[id]] = node{parent: numbers[parent], end: numbers[id] + size[id] + 1, frame: tree.FrameID(id)}
	}
	return numbers
}

// index lists the contexts of each node.
func (o *foldedTree) index(tree *cct.Tree, costs func(cct.ContextID) bool) {
	o.first = make([]int, len(o.nodes)+1)
	o.nodes[0].entries = []cct.ContextID{0}
	for i, n := range o.of {
		id := cct.ContextID(i)
		if n == none {
			continue
		}
		o.first[n]++
		if n != 0 && o.of[tree.Parent(id)] != n {
			o.nodes[n].entries = append(o.nodes[n].entries, id)
		}
		for up := n; costs(id) && !o.nodes[up].costly; up = o.nodes[up].parent {
			o.nodes[up].costly = true
		}
	}
	for n := range o.nodes {
		o.first[n+1] += o.first[n]
	}
	o.contexts = make([]cct.ContextID, o.first[len(o.nodes)])
	for id := len(o.of) - 1; id >= 0; id-- {
		if n := o.of[id]; n != none {
			o.first[n]--
			o.contexts[o.first[n]] = cct.ContextID(id)
		}
	}
}

// placeImports gives a call that is known only by name the module that it led to.
func (o *foldedTree) placeImports(tree *cct.Tree) {
	for n := range nodeID(len(o.nodes)) {
		f := o.frame(n)
		for _, id := range o.within(n, n+1) {
			if f.Module != "" || f.Kind != cct.Function {
				break
			}
			f.Module = tree.Frame(id).Module
		}
	}
}

// outermost drops those of some sorted contexts that lie below another.
func outermost(tree *cct.Tree, contexts []cct.ContextID) []cct.ContextID {
	if len(contexts) < 2 {
		return contexts
	}
	below := tree.Below(contexts)
	return slices.DeleteFunc(contexts, func(id cct.ContextID) bool { return id != 0 && below[tree.Parent(id)] })
}

// Joined returns what the top-down row with a given id stands for: the contexts by
// which it is entered, that one first and none below another, and all whose own
// costs are its inclusive ones. A source line, or a context within a folded
// runtime, stands for itself.
func Joined(tree *cct.Tree, ruleSet *rules.Rules, id cct.ContextID) (entries, members []cct.ContextID, err error) {
	o, err := foldTree(tree, Options{Rules: ruleSet}, func(cct.ContextID) bool { return false })
	if err != nil {
		return nil, nil, err
	}
	n := o.of[id]
	entries = outermost(tree, o.nodes[n].entries)
	if i := slices.Index(entries, id); i >= 0 {
		entries[0], entries[i] = id, entries[0]
		return entries, o.within(n, o.nodes[n].end), nil
	}
	for member, below := range tree.Below([]cct.ContextID{id}) {
		if below {
			members = append(members, cct.ContextID(member))
		}
	}
	return []cct.ContextID{id}, members, nil
}
