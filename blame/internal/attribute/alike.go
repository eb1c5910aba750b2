package attribute

import (
	"math"
	"slices"

	"github.com/hpcimb/hpcimb/blame/internal/survey"
	"github.com/hpcimb/hpcimb/blame/internal/threshold"
	"github.com/hpcimb/hpcimb/cct"
	"github.com/hpcimb/hpcimb/internal/rules"
)

// A function that has more to do on some workers, with all that it calls, is one
// cause. Handing its waste down would list the largest of its callees, none of
// which is at fault, and lose the small ones.

// growsAsOne reports whether a node is a better answer than its descendants: they
// are uneven in the same proportion as it is, and none of them dominates.
func (d *attributor) growsAsOne(id survey.Node, share float64) bool {
	if d.drives(id) || d.Scopes.Nodes[id].Library != rules.User || d.isWrapper(id) || !d.childrenAreAlike(id) {
		return false
	}
	trial := *d
	trial.causes, trial.splitsAll = nil, true
	trial.visit(id, share)
	// A list of addresses says no more than the one above them all, and a name says more.
	addresses := len(trial.causes) > 1 && !slices.ContainsFunc(trial.causes, func(s Cause) bool {
		return !d.Scopes.Nodes[s.Node].Frame.Unnamed
	})
	if addresses || d.Scopes.Nodes[id].Frame.Unnamed {
		return addresses
	}
	var named float64
	for _, s := range trial.causes {
		if s.Waste >= share/2 {
			return false
		}
		named += s.Waste
	}
	// Naming nearly the whole program says little, and two causes are no long list.
	if d.paced[id] >= threshold.NearlyAll*d.paced[survey.Root] || len(trial.causes) <= 2 {
		return named < threshold.Most*share
	}
	return true
}

// drives reports whether a node is at the top of the program, or is code within which workers wait for each other,
// such as a time-step loop.
func (d *attributor) drives(id survey.Node) bool {
	n := d.Scopes.Nodes[id]
	return n.Parent == survey.Root || d.Scopes.Nodes[n.Parent].Frame.Kind.IsCommand() ||
		rules.Is(n.Frame, rules.MainProgram) ||
		d.idle[id] >= threshold.Major*d.excess[id]
}

// isWrapper reports whether nearly all of a node's excess is that of one function that it calls.
func (d *attributor) isWrapper(id survey.Node) bool {
	return slices.ContainsFunc(d.Scopes.Nodes[id].Children, func(child survey.Node) bool {
		return d.excess[child] >= threshold.NearlyAll*d.excess[id] &&
			(d.Scopes.Nodes[child].Frame.Kind != cct.Loop || d.isWrapper(child))
	})
}

// childrenAreAlike reports whether their excesses are in the proportion of a node's, but for their noise.
func (d *attributor) childrenAreAlike(id survey.Node) bool {
	var departure float64
	for _, child := range d.Scopes.Nodes[id].Children {
		expected := d.paced[child] * d.excess[id] / d.paced[id]
		departure += max(math.Abs(d.excess[child]-expected)-d.chance(d.Variance[child]), 0)
	}
	return departure <= threshold.Likeness*d.excess[id]
}
