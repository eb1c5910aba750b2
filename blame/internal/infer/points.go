package infer

// The method of Tallent, Adhianto and Mellor-Crummey. Each wait is blamed on its deepest balanced ancestor: a context
// of the user's that takes all workers the same time, so that they must be in step there. Such a balance point, less
// those below it, is a phase.

import (
	"math"
	"slices"

	"github.com/hpcimb/hpcimb/blame/internal/replay"
	"github.com/hpcimb/hpcimb/blame/internal/survey"
	"github.com/hpcimb/hpcimb/blame/internal/threshold"
	"github.com/hpcimb/hpcimb/cct"
	"github.com/hpcimb/hpcimb/internal/rules"
)

// balancer judges the profiles of one team at a time. It must see the members in gather and then in weigh, and the
// late ones once more in addPace.
type balancer struct {
	*survey.Survey
	weights []float64
	nodes   []moments
	touched []survey.Node // parents first
	sum     *survey.Table
	mean    []survey.Cell
	point   []int32 // for each touched node, the one of points that it belongs to
	points  []balancePoint
	phases  []phase // of the points
	pace    *survey.Table
}

type moments struct {
	seen         bool
	sum, squares float64 // of the members' inclusive times
	idle         float64 // exclusive, summed over the members; findPoints passes it up to its point
}

type balancePoint struct {
	node  survey.Node
	blame float64 // the members' mean idleness
	kept  float64 // the share of its unevenness that this idleness proves
	late  []int
}

// start begins on a team whose members have the given shares. The balancer may be nil.
func (b *balancer) start(s *survey.Survey, weights []float64) *balancer {
	if b == nil {
		b = &balancer{Survey: s, nodes: make([]moments, len(s.Scopes.Nodes)), point: make([]int32, len(s.Scopes.Nodes))}
	}
	for _, id := range b.touched {
		b.nodes[id] = moments{}
	}
	b.weights, b.touched, b.sum = weights, b.touched[:0], s.Scopes.NewTable()
	return b
}

func (b *balancer) gather(member int, profile []survey.Cell, idle func(cct.State) bool) {
	b.Scopes.EachInclusive(profile, func(id survey.Node, seconds float64) {
		n := &b.nodes[id]
		if !n.seen {
			n.seen, b.touched = true, append(b.touched, id)
		}
		n.sum, n.squares = n.sum+seconds, n.squares+seconds*seconds
	})
	for _, c := range profile {
		if idle(c.State) {
			b.nodes[c.Node].idle += c.Seconds
		}
	}
	b.sum.AddCells(profile, b.weights[member])
}

// balanced allows for sampling noise, and for a little real difference. But a node whose
// waits are less than its unevenness is not evened out by them, and is waited for elsewhere.
func (b *balancer) balanced(id survey.Node, blame float64) bool {
	members := float64(len(b.weights))
	mean := b.nodes[id].sum / members
	deviation := math.Sqrt(max(b.nodes[id].squares/members-mean*mean, 0))
	return deviation <= min(threshold.Marked*mean, blame) && b.Scopes.Nodes[id].Library == rules.User &&
		!threshold.Significant(deviation-threshold.Negligible*mean, b.Noise(mean), 1)
}

// findPoints gives each node that the members touch its balance point.
func (b *balancer) findPoints() {
	parents, blame := b.Scopes.Parents, map[survey.Node]float64{}
	for _, id := range slices.Backward(b.touched) {
		switch idle := b.nodes[id].idle / float64(len(b.weights)); {
		case id == survey.Root || idle > 0 && b.balanced(id, idle):
			blame[id] = idle
		default:
			b.nodes[parents[id]].idle += b.nodes[id].idle
		}
	}
	b.mean, b.points, b.phases = b.sum.Cells(), nil, nil
	for _, id := range b.touched {
		b.point[id] = b.point[parents[id]]
		if idle, ok := blame[id]; ok {
			b.point[id], b.points = int32(len(b.points)), append(b.points, balancePoint{node: id, blame: idle})
			b.phases = append(b.phases, phase{work: make([]float64, len(b.weights))})
		}
	}
}

// weigh notes a member's work at each point. Several members may be weighed at once.
func (b *balancer) weigh(member int, profile []survey.Cell) {
	for _, c := range profile {
		if c.State.Useful() {
			b.phases[b.point[c.Node]].work[member] += c.Seconds
		}
	}
}

// judge returns the waste, and the members that are late somewhere. Where the others wait less than the difference, the
// heaviest counts only as far as they do, and the mean for the rest.
func (b *balancer) judge() (waste float64, members []int) {
	for i, p := range b.points {
		b.phases[i], b.points[i].kept = newPhase(int32(p.node), b.phases[i].work, b.weights, p.blame)
	}
	windows(b.phases, b.weights, func(w *replay.Window, first int) {
		outcome := w.Judge()
		waste += outcome.Waste()
		for k, phase := range w.Phases {
			if p := &b.points[first+k]; p.kept > 0 {
				p.late = late(outcome, phase)
				members = append(members, p.late...)
			}
		}
	})
	b.pace = b.Scopes.NewTable()
	for _, c := range b.mean {
		if kept := b.points[b.point[c.Node]].kept; kept < 1 {
			b.pace.Add(c.Node, c.State, (1-kept)*c.Seconds)
		}
	}
	return waste, slices.Compact(slices.Sorted(slices.Values(members)))
}

func (b *balancer) addPace(member int, profile []survey.Cell) {
	for _, c := range profile {
		p := &b.points[b.point[c.Node]]
		if _, isLate := slices.BinarySearch(p.late, member); isLate {
			b.pace.Add(c.Node, c.State, c.Seconds*p.kept/float64(len(p.late)))
		}
	}
}

// gatherAll finds the points of a rank's threads, which are all in memory.
func (b *balancer) gatherAll(threads [][]survey.Cell) {
	for m, profile := range threads {
		b.gather(m, profile, survey.ForThreads)
	}
	b.findPoints()
}

// pools divides the useful part of a pace and of the mean by point.
func (b *balancer) pools(pace []survey.Cell) []survey.Pool {
	pools := make([]survey.Pool, len(b.points))
	for i, p := range b.points {
		pools[i].Site = int32(p.node)
	}
	for _, c := range useful(slices.Clone(pace)) {
		pools[b.point[c.Node]].Pace = append(pools[b.point[c.Node]].Pace, c)
		pools[b.point[c.Node]].Excess += c.Seconds
	}
	for _, c := range useful(slices.Clone(b.mean)) {
		pools[b.point[c.Node]].Mean = append(pools[b.point[c.Node]].Mean, c)
		pools[b.point[c.Node]].Excess -= c.Seconds
	}
	return pools
}

func (b *balancer) windows(visit func(*replay.Window, survey.Scales)) error {
	windows(b.phases, b.weights, func(w *replay.Window, _ int) { visit(w, survey.Once) })
	return nil
}

// useful deletes the other cells.
func useful(cells []survey.Cell) []survey.Cell {
	return slices.DeleteFunc(cells, func(c survey.Cell) bool { return !c.State.Useful() })
}
