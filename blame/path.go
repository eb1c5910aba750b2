package blame

import (
	"cmp"
	"slices"
	"time"

	"github.com/hpcimb/hpcimb/cct"
)

// maxLegs is more than a picture of the critical path can show.
const maxLegs = 20000

// criticalPath follows the late rank, and within it the late thread. Of several that are
// equally late it stays with the one before, and so it does where only the other level has
// anybody late. Where neither has, no one worker sets the pace, and it leaves a gap.
func (t *traceAnalysis) criticalPath() []Leg {
	path, amongRanks := []Leg{}, t.ranks.walkers[0]
	var rankLegs []leg
	if amongRanks != nil {
		rankLegs = amongRanks.legs
	}
	threadLegs, threads := make([][]leg, len(t.grid.ranks)), make([]int, len(t.grid.ranks))
	for r, w := range t.threads.walkers {
		if w != nil {
			threadLegs[r] = w.legs
		}
	}
	rank := 0
	for at := int32(0); int(at) < t.instants; {
		end := int32(t.instants)
		// follow moves on to a late member, and brings the end forward to the team's next change.
		follow := func(w *walker, legs *[]leg, member *int) (late bool) {
			*legs, late = skipTo(*legs, at)
			if late {
				if set := w.sets[(*legs)[0].late]; !set.has(*member) {
					*member = set.first()
				}
				end = min(end, (*legs)[0].to)
			} else if len(*legs) > 0 {
				end = min(end, (*legs)[0].from)
			}
			return late
		}
		lateRank := follow(amongRanks, &rankLegs, &rank)
		if lateThread := follow(t.threads.walkers[rank], &threadLegs[rank], &threads[rank]); lateRank || lateThread {
			path = t.appendLeg(path, t.grid.ranks[rank][threads[rank]], t.edge(at), t.edge(end))
		}
		at = end
	}
	return longest(path, maxLegs)
}

// edge returns the time at which an instant's period begins.
func (g *grid) edge(instant int32) cct.Time {
	return g.first.Add(time.Duration(instant)*g.run.Period - g.run.Period/2)
}

// appendLeg adds as much of a stretch to a path as is being analysed.
func (a *analysis) appendLeg(path []Leg, worker int, from, to cct.Time) []Leg {
	l := Leg{a.index[worker], max(from, a.start).Sub(a.origin), min(to, a.end).Sub(a.origin)}
	switch last := len(path) - 1; {
	case l.To <= l.From:
	case last >= 0 && path[last].Worker == l.Worker && path[last].To == l.From:
		path[last].To = l.To
	default:
		path = append(path, l)
	}
	return path
}

// longest keeps at most some number of legs, in order.
func longest(path []Leg, most int) []Leg {
	if len(path) <= most {
		return path
	}
	// Ties go by a scramble of the start, or the legs of regular steps would all be kept from one end.
	const fibonacci = 0x9e3779b97f4a7c15 // 2⁶⁴ over the golden ratio
	scramble := func(l Leg) uint64 { return uint64(l.From) * fibonacci }
	slices.SortFunc(path, func(x, y Leg) int {
		return cmp.Or(cmp.Compare(y.To-y.From, x.To-x.From), cmp.Compare(scramble(x), scramble(y)))
	})
	return slices.SortedFunc(slices.Values(path[:most]), func(x, y Leg) int { return cmp.Compare(x.From, y.From) })
}
