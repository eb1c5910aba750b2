package merge

import (
	"slices"

	"github.com/hpcimb/hpcimb/cct"
)

// candidateFinder adds to the candidates those contexts of one segment that may reach a threshold.
type candidateFinder struct {
	candidates *cct.Tree
	threshold  float64
	// The candidates' ids of the segment's frames and contexts.
	frames []cct.FrameID
	ids    []cct.ContextID
	root   []int64 // its sums
}

// readTree takes a segment that is still in memory, with its inclusive weights.
func (n *candidateFinder) readTree(tree *cct.Tree, w *weights) {
	n.start(tree.Frames())
	for id := range cct.ContextID(tree.Len()) {
		n.visit(&entry{id, tree.Parent(id), tree.FrameID(id), w.kept[id], w.sum(id)})
	}
}

func (n *candidateFinder) start(frames []cct.Frame) {
	for _, f := range frames {
		n.frames = append(n.frames, n.candidates.Intern(f))
	}
}

func (n *candidateFinder) visit(e *entry) {
	const rounding = 1 - 1e-9
	n.ids = append(n.ids, 0)
	if e.id == 0 {
		n.root = slices.Clone(e.sums)
	} else if e.kept || reaches(e.sums, n.root, n.threshold*rounding) {
		n.ids[e.id] = n.candidates.Extend(n.ids[e.parent], n.frames[e.frame])
	}
}
