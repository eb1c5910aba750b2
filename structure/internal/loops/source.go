package loops

import (
	"slices"
	"strconv"

	"github.com/hpcimb/hpcimb/cct"
)

// Loop is a loop of the source, with all the copies that the compiler made.
type Loop struct {
	// Parent is the loop around it in the same scope, or nil.
	Parent *Loop
	// Position is its line. If that is unknown, Address is its header's.
	Position cct.Position
	Address  uint64
	// Detail tells loops of one line apart. It is "" for most.
	Detail string

	scope int32
	first int // the least line that can be part of it
	depth int
}

// within reports whether l is outer or nested in it.
func (l *Loop) within(outer *Loop) bool {
	for ; l != nil; l = l.Parent {
		if l == outer {
			return true
		}
	}
	return false
}

// Attribution tells which source loops hold an instruction.
type Attribution struct {
	graph  *Graph
	loops  []*Loop        // for each cycle
	owners map[line]*Loop // the innermost loop that a line is seen in
}

// Attribute finds the source loops. Each cycle without lines is a loop.
func (g *Graph) Attribute(s Source) *Attribution {
	a := &Attribution{graph: g, owners: map[line]*Loop{}}
	if len(g.cycles) == 0 {
		return a
	}
	p := newPlacer(g, s)
	a.identify(p, p.place())
	a.nest()
	a.claimLines(p)
	return a
}

// Cycle returns a number that is equal for instructions in the same machine loop.
func (a *Attribution) Cycle(instruction int) int32 {
	return a.graph.blocks[a.graph.blockOf[instruction]].cycle
}

// Innermost returns the innermost loop of a scope that holds an instruction, or
// nil. The instruction is on the given line of that scope, or in a call there.
func (a *Attribution) Innermost(instruction int, scope int32, at cct.Position) *Loop {
	running := a.around(a.Cycle(instruction), scope)
	if owner := a.owners[line{scope, at}]; owner != nil && (running == nil || owner.within(running)) {
		return owner // a peeled iteration or a remainder
	}
	return running
}

// around returns the loop of the innermost cycle from c outwards that is in a scope.
func (a *Attribution) around(c, scope int32) *Loop {
	for ; c != none; c = a.graph.cycles[c].parent {
		if a.loops[c].scope == scope {
			return a.loops[c]
		}
	}
	return nil
}

// identify gives each cycle its loop.
func (a *Attribution) identify(p *placer, places []placement) {
	type key struct {
		line
		address uint64
		detail  string
	}
	known, columns := map[key]*Loop{}, p.innerColumns(places)
	a.loops = make([]*Loop, len(places))
	for c, at := range places {
		own := p.cycles[c]
		if own.parent != none && p.continues(int32(c), places) {
			a.loops[c] = a.loops[own.parent]
			continue
		}
		k, first := key{line: at.line}, at.Line
		switch column, shared := columns[at.line]; {
		case at.Line == 0:
			k.address = p.Code[p.blocks[own.header].first].Address
		case at.Position == p.Directive:
			k.detail = "body at line " + strconv.Itoa(at.first)
		case shared && at.column >= column:
			k.detail = "column " + strconv.Itoa(column)
		case at.bottom:
			first = at.first
		}
		if known[k] == nil {
			known[k] = &Loop{Position: at.Position, Address: k.address, Detail: k.detail, scope: at.scope, first: first}
		}
		a.loops[c] = known[k]
	}
}

// continues reports whether a cycle is only one of the ways round its parent:
// one that starts at the same header, and not with a test of its own.
func (p *placer) continues(c int32, places []placement) bool {
	parent, at := p.cycles[c].parent, places[c]
	if at.Line == 0 && places[parent].Line != 0 {
		return true
	}
	return p.cycles[c].header == p.cycles[parent].header && (!at.tested || at.first < at.Line)
}

// innerColumns finds lines that hold a loop within a loop, and returns the column
// of the inner one. Its cycle is further right, and only ends into the outer.
func (p *placer) innerColumns(places []placement) map[line]int {
	columns := map[line]int{}
	for c, inner := range p.cycles {
		if inner.parent == none || inner.header == p.cycles[inner.parent].header {
			continue
		}
		at, outer := places[c], places[inner.parent]
		leaves := func(b int32) bool { return p.exits(inner.parent, b) }
		if at.line == outer.line && outer.column != 0 && at.column > outer.column &&
			!slices.ContainsFunc(inner.blocks, leaves) {
			if old, ok := columns[at.line]; !ok || at.column < old {
				columns[at.line] = at.column
			}
		}
	}
	return columns
}

// nest gives each loop one parent. Its copies may lie in different loops, where
// an outer iteration was peeled or loops were interchanged. The parent is the
// last of those to begin before it, or else any that does not close a circle.
func (a *Attribution) nest() {
	for _, inOrder := range []bool{true, false} {
		for c, l := range a.loops {
			outer := a.around(a.graph.cycles[c].parent, l.scope)
			if outer == nil || (outer.first <= l.first) != inOrder || outer.reaches(l) {
				continue
			}
			if l.Parent == nil || inOrder && outer.first > l.Parent.first {
				l.Parent = outer
			}
		}
	}
	for _, l := range a.loops {
		l.depth = 0
		for outer := l; outer.Parent != nil; outer = outer.Parent {
			l.depth++
			if l.depth == maxDepth {
				l.Parent, l.depth = nil, 0
				break
			}
		}
	}
}

// reaches is within, but also holds for a nest too deep to be followed.
func (l *Loop) reaches(outer *Loop) bool {
	for range maxDepth {
		if l == outer {
			return true
		}
		l = l.Parent
		if l == nil {
			return false
		}
	}
	return true
}

// claimLines notes the lines that run in each loop.
func (a *Attribution) claimLines(p *placer) {
	claim := func(at line, l *Loop) {
		if at.File != l.Position.File || at.Line < l.first || at.Line == 0 || at.Position == p.Directive {
			return
		}
		if old := a.owners[at]; old == nil || l.first > old.first || l.first == old.first && l.depth > old.depth {
			a.owners[at] = l
		}
	}
	for i, s := range p.Sites {
		c := a.Cycle(i)
		if c == none || p.borrowed[i] && p.cycles[c].header != p.blockOf[i] {
			continue
		}
		for at := (line{s.Scope, s.Position}); ; at = (line{p.Scopes[at.scope].Parent, p.Scopes[at.scope].Call}) {
			if l := a.around(c, at.scope); l != nil {
				claim(at, l)
			}
			if at.scope == 0 {
				break
			}
		}
	}
}
