package loops

import (
	"slices"

	"github.com/hpcimb/hpcimb/cct"
	"github.com/hpcimb/hpcimb/structure/internal/x86"
)

// Debug data does not describe loops, so a cycle is placed in the source by the
// branches that control it: they have the line of the for or while. But the
// counter of a vectorised or OpenMP loop has no line, and seems to be on that of
// the instruction before it. Such a cycle takes the place of a scalar copy, or
// else that of the tests which lead into it.

// Site is the place of an instruction in the source. Line 0 means none.
type Site struct {
	Scope int32 // the innermost, as an index of Source.Scopes
	cct.Position
	Column int
}

// Scope is the function itself, at index 0, or an inlined call.
type Scope struct {
	Parent int32 // less than its own index
	Call   cct.Position
}

// Source is what debug data says of a function.
type Source struct {
	Sites  []Site // one for each instruction of Graph.Code
	Scopes []Scope
	// Directive is the line of an OpenMP body's directive, which gcc gives to
	// all the code that it makes up.
	Directive cct.Position
	// Arrays says that a statement can be a loop by itself, as in Fortran.
	Arrays bool
}

// line is a line in one scope.
type line struct {
	scope int32
	cct.Position
}

// placement is where a cycle is in the source. Its line is 0 if nothing tells.
type placement struct {
	line
	column int
	first  int  // the least line of its code
	tested bool // the line is that of its own branch
	bottom bool // the test follows the body, as in do-while
}

type placer struct {
	*Graph
	Source
	borrowed []bool // the instruction's site spills over from another cycle
}

func newPlacer(g *Graph, s Source) *placer {
	p := &placer{g, s, make([]bool, len(g.Code))}
	for i := 1; i < len(g.Code); i++ {
		from, to := g.blockOf[i-1], g.blockOf[i]
		outer, inner := g.blocks[from].cycle, g.blocks[to].cycle
		// The code that falls into a loop may well be on the loop's line.
		crosses := outer != inner && (!g.encloses(outer, inner) || !slices.Contains(g.blocks[from].next, to))
		p.borrowed[i] = s.Sites[i] == s.Sites[i-1] && (p.borrowed[i-1] || crosses)
	}
	return p
}

// common returns the innermost scope that holds both a and b, or b if a is none.
func (p *placer) common(a, b int32) int32 {
	for a != none && a != b {
		a, b = min(a, b), p.Scopes[max(a, b)].Parent
	}
	return b
}

// seenFrom returns the line of a scope that a site belongs to: its own, or that
// of the call which leads to it. It fails if the site is outside the scope.
func (p *placer) seenFrom(scope int32, s Site) (Site, bool) {
	for s.Scope > scope {
		s = Site{Scope: p.Scopes[s.Scope].Parent, Position: p.Scopes[s.Scope].Call}
	}
	return s, s.Scope == scope
}

// body yields the instructions of a cycle that have a line.
func (p *placer) body(c int32) func(func(int32) bool) {
	return func(yield func(int32) bool) {
		for _, b := range p.cycles[c].blocks {
			for i := p.blocks[b].first; i < p.blocks[b].end; i++ {
				if p.Sites[i].Line != 0 && p.Code[i].Kind != x86.Padding && !yield(i) {
					return
				}
			}
		}
	}
}

// place returns the placement of each cycle.
func (p *placer) place() []placement {
	all := make([]placement, len(p.cycles))
	twins := map[line][]int32{}
	for c := range int32(len(all)) {
		all[c] = p.byBranches(c)
		if !all[c].tested {
			continue
		}
		for i := range p.body(c) {
			at := line{p.Sites[i].Scope, p.Sites[i].Position}
			known := twins[at]
			own := p.blocks[p.blockOf[i]].cycle == c && !p.borrowed[i]
			if own && len(known) < maxTwins && !slices.Contains(known, c) {
				twins[at] = append(known, c)
			}
		}
	}
	bodies := slices.Clone(all)
	for c := range int32(len(all)) {
		if all[c].tested || all[c].Line == 0 {
			continue
		}
		if parent := p.cycles[c].parent; parent != none && bodies[parent] == bodies[c] {
			all[c] = all[parent] // as with the chunks of a dynamic schedule
		} else if twin := p.twin(c, all, twins); twin != none {
			all[c] = all[twin]
		} else {
			all[c] = p.byGuards(c, all[c])
		}
	}
	for c := int32(len(all)) - 1; c >= 0 && p.Directive.Line != 0; c-- {
		if parent := p.cycles[c].parent; parent != none && !bodies[parent].tested && p.fetchesChunks(parent) &&
			(!bodies[c].tested || all[c].Line <= bodies[parent].Line) {
			all[parent] = all[c]
		}
	}
	return all
}

// control is a branch that leaves a cycle or goes back to its header.
type control struct {
	at           int32
	exits, latch bool
}

// controls returns those branches of a cycle that have a line of their own.
func (p *placer) controls(c int32) []control {
	var tests, others []control
	for _, b := range p.cycles[c].blocks {
		last, ok := p.last(b)
		if !ok || last.Kind != x86.Branch && last.Kind != x86.Jump || p.blocks[b].cycle != c {
			continue
		}
		k := control{p.blocks[b].end - 1, p.exits(c, b), slices.Contains(p.blocks[b].next, p.cycles[c].header)}
		switch {
		case k.exits && p.borrowed[k.at] && p.Directive.Line != 0:
			// The counter of a shared loop ends it. Any other branch is left over from an inner loop: its guard, or a
			// jump back to it where gcc has repeated the latch.
			return nil
		case !p.ownsLine(k.at, k.latch):
		case k.exits:
			tests = append(tests, k)
		case k.latch:
			others = append(others, k)
		}
	}
	if len(tests) == 0 {
		return others
	}
	// In "for (;;)", clang puts the line of the loop on the jump back.
	for _, k := range others {
		if p.Code[k.at].Kind == x86.Jump && p.Sites[k.at] != p.Sites[k.at-min(k.at, 1)] {
			tests = append(tests, k)
		}
	}
	return tests
}

// ownsLine reports whether the line of a branch is more than a leftover from the
// statement before it.
func (p *placer) ownsLine(branch int32, latch bool) bool {
	site := p.Sites[branch]
	if site.Line == 0 || site.Position == p.Directive || p.borrowed[branch] {
		return false
	}
	if !latch || p.Code[branch].Kind != x86.Branch {
		return true
	}
	for i := branch - 1; i >= p.blocks[p.blockOf[branch]].first && p.Sites[i] == site; i-- {
		if p.Code[i].Kind == x86.Work {
			return i == branch-1 // which may be the comparison itself
		}
	}
	return true
}

// byBranches places a cycle at the first of its controls. Without any, it gives
// the first line of the body.
func (p *placer) byBranches(c int32) placement {
	controls, scope := p.controls(c), int32(none)
	for _, k := range controls {
		scope = p.common(scope, p.Sites[k.at].Scope)
	}
	scope = p.widen(c, scope)
	at := placement{line: line{scope: scope}}
	var latch Site
	for _, k := range controls {
		s, _ := p.seenFrom(scope, p.Sites[k.at])
		if s.Line != 0 && (at.Line == 0 || s.Line < at.Line || s.Line == at.Line && s.Column < at.column) {
			at.Position, at.column, at.tested = s.Position, s.Column, true
		}
		if k.exits && k.latch && s.Line > latch.Line {
			latch = s
		}
	}
	last := 0
	for i := range p.body(c) {
		s, ok := p.seenFrom(scope, p.Sites[i])
		if !ok || s.Line == 0 || s.Position == p.Directive || p.borrowed[i] && at.tested {
			continue
		}
		if at.Line == 0 || !at.tested && s.File == at.File && s.Line < at.Line {
			at.Position = s.Position
		}
		if s.File == at.File {
			last = max(last, s.Line)
			if at.first == 0 || s.Line < at.first {
				at.first = s.Line
			}
		}
	}
	if at.tested && at.first < at.Line && latch.Line == last && latch.File == at.File {
		at.Position, at.column, at.bottom = latch.Position, latch.Column, true
	}
	return at
}

// widen returns the scope of a cycle whose controls are in the given one: the
// nearest that holds most of its instructions and all of its calls, since the
// test may itself be an inlined call. Without controls it must hold them all.
func (p *placer) widen(c, scope int32) int32 {
	if scope == none {
		// What continues the site before the cycle may have none of its own.
		before := p.Sites[max(p.blocks[p.cycles[c].blocks[0]].first-1, 0)]
		for i := range p.body(c) {
			if !p.borrowed[i] && (scope != none || p.Sites[i] != before) {
				scope = p.common(scope, p.Sites[i].Scope)
			}
		}
		if scope == none {
			return before.Scope
		}
		return scope
	}
	if scope == 0 {
		return 0
	}
	shares, total, widest := map[int32]int{}, 0, scope
	for i := range p.body(c) {
		shared := p.common(scope, p.Sites[i].Scope)
		shares[shared]++
		total++
		if kind := p.Code[i].Kind; kind == x86.Call || kind == x86.CallSlot || kind == x86.CallComputed {
			widest = min(widest, shared)
		}
	}
	for held := shares[scope]; scope > widest || 2*held < total; held += shares[scope] {
		scope = p.Scopes[scope].Parent
	}
	return scope
}
