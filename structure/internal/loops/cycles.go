package loops

import (
	"slices"

	"github.com/hpcimb/hpcimb/structure/internal/x86"
)

const (
	// maxDepth is how deep cycles nest; deeper ones are left to their parents.
	// Tensor contractions reach about ten.
	maxDepth = 32
	// maxNested is how many blocks may be searched for inner cycles, counted once
	// for each cycle around them. Real functions need a few tens of thousands; a
	// tangle of random jumps takes a second to use it up.
	maxNested = 1 << 20
)

// cycle is a machine loop: a strongly connected set of blocks. Its children are
// the sets that stay connected without the edges back to its header, which is
// the block that a search from the entry meets first. So a cycle with several
// entries needs no special case.
type cycle struct {
	parent int32
	depth  int32
	header int32
	blocks []int32 // with those of its children, in order of address
}

// holds reports whether a block is in cycle c or one of its descendants.
func (g *Graph) holds(c, b int32) bool { return g.encloses(c, g.blocks[b].cycle) }

// encloses reports whether inner is outer or one of its descendants.
func (g *Graph) encloses(outer, inner int32) bool {
	for inner > outer {
		inner = g.cycles[inner].parent
	}
	return inner == outer
}

func (g *Graph) findCycles(entry int32) {
	s := &search{Graph: g, number: make([]int32, len(g.blocks)), low: make([]int32, len(g.blocks))}
	all := make([]int32, len(g.blocks)+1)
	all[0] = entry
	for b := range g.blocks {
		all[b+1] = int32(b)
	}
	nest := func(parent, depth int32, sets [][]int32) {
		for _, set := range sets {
			slices.Sort(set)
			header := set[0]
			for _, b := range set {
				g.blocks[b].cycle = int32(len(g.cycles))
				if g.blocks[b].order < g.blocks[header].order {
					header = b
				}
			}
			g.cycles = append(g.cycles, cycle{parent, depth, header, set})
		}
	}
	nest(none, 1, s.components(all, func(_, _ int32) bool { return true }))
	for c, budget := int32(0), maxNested; int(c) < len(g.cycles); c++ {
		if outer := g.cycles[c]; outer.depth < maxDepth && len(outer.blocks) <= budget {
			budget -= len(outer.blocks)
			inner := g.innerLatches(c)
			nest(c, outer.depth+1, s.components(outer.blocks, func(from, to int32) bool {
				return g.blocks[to].cycle == c && (to != outer.header || inner[from])
			}))
		}
	}
}

// innerLatches returns the blocks that close an inner loop with the same header
// as c, as in "while (a) while (b)": those that can go back to the header without
// passing a way out of c, if others cannot.
func (g *Graph) innerLatches(c int32) map[int32]bool {
	own := g.cycles[c]
	latches := slices.DeleteFunc(slices.Clone(g.blocks[own.header].prev), func(b int32) bool {
		return g.blocks[b].cycle != c
	})
	if len(latches) < 2 || own.parent != none && g.cycles[own.parent].header == own.header {
		return nil
	}
	inside := map[int32]bool{}
	for work := []int32{own.header}; len(work) > 0; {
		b := work[len(work)-1]
		work = work[:len(work)-1]
		if _, seen := inside[b]; !seen {
			inside[b] = !g.exits(c, b)
			if inside[b] {
				work = append(work, g.blocks[b].next...)
			}
		}
	}
	if !slices.ContainsFunc(latches, func(b int32) bool { return !inside[b] }) {
		return nil
	}
	return inside
}

// exits reports whether control can leave cycle c from one of its blocks.
func (g *Graph) exits(c, b int32) bool {
	if last, _ := g.last(b); last.Kind == x86.Branch && len(g.blocks[b].next) == 1 {
		return true // by a conditional tail call
	}
	return slices.ContainsFunc(g.blocks[b].next, func(to int32) bool { return !g.holds(c, to) })
}

// last returns the last instruction of a block, unless it is empty.
func (g *Graph) last(b int32) (x86.Instruction, bool) {
	if g.blocks[b].first == g.blocks[b].end {
		return x86.Instruction{}, false
	}
	return g.Code[g.blocks[b].end-1], true
}

// search is Tarjan's algorithm. That of gonum recurses and keeps its state in
// maps, which a function of a million blocks cannot afford at each level.
type search struct {
	*Graph
	number, low []int32 // number is 0 before a visit, and finished after it
}

const finished = 1<<31 - 1

// components returns the cycles among some blocks, using only the edges that
// follow accepts. The first call also sets the order of the blocks.
func (s *search) components(blocks []int32, follow func(from, to int32) bool) [][]int32 {
	type visit struct{ block, edge, base int32 }
	var (
		found [][]int32
		path  []visit
		open  []int32
		count int32
	)
	enter := func(b int32) {
		count++
		s.number[b], s.low[b] = count, count
		if s.blocks[b].order == 0 {
			s.blocks[b].order = count
		}
		path, open = append(path, visit{block: b, base: int32(len(open))}), append(open, b)
	}
	for _, b := range blocks {
		s.number[b] = 0
	}
	for _, root := range blocks {
		if s.number[root] == 0 {
			enter(root)
		}
		for len(path) > 0 {
			v := &path[len(path)-1]
			b, next := v.block, s.blocks[v.block].next
			if int(v.edge) < len(next) {
				to := next[v.edge]
				v.edge++
				switch {
				case !follow(b, to):
				case s.number[to] == 0:
					enter(to)
				default:
					s.low[b] = min(s.low[b], s.number[to])
				}
				continue
			}
			set := open[v.base:]
			path = path[:len(path)-1]
			if s.low[b] < s.number[b] {
				parent := path[len(path)-1].block
				s.low[parent] = min(s.low[parent], s.low[b])
				continue
			}
			if len(set) > 1 || slices.Contains(next, b) && follow(b, b) {
				found = append(found, slices.Clone(set))
			}
			for _, member := range set {
				s.number[member] = finished
			}
			open = open[:len(open)-len(set)]
		}
	}
	return found
}
