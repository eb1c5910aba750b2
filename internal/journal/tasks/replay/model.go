package replay

import (
	"cmp"
	"slices"
	"time"

	"github.com/hpcimb/hpcimb/internal/journal/tasks"
)

// node is a node of the graph with what the simulations need to know of it.
type node struct {
	worker     int           // as recorded; None for a join, which needs no worker
	work, span time.Duration // with the cost of its tasks
	tasks      int64
	// held is how long it kept its worker in the recorded run, from the moment when it was
	// ready and the worker free. It includes what the runtime really took to start it.
	held       time.Duration
	phase      int
	turn       int // its place in the recorded order
	sequel     int // the next strand of its task, or None
	waitsFor   int
	successors []int
}

// phase is a region, or several that overlap. One phase ends before the next begins.
type phase struct {
	start, end time.Duration
	work, span time.Duration
	tail       time.Duration // from its last node's end to its own
	nodes      []int         // in the recorded order, in which every edge leads forward
}

// model is a graph made ready for simulation. Simulations do not change it.
type model struct {
	nodes    []node
	phases   []phase
	threads  int           // as recorded
	cost     time.Duration // of a task
	recorded time.Duration
	work     time.Duration
	// divisible is the work in contracted nodes beside their longest paths, and contracted
	// the count of nodes that have some.
	divisible  time.Duration
	contracted int
}

func newModel(g *tasks.Graph, cost time.Duration) *model {
	m := &model{nodes: make([]node, len(g.Nodes)), phases: phasesOf(g.Regions),
		threads: max(len(g.Threads), 1), cost: cost}
	for _, p := range m.phases {
		m.recorded += p.end - p.start
	}
	m.order(g)
	m.link(g)
	m.charge(g)
	m.follow(g)
	return m
}

func phasesOf(regions []tasks.Region) []phase {
	var phases []phase
	for _, r := range slices.SortedFunc(slices.Values(regions), func(a, b tasks.Region) int {
		return cmp.Compare(a.Start, b.Start)
	}) {
		if last := len(phases) - 1; last >= 0 && r.Start < phases[last].end {
			phases[last].end = max(phases[last].end, r.End)
		} else {
			phases = append(phases, phase{start: r.Start, end: r.End})
		}
	}
	if len(phases) == 0 {
		return []phase{{}}
	}
	return phases
}

// recordedOrder sorts the nodes by their start, but never before a predecessor. It also
// returns the times that it sorted by.
func recordedOrder(g *tasks.Graph) (order []int, starts []time.Duration) {
	order, starts = make([]int, len(g.Nodes)), make([]time.Duration, len(g.Nodes))
	for i, n := range g.Nodes {
		order[i], starts[i] = i, n.Start
	}
	for _, e := range g.Edges {
		starts[e.To] = max(starts[e.To], starts[e.From])
	}
	// An empty node comes before a longer one that starts with it, unless it may follow from that one.
	ends := make([]time.Duration, len(g.Nodes))
	for i, n := range g.Nodes {
		ends[i] = n.End
	}
	for _, e := range g.Edges {
		ends[e.To] = max(ends[e.To], ends[e.From])
	}
	slices.SortFunc(order, func(a, b int) int {
		return cmp.Or(cmp.Compare(starts[a], starts[b]), cmp.Compare(ends[a], ends[b]), cmp.Compare(a, b))
	})
	return order, starts
}

// order deals the nodes out to the phases.
func (m *model) order(g *tasks.Graph) {
	order, starts := recordedOrder(g)
	at := 0
	for turn, i := range order {
		for at+1 < len(m.phases) && starts[i] >= m.phases[at+1].start {
			at++
		}
		m.nodes[i] = node{worker: g.Nodes[i].Worker, tasks: g.Nodes[i].Tasks, phase: at, turn: turn, sequel: tasks.None}
		m.phases[at].nodes = append(m.phases[at].nodes, i)
	}
}

// link copies the edges within each phase; those between phases hold anyway.
func (m *model) link(g *tasks.Graph) {
	for _, e := range g.Edges {
		from, to := &m.nodes[e.From], &m.nodes[e.To]
		if from.phase != to.phase {
			continue
		}
		from.successors = append(from.successors, e.To)
		to.waitsFor++
		if e.Kind == tasks.Continue {
			from.sequel = e.To
		}
	}
}

// charge adds the cost of the tasks to the work. The creator of a task pays half, so that
// a single producer limits how many workers it can feed.
func (m *model) charge(g *tasks.Graph) {
	costs := make([]time.Duration, len(g.Nodes))
	paid := make([]bool, len(g.Nodes))
	for _, e := range g.Edges {
		if e.Kind == tasks.Create && g.Nodes[e.To].Tasks > 0 && g.Nodes[e.From].Worker != tasks.None && !paid[e.To] {
			paid[e.To] = true
			costs[e.From] += m.cost / 2
			costs[e.To] -= m.cost / 2
		}
	}
	for i, recorded := range g.Nodes {
		n := &m.nodes[i]
		n.work = recorded.Work + costs[i] + m.cost*time.Duration(recorded.Tasks)
		n.span = n.work
		if recorded.Span < recorded.Work {
			n.span = time.Duration(float64(recorded.Span) * float64(n.work) / float64(recorded.Work))
			m.divisible += n.work - n.span
			m.contracted++
		}
		m.work += n.work
	}
}

// follow goes through the recorded run, for each phase's work and span and each node's held time.
func (m *model) follow(g *tasks.Graph) {
	ready, path := make([]time.Duration, len(m.nodes)), make([]time.Duration, len(m.nodes))
	free := make([]time.Duration, len(g.Threads))
	for at := range m.phases {
		p := &m.phases[at]
		last := p.start
		for _, i := range p.nodes {
			n, end := &m.nodes[i], g.Nodes[i].End
			from := max(p.start, ready[i])
			if n.worker != tasks.None {
				from = max(from, free[n.worker])
				free[n.worker] = max(from, end)
			}
			n.held = max(end-from, g.Nodes[i].Work)
			path[i] += n.span
			p.work, p.span, last = p.work+n.work, max(p.span, path[i]), max(last, end)
			for _, next := range n.successors {
				ready[next], path[next] = max(ready[next], end), max(path[next], path[i])
			}
		}
		p.tail = max(p.end-last, 0)
	}
}
