package views

import (
	"runtime"
	"slices"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/hpcimb/hpcimb/internal/query/derive"
	"github.com/hpcimb/hpcimb/metrics"
)

// passMemory bounds the values that a pass keeps for a derived metric, which needs
// every worker's at once. More cells than fit take several passes.
const passMemory = 512 << 20

// jobs is modest: each job has sums for all nodes and cells, and login nodes are shared.
func jobs() int { return min(runtime.GOMAXPROCS(0), 16) }

// pass measures cells by reading the rows of all workers.
func (m *Model) pass(cells []cell, metric *derive.Metric) error {
	if len(cells) == 0 {
		return nil
	}
	if metric.Formula == "" {
		return m.passPlain(cells, metric)
	}
	workers, terms := len(m.Run().Workers), len(metric.Terms)
	for batch := range slices.Chunk(cells, max(passMemory/(8*workers*terms), 1)) {
		values := make([]float64, len(batch)*terms*workers)
		err := m.eachSum(batch, metric.Terms, func(_, worker, cell, term int, sum int64) {
			values[(cell*terms+term)*workers+worker] = float64(sum)
		})
		if err != nil {
			return err
		}
		for i, s := range batch {
			columns := slices.Collect(slices.Chunk(values[i*terms*workers:][:terms*workers], workers))
			*s.value = describe(metric.Evaluate(columns), metric)
		}
	}
	return nil
}

func (m *Model) passPlain(cells []cell, metric *derive.Metric) error {
	moments := make([][]metrics.Moments, jobs())
	for job := range moments {
		moments[job] = make([]metrics.Moments, len(cells))
	}
	err := m.eachSum(cells, metric.Terms, func(job, worker, cell, _ int, sum int64) {
		moments[job][cell].Add(worker, sum)
	})
	for i, s := range cells {
		for _, other := range moments[1:] {
			moments[0][i].Merge(other[i])
		}
		*s.value = m.valueOf(moments[0][i], metric)
	}
	return err
}

// eachSum visits each positive sum of a term in a cell on a worker. Calls for
// different jobs are concurrent.
func (m *Model) eachSum(cells []cell, terms []*derive.Term, visit func(job, worker, cell, term int, sum int64)) error {
	p, workers := m.plan(cells), len(m.Run().Workers)
	var group errgroup.Group
	var next atomic.Int64
	tick := m.ticker(workers)
	for job := range min(jobs(), workers) {
		group.Go(func() error {
			a := &adder{plan: p, own: make([]int64, len(p.parents)), all: make([]int64, len(p.parents)),
				sums: make([]int64, len(cells))}
			for w := int(next.Add(1)) - 1; w < workers; w = int(next.Add(1)) - 1 {
				row, err := m.data.Row(w)
				if err != nil {
					next.Store(int64(workers))
					return err
				}
				for t, term := range terms {
					a.add(row, term)
					for _, s := range a.cells {
						visit(job, w, int(s), t, a.sums[s])
						a.sums[s] = 0
					}
				}
				tick()
			}
			return nil
		})
	}
	return group.Wait()
}

// ticker returns a function to call after each of some steps.
func (m *Model) ticker(steps int) func() {
	if m.progress == nil {
		return func() {}
	}
	var mu sync.Mutex
	done := 0
	m.progress(0)
	return func() {
		mu.Lock()
		defer mu.Unlock()
		done++
		m.progress(float64(done) / float64(steps))
	}
}

// plan is the tree of just those nodes that some cell needs, with new numbers.
// Number 0 lies above them all.
type plan struct {
	parents              []int32
	of                   []int32   // for each context: the innermost such node at or above it
	isOwn                []bool    // for each context: whether that is its own node
	inclusive, exclusive [][]int32 // for each node: the cells that it is part of
}

func (m *Model) plan(cells []cell) *plan {
	inclusive, exclusive := make([][]int32, len(m.nodes)), make([][]int32, len(m.nodes))
	for i, s := range cells {
		lists, nodes := exclusive, s.part.own
		if s.inclusive {
			lists, nodes = inclusive, s.part.tops
		}
		for _, n := range nodes {
			lists[n] = append(lists[n], int32(i))
		}
	}
	p := &plan{parents: []int32{0}, inclusive: [][]int32{nil}, exclusive: [][]int32{nil}, of: make([]int32, len(m.of)),
		isOwn: make([]bool, len(m.of))}
	numbers := make([]int32, len(m.nodes))
	for n, node := range m.nodes {
		numbers[n] = numbers[node.parent]
		needed := inclusive[n] != nil || exclusive[n] != nil
		if needed {
			p.parents = append(p.parents, numbers[n])
			p.inclusive = append(p.inclusive, inclusive[n])
			p.exclusive = append(p.exclusive, exclusive[n])
			numbers[n] = int32(len(p.parents) - 1)
		}
		for _, id := range m.within(nodeID(n), nodeID(n+1)) {
			p.of[id], p.isOwn[id] = numbers[n], needed
		}
	}
	return p
}

// adder sums one worker's costs at a time into cells.
type adder struct {
	*plan
	own, all []int64 // for each node; a touched one has 1 too much in all
	nodes    []int32 // those touched, parents first
	sums     []int64 // for each cell
	cells    []int32 // those touched
}

func (a *adder) add(row metrics.Row, term *derive.Term) {
	a.nodes, a.cells = a.nodes[:0], a.cells[:0]
	for i, key := range row.Keys {
		n, value := a.of[key.Context], row.Values[i*row.Width+term.Index]
		if n == 0 || value == 0 || !term.States[key.State] {
			continue
		}
		known := len(a.nodes)
		for up := n; up != 0 && a.all[up] == 0; up = a.parents[up] {
			a.all[up], a.nodes = 1, append(a.nodes, up)
		}
		slices.Reverse(a.nodes[known:])
		a.all[n] += value
		if a.isOwn[key.Context] {
			a.own[n] += value
		}
	}
	for _, n := range slices.Backward(a.nodes) {
		a.all[a.parents[n]] += a.all[n] - 1
		a.give(a.inclusive[n], a.all[n]-1)
		a.give(a.exclusive[n], a.own[n])
		a.all[n], a.own[n] = 0, 0
	}
}

func (a *adder) give(cells []int32, value int64) {
	for i := 0; value > 0 && i < len(cells); i++ {
		if a.sums[cells[i]] == 0 {
			a.cells = append(a.cells, cells[i])
		}
		a.sums[cells[i]] += value
	}
}
