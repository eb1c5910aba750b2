package blame

import (
	"math"
	"slices"

	"github.com/hpcimb/hpcimb/cct"
	"github.com/hpcimb/hpcimb/internal/rules"
)

// A function that has more to do on some workers, with all that it calls, is one
// cause. Handing its waste down would list the largest of its callees, none of
// which is at fault, and lose the small ones.

const (
	// nearlyAll of a share leaves too little for the rest to matter.
	nearlyAll = 0.9
	// likeness is the part of an excess by which proportions may differ, beyond their noise.
	likeness = 0.15
)

// growsAsOne reports whether a node is a better answer than its descendants: they
// are uneven in the same proportion as it is, and none of them dominates.
func (d *attributor) growsAsOne(id nodeID, share float64) bool {
	if !d.couldBeOneCause(id) || !d.childrenAreAlike(id) {
		return false
	}
	trial := *d
	trial.causes, trial.splitsAll = nil, true
	trial.visit(id, share)
	// A list of addresses says no more than the one above them all, and a name says more.
	addresses := len(trial.causes) > 1 && !slices.ContainsFunc(trial.causes, func(s cause) bool {
		return !d.scopes.nodes[s.node].Frame.Unnamed
	})
	if addresses || d.scopes.nodes[id].Frame.Unnamed {
		return addresses
	}
	var named float64
	for _, s := range trial.causes {
		if s.waste >= share/2 || d.departure(s.node, id) > likeness*d.excess[s.node] {
			return false
		}
		named += s.waste
	}
	// Naming nearly the whole program says little, and two causes are no long list.
	const most = 0.8
	if d.paced[id] >= nearlyAll*d.paced[root] || len(trial.causes) <= 2 {
		return named < most*share
	}
	return true
}

// couldBeOneCause leaves out what drives the program: its top, and any code within
// which workers wait for each other, such as a time-step loop.
func (d *attributor) couldBeOneCause(id nodeID) bool {
	n := d.scopes.nodes[id]
	return id != root && n.Parent != root && !rules.Is(n.Frame, rules.MainProgram) && n.Library == rules.User &&
		d.excess[id] > 0 && d.idle[id] < (1-nearlyAll)*d.excess[id] &&
		!d.isWrapper(id)
}

// isWrapper reports whether nearly all of a node's excess is that of one function that it calls.
func (d *attributor) isWrapper(id nodeID) bool {
	return slices.ContainsFunc(d.scopes.nodes[id].Children, func(child nodeID) bool {
		return d.excess[child] >= nearlyAll*d.excess[id] &&
			(d.scopes.nodes[child].Frame.Kind != cct.Loop || d.isWrapper(child))
	})
}

func (d *attributor) childrenAreAlike(id nodeID) bool {
	var departure float64
	for _, child := range d.scopes.nodes[id].Children {
		departure += d.departure(child, id)
	}
	return departure <= likeness*d.excess[id]
}

// departure is by how much, beyond its noise, a node's excess differs from what it
// would be in the proportion of an ancestor's.
func (d *attributor) departure(id, ancestor nodeID) float64 {
	expected := d.paced[id] * d.excess[ancestor] / d.paced[ancestor]
	return max(math.Abs(d.excess[id]-expected)-d.sigmas*math.Sqrt(d.variance[id]), 0)
}
