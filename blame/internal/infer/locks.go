package infer

import (
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/hpcimb/hpcimb/blame/internal/survey"
	"github.com/hpcimb/hpcimb/blame/internal/threshold"
	"github.com/hpcimb/hpcimb/cct"
)

// maxPaired bounds the nodes whose pairs are counted at an instant. Only few threads can fall into step.
const maxPaired = 4

// holders finds the code that runs under a lock. It is at work whenever others
// wait for the lock, and two threads are never in it at once. It counts instants.
type holders struct {
	during  map[survey.Node]float64    // the waiters while a thread was at a node
	beside  map[[2]survey.Node]float64 // with threads at both, the lesser node first
	seen    map[survey.Node]float64    // with a thread there
	waiting float64
	present []survey.Node
}

func newHolders() *holders {
	return &holders{during: map[survey.Node]float64{}, beside: map[[2]survey.Node]float64{},
		seen: map[survey.Node]float64{}}
}

// step takes in one instant of the threads of a rank.
func (h *holders) step(threads []sample) {
	var waiting float64
	all := h.present[:0]
	for _, s := range threads {
		if s.state() == cct.WaitLock {
			waiting++
		} else if s.state().Useful() {
			all = append(all, s.node())
		}
	}
	slices.Sort(all)
	h.present, h.waiting = all[:0], h.waiting+waiting
	for i := 0; i < len(all) && h.waiting > 0; {
		node, first := all[i], i
		for i < len(all) && all[i] == node {
			i++
		}
		if i-first > 1 {
			h.beside[[2]survey.Node{node, node}]++
		}
		h.seen[node]++
		h.during[node] += waiting
		h.present = append(h.present, node)
	}
	for i := 0; i < len(h.present) && len(h.present) <= maxPaired; i++ {
		for _, other := range h.present[i+1:] {
			h.beside[[2]survey.Node{h.present[i], other}]++
		}
	}
}

// add adds the counts of another rank, which may be nil.
func (h *holders) add(o *holders) {
	if o == nil {
		return
	}
	h.waiting += o.waiting
	for node := range o.seen {
		h.seen[node] += o.seen[node]
		h.during[node] += o.during[node]
	}
	for pair, instants := range o.beside {
		h.beside[pair] += instants
	}
}

// weights says how the given waits for locks divide among the holders. If they are hardly ever seen, the taking of the
// lock is itself the cost, and it returns nil. So it does if the holder cannot be told from other code.
func (h *holders) weights(scopes *survey.Scopes, waits []float64) []float64 {
	during, alone, callers := scopes.Vector(), scopes.Vector(), scopes.Vector()
	for id, waiters := range h.during {
		during[id] = waiters
		if h.beside[[2]survey.Node{id, id}] <= threshold.Slight*h.seen[id] { // samples are microseconds apart
			alone[id] = waiters
		}
	}
	for id, seconds := range waits {
		callers[scopes.Parents[id]] += seconds
	}
	switch oneLock := floats.Max(callers) > threshold.NearlyAll*floats.Sum(waits); {
	case oneLock && h.inStep(alone):
	case floats.Sum(alone) >= threshold.Often*h.waiting:
		return alone
	case floats.Sum(during) >= h.waiting/2: // several locks guard the same code
		return during
	}
	return nil
}

// inStep reports whether two notable candidates often run side by side, so that one
// lock cannot guard both. Threads that pass a lock to and fro fall into step: neither
// the code inside nor that outside is seen twice at once, and a sleeping waiter wakes
// only when its holder is well into the code outside.
func (h *holders) inStep(candidates []float64) bool {
	least := threshold.Major * floats.Sum(candidates)
	for pair, instants := range h.beside {
		if min(candidates[pair[0]], candidates[pair[1]]) > least &&
			instants > threshold.Marked*min(h.seen[pair[0]], h.seen[pair[1]]) {
			return true
		}
	}
	return false
}
