package blame

import "gonum.org/v1/gonum/floats"

// holders finds the code that runs under a lock. It is at work whenever others
// wait for the lock, and two threads are never in it at once.
type holders struct {
	during   []float64 // the weight of the waiters while a thread was at a node
	seen     []float64 // instants with a thread there
	together []float64 // instants with several
	last     []int     // the last step in which a thread was there, negated if several were
	steps    int
	waiting  float64
}

// exclusive is the share of instants at which code may be seen on two threads and
// still count as locked: samples are some microseconds apart.
const exclusive = 0.05

func newHolders(o *outline) *holders {
	return &holders{during: o.vector(), seen: o.vector(), together: o.vector(), last: make([]int, len(o.nodes))}
}

// step takes in one instant of the threads of one rank, each of the given weight.
func (h *holders) step(moves []move, weight float64) {
	var waiting float64
	for _, m := range moves {
		if m.stance == forLock {
			waiting += weight
		}
	}
	if waiting == 0 && h.waiting == 0 {
		return
	}
	h.steps, h.waiting = h.steps+1, h.waiting+waiting
	for _, m := range moves {
		switch {
		case m.stance != working:
		case h.last[m.node] == h.steps:
			h.together[m.node]++
			h.last[m.node] = -h.steps
		case h.last[m.node] != -h.steps:
			h.seen[m.node]++
			h.during[m.node] += waiting
			h.last[m.node] = h.steps
		}
	}
}

// weights says how the waiting divides among the holders. If they are hardly
// ever seen, the taking of the lock is itself the cost, and it returns the waits.
func (h *holders) weights(waits []float64) []float64 {
	alone := make([]float64, len(h.during))
	for id, during := range h.during {
		if h.together[id] <= exclusive*h.seen[id] {
			alone[id] = during
		}
	}
	switch {
	case floats.Sum(alone) >= h.waiting/3:
		return alone
	case floats.Sum(h.during) >= h.waiting/2: // several locks guard the same code
		return h.during
	}
	return waits
}
