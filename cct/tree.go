package cct

import (
	"errors"
	"fmt"
	"slices"
)

// ContextID numbers a context in its tree. The root is 0, and a parent's id is
// smaller than its children's.
type ContextID uint32

// Tree is a calling-context tree. Make one with [NewTree]. It may be read
// concurrently while nobody calls Child.
type Tree struct {
	frames   []Frame
	frameIDs map[Frame]uint32
	nodes    []edge
	children map[edge]ContextID
}

type edge struct {
	parent ContextID
	frame  uint32
}

// NewTree returns a tree that holds only its root.
func NewTree() *Tree {
	return &Tree{
		frames:   []Frame{{Kind: Root, Name: "[program]"}},
		frameIDs: map[Frame]uint32{},
		nodes:    []edge{{}},
		children: map[edge]ContextID{},
	}
}

// Len returns the number of contexts, the root included.
func (t *Tree) Len() int { return len(t.nodes) }

// Parent returns the caller of id. The root is its own parent.
func (t *Tree) Parent(id ContextID) ContextID { return t.nodes[id].parent }

// Frame returns the innermost frame of id.
func (t *Tree) Frame(id ContextID) Frame { return t.frames[t.nodes[id].frame] }

// Child returns the context that extends parent by f, adding it if it is new.
func (t *Tree) Child(parent ContextID, f Frame) ContextID { return t.child(edge{parent, t.intern(f)}) }

// Include adds all contexts of another tree, and returns their ids in this one.
func (t *Tree) Include(o *Tree) []ContextID {
	frames, ids := make([]uint32, len(o.frames)), make([]ContextID, o.Len())
	for i := 1; i < len(frames); i++ {
		frames[i] = t.intern(o.frames[i])
	}
	for id := 1; id < len(ids); id++ {
		ids[id] = t.child(edge{ids[o.nodes[id].parent], frames[o.nodes[id].frame]})
	}
	return ids
}

func (t *Tree) intern(f Frame) uint32 {
	frame, ok := t.frameIDs[f]
	if !ok {
		frame = uint32(len(t.frames))
		t.frames = append(t.frames, f)
		t.frameIDs[f] = frame
	}
	return frame
}

func (t *Tree) child(e edge) ContextID {
	id, ok := t.children[e]
	if !ok {
		id = ContextID(len(t.nodes))
		t.nodes = append(t.nodes, e)
		t.children[e] = id
	}
	return id
}

// Path returns the frames from below the root down to id.
func (t *Tree) Path(id ContextID) []Frame {
	var path []Frame
	for ; id != 0; id = t.Parent(id) {
		path = append(path, t.Frame(id))
	}
	slices.Reverse(path)
	return path
}

// Contains reports whether id is ancestor or lies below it.
func (t *Tree) Contains(ancestor, id ContextID) bool {
	for id > ancestor {
		id = t.Parent(id)
	}
	return id == ancestor
}

// Below marks the given contexts and all that lie below them.
func (t *Tree) Below(contexts []ContextID) []bool {
	within := make([]bool, t.Len())
	for _, id := range contexts {
		within[id] = true
	}
	for id := 1; id < len(within); id++ {
		within[id] = within[id] || within[t.nodes[id].parent]
	}
	return within
}

// Children lists the children of every context, in the order of their ids.
func (t *Tree) Children() [][]ContextID {
	children := make([][]ContextID, t.Len())
	for id := 1; id < t.Len(); id++ {
		parent := t.nodes[id].parent
		children[parent] = append(children[parent], ContextID(id))
	}
	return children
}

// Validate reports the first way in which t breaks the rules of the model.
func (t *Tree) Validate() error {
	if t.Len() == 0 {
		return errors.New("the tree has no root")
	}
	depths := make([]uint16, t.Len())
	for id := ContextID(1); int(id) < t.Len(); id++ {
		if t.Parent(id) >= id {
			return fmt.Errorf("context %d precedes its parent", id)
		}
		if depths[id] = depths[t.Parent(id)] + 1; depths[id] > MaxDepth {
			return fmt.Errorf("context %d is more than %d frames deep", id, MaxDepth)
		}
		if f := t.Frame(id); !f.valid() {
			return fmt.Errorf("context %d has an invalid frame (%v %.80q)", id, f.Kind, f.Name)
		}
		if above := t.Frame(t.Parent(id)).Kind; above == Statement || above == Syscall {
			return fmt.Errorf("context %d lies below a %v", id, above)
		}
	}
	return nil
}
