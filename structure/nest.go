package structure

import (
	"slices"
	"sort"

	"github.com/hpcimb/hpcimb/cct"
)

// All that debug data and control flow tell of a function is in two plain
// values, which do not depend on the binary's path: a heading, which is cheap
// and is also needed of functions that are only called, and a nest.

// heading is what a function's frame has beyond its symbol.
type heading struct {
	Source cct.Position
	// Name replaces the symbol's for an outlined OpenMP body, and is otherwise "".
	Name string
	// Host is the name of the function that such a body was written in.
	Host string
	// Symbol replaces that of a body which clang calls from a wrapper.
	Symbol string
}

// nest is the table from the addresses of a function to frames and positions.
type nest struct {
	Nodes []nestNode // parents before their children
	Rows  []nestRow  // in order of address; the first starts with the function
}

// nestNode is an inlined call or a loop. Its Frame has no Module. A loop without
// a line has no Name either, but the Address of its header.
type nestNode struct {
	Parent  int32 // an index of Nodes, or inFunction
	Frame   cct.Frame
	Address uint64
}

// inFunction stands for the function itself in place of a node.
const inFunction = -1

// nestRow describes the addresses from Start to that of the next row.
type nestRow struct {
	Start    uint64
	Node     int32 // the innermost, or inFunction
	Position cct.Position
}

// headingOf returns the heading of f, building it once.
func (b *binary) headingOf(f *function) heading {
	return b.headings.get(f, func() heading {
		return *cached(b.cache, f, headingTable, func() *heading { return new(b.buildHeading(f)) })
	})
}

// nestOf returns the nest of f, building it once.
func (b *binary) nestOf(f *function) *nest {
	return b.nests.get(f, func() *nest {
		return cached(b.cache, f, nestTable, func() *nest { return b.buildNest(f) })
	})
}

// frameOf returns the frame of f, which is the same for all its pieces.
func (b *binary) frameOf(f *function) cct.Frame {
	frame, h := f.frame, b.headingOf(f)
	frame.Source = h.Source
	if h.Name != "" {
		frame.Name, frame.Unnamed = h.Name, false
	}
	if h.Symbol != "" {
		frame.Symbol = h.Symbol
	}
	return frame
}

// framesAt returns the frames of an address in f, outermost first, and its line.
func (b *binary) framesAt(f *function, address uint64) ([]cct.Frame, cct.Position) {
	n, row := b.nestOf(f), nestRow{Node: inFunction}
	if i := sort.Search(len(n.Rows), func(i int) bool { return n.Rows[i].Start > address }); i > 0 {
		row = n.Rows[i-1]
	}
	var frames []cct.Frame
	for node := row.Node; node != inFunction; node = n.Nodes[node].Parent {
		frames = append(frames, n.Nodes[node].frame(b.path))
	}
	frames = append(frames, b.frameOf(f))
	slices.Reverse(frames)
	return frames, row.Position
}

// frame completes the node's frame for the binary at a path.
func (n *nestNode) frame(module string) cct.Frame {
	frame := n.Frame
	frame.Module = module
	if frame.Name == "" {
		frame.Name, frame.Unnamed = cct.LoopName(cct.UnnamedFunction(module, n.Address).Name), true
	}
	return frame
}
