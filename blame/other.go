package blame

import (
	"cmp"
	"slices"

	"github.com/hpcimb/hpcimb/cct"
	"github.com/hpcimb/hpcimb/internal/rules"
)

const (
	maxOtherWaiting = 10
	// minOtherShare is the share of the run below which other waiting is left out.
	minOtherShare = 0.002
)

// kindOf says why time in a state is lost when it is not for imbalance.
func (a *analysis) kindOf(c cell) string {
	switch {
	case c.state == cct.Starting || c.node == noProcessNode ||
		rules.Is(a.scopes.nodes[c.node].Frame, rules.MPIFinalize):
		return Startup
	case c.state == cct.Communicating || c.state.Awaits() == cct.Ranks:
		return Communication
	case c.state == cct.WaitThread:
		return Dependency
	}
	return Overhead
}

// otherWaiting lists the places where time was lost that balance would not save.
// Other groups of workers wait for this one for the given time.
func (v *verdict) otherWaiting(awaitedByOthers float64) []Waiting {
	type place struct {
		kind string
		node nodeID
	}
	seconds := map[place]float64{}
	var places []place
	add := func(p place, more float64) {
		if _, ok := seconds[p]; !ok {
			places = append(places, p)
		}
		seconds[p] += more
	}
	for _, c := range v.other {
		undescribed := c.node == root && c.state == cct.Unknown // as a gap in a trace, which need be no waiting
		if c.state != cct.InPause && !undescribed {
			add(place{v.kindOf(c), c.node}, c.seconds)
		}
	}
	for _, e := range []*estimate{v.dependency, v.spread(awaitedByOthers, v.mean(cct.State.Useful))} {
		if e != nil {
			for _, s := range v.attribute(e, minOtherShare) {
				add(place{Dependency, s.node}, s.waste)
			}
		}
	}
	slices.SortFunc(places, func(x, y place) int {
		return cmp.Or(cmp.Compare(seconds[y], seconds[x]), cmp.Compare(x.node, y.node), cmp.Compare(x.kind, y.kind))
	})
	list := []Waiting{}
	for _, p := range places[:min(len(places), maxOtherWaiting)] {
		if seconds[p] >= max(minOtherShare*v.measured, 2*v.period) {
			path := v.scopes.path(p.node)
			list = append(list, Waiting{Kind: p.kind, Path: path.Names(), Frames: path, Seconds: seconds[p],
				ErrorSeconds: margin(v.noise(seconds[p]))})
		}
	}
	return list
}
