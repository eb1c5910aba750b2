package blame

import (
	"cmp"
	"slices"

	"github.com/hpcimb/hpcimb/cct"
)

const (
	maxOtherWaiting = 10
	// noticeable is the share of the run below which other waiting is left out.
	noticeable = 0.002
)

// kindOf says why time in a state is lost when no worker is at work.
func kindOf(c cell) string {
	switch {
	case c.state == cct.Starting || c.node == noProcessNode:
		return Startup
	case c.state == cct.Communicating || c.state == cct.UnknownInMPI || c.state == cct.WaitCollective || c.state == cct.WaitMessage:
		return Communication
	case c.state == cct.WaitThread:
		return Dependency
	}
	return Overhead
}

// otherWaiting lists the places where time was lost that balance would not save.
func (a *analysis) otherWaiting(cells []cell) []Waiting {
	type place struct {
		kind string
		node nodeID
	}
	seconds := map[place]float64{}
	var places []place
	for _, c := range cells {
		p := place{kindOf(c), c.node}
		if _, ok := seconds[p]; !ok {
			places = append(places, p)
		}
		seconds[p] += c.seconds
	}
	slices.SortFunc(places, func(x, y place) int {
		return cmp.Or(cmp.Compare(seconds[y], seconds[x]), cmp.Compare(x.node, y.node), cmp.Compare(x.kind, y.kind))
	})
	list := []Waiting{}
	for _, p := range places[:min(len(places), maxOtherWaiting)] {
		if seconds[p] >= max(noticeable*a.elapsed, 2*a.period) {
			list = append(list, Waiting{p.kind, a.outline.path(p.node), seconds[p], margin(a.noise(seconds[p]))})
		}
	}
	return list
}
