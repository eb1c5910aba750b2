package blame

import (
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/hpcimb/hpcimb/cct"
)

// holders finds the code that runs under a lock. It is at work whenever others
// wait for the lock, and two threads are never in it at once.
type holders struct {
	during   []float64             // the weight of the waiters while a thread was at a node
	seen     []float64             // instants with a thread there
	together []float64             // instants with several
	last     []int                 // the last step in which a thread was there, negated if several were
	beside   map[[2]nodeID]float64 // instants with threads at both, the lesser node first
	present  []nodeID              // in this step
	steps    int
	waiting  float64
}

// maxOverlap is the share of instants at which code may be seen on two threads and
// still count as locked: samples are some microseconds apart.
const maxOverlap = 0.05

func newHolders(o *scopeTree) *holders {
	return &holders{during: o.vector(), seen: o.vector(), together: o.vector(), last: make([]int, len(o.nodes)),
		beside: map[[2]nodeID]float64{}}
}

// step takes in one instant of the threads of one rank, each of the given weight.
func (h *holders) step(threads []sample, weight float64) {
	var waiting float64
	for _, seen := range threads {
		if seen.state() == cct.WaitLock {
			waiting += weight
		}
	}
	if waiting == 0 && h.waiting == 0 {
		return
	}
	h.steps, h.waiting, h.present = h.steps+1, h.waiting+waiting, h.present[:0]
	for _, seen := range threads {
		switch node := seen.node(); {
		case !seen.state().Useful():
		case h.last[node] == h.steps:
			h.together[node]++
			h.last[node] = -h.steps
		case h.last[node] != -h.steps:
			h.seen[node]++
			h.during[node] += waiting
			h.last[node], h.present = h.steps, append(h.present, node)
		}
	}
	// Only so few threads can keep out of each other's way by falling into step.
	const few = 4
	if len(h.present) <= few {
		slices.Sort(h.present)
		for i, x := range h.present {
			for _, y := range h.present[i+1:] {
				h.beside[[2]nodeID{x, y}]++
			}
		}
	}
}

// weights says how the waiting divides among the holders. If they are hardly
// ever seen, the taking of the lock is itself the cost, and it returns nil.
// So it does if the holder cannot be told from other code.
func (h *holders) weights(oneLock bool) []float64 {
	alone := make([]float64, len(h.during))
	for id, during := range h.during {
		if h.together[id] <= maxOverlap*h.seen[id] {
			alone[id] = during
		}
	}
	switch {
	case oneLock && h.inStep(alone):
	case floats.Sum(alone) >= h.waiting/3:
		return alone
	case floats.Sum(h.during) >= h.waiting/2: // several locks guard the same code
		return h.during
	}
	return nil
}

// oneLock reports whether nearly all waits for locks are made by the same code.
func (o *scopeTree) oneLock(waits []float64) bool {
	callers := o.vector()
	for id, seconds := range waits {
		callers[o.nodes[id].Parent] += seconds
	}
	return floats.Max(callers) > nearlyAll*floats.Sum(waits)
}

// inStep reports whether two notable candidates often run side by side, so that one
// lock cannot guard both. Threads that pass a lock to and fro fall into step: neither
// the code inside nor that outside is seen twice at once, and a sleeping waiter wakes
// only when its holder is well into the code outside.
func (h *holders) inStep(candidates []float64) bool {
	const notable, often = 0.15, 0.25
	least := notable * floats.Sum(candidates)
	for pair, instants := range h.beside {
		if min(candidates[pair[0]], candidates[pair[1]]) > least &&
			instants > often*min(h.seen[pair[0]], h.seen[pair[1]]) {
			return true
		}
	}
	return false
}
