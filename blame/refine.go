package blame

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/hpcimb/hpcimb/cct"
	"github.com/hpcimb/hpcimb/internal/rules"
)

// rotatingShare is the share of steps with a new late worker, from which an imbalance rotates.
const rotatingShare = 0.3

// refine adds to the profiles' verdict what only traces show.
func (v *verdict) refine() error {
	g, err := v.newGrid()
	if err != nil {
		return err
	}
	t := g.newTraceAnalysis()
	if err := t.walk(); err != nil {
		return err
	}
	var threads, ranks legWork
	v.progress.expect(-legsCost / 2.0 * v.traceWork())
	if within, between := t.moreThan(v.within, t.threads), t.moreThan(v.between, t.ranks); within || between {
		v.progress.expect(legsCost * v.traceWork())
		if threads, ranks, err = t.addLegs(within, between); err != nil {
			return err
		}
	}
	v.path, v.busy, v.other, v.lock = t.criticalPath(), nil, nil, v.spread(0, v.scopes.vector())
	for _, instants := range t.worked {
		v.busy = append(v.busy, float64(instants)*v.period)
	}
	awaited := v.scopes.vector()
	v.within = v.divideLoss(t, t.threads, threads, v.within, awaited)
	v.between = v.divideLoss(t, t.ranks, ranks, v.between, awaited)
	v.dependency = v.spread(floats.Sum(awaited), awaited)
	// A lock that is fought over wastes time even at instants when its holder is not seen at work.
	lock := v.lock.waste
	for _, c := range t.idle.cells(v.period / float64(len(v.workers))) {
		if c.state == cct.WaitLock {
			lock += c.seconds
		} else {
			v.other = append(v.other, c)
		}
	}
	weights := v.mean(isLockWait)
	if holders := t.locks.weights(v.scopes.oneLock(weights)); holders != nil {
		weights, v.holdersSeen = holders, true
	}
	v.lock = v.spread(lock, weights)
	v.divideWaste(t)
	return nil
}

func imbalanceOf(w *walker) float64 { return w.imbalance }

// moreThan reports whether a level's path places more imbalance than profiles do.
// If it does not, the profiles are more exact, since their times come from clocks and not from counting samples.
func (t *traceAnalysis) moreThan(profiles *estimate, l *level) bool {
	const surplus = 0.05 // of the profiles' waste
	return l.sum(t.period, imbalanceOf)-profiles.waste > max(minFindingShare*t.measured/2, surplus*profiles.waste)
}

// divideLoss divides all that a level lost while some member worked. It returns the
// imbalance, and adds the rest to the verdict and to awaited.
func (v *verdict) divideLoss(t *traceAnalysis, l *level, p legWork, e *estimate, awaited []float64) *estimate {
	placed, variance := l.sum(v.period, imbalanceOf), l.variance(v.period, (*walker).totalVariance)
	var lost [numWaitKinds]float64
	for s := range numWaitKinds {
		lost[s] = l.sum(v.period, func(w *walker) float64 { return w.lost[s] })
	}
	// A rank whose waste among threads only traces show looks light in the profiles.
	// That must not count again between ranks.
	if l == t.ranks && v.within.moving != "" {
		e.waste = min(e.waste, floats.Sum(lost[:]))
	}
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
		s := cause{node: v.enclosing(l.syncs, unplaced), waste: unplaced, kind: Unresolved,
			variance: l.variance(v.period, func(w *walker) float64 { return w.noise })}
		if l == t.ranks {
			s.between = unplaced
		}
		v.unresolved = append(v.unresolved, s)
	}

	unclear := l.sum(v.period, func(w *walker) float64 { return w.unclear })
	v.unaligned += unclear
	rest := max(floats.Sum(lost[:])-e.waste-unplaced, 0)
	// A member that waits for a peer or a lock, or is occupied, makes the others wait for the team later. So those
	// direct losses are scaled up to cover the rest of the lost time, but at most doubled.
	scale := 1.0
	if direct := lost[forPeer] + lost[forLock] + lost[occupied]; direct > 0 {
		scale = min(max(rest-unclear, 0)/direct, 2)
	}
	lock := min(lost[forLock]*max(scale, 1), rest)
	dependency := min(lost[forPeer]*scale, rest-lock)
	v.lock.waste += lock
	if sum := floats.Sum(l.awaited); sum > 0 {
		floats.AddScaled(awaited, dependency/sum, l.awaited)
	}
	v.addNonWork(l, rest-lock-dependency)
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

// addNonWork puts what is left down to what members were busy with, and only then to their waits.
func (v *verdict) addNonWork(l *level, seconds float64) {
	for _, idle := range []bool{false, true} {
		var sum float64
		for _, c := range l.nonWork {
			if c.state.Idle() == idle {
				sum += c.seconds
			}
		}
		taken := min(seconds, sum)
		for _, c := range l.nonWork {
			if c.state.Idle() == idle && taken > 0 {
				v.other = append(v.other, cell{c.node, c.state, c.seconds * taken / sum})
			}
		}
		seconds -= taken
	}
}

func (l *level) trend() string {
	var changes, chances int
	for _, w := range l.walkers {
		if w != nil {
			changes, chances = changes+w.jumps, chances+w.steps
		}
	}
	if float64(changes) > rotatingShare*float64(chances) && changes > 2 {
		return Rotating
	}
	return Drifting
}

// enclosing returns the deepest node that holds most of some waits, and enough
// work to have caused them: their balance point.
func (a *analysis) enclosing(waits []float64, waste float64) nodeID {
	const most = 0.75
	waits, work := a.scopes.inclusive(waits), a.scopes.inclusive(a.mean(cct.State.Useful))
	// Threads that have ended, or that wait for the next region, wait for the code at large.
	located := waits[root]
	for _, child := range a.scopes.nodes[root].Children {
		if a.scopes.nodes[child].Library != rules.User {
			located -= waits[child]
		}
	}
	at := root
	for id, n := range a.scopes.nodes {
		holds := waits[id] > most*located && waits[id] > 0 || n.Parent == root && work[id] > most*work[root]
		if n.Parent == at && n.Library == rules.User && holds && work[id] >= waste {
			at = nodeID(id)
		}
	}
	return at
}
