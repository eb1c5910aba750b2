package tau

import (
	"maps"
	"slices"

	"github.com/hpcimb/hpcimb/cct"
	"github.com/hpcimb/hpcimb/internal/system/memlimit"
)

// tree places paths that TAU_CALLPATH_DEPTH has cut to their last timers. Where
// those can be reached in one way only, the whole path is known. Otherwise the
// path goes below what all the ways share, after a marker: its time is not divided
// by guess. One tree serves all threads, or the same code would not be compared.
type tree struct {
	*cct.Tree
	paths       map[string][]string
	roots       map[string]bool // timers that ran with no caller
	depth       int             // of the longest path
	places      map[string]cct.ContextID
	callers     map[string][]string // the longest paths, by all their timers but the first
	frames      map[string]cct.Frame
	attachments map[string]attachment // by the timers that cut paths start with
	budget      memlimit.Budget
	exported    bool // by hpcimb, which puts TAU's outermost timer above the true root
	ambiguous   bool // some path has the marker
}

func newTree() *tree {
	return &tree{Tree: cct.NewTree(), paths: map[string][]string{}, roots: map[string]bool{},
		places: map[string]cct.ContextID{}, callers: map[string][]string{}, frames: map[string]cct.Frame{},
		attachments: map[string]attachment{}}
}

// Bytes of memory for a path in all the tables, besides its text, and for a context with a frame of its own.
const pathBytes, contextBytes = 256, 512

func (t *tree) note(shares []entry) error {
	for _, e := range shares {
		if key := join(e.path); t.paths[key] == nil {
			if err := t.budget.Spend(1, pathBytes+len(key)); err != nil {
				return err
			}
			t.paths[key], t.depth = e.path, max(t.depth, len(e.path))
		}
		if len(e.path) == 1 {
			t.roots[e.leaf()] = true
		}
	}
	return nil
}

// settle places all paths, given the limit on their depth or 0. The tree is then only read.
func (t *tree) settle(limit int) error {
	if err := t.budget.Spend(len(t.paths), pathBytes); err != nil {
		return err
	}
	keys := slices.Sorted(maps.Keys(t.paths))
	for _, key := range keys {
		if path := t.paths[key]; len(path) == t.depth && t.depth > 1 && limit <= t.depth {
			t.callers[join(path[1:])] = append(t.callers[join(path[1:])], key)
		}
	}
	// From the top down, so that recursion is entered where the program enters it.
	queue := slices.DeleteFunc(slices.Clone(keys), t.isCut)
	callees := map[string][]string{}
	for _, key := range keys {
		if t.isCut(key) {
			callees[join(t.paths[key][:t.depth-1])] = append(callees[join(t.paths[key][:t.depth-1])], key)
		}
	}
	for i := 0; i < len(queue); i++ {
		if path := t.paths[queue[i]]; len(path) == t.depth {
			queue = append(queue, callees[join(path[1:])]...)
			delete(callees, join(path[1:]))
		}
	}
	for _, key := range slices.Concat(queue, keys) {
		t.place(key, 0)
	}
	return t.budget.Err()
}

func (t *tree) isCut(key string) bool {
	path := t.paths[key]
	return len(path) == t.depth && !t.roots[path[0]] && len(t.callers[join(path[:t.depth-1])]) > 0
}

// place returns a path's context, or the root while that is being worked out.
func (t *tree) place(key string, nesting int) cct.ContextID {
	if id, started := t.places[key]; started || nesting > cct.MaxDepth {
		return id
	}
	t.places[key] = 0
	path := t.paths[key]
	if t.budget.Spend(len(path), contextBytes) != nil {
		return 0 // settle returns the error
	}
	var id cct.ContextID
	if t.isCut(key) {
		j := t.attach(path[:len(path)-1], nesting)
		id = j.context
		if j.sure {
			path = path[len(path)-1:]
		}
	}
	for _, timer := range path {
		switch _, known := t.frames[timer]; {
		case t.exported && timer == application:
			continue
		case !known && t.exported:
			t.frames[timer] = exportedFrame(timer)
		case !known:
			t.frames[timer] = frameOf(timer)
		}
		id = t.Child(id, t.frames[timer])
	}
	t.places[key] = id
	return id
}

// attachment is where the cut paths go that start with the same timers.
type attachment struct {
	context cct.ContextID
	sure    bool // it is that of the last of those timers, and no marker above them
}

func (t *tree) attach(timers []string, nesting int) attachment {
	key := join(timers)
	j, known := t.attachments[key]
	if known {
		return j
	}
	var ways []cct.ContextID
	for _, caller := range t.callers[key] {
		if id := t.place(caller, nesting+1); id != 0 {
			ways = append(ways, id)
		}
	}
	final := len(ways) == len(t.callers[key]) // no caller is still being worked out
	ways = slices.Compact(slices.Sorted(slices.Values(ways)))
	switch {
	case len(ways) == 1:
		j = attachment{ways[0], true}
	case len(ways) > 1:
		j.context, t.ambiguous = t.above(ways, len(timers)), true
	}
	if final {
		t.attachments[key] = j
	}
	return j
}

// above returns a marker below what several contexts share, their last frames aside.
func (t *tree) above(ways []cct.ContextID, last int) cct.ContextID {
	var shared cct.ContextID
	for i, id := range ways {
		for range last {
			id = t.Parent(id)
		}
		if i == 0 {
			shared = id
		}
		for !t.Contains(shared, id) {
			shared = t.Parent(shared)
		}
	}
	marker := cct.Frame{Kind: cct.Marker, Name: cct.OmittedCalls}
	if t.Frame(shared) == marker {
		return shared
	}
	return t.Child(shared, marker)
}
