package blame

// The method of Tallent, Adhianto and Mellor-Crummey. Each wait is blamed on its
// deepest balanced ancestor: a context of the user's that takes all workers the
// same time, so that they must be in step there. Within such a balance point the
// heaviest worker sets the pace, and the waste is its work minus the mean.
//
// Like is compared with like: first the threads of each rank, which makes one
// profile of the rank, and then the ranks.

import (
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/hpcimb/hpcimb/cct"
)

// estimate compares the work that sets a pace with the mean work. Its vectors
// have an exclusive value for each node.
type estimate struct {
	waste    float64
	pace     []float64
	mean     []float64
	variance []float64 // of the inclusive excess, pace minus mean; at the root, of the waste
	// moving is set if traces found more than profiles show, and says how the late worker changes.
	moving string
}

// newEstimate takes the pace from one of the given number of members.
func (a *analysis) newEstimate(pace, mean []float64, members float64) *estimate {
	e := &estimate{pace: pace, mean: mean, variance: a.scopes.vector()}
	pace, mean = a.scopes.inclusive(pace), a.scopes.inclusive(mean)
	if members <= 1 {
		return e
	}
	e.waste = max(pace[root]-mean[root], 0)
	for id := range e.variance {
		// The others of a host are sampled at the same instants, so their errors may not cancel.
		others, scale := (members*mean[id]-pace[id])/(members-1), 1-1/members
		e.variance[id] = (a.noise(pace[id]) + a.noise(others)) * scale * scale
	}
	return e
}

// spread returns an estimate that divides waste in proportion to some weights.
func (a *analysis) spread(waste float64, weights []float64) *estimate {
	e := &estimate{waste: waste, pace: slices.Clone(weights), mean: a.scopes.vector(), variance: a.scopes.vector()}
	if sum := floats.Sum(weights); sum > 0 {
		floats.Scale(waste/sum, e.pace)
	}
	for id, seconds := range a.scopes.inclusive(e.pace) {
		e.variance[id] = a.noise(seconds)
	}
	return e
}

// Lock waits are left out of these: they prove no imbalance, and are waste by themselves.
func forTeam(s cct.State) bool  { return forThreads(s) && s != cct.WaitLock }
func forRanks(s cct.State) bool { return !s.Useful() && s != cct.WaitLock }

func (a *analysis) fromProfiles() (*verdict, error) {
	v := &verdict{analysis: a, busy: a.rankWork}
	critical, err := a.criticalProfile()
	if err != nil {
		return nil, err
	}
	pace := a.scopes.vector()
	for _, c := range critical {
		if c.state.Useful() {
			pace[c.node] += c.seconds
		} else if c.state != cct.WaitLock {
			v.other = append(v.other, c)
		}
	}
	v.between = a.newEstimate(pace, a.rankMean, float64(len(a.ranks)))
	v.within = a.newEstimate(a.rankMean, a.mean(cct.State.Useful), float64(len(a.workers))/float64(len(a.ranks)))
	// Profiles do not tell who held a lock, only where it was waited for.
	waits := a.mean(isLockWait)
	v.lock = a.spread(floats.Sum(waits), waits)
	v.other = a.completeOther(v.other, a.elapsed-floats.Sum(pace)-v.lock.waste)
	return v, nil
}

// weight is a rank's share of the workers.
func (a *analysis) weight(rank int) float64 {
	return float64(len(a.ranks[rank])) / float64(len(a.workers))
}

// criticalProfile returns the profile that sets the pace of the ranks.
func (a *analysis) criticalProfile() ([]cell, error) {
	b, critical := a.amongRanks, a.scopes.newStateTable()
	if len(a.ranks) == 1 {
		err := a.eachRank(nil, rereadCost, a.summarise, func(buf *rankBuffer) { critical.addCells(buf.profile) })
		return critical.cells(1), err
	}
	b.findPoints()
	weigh := func(buf *rankBuffer) { b.weigh(buf.rank, buf.profile) }
	if err := a.eachRank(nil, rereadCost, a.summarise, weigh); err != nil {
		return nil, err
	}
	critical.addCells(b.remainder(nil))
	for _, c := range a.rankRest.cells(1 / b.members) {
		if b.allTie(&b.points[b.point[c.node]]) {
			critical.add(c.node, c.state, c.seconds)
		}
	}
	heaviest := b.heaviest()
	a.progress.expect(rereadCost * a.rowWork() * float64(len(heaviest)) / float64(len(a.ranks)))
	err := a.eachRank(heaviest, rereadCost, func(buf *rankBuffer) {
		a.summarise(buf)
		buf.profile = b.contribution(buf.profile[:0], buf.rank, buf.profile)
	}, func(buf *rankBuffer) { critical.addCells(buf.profile) })
	return critical.cells(1), err
}

// summarise makes the profile that stands for a rank: the work that sets its pace, and
// whatever else its first thread does besides waiting for the other threads.
func (a *analysis) summarise(buf *rankBuffer) {
	if buf.sums == nil {
		buf.sums = a.scopes.newSums()
	}
	buf.profile = buf.threads[0]
	if len(buf.threads) == 1 {
		return
	}
	if buf.balancer == nil {
		buf.balancer = a.newBalancer()
	}
	buf.composed = buf.balancer.compose(buf.composed[:0], buf.threads, buf.sums, forTeam)
	for _, c := range buf.threads[0] {
		if !c.state.Useful() && !forThreads(c.state) {
			buf.composed = append(buf.composed, c)
		}
	}
	buf.profile = buf.composed
}

// completeOther makes the cells add up to the given time. What they lack was
// spent with all threads of a rank waiting for each other.
func (a *analysis) completeOther(cells []cell, total float64) []cell {
	var sum, waits float64
	for _, c := range cells {
		sum += c.seconds
	}
	if sum > total {
		for i := range cells {
			cells[i].seconds *= max(total, 0) / sum
		}
		return cells
	}
	for id := range a.means {
		waits += a.means[id].sum(forTeam)
	}
	for id, states := range a.means {
		for state, seconds := range states {
			if forTeam(cct.State(state)) && seconds > 0 {
				cells = append(cells, cell{nodeID(id), cct.State(state), (total - sum) * seconds / waits})
			}
		}
	}
	return cells
}
