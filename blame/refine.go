package blame

import (
	"maps"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/hpcimb/hpcimb/cct"
)

// rotation is the share of steps with a new late worker, from which an imbalance rotates.
const rotation = 0.3

// refine adds to the profiles' verdict what only traces show.
func (v *verdict) refine(progress func(float64)) error {
	g, err := v.newGrid()
	if err != nil {
		return err
	}
	t := g.newTracer()
	if err := g.sweep(func(done float64) { progress(done / 2) }, t.walk); err != nil {
		return err
	}
	for _, w := range slices.Concat(t.threads.walkers, t.ranks.walkers) {
		if w != nil {
			w.finish(g.instants)
		}
	}
	threads, ranks := t.newPacer(t.threads), t.newPacer(t.ranks)
	if t.moreThan(v.within, t.threads) || t.moreThan(v.between, t.ranks) {
		err = g.sweep(func(done float64) { progress(0.5 + done/2) }, func(instant int, row []glimpse) { t.addLegs(threads, ranks, instant, row) })
		if err != nil {
			return err
		}
	}
	v.busy, v.other, v.lock = t.busy, nil, v.spread(0, v.outline.vector())
	awaited := v.outline.vector()
	v.within = v.settle(t, t.threads, threads, v.within, awaited)
	v.between = v.settle(t, t.ranks, ranks, v.between, awaited)
	v.dependency = v.spread(floats.Sum(awaited), awaited)
	// A lock that is fought over wastes time even at instants when its holder is not seen at work.
	lock := v.lock.waste
	for _, seen := range sorted(t.idle) {
		if seconds := t.idle[seen] * v.period; seen.state == cct.WaitLock {
			lock += seconds
		} else {
			v.other = append(v.other, cell{seen.node, seen.state, seconds})
		}
	}
	weights := v.mean(isLockWait)
	if holders := t.locks.weights(v.outline.oneLock(weights)); holders != nil {
		weights, v.holdersSeen = holders, true
	}
	v.lock = v.spread(lock, weights)
	return nil
}

func sorted(weights map[glimpse]float64) []glimpse {
	return slices.SortedFunc(maps.Keys(weights), func(x, y glimpse) int {
		return int(x.node-y.node)*int(cct.NumStates) + int(x.state) - int(y.state)
	})
}

func imbalanceOf(w *walker) float64 { return w.imbalance }

// moreThan reports whether a level's path places more imbalance than profiles do.
// If it does not, the profiles are the better witness: clocks weigh them.
func (t *tracer) moreThan(profiles *estimate, l *level) bool {
	return l.sum(t.period, imbalanceOf)-profiles.waste > max(material*t.elapsed/2, profiles.waste/20)
}

// settle divides all that a level lost while some member worked. It returns the
// imbalance, and adds the rest to the verdict and to awaited.
func (v *verdict) settle(t *tracer, l *level, p *pacer, e *estimate, awaited []float64) *estimate {
	placed, variance := l.sum(v.period, imbalanceOf), l.variance(v.period, (*walker).doubt)
	if t.moreThan(e, l) {
		e = v.newEstimate(p.pace, p.mean, l.members)
		e.waste, e.variance[root], e.moving = placed, variance, l.trend()
	} else if math.Abs(placed-e.waste) < e.waste/10 { // the traces know how few edges the work has
		e.variance[root] = min(e.variance[root], 2*variance+(placed-e.waste)*(placed-e.waste))
	}
	unplaced := max(placed+l.sum(v.period, func(w *walker) float64 { return w.unplaced })-e.waste, 0)
	if l == t.threads {
		unplaced = max(unplaced-v.waking(), 0)
	}
	if unplaced > 0 {
		s := suspect{node: v.enclosing(l.syncs, unplaced), waste: unplaced, kind: Unresolved,
			variance: l.variance(v.period, func(w *walker) float64 { return w.noise })}
		if l == t.ranks {
			s.between = unplaced
		}
		v.unresolved = append(v.unresolved, s)
	}

	var lost [stances]float64
	for s := range stances {
		lost[s] = l.sum(v.period, func(w *walker) float64 { return w.lost[s] })
	}
	unclear := l.sum(v.period, func(w *walker) float64 { return w.unclear })
	v.unaligned += unclear
	rest := max(floats.Sum(lost[:])-e.waste-unplaced, 0)
	// Waits for the team are the echo of the other losses, and are divided as those are.
	echo := 1.0
	if causes := lost[forPeer] + lost[forLock] + lost[occupied]; causes > 0 {
		echo = min(max(rest-unclear, 0)/causes, 2)
	}
	lock := min(lost[forLock]*max(echo, 1), rest)
	dependency := min(lost[forPeer]*echo, rest-lock)
	v.lock.waste += lock
	if sum := floats.Sum(l.awaited); sum > 0 {
		floats.AddScaled(awaited, dependency/sum, l.awaited)
	}
	v.addMishaps(l, rest-lock-dependency)
	return e
}

// waking is what teams lose because a sleeping thread takes a while to run again.
// The last to arrive at a barrier does not sleep, starts early, and waits that much
// longer at the next; in brief steps samples cannot tell this from imbalance.
func (a *analysis) waking() (seconds float64) {
	for r, workers := range a.ranks {
		for _, w := range workers {
			seconds += a.weight(r) * a.workers[w].Waking.Seconds() / float64(max(len(workers)-1, 1))
		}
	}
	return seconds
}

// addMishaps puts what is left down to what members were busy with, and only then to their waits.
func (v *verdict) addMishaps(l *level, seconds float64) {
	keys := sorted(l.mishaps)
	for _, idle := range []bool{false, true} {
		var sum float64
		for _, seen := range keys {
			if seen.state.Idle() == idle {
				sum += l.mishaps[seen] * v.period
			}
		}
		taken := min(seconds, sum)
		for _, seen := range keys {
			if seen.state.Idle() == idle && taken > 0 {
				v.other = append(v.other, cell{seen.node, seen.state, l.mishaps[seen] * v.period * taken / sum})
			}
		}
		seconds -= taken
	}
}

func (l *level) trend() string {
	var changes, chances int
	for _, w := range l.walkers {
		if w != nil {
			changes, chances = changes+w.jumps, chances+len(w.legs)
		}
	}
	if float64(changes) > rotation*float64(chances) && changes > 2 {
		return Rotating
	}
	return Drifting
}

// enclosing returns the deepest node that holds most of some waits, and enough
// work to have caused them: their balance point.
func (a *analysis) enclosing(waits []float64, waste float64) nodeID {
	waits, work := a.outline.inclusive(waits), a.outline.inclusive(a.mean(cct.State.Useful))
	// Threads that have ended, or that wait for the next region, wait for the code at large.
	located := waits[root]
	for _, child := range a.outline.nodes[root].children {
		if a.outline.nodes[child].library != user {
			located -= waits[child]
		}
	}
	at := root
	for id, n := range a.outline.nodes {
		holds := waits[id] > 0.75*located && waits[id] > 0 || n.parent == root && work[id] > 0.75*work[root]
		if n.parent == at && n.library == user && holds && work[id] >= waste {
			at = nodeID(id)
		}
	}
	return at
}
