package blame

import (
	"path"
	"slices"
	"strings"

	"github.com/hpcimb/hpcimb/cct"
	"github.com/hpcimb/hpcimb/internal/textfmt"
)

// nodeID numbers the nodes of an outline. The root is 0; parents precede children.
type nodeID int32

// An outline is the calling-context tree as a person thinks of it, and is what
// workers are compared on. It has the user's functions and loops, whichever line
// called them. It starts at main or at a thread's routine. A library is one leaf,
// named by the call that entered it, and code that the library calls back hangs
// directly under the user's code above.
type outline struct {
	nodes   []node
	parents []nodeID           // of the nodes again, close together for loops over every cell
	of      []nodeID           // for each context
	index   map[nodeKey]nodeID // while it is built
}

type node struct {
	parent   nodeID
	children []nodeID
	frame    cct.Frame
	library  string          // user, unless this is a library's leaf
	threaded bool            // it is reached from a thread's routine, not from main
	contexts []cct.ContextID // the outermost of those that it stands for
}

type nodeKey struct {
	parent       nodeID
	name, symbol string
	library      bool
}

// Names of leaves that stand for no call.
const (
	idleThread = "[idle thread]"
	noThread   = "[no thread]"
	noProcess  = "[not started or already finished]"
)

// Every outline has these nodes.
const (
	root nodeID = iota
	noThreadNode
	noProcessNode
)

func (o *outline) child(parent nodeID, f cct.Frame, library string, threaded bool) nodeID {
	key := nodeKey{parent, f.Name, f.Symbol, library != user}
	if key.library {
		key.symbol = ""
	}
	id, ok := o.index[key]
	if !ok {
		id = nodeID(len(o.nodes))
		o.index[key] = id
		o.nodes = append(o.nodes, node{parent: parent, frame: f, library: library, threaded: threaded})
		o.parents = append(o.parents, parent)
		o.nodes[parent].children = append(o.nodes[parent].children, id)
	}
	if known := &o.nodes[id].frame; known.Module == "" {
		*known = f
	}
	return id
}

// A graft puts a function that threads reach from their routine at the place
// where the first thread, doing its share of the same work, reaches it from main.
type grafts map[[2]string][]cct.Frame

func newOutline(tree *cct.Tree, rules *Rules, grafts grafts) *outline {
	o := &outline{nodes: []node{{frame: tree.Frame(0), contexts: []cct.ContextID{0}}}, parents: []nodeID{root},
		of: make([]nodeID, tree.Len()), index: map[nodeKey]nodeID{}}
	o.child(root, cct.Frame{Kind: cct.Marker, Name: noThread}, noLibrary, false)
	o.child(root, cct.Frame{Kind: cct.Marker, Name: noProcess}, noLibrary, false)
	type place struct {
		descent
		owner    nodeID // the innermost code of the user's
		threaded bool
		entry    cct.Position // the line of the user's that called the library
	}
	places := make([]place, tree.Len())
	places[0].library = noLibrary
	for id := cct.ContextID(1); int(id) < tree.Len(); id++ {
		f, parent := tree.Frame(id), tree.Parent(id)
		at, above := places[parent], o.of[parent]
		at.descent = rules.descend(at.descent, f)
		if places[parent].library == user {
			at.entry = f.Call
		} else if isRegion(f) && at.entry.Line != 0 { // as a Kokkos kernel
			f.Source = at.entry
		}
		if parent == 0 {
			at.threaded = !isProgramStart(f)
			if !at.threaded && isUnnamed(f) {
				at.library = "libc" // _start, in a stripped program
			}
		}
		switch {
		case f.Kind == cct.Loop && isUnnamed(f): // an address says less than its function's name
		case f.Kind == cct.Statement || f.Name == cct.NotSampled || f.Name == cct.OmittedCalls:
		case at.library == user || isRegion(f) || f.Name == cct.PartialStack:
			if isMain(f) && at.owner == root {
				at.threaded = false
			}
			at.owner, at.threaded = o.enter(at.owner, f, at.threaded, grafts)
			above = at.owner
		case at.owner == root && at.library == "libc": // the start of the program or of a thread
		case at.library == "mpi" && above != at.owner && o.nodes[above].library == noLibrary:
			// an import of the user's that jumped on
			at.owner = o.child(at.owner, o.nodes[above].frame, user, at.threaded)
			fallthrough
		case above == at.owner && f.Kind != cct.Loop:
			above = o.child(at.owner, entryFrame(f, at.owner, at.library), at.library, at.threaded)
		}
		if above != o.of[parent] {
			o.nodes[above].contexts = append(o.nodes[above].contexts, id)
		}
		places[id], o.of[id] = at, above
	}
	o.index = nil
	return o
}

func isMain(f cct.Frame) bool { return f.Name == "main" || f.Name == "main.main" }

// isProgramStart recognises an outermost frame that is no thread's: threads start in libc.
func isProgramStart(f cct.Frame) bool {
	module := path.Base(f.Module)
	return f.Name == "_start" || f.Kind == cct.Marker || strings.HasPrefix(module, "ld-") ||
		isUnnamed(f) && !strings.HasPrefix(module, "libc.") && !strings.HasPrefix(module, "libc-")
}

func (o *outline) enter(owner nodeID, f cct.Frame, threaded bool, grafts grafts) (nodeID, bool) {
	if frames := grafts[[2]string{f.Name, f.Symbol}]; threaded && frames != nil {
		owner = root
		for _, f := range frames {
			owner = o.child(owner, f, user, false)
		}
		return owner, false
	}
	return o.child(owner, f, user, threaded), threaded
}

func entryFrame(f cct.Frame, owner nodeID, library string) cct.Frame {
	switch {
	case owner == root && slices.Contains([]string{"openmp", "tbb", "pool"}, library):
		return cct.Frame{Kind: cct.Marker, Name: idleThread}
	case isUnnamed(f):
		return cct.Frame{Kind: f.Kind, Name: path.Base(f.Module), Module: f.Module}
	}
	f.Name = strings.TrimSuffix(f.Name, "@plt")
	return f
}

// isUnnamed reports whether a frame is known only by its address.
func isUnnamed(f cct.Frame) bool {
	return textfmt.HasAddress(f.Name) && strings.Contains(f.Name, path.Base(f.Module))
}

// frames returns the path to a node.
func (o *outline) frames(id nodeID) []cct.Frame {
	var frames []cct.Frame
	for ; id != root; id = o.nodes[id].parent {
		frames = append(frames, o.nodes[id].frame)
	}
	slices.Reverse(frames)
	return frames
}

func (o *outline) path(id nodeID) []string {
	if id == root {
		return []string{o.nodes[root].frame.Name}
	}
	var names []string
	for _, f := range o.frames(id) {
		names = append(names, f.Name)
	}
	return names
}

func (o *outline) contains(ancestor, id nodeID) bool {
	for id > ancestor {
		id = o.parents[id]
	}
	return id == ancestor
}

// vector returns a zero for each node.
func (o *outline) vector() []float64 { return make([]float64, len(o.nodes)) }

// inclusive sums exclusive values up the outline, in a copy.
func (o *outline) inclusive(exclusive []float64) []float64 {
	values := slices.Clone(exclusive)
	for id := len(values) - 1; id > 0; id-- {
		values[o.parents[id]] += values[id]
	}
	return values
}

// sums adds up the cells of one worker at a time, in time proportional to their number.
type sums struct {
	outline *outline
	values  []float64
	seen    []bool
	touched []nodeID // parents first
}

func (o *outline) newSums() *sums {
	return &sums{outline: o, values: o.vector(), seen: make([]bool, len(o.nodes))}
}

// load sets the values to the inclusive time of the cells whose state counts.
func (s *sums) load(cells []cell, counts func(cct.State) bool) {
	values, seen, parents, counted := s.values, s.seen, s.outline.parents, tabulate(counts)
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
