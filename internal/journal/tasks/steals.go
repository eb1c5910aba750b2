package tasks

import (
	"cmp"
	"slices"
	"time"
)

// Steal is a task that started on another worker than its creator's, or an untied
// one that moved. It is also a node of the steal tree: what the thief ran because of it.
type Steal struct {
	Thief, Victim int           // workers
	Node          int           // the first that the thief ran
	Site          int           // of the stolen task
	Time, End     time.Duration // End is that of the last node that belongs to the steal
	Work          time.Duration // without what was stolen from it in turn
	Tasks         int64
	Parent        int // the earlier steal that it was taken from, or None for a region's own code
	Iteration     int // an index into Graph.Iterations
}

// Steals returns the steal tree, in order of time.
func (g *Graph) Steals() []Steal {
	origin := make([]int, len(g.Nodes))
	for i := range origin {
		origin[i] = None
	}
	for _, e := range g.Edges {
		if (e.Kind == Create || e.Kind == Continue) && g.Nodes[e.From].Worker != None && g.Nodes[e.To].Worker != None {
			origin[e.To] = e.From
		}
	}
	var stolen []int
	for i, from := range origin {
		if from != None && g.Nodes[from].Worker != g.Nodes[i].Worker {
			stolen = append(stolen, i)
		}
	}
	slices.SortStableFunc(stolen, func(a, b int) int { return cmp.Compare(g.Nodes[a].Start, g.Nodes[b].Start) })
	steals := make([]Steal, len(stolen))
	owner := slices.Repeat([]int{None}, len(g.Nodes))
	for s, i := range stolen {
		owner[i] = s
	}
	for i, n := range g.Nodes {
		from := origin[i]
		if owner[i] != None {
			steals[owner[i]] = Steal{Thief: n.Worker, Victim: g.Nodes[from].Worker, Node: i, Site: n.Site,
				Time: n.Start, Parent: owner[from], Iteration: g.iterationAt(n.Start)}
		} else if from != None {
			owner[i] = owner[from]
		}
		if owner[i] != None {
			s := &steals[owner[i]]
			s.End, s.Work, s.Tasks = max(s.End, n.End), s.Work+n.Work, s.Tasks+n.Tasks
		}
	}
	return steals
}

func (g *Graph) iterationAt(t time.Duration) int {
	after, _ := slices.BinarySearch(g.Iterations, t+1)
	return max(after-1, 0)
}
