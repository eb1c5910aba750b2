package blame

import "github.com/hpcimb/hpcimb/cct"

// Fold returns the tree that findings are named by, and the context in it of each
// one in the given tree. It has the user's functions and loops, whichever line
// called them. A library is one leaf, without a Symbol, and code that it calls
// back hangs under the user's code above.
func (r *Rules) Fold(tree *cct.Tree) (folded *cct.Tree, of []cct.ContextID) {
	o := newOutline(tree, r, nil)
	folded, of = cct.NewTree(), make([]cct.ContextID, tree.Len())
	ids := make([]cct.ContextID, len(o.nodes))
	for id, n := range o.nodes {
		if n.library != user {
			n.frame.Symbol = ""
		}
		if nodeID(id) != root {
			ids[id] = folded.Child(ids[n.parent], n.frame)
		}
	}
	for id, n := range o.of {
		of[id] = ids[n]
	}
	return folded, of
}
