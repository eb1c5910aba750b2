package loops

import (
	"slices"

	"github.com/hpcimb/hpcimb/cct"
	"github.com/hpcimb/hpcimb/structure/internal/x86"
)

// This file places the cycles whose branches have no line of their own.

const (
	// guardReach is how many instructions before a cycle are searched for its
	// line. It spans the overlap checks of a loop over several arrays.
	guardReach = 200
	// guardLines is how far that line may be above the first line of the body.
	// Comments and declarations without code lie between them.
	guardLines = 8
	// arrayLines is the same where a statement on arrays may have no line above it.
	arrayLines = 3
	// maxTwins is how many cycles are remembered for one line of a body. They
	// are mostly copies of each other.
	maxTwins = 8
)

// fetchesChunks reports whether a cycle goes round for as long as a call says so,
// like the one that a dynamic schedule puts around a loop.
func (p *placer) fetchesChunks(c int32) bool {
	latches := p.blocks[p.cycles[c].header].prev
	return slices.ContainsFunc(latches[:min(len(latches), guardReach)], func(b int32) bool {
		call := p.blocks[b].end - 3 // then a test and a branch
		return call >= p.blocks[b].first && p.blocks[b].cycle == c &&
			(p.Code[call].Kind == x86.Call || p.Code[call].Kind == x86.CallSlot)
	})
}

// twin returns the cycle with a line of its own that has the same body as c.
func (p *placer) twin(c int32, all []placement, twins map[line][]int32) int32 {
	if slices.ContainsFunc(p.cycles[c].blocks, func(b int32) bool { return p.blocks[b].cycle != c }) {
		return none // only innermost loops are vectorised
	}
	votes, best, total := map[int32]int{}, int32(none), 0
	for i := range p.body(c) {
		total++
		for _, other := range twins[line{p.Sites[i].Scope, p.Sites[i].Position}] {
			if p.within(c, all[other].line, all) {
				continue
			}
			votes[other]++
			if best == none || votes[other] > votes[best] ||
				votes[other] == votes[best] && all[other].Line > all[best].Line {
				best = other
			}
		}
	}
	if 2*votes[best] <= total {
		return none
	}
	return best
}

// within reports whether a cycle around c is on the given line.
func (p *placer) within(c int32, at line, all []placement) bool {
	for c = p.cycles[c].parent; c != none; c = p.cycles[c].parent {
		if all[c].line == at {
			return true
		}
	}
	return false
}

// byGuards moves a cycle from the first line of its body to the nearest line
// above that which the code before it is on.
func (p *placer) byGuards(c int32, at placement) placement {
	guards, reach := p.guards(c), guardLines
	arrays := p.Arrays && p.Directive.Line == 0
	if arrays { // the body may be the whole loop, unless a test is just above it
		guards, reach = p.arrayGuards(guards, at.Position), arrayLines
	}
	body := Site{Scope: at.scope, Position: at.Position}
	for {
		var best Site
		for _, i := range guards {
			s, ok := p.seenFrom(body.Scope, p.Sites[i])
			// What was hoisted from the first line of the body is no branch.
			ownBranch := s.Line == body.Line && p.Code[i].Kind == x86.Branch && s.Scope == p.Sites[i].Scope
			above := s.Line < body.Line || ownBranch && (arrays || !p.borrowed[i] && !p.repeats(c, p.Sites[i]))
			nearer := s.File == body.File && s.Line > max(best.Line, body.Line-reach-1)
			if ok && above && nearer && s.Position != p.Directive {
				best = s
			}
		}
		if best.Line != 0 {
			return placement{line: line{body.Scope, best.Position}, first: best.Line}
		}
		if body.Scope == 0 {
			if p.Directive.Line != 0 && body.File == p.Directive.File {
				return placement{line: line{0, p.Directive}, first: body.Line}
			}
			return at
		}
		body, _ = p.seenFrom(p.Scopes[body.Scope].Parent, body)
	}
}

// arrayGuards keeps the branches among guards. Those on the body's own line show
// it to be a statement on arrays, unless the line above has two in a row: a do
// loop tests whether to run at all, and then whether to use vectors.
func (p *placer) arrayGuards(guards []int32, body cct.Position) []int32 {
	guards = slices.DeleteFunc(guards, func(i int32) bool { return p.Code[i].Kind != x86.Branch })
	above := slices.DeleteFunc(slices.Clone(guards), func(i int32) bool { return p.Sites[i].Position == body })
	if len(above) >= 2 && p.Sites[above[0]] == p.Sites[above[1]] && body.Line-p.Sites[above[0]].Line <= arrayLines {
		return above
	}
	return guards
}

// repeats reports whether a site is among the first of a cycle's body.
func (p *placer) repeats(c int32, s Site) bool {
	first := p.blocks[p.cycles[c].header].first
	return slices.Contains(p.Sites[first:min(p.blocks[p.cycles[c].header].end, first+guardReach)], s)
}

// guards returns the instructions on the way into a cycle, back to the nearest
// other cycle.
func (p *placer) guards(c int32) []int32 {
	var found []int32
	for b := p.cycles[c].header; len(found) < guardReach; {
		from := int32(none)
		for _, prev := range p.blocks[b].prev[:min(len(p.blocks[b].prev), guardReach)] {
			if p.blocks[prev].cycle == p.cycles[c].parent && p.blocks[prev].order < p.blocks[b].order &&
				(from == none || p.blocks[prev].order > p.blocks[from].order) {
				from = prev
			}
		}
		b = from
		if b == none {
			break
		}
		for i := p.blocks[b].end - 1; i >= p.blocks[b].first && len(found) < guardReach; i-- {
			found = append(found, i)
		}
	}
	return found
}
