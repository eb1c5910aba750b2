package tasks

import (
	"cmp"
	"slices"
	"time"
)

// Level is the state of the workers from Time until the next level's. Contracted and
// folded nodes are spread evenly over their time, which makes the counts fractional.
type Level struct {
	Time           time.Duration
	Workers        int // 0 between regions
	Running, Ready float64
}

// Levels returns the running and ready strands over time. The last level is empty.
func (g *Graph) Levels() []Level {
	changes := make([]Level, 0, 3*len(g.Nodes))
	for _, r := range g.Regions {
		changes = append(changes, Level{Time: r.Start, Workers: r.Workers}, Level{Time: r.End, Workers: -r.Workers})
	}
	for i, ready := range g.ReadyTimes() {
		n := g.Nodes[i]
		if n.Kind == Join {
			continue
		}
		start := Level{Time: n.Start}
		if length := float64(n.End - n.Start); length > 0 {
			start.Running, start.Ready = float64(n.Work)/length, float64(n.Queued)/length
			if n.Kind == Subtree { // between its strands, the next one is ready
				start.Ready = max(start.Ready, 1-start.Running)
			}
			changes = append(changes, Level{Time: n.End, Running: -start.Running, Ready: -start.Ready})
		}
		if ready < n.Start {
			changes = append(changes, Level{Time: ready, Ready: 1})
			start.Ready--
		}
		changes = append(changes, start)
	}
	slices.SortFunc(changes, func(a, b Level) int { return cmp.Compare(a.Time, b.Time) })
	levels := changes[:0]
	var sum Level
	for i, c := range changes {
		sum = Level{c.Time, sum.Workers + c.Workers, sum.Running + c.Running, sum.Ready + c.Ready}
		if i+1 == len(changes) || changes[i+1].Time > c.Time {
			levels = append(levels, Level{sum.Time, sum.Workers, tidy(sum.Running), tidy(sum.Ready)})
		}
	}
	return levels
}

// tidy removes what rounding leaves of a sum that should be zero.
func tidy(x float64) float64 {
	if x < 1e-6 {
		return 0
	}
	return x
}

// ReadyTimes returns when each node became ready: never after its start.
func (g *Graph) ReadyTimes() []time.Duration {
	ready := make([]time.Duration, len(g.Nodes))
	for i, n := range g.Nodes {
		ready[i] = n.Start
	}
	for i, e := range g.Edges {
		end := min(g.Nodes[e.From].End, g.Nodes[e.To].Start)
		if i == 0 || g.Edges[i-1].To != e.To || end > ready[e.To] {
			ready[e.To] = end
		}
	}
	return ready
}

// CriticalPath returns the nodes of the path with the most work, first to last, and that work: the span.
func (g *Graph) CriticalPath() (path []int, span time.Duration) {
	length, previous := make([]time.Duration, len(g.Nodes)), make([]int, len(g.Nodes))
	last, edges := None, g.Edges
	for i, n := range g.Nodes {
		previous[i] = None
		for ; len(edges) > 0 && edges[0].To == i; edges = edges[1:] {
			if from := edges[0].From; previous[i] == None || length[from] > length[i] {
				length[i], previous[i] = length[from], from
			}
		}
		length[i] += n.Span
		if length[i] >= span {
			last, span = i, length[i]
		}
	}
	for ; last != None; last = previous[last] {
		path = append(path, last)
	}
	slices.Reverse(path)
	return path, span
}
