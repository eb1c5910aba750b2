package replay

// A common point is a site that all members of a group pass equally often and in the same order, or a collective that
// they all join. A phase lies between two of those. Sites that are common within one such stretch divide it further.

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/hpcimb/hpcimb/cct"
)

// meeting stands for the site of a collective that a whole group joins, from wherever its members call it.
const meeting = -1

// finder finds the phases of a window.
type finder struct {
	*Window
	sites   []int32 // of the events
	own     *Times  // the run with a core for each thread, if they are teams
	reached []int32 // orders the entries of that run, each after those that it follows from
}

func newFinder(g *cct.Graph, members []int, weights []float64) finder {
	f := finder{Window: &Window{Graph: g, Weights: weights, Members: members}, sites: make([]int32, len(g.Events))}
	f.lane = f.lanes()
	for e := range g.Events {
		f.sites[e] = g.Events[e].Site
	}
	return f
}

// Divide finds the phases of a graph, given the groups of its lanes in ascending order, and each lane's member
// and weight.
// It returns nil if the graph is cut so that no group has a whole step in it.
func Divide(g *cct.Graph, groups [][]int32, members []int, weights []float64) *Window {
	f := newFinder(g, members, weights)
	if !g.OpenStart && !g.OpenEnd {
		f.markMeetings(groups)
		for _, lanes := range groups {
			f.divide(f.whole(lanes))
		}
		for _, lane := range g.Lanes {
			f.Last = append(f.Last, cct.Point(lane.End-1))
		}
		return f.Window
	}
	// Groups are cut at different times. The time is taken on the one that sets the pace.
	fastest := -1.0
	for _, core := range f.cores(groups) {
		f.divide(core)
		if rate := f.workRate(core); rate > fastest {
			fastest, f.First, f.Last = rate, nil, nil
			for _, s := range core {
				f.Last = append(f.Last, cct.Point(s.End-1))
				if g.OpenStart {
					f.First = append(f.First, cct.Point(s.First-1))
				}
			}
		}
	}
	if f.Last == nil {
		return nil
	}
	return f.Window
}

func (f finder) whole(lanes []int32) (all Phase) {
	for _, l := range lanes {
		all = append(all, Span{l, f.Lanes[l].First, f.Lanes[l].End})
	}
	return all
}

// groupOf returns the group of each lane, or -1.
func (f finder) groupOf(groups [][]int32) []int {
	of := slices.Repeat([]int{-1}, len(f.Lanes))
	for g, lanes := range groups {
		for _, l := range lanes {
			of[l] = g
		}
	}
	return of
}

func (f finder) markMeetings(groups [][]int32) {
	of, present := f.groupOf(groups), map[int]int{}
	for _, j := range f.Joins {
		if !j.Meeting {
			continue
		}
		clear(present)
		for _, p := range f.Points(j.Needs) {
			present[of[f.lane[p]]]++
		}
		for _, p := range f.Points(j.Needs) {
			if g := of[f.lane[p]]; g >= 0 && present[g] == len(groups[g]) {
				f.sites[p] = meeting
			}
		}
	}
}

// divide adds the phases of a stretch that begins and ends at common points.
func (f finder) divide(stretch Phase) {
	cuts := f.commonPoints(stretch)
	if cuts == nil && f.wholes == nil {
		cuts = f.commonSteps(stretch)
	}
	if cuts == nil {
		if len(stretch) > 0 {
			f.Phases = append(f.Phases, stretch)
		}
		return
	}
	for k := range len(cuts[0]) + 1 {
		part := slices.Clone(stretch)
		for m := range part {
			if k > 0 {
				part[m].First = cuts[m][k-1] + 1
			}
			if k < len(cuts[m]) {
				part[m].End = cuts[m][k] + 1
			}
		}
		f.divide(part)
	}
}

// commonPoints returns each member's events at them, but for the last of the stretch; or nil if there are none.
func (f finder) commonPoints(stretch Phase) [][]int32 {
	if len(stretch) == 0 || slices.ContainsFunc(stretch, func(s Span) bool { return s.End-s.First == 1 }) {
		return nil
	}
	var common map[int32]int
	for _, s := range stretch {
		counts := map[int32]int{}
		for _, site := range f.sites[s.First : s.End-1] {
			counts[site]++
		}
		if common == nil {
			common = counts
		}
		maps.DeleteFunc(common, func(site int32, count int) bool { return counts[site] != count })
	}
	for _, s := range stretch[1:] {
		f.dropOutOfOrder(common, stretch[0], s)
	}
	if len(common) == 0 {
		return nil
	}
	cuts := make([][]int32, len(stretch))
	for m, s := range stretch {
		for e := s.First; e < s.End-1; e++ {
			if common[f.sites[e]] > 0 {
				cuts[m] = append(cuts[m], e)
			}
		}
	}
	return cuts
}

// dropOutOfOrder leaves sites that two members pass in the same order.
func (f finder) dropOutOfOrder(common map[int32]int, x, y Span) {
	for x.First < x.End-1 && y.First < y.End-1 {
		switch one, other := f.sites[x.First], f.sites[y.First]; {
		case common[one] == 0:
			x.First++
		case common[other] == 0:
			y.First++
		case one == other:
			x.First, y.First = x.First+1, y.First+1
		default:
			for _, site := range [...]int32{one, other} {
				if site != meeting {
					delete(common, site)
				}
			}
		}
	}
}

// commonSteps is for members that share no site, as the ends of a chain may not. If all have their main piece of work
// equally often, each of those ends a step.
func (f finder) commonSteps(stretch Phase) (cuts [][]int32) {
	for _, s := range stretch {
		if s.End-s.First == 1 {
			return nil
		}
		steps := f.pieces(s, heaviest(f.workByEdge(s)))
		if len(steps) < 2 || cuts != nil && len(steps)-1 != len(cuts[0]) {
			return nil
		}
		cuts = append(cuts, steps[:len(steps)-1])
	}
	return cuts
}

// edge names the pieces of work that end at a site or, if it is odd, begin there.
type edge int32

func (f finder) edges(s Span, e int32) (end, start edge) {
	end = edge(2 * f.Events[e].Site)
	if e == f.Lanes[s.Lane].First {
		return end, 1
	}
	return end, edge(2*f.Events[e-1].Site + 1)
}

func (f finder) workByEdge(s Span) map[edge]time.Duration {
	work := map[edge]time.Duration{}
	for e := s.First; e < s.End; e++ {
		end, start := f.edges(s, e)
		work[end] += f.Events[e].Work
		work[start] += f.Events[e].Work
	}
	return work
}

// heaviest prefers the end of a piece to its start.
func heaviest(work map[edge]time.Duration) (best edge) {
	best = -1
	for e := range work {
		if best < 0 || cmp.Or(cmp.Compare(work[e], work[best]), int(best&1-e&1), int(best-e)) > 0 {
			best = e
		}
	}
	return best
}

// pieces returns the events that end the pieces with an edge.
func (f finder) pieces(s Span, with edge) (events []int32) {
	for e := s.First; e < s.End; e++ {
		if end, start := f.edges(s, e); with == end || with == start {
			events = append(events, e)
		}
	}
	return events
}
