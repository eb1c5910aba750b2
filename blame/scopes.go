package blame

import "github.com/hpcimb/hpcimb/cct"

// Scope is a function or loop of the user's, whichever line called it, or a call into a library.
type Scope struct {
	Parent  int // an earlier scope; the first is the root, and its own parent
	Frame   cct.Frame
	Library bool
}

// Outline reduces a tree to the scopes in which findings are worded, and gives
// the index of the scope in which each context lies.
func (r *Rules) Outline(tree *cct.Tree) (scopes []Scope, of []int) {
	o := newOutline(tree, r, nil)
	scopes, of = make([]Scope, len(o.nodes)), make([]int, len(o.of))
	for id, n := range o.nodes {
		scopes[id] = Scope{int(n.parent), n.frame, n.library != user}
	}
	for context, id := range o.of {
		of[context] = int(id)
	}
	return scopes, of
}

// Libraries names the library of each frame of a stack, outermost first, as the
// rules do. The user's own code has "".
func (r *Rules) Libraries(stack []cct.Frame) []string {
	names, d := make([]string, len(stack)), descent{library: noLibrary}
	for i, f := range stack {
		d = r.descend(d, f)
		if i == 0 && isProgramStart(f) && isUnnamed(f) && d.library == user {
			d.library = "libc" // _start, in a stripped program
		}
		if d.library != user {
			names[i] = d.library
		}
	}
	return names
}
