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
	e := &estimate{pace: pace, mean: mean, variance: a.outline.vector()}
	pace, mean = a.outline.inclusive(pace), a.outline.inclusive(mean)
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
	e := &estimate{waste: waste, pace: slices.Clone(weights), mean: a.outline.vector(), variance: a.outline.vector()}
	if sum := floats.Sum(weights); sum > 0 {
		floats.Scale(waste/sum, e.pace)
	}
	for id, seconds := range a.outline.inclusive(e.pace) {
		e.variance[id] = a.noise(seconds)
	}
	return e
}

// profiles yields the cells of one member of a group.
type profiles func(member int) ([]cell, error)

// Lock waits are left out of these: they prove no imbalance, and are waste by themselves.
func forTeam(s cct.State) bool  { return forThreads(s) && s != cct.WaitLock }
func forRanks(s cct.State) bool { return !s.Useful() && s != cct.WaitLock }

func (a *analysis) fromProfiles() (*verdict, error) {
	v := &verdict{analysis: a, busy: make([]float64, len(a.ranks))}
	threads, rankMean, counted := a.newBalancer(), a.outline.vector(), make([]bool, len(a.ranks))
	critical, err := a.newBalancer().compose(len(a.ranks), func(r int) ([]cell, error) {
		cells, err := a.rankProfile(threads, r)
		for _, c := range cells {
			if !counted[r] && c.state.Useful() {
				rankMean[c.node] += c.seconds * a.weight(r)
				v.busy[r] += c.seconds
			}
		}
		counted[r] = true
		return cells, err
	}, forRanks)
	if err != nil {
		return nil, err
	}
	pace := a.outline.vector()
	for _, c := range critical {
		if c.state.Useful() {
			pace[c.node] += c.seconds
		} else if c.state != cct.WaitLock {
			v.other = append(v.other, c)
		}
	}
	v.between = a.newEstimate(pace, rankMean, float64(len(a.ranks)))
	v.within = a.newEstimate(rankMean, a.mean(cct.State.Useful), float64(len(a.workers))/float64(len(a.ranks)))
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

func (a *analysis) threadProfiles(rank int) (profiles, error) {
	loaded := make([][]cell, len(a.ranks[rank]))
	for i, w := range a.ranks[rank] {
		var err error
		if loaded[i], err = a.cells(w); err != nil {
			return nil, err
		}
	}
	return func(i int) ([]cell, error) { return loaded[i], nil }, nil
}

// rankProfile stands for a rank: the work that sets its pace, and whatever else
// its first thread does besides waiting for the other threads.
func (a *analysis) rankProfile(b *balancer, rank int) ([]cell, error) {
	if len(a.ranks[rank]) == 1 {
		return a.cells(a.ranks[rank][0])
	}
	threads, err := a.threadProfiles(rank)
	if err != nil {
		return nil, err
	}
	critical, err := b.compose(len(a.ranks[rank]), threads, forTeam)
	critical = slices.DeleteFunc(critical, func(c cell) bool { return !c.state.Useful() })
	first, _ := threads(0)
	for _, c := range first {
		if !c.state.Useful() && !forThreads(c.state) {
			critical = append(critical, c)
		}
	}
	return critical, err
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
