package blame

import (
	"math"
	"slices"

	"github.com/hpcimb/hpcimb/cct"
)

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
	heaviest []int // more than one in a tie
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
			const tie = 1e-9
			if p := &b.nodes[id]; p.own > p.most+tie {
				p.most, p.heaviest = p.own, append(p.heaviest[:0], m)
			} else if p.own >= p.most-tie {
				p.heaviest = append(p.heaviest, m)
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
			heaviest = append(heaviest, n.heaviest...)
		}
	}
	slices.Sort(heaviest)
	for _, m := range slices.Compact(heaviest) {
		profile, err := cells(m)
		if err != nil {
			return nil, err
		}
		for _, c := range profile {
			p := &b.nodes[b.nodes[c.node].point]
			if _, ok := slices.BinarySearch(p.heaviest, m); !ok {
				continue
			}
			if c.seconds /= float64(len(p.heaviest)); c.state.Useful() {
				c.seconds *= p.weight()
			}
			critical = append(critical, c)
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
