package blame

import (
	"math"
	"slices"

	"github.com/hpcimb/hpcimb/cct"
	"github.com/hpcimb/hpcimb/internal/rules"
)

// balancer finds the balance points of one team at a time, and the profile that sets its
// pace: within each point, that of its heaviest member. It must see the members three
// times, in gather, weigh and contribution; compose does it all for a team that is in memory.
type balancer struct {
	*analysis
	members float64
	nodes   []moments
	seen    []bool
	touched []nodeID // parents first
	point   []int32  // for each touched node, the one of points that it belongs to
	points  []balancePoint
	own     []float64 // for each of points, of the member at hand
}

type moments struct {
	sum, squares float64 // of the members' inclusive times
	idle, work   float64 // exclusive, summed over the members; findPoints passes idle time up to its point
}

// balancePoint describes a node without the balance points below it.
type balancePoint struct {
	node     nodeID
	blame    float64 // the members' mean idleness
	meanWork float64
	most     float64
	heaviest []int32 // more than one in a tie
}

func (a *analysis) newBalancer() *balancer {
	n := len(a.scopes.nodes)
	return &balancer{analysis: a, nodes: make([]moments, n), seen: make([]bool, n), point: make([]int32, n)}
}

// gather takes in a member's profile, and its sums in any state.
func (b *balancer) gather(profile []cell, s *sums, idle func(cct.State) bool) {
	b.members++
	nodes, seen, values, isIdle := b.nodes, b.seen, s.values, tabulate(idle)
	for _, id := range s.touched {
		if !seen[id] {
			seen[id], b.touched = true, append(b.touched, id)
		}
		n, seconds := &nodes[id], values[id]
		n.sum, n.squares = n.sum+seconds, n.squares+seconds*seconds
	}
	for _, c := range profile {
		if isIdle[c.state] {
			nodes[c.node].idle += c.seconds
		} else if c.state.Useful() {
			nodes[c.node].work += c.seconds
		}
	}
}

// gatherAll starts on another team, and finds its points.
func (b *balancer) gatherAll(team [][]cell, s *sums, idle func(cct.State) bool) {
	for _, id := range b.touched {
		b.nodes[id], b.seen[id] = moments{}, false
	}
	b.members, b.touched = 0, b.touched[:0]
	for _, profile := range team {
		s.load(profile, anyState)
		b.gather(profile, s, idle)
	}
	b.findPoints()
}

// balanced allows for sampling noise, and for a little real difference. But a node whose
// waits are less than its unevenness is not evened out by them, and is waited for elsewhere.
func (b *balancer) balanced(id nodeID, blame float64) bool {
	const sigmas, slack = 2, 0.02
	mean := b.nodes[id].sum / b.members
	deviation := math.Sqrt(max(b.nodes[id].squares/b.members-mean*mean, 0))
	return deviation <= min(mean/4, blame) && deviation <= sigmas*math.Sqrt(b.noise(mean))+slack*mean &&
		b.scopes.nodes[id].Library == rules.User
}

// findPoints gives each node that the members touch its balance point.
func (b *balancer) findPoints() {
	parents := b.scopes.parents
	blame := map[nodeID]float64{}
	for _, id := range slices.Backward(b.touched) {
		switch idle := b.nodes[id].idle; {
		case idle == 0:
		case id == root || b.balanced(id, idle/b.members):
			blame[id] = idle / b.members
		default:
			b.nodes[parents[id]].idle += idle
		}
	}
	b.points = b.points[:0]
	for id := range blame {
		b.point[id] = -1
	}
	for _, id := range b.touched {
		if id == root || b.point[id] < 0 {
			b.point[id], b.points = int32(len(b.points)), append(b.points, balancePoint{node: id, blame: blame[id]})
		} else {
			b.point[id] = b.point[parents[id]]
		}
		b.points[b.point[id]].meanWork += b.nodes[id].work / b.members
	}
	b.own = slices.Grow(b.own[:0], len(b.points))[:len(b.points)]
}

// weigh sees at which points a member is the heaviest so far. Members come in order.
func (b *balancer) weigh(member int, profile []cell) {
	const tie = 1e-9
	own, point := b.own, b.point
	clear(own)
	for _, c := range profile {
		if c.state.Useful() {
			own[point[c.node]] += c.seconds
		}
	}
	for i, work := range own {
		if p := &b.points[i]; work > p.most+tie {
			p.most, p.heaviest = work, append(p.heaviest[:0], int32(member))
		} else if work >= p.most-tie {
			p.heaviest = append(p.heaviest, int32(member))
		}
	}
}

// allTie reports whether a point's pace is simply the mean, as it is where nobody works.
// Nobody contributes there, which saves reading every member again.
func (b *balancer) allTie(p *balancePoint) bool { return len(p.heaviest) == int(b.members) }

// heaviest lists the members that contribute at some point.
func (b *balancer) heaviest() (members []int) {
	chosen := make([]bool, int(b.members))
	for _, p := range b.points {
		if b.allTie(&p) {
			continue
		}
		for _, m := range p.heaviest {
			chosen[m] = true
		}
	}
	for m, is := range chosen {
		if is {
			members = append(members, m)
		}
	}
	return members
}

// contribution appends a member's part in the pace. Where the others wait less than
// the difference, the heaviest counts only as far as they do.
func (b *balancer) contribution(pace []cell, member int, profile []cell) []cell {
	at, shares, weight := int32(-1), 0.0, 0.0
	for _, c := range profile {
		if b.point[c.node] != at {
			at = b.point[c.node]
			p := &b.points[at]
			shares, weight = 0, p.weight()
			if _, ok := slices.BinarySearch(p.heaviest, int32(member)); ok && !b.allTie(p) {
				shares = float64(len(p.heaviest))
			}
		}
		if shares == 0 {
			continue
		}
		c.seconds /= shares
		if c.state.Useful() {
			c.seconds *= weight
		}
		pace = append(pace, c)
	}
	return pace
}

// remainder appends the mean work that makes up for what the heaviest do not count for.
func (b *balancer) remainder(pace []cell) []cell {
	for _, id := range b.touched {
		p, weight := &b.points[b.point[id]], 0.0
		if !b.allTie(p) {
			weight = p.weight()
		}
		if work := b.nodes[id].work; weight < 1 && work > 0 {
			pace = append(pace, cell{id, cct.Working, (1 - weight) * work / b.members})
		}
	}
	return pace
}

// compose appends the work that sets a team's pace.
func (b *balancer) compose(pace []cell, team [][]cell, s *sums, idle func(cct.State) bool) []cell {
	b.gatherAll(team, s, idle)
	for m, profile := range team {
		b.weigh(m, profile)
	}
	pace = b.remainder(pace)
	for _, m := range b.heaviest() {
		pace = b.contribution(pace, m, team[m])
	}
	return slices.DeleteFunc(pace, func(c cell) bool { return !c.state.Useful() })
}

func (p *balancePoint) weight() float64 {
	if excess := p.most - p.meanWork; excess > p.blame {
		return p.blame / excess
	}
	return 1
}
