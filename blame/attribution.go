package blame

import (
	"math"
	"slices"

	"github.com/hpcimb/hpcimb/cct"
	"github.com/hpcimb/hpcimb/internal/rules"
)

const (
	// minFindingShare is the share of the run below which nothing is worth a finding.
	minFindingShare = 0.01
	// majorShare is the share of the waste with which a function is a cause in its own right.
	majorShare = 0.1
)

// cause is a node and its share of the waste.
type cause struct {
	node     nodeID
	waste    float64
	variance float64
	kind     string
	between  float64 // the part of the waste that lies between ranks
	moving   string  // see estimate
}

// attributor hands waste down the scope tree, to each child in proportion to its
// positive excess, with the node's own time as one more child. Uneven children
// that cancel in their caller thus get none.
type attributor struct {
	*analysis
	*estimate
	excess    []float64 // inclusive
	paced     []float64 // the inclusive pace
	idle      []float64 // the inclusive mean wait
	splitsAll bool      // no node is tried as one cause
	sigmas    float64
	least     float64
	causes    []cause
}

// attribute returns the causes of at least the given share of the run.
func (a *analysis) attribute(e *estimate, least float64) []cause {
	d := &attributor{analysis: a, estimate: e, least: least * a.measured, excess: a.scopes.vector()}
	for id := range d.excess {
		d.excess[id] = e.pace[id] - e.mean[id]
	}
	d.excess = a.scopes.inclusive(d.excess)
	d.paced, d.idle = a.scopes.inclusive(e.pace), a.scopes.inclusive(a.mean(cct.State.Idle))
	// as for locks: no proportions to compare
	d.splitsAll = !slices.ContainsFunc(e.mean, func(seconds float64) bool { return seconds > 0 })
	// The largest of many noisy values stands out by chance, the more so the more there are.
	d.sigmas = 2 + math.Sqrt(math.Log(float64(len(a.workers))))
	if d.excess[root] > 0 && e.waste >= d.least && e.waste > d.sigmas*math.Sqrt(e.variance[root]) {
		d.visit(root, e.waste)
	}
	return d.causes
}

func (d *attributor) significant(id nodeID, share float64) bool {
	return share >= d.least && d.standsOut(id)
}

// standsOut reports whether a node's excess is beyond the noise, or is mostly that of a
// callee which is: a caller's even work adds to its noise, and must not hide a clear cause.
func (d *attributor) standsOut(id nodeID) bool {
	return d.excess[id] > d.sigmas*math.Sqrt(d.variance[id]) ||
		slices.ContainsFunc(d.scopes.nodes[id].Children, func(child nodeID) bool {
			return d.excess[child] > max(d.excess[id]/2, d.least) && d.divisible(id, child) && d.standsOut(child)
		})
}

// divisible reports whether a finding could end at a child of the given node.
// A library's time is its caller's, and an address says less than a name.
func (d *attributor) divisible(parent, child nodeID) bool {
	above, n := d.scopes.nodes[parent].Frame, d.scopes.nodes[child]
	switch {
	case n.Library != rules.User: // an interpreter has no caller of the user's
		return parent == root && n.Frame.Kind != cct.Marker
	case labels(above, n.Frame):
		return d.callsCause(child)
	case !n.Frame.Unnamed || parent == root || above.Unnamed:
		return true
	}
	return d.leadsToName(child) || n.Frame.Module != above.Module
}

// labels reports whether a region is a better name for some code in it than that
// has: a lambda or a functor is known by the label that it was given.
func labels(region, code cct.Frame) bool {
	return region.Kind == cct.Region && code.Kind != cct.Region && rules.Is(code, rules.Lambda)
}

// leadsToName reports whether most of a node's excess lies in named code below it.
func (d *attributor) leadsToName(id nodeID) bool {
	var named float64
	for _, child := range d.scopes.nodes[id].Children {
		n := d.scopes.nodes[child]
		if n.Library == rules.User && d.excess[child] > 0 && (!n.Frame.Unnamed || d.leadsToName(child)) {
			named += d.excess[child]
		}
	}
	return named > 0 && named >= d.excess[id]/2
}

func (d *attributor) visit(id nodeID, share float64) {
	// Children within the noise are pooled with the node's own time, where their
	// errors cancel rather than add up.
	own, sum := d.excess[id], 0.0
	var recipients []nodeID
	for _, child := range d.scopes.nodes[id].Children {
		excess := d.excess[child]
		if math.Abs(excess) > math.Sqrt(d.variance[child]) && (excess < 0 || d.divisible(id, child)) {
			own -= excess
			if excess > 0 {
				recipients, sum = append(recipients, child), sum+excess
			}
		}
	}
	scale := share / max(sum+max(own, 0), math.SmallestNonzeroFloat32)
	var placed float64
	for _, child := range recipients {
		part := scale * d.excess[child]
		isCause := part >= majorShare*d.waste && (d.scopes.nodes[child].Frame.Kind != cct.Loop || d.callsCause(child))
		if d.significant(child, part) && (part >= share/2 || isCause) {
			placed += part
		}
	}
	if placed < share/2 && (id != root || placed == 0) || !d.splitsAll && d.growsAsOne(id, share) {
		d.addCause(id, share)
		return
	}
	for _, child := range recipients {
		if part := scale * d.excess[child]; d.significant(child, part) {
			d.visit(child, part)
		}
	}
	selfVariance := d.noise(d.pace[id]) + d.noise(d.estimate.mean[id])/float64(len(d.workers))
	part := scale * own
	if part >= max(d.least, majorShare*share) && own > d.sigmas*math.Sqrt(selfVariance) && id != root {
		d.addCause(id, part)
	}
}

// callsCause reports whether a loop's excess is that of a function that it calls.
func (d *attributor) callsCause(loop nodeID) bool {
	for _, child := range d.scopes.nodes[loop].Children {
		n := d.scopes.nodes[child]
		if n.Library == rules.User && d.excess[child] >= d.excess[loop]/2 &&
			(n.Frame.Kind != cct.Loop || d.callsCause(child)) {
			return true
		}
	}
	return false
}

func (d *attributor) addCause(id nodeID, share float64) {
	if id == root && share < 2*d.least { // too little to name any code for
		return
	}
	variance := d.variance[id]
	if d.excess[id] > 0 {
		variance *= min(share*share/(d.excess[id]*d.excess[id]), 1)
	}
	// A finding that holds nearly all the waste is known as well as the waste is.
	part := share / d.waste
	d.causes = append(d.causes,
		cause{node: id, waste: share, variance: part*part*d.variance[root] + (1-part)*variance, moving: d.moving})
}
