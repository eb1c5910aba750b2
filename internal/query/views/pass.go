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
// every worker's at once. More sides than fit take several passes.
const passMemory = 512 << 20

// jobs is modest: each job has sums for all nodes and sides, and login nodes are shared.
func jobs() int { return min(runtime.GOMAXPROCS(0), 16) }

// pass measures sides by reading the rows of all workers.
func (m *Model) pass(sides []side, metric *derive.Metric) error {
	if len(sides) == 0 {
		return nil
	}
	if metric.Formula == "" {
		return m.passPlain(sides, metric)
	}
	workers, terms := len(m.Run().Workers), len(metric.Terms)
	for batch := range slices.Chunk(sides, max(passMemory/(8*workers*terms), 1)) {
		values := make([]float64, len(batch)*terms*workers)
		err := m.eachSum(batch, metric.Terms, func(_, worker, side, term int, sum int64) {
			values[(side*terms+term)*workers+worker] = float64(sum)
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

func (m *Model) passPlain(sides []side, metric *derive.Metric) error {
	moments := make([][]metrics.Moments, jobs())
	for job := range moments {
		moments[job] = make([]metrics.Moments, len(sides))
	}
	err := m.eachSum(sides, metric.Terms, func(job, worker, side, _ int, sum int64) {
		moments[job][side].Add(worker, sum)
	})
	for i, s := range sides {
		for _, other := range moments[1:] {
			moments[0][i].Merge(other[i])
		}
		*s.value = m.valueOf(moments[0][i], metric)
	}
	return err
}

// eachSum visits each positive sum of a term in a side on a worker. Calls for
// different jobs are concurrent.
func (m *Model) eachSum(sides []side, terms []*derive.Term, visit func(job, worker, side, term int, sum int64)) error {
	p, workers := m.plan(sides), len(m.Run().Workers)
	var group errgroup.Group
	var next atomic.Int64
	tick := m.ticker(workers)
	for job := range min(jobs(), workers) {
		group.Go(func() error {
			a := &adder{plan: p, own: make([]int64, len(p.parents)), all: make([]int64, len(p.parents)),
				sums: make([]int64, len(sides))}
			for w := int(next.Add(1)) - 1; w < workers; w = int(next.Add(1)) - 1 {
				row, err := m.data.Row(w)
				if err != nil {
					next.Store(int64(workers))
					return err
				}
				for t, term := range terms {
					a.add(row, term)
					for _, s := range a.sides {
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

// plan is the tree of just those nodes that some side needs, with new numbers.
// Number 0 lies above them all.
type plan struct {
	parents              []int32
	of                   []int32   // for each context: the innermost such node at or above it
	isOwn                []bool    // for each context: whether that is its own node
	inclusive, exclusive [][]int32 // for each node: the sides that it is part of
}

func (m *Model) plan(sides []side) *plan {
	inclusive, exclusive := make([][]int32, len(m.nodes)), make([][]int32, len(m.nodes))
	for i, s := range sides {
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

// adder sums one worker's costs at a time into sides.
type adder struct {
	*plan
	own, all []int64 // for each node; a touched one has 1 too much in all
	nodes    []int32 // those touched, parents first
	sums     []int64 // for each side
	sides    []int32 // those touched
}

func (a *adder) add(row metrics.Row, term *derive.Term) {
	a.nodes, a.sides = a.nodes[:0], a.sides[:0]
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

func (a *adder) give(sides []int32, value int64) {
	for i := 0; value > 0 && i < len(sides); i++ {
		if a.sums[sides[i]] == 0 {
			a.sides = append(a.sides, sides[i])
		}
		a.sums[sides[i]] += value
	}
}
