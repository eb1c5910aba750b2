package blame

// The method of Tallent, Adhianto and Mellor-Crummey. Each wait is blamed on its
// deepest balanced ancestor: a context of the user's that takes all workers the
// same time, so that they must be in step there. Within such a balance point the
// heaviest worker sets the pace, and the waste is its work minus the mean.
//
// Like is compared with like: first the threads of each rank, which makes one
// profile of the rank, and then the ranks.

import (
	"math"
	"slices"

	"github.com/hpcimb/hpcimb/cct"
)

// estimate compares the work that sets the pace of a run with the mean work.
// Its vectors have an exclusive value for each node.
type estimate struct {
	waste    float64
	pace     []float64
	mean     []float64
	variance []float64 // of the inclusive excess, pace minus mean
	other    []cell    // what the pace-setter did besides work
}

// profiles yields the cells of one member of a group.
type profiles func(member int) ([]cell, error)

func (a *analysis) fromProfiles(cells profiles) (*estimate, error) {
	o := a.outline
	threads, ranks := a.newBalancer(), a.newBalancer()
	critical, err := ranks.compose(len(a.ranks), func(r int) ([]cell, error) {
		return a.rankProfile(threads, a.ranks[r], cells)
	}, func(s cct.State) bool { return !s.Useful() })
	if err != nil {
		return nil, err
	}
	e := &estimate{pace: o.vector(), mean: a.mean(cct.State.Useful), variance: o.vector()}
	for _, c := range critical {
		if c.state.Useful() {
			e.pace[c.node] += c.seconds
		} else {
			e.other = append(e.other, c)
		}
	}
	pace, mean, n := o.inclusive(e.pace), o.inclusive(e.mean), float64(len(a.workers))
	e.waste = max(pace[root]-mean[root], 0)
	for id := range e.variance {
		rest := max(n*mean[id]-pace[id], 0) / max(n-1, 1)
		e.variance[id] = (a.noise(pace[id])*(n-1)*(n-1) + a.noise(rest)*(n-1)) / (n * n)
	}
	e.other = a.completeOther(e.other, a.elapsed-pace[root])
	return e, nil
}

// rankProfile stands for a rank: the work that sets its pace, and whatever else
// its first thread does besides waiting for the other threads.
func (a *analysis) rankProfile(b *balancer, workers []int, cells profiles) ([]cell, error) {
	loaded := make([][]cell, len(workers))
	for i, w := range workers {
		var err error
		if loaded[i], err = cells(w); err != nil {
			return nil, err
		}
	}
	if len(loaded) == 1 {
		return loaded[0], nil
	}
	critical, err := b.compose(len(loaded), func(i int) ([]cell, error) { return loaded[i], nil }, forThreads)
	critical = slices.DeleteFunc(critical, func(c cell) bool { return !c.state.Useful() })
	for _, c := range loaded[0] {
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
		waits += a.means[id].sum(forThreads)
	}
	for id, states := range a.means {
		for state, seconds := range states {
			if forThreads(cct.State(state)) && seconds > 0 {
				cells = append(cells, cell{nodeID(id), cct.State(state), (total - sum) * seconds / waits})
			}
		}
	}
	return cells
}

// balancer finds the balance points of one group at a time.
type balancer struct {
	*analysis
	sums    *sums
	nodes   []balance
	touched []nodeID
}

type balance struct {
	seen         bool
	sum, squares float64 // of the members' inclusive times
	idle, work   float64 // exclusive, summed over the members
	point        nodeID  // the balance point that it belongs to

	// Of a balance point, without those below it:
	blame    float64 // the members' mean idleness
	meanWork float64
	own      float64 // the work of the member at hand
	most     float64
	heaviest int
}

func (a *analysis) newBalancer() *balancer {
	return &balancer{analysis: a, sums: a.outline.newSums(), nodes: make([]balance, len(a.outline.nodes))}
}

// balanced allows for sampling noise, and for a little real difference.
func (b *balancer) balanced(id nodeID, members float64) bool {
	const sigmas, slack = 2, 0.02
	mean := b.nodes[id].sum / members
	deviation := math.Sqrt(max(b.nodes[id].squares/members-mean*mean, 0))
	return b.outline.nodes[id].library == user && deviation <= min(sigmas*math.Sqrt(b.noise(mean))+slack*mean, mean/4)
}

// findPoints gives each node that the members touch its balance point.
func (b *balancer) findPoints(members int, cells profiles, idle func(cct.State) bool) error {
	for _, id := range b.touched {
		b.nodes[id] = balance{}
	}
	b.touched = b.touched[:0]
	for m := range members {
		profile, err := cells(m)
		if err != nil {
			return err
		}
		b.sums.load(profile, anyState)
		for _, id := range b.sums.touched {
			n, seconds := &b.nodes[id], b.sums.values[id]
			if !n.seen {
				n.seen, b.touched = true, append(b.touched, id)
			}
			n.sum, n.squares = n.sum+seconds, n.squares+seconds*seconds
		}
		for _, c := range profile {
			if idle(c.state) {
				b.nodes[c.node].idle += c.seconds
			} else if c.state.Useful() {
				b.nodes[c.node].work += c.seconds
			}
		}
	}
	count := float64(members)
	assign := func(isPoint func(nodeID) bool) {
		for _, id := range b.touched {
			if b.nodes[id].point = id; id != root && !isPoint(id) {
				b.nodes[id].point = b.nodes[b.outline.nodes[id].parent].point
			}
		}
	}
	assign(func(id nodeID) bool { return b.balanced(id, count) })
	for _, id := range b.touched {
		b.nodes[b.nodes[id].point].blame += b.nodes[id].idle / count
	}
	assign(func(id nodeID) bool { return b.nodes[id].blame > 0 })
	for _, id := range b.touched {
		b.nodes[b.nodes[id].point].meanWork += b.nodes[id].work / count
	}
	return nil
}

// compose returns the profile that sets a group's pace: within each balance
// point, that of its heaviest member. Where the others wait less than the
// difference, the heaviest counts only as far as they do.
func (b *balancer) compose(members int, cells profiles, idle func(cct.State) bool) ([]cell, error) {
	if members == 1 {
		return cells(0)
	}
	if err := b.findPoints(members, cells, idle); err != nil {
		return nil, err
	}
	points := slices.DeleteFunc(slices.Clone(b.touched), func(id nodeID) bool { return b.nodes[id].point != id })
	for m := range members {
		profile, err := cells(m)
		if err != nil {
			return nil, err
		}
		for _, c := range profile {
			if c.state.Useful() {
				b.nodes[b.nodes[c.node].point].own += c.seconds
			}
		}
		for _, id := range points {
			if p := &b.nodes[id]; p.own > p.most {
				p.most, p.heaviest = p.own, m
			}
			b.nodes[id].own = 0
		}
	}
	var critical []cell
	var heaviest []int
	for _, id := range b.touched {
		n := &b.nodes[id]
		if weight := b.nodes[n.point].weight(); weight < 1 && n.work > 0 {
			critical = append(critical, cell{id, cct.Working, (1 - weight) * n.work / float64(members)})
		}
		if n.point == id {
			heaviest = append(heaviest, n.heaviest)
		}
	}
	slices.Sort(heaviest)
	for _, m := range slices.Compact(heaviest) {
		profile, err := cells(m)
		if err != nil {
			return nil, err
		}
		for _, c := range profile {
			if p := &b.nodes[b.nodes[c.node].point]; p.heaviest == m {
				if c.state.Useful() {
					c.seconds *= p.weight()
				}
				critical = append(critical, c)
			}
		}
	}
	return critical, nil
}

func (p *balance) weight() float64 {
	if excess := p.most - p.meanWork; excess > p.blame {
		return p.blame / excess
	}
	return 1
}
