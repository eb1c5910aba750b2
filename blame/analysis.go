package blame

import (
	"math"
	"slices"

	"github.com/hpcimb/hpcimb/cct"
	"github.com/hpcimb/hpcimb/metrics"
)

// cell is a worker's exclusive time at one node and in one state.
type cell struct {
	node    nodeID
	state   cct.State
	seconds float64
}

// byState holds seconds for each state.
type byState [cct.NumStates]float64

func (b *byState) sum(counts func(cct.State) bool) (total float64) {
	for state, seconds := range b {
		if counts(cct.State(state)) {
			total += seconds
		}
	}
	return total
}

func anyState(cct.State) bool     { return true }
func isLockWait(s cct.State) bool { return s == cct.WaitLock }

// forThreads reports whether a state is a wait for threads of the same rank.
func forThreads(s cct.State) bool { return s >= cct.WaitTeam && s <= cct.Absent }

// analysis compares some workers over a stretch of time. Within it, workers and
// ranks are numbered from 0.
type analysis struct {
	data       metrics.Data
	run        *cct.Run
	outline    *outline
	ungrafted  *outline // the same, if there are no grafts
	start, end cct.Time
	elapsed    float64
	period     float64

	index   []int // of each worker in the run
	workers []cct.Worker
	ranks   [][]int // the workers of each rank

	totals  []byState  // for each worker
	means   []byState  // over workers, exclusive, for each node
	waiters []waitedBy // for each node
}

// waitedBy says whether different ranks, or different threads of one, wait at a node.
type waitedBy struct {
	last           int // one more than the last worker that does
	ranks, threads bool
}

// among returns the analysis of some of the run's workers, given in order.
func (a *analysis) among(index []int) (*analysis, error) {
	b := *a
	b.choose(index)
	return &b, b.addUp()
}

func (a *analysis) choose(index []int) {
	a.index, a.workers, a.ranks = index, nil, nil
	for w, i := range index {
		a.workers = append(a.workers, a.run.Workers[i])
		if w == 0 || a.workers[w].Rank != a.workers[w-1].Rank {
			a.ranks = append(a.ranks, nil)
		}
		a.ranks[len(a.ranks)-1] = append(a.ranks[len(a.ranks)-1], w)
	}
}

// cells returns a worker's profile on the outline. The time for which its slot
// was empty, or its rank not there, is added as waiting.
func (a *analysis) cells(w int) ([]cell, error) {
	cells, err := a.profileCells(w)
	life := a.workers[w].End.Sub(a.workers[w].Start).Seconds()
	empty := life
	for _, c := range cells {
		empty -= c.seconds
	}
	// In a run of a few samples, rounding to them can make more time than there was.
	for i := 0; i < len(cells) && empty < 0; i++ {
		cells[i].seconds *= life / (life - empty)
	}
	return append(cells, cell{noThreadNode, cct.Absent, max(empty, 0)}, cell{noProcessNode, cct.WaitCollective, a.elapsed - life}), err
}

func (a *analysis) profileCells(w int) ([]cell, error) {
	row, err := a.data.Row(a.index[w])
	cells := make([]cell, 0, len(row.Keys)+2)
	for i, key := range row.Keys {
		c := cell{a.outline.of[key.Context], key.State, float64(row.At(i)[cct.Wall]) / 1e9}
		if last := len(cells) - 1; last >= 0 && cells[last].node == c.node && cells[last].state == c.state {
			cells[last].seconds += c.seconds
		} else {
			cells = append(cells, c)
		}
	}
	return cells, err
}

func (a *analysis) eachSpan(w int, visit func(start cct.Time, span cct.Span) bool) error {
	return metrics.EachSpan(a.data, a.index[w], visit)
}

func (a *analysis) addUp() error {
	nodes := len(a.outline.nodes)
	a.totals, a.means, a.waiters = make([]byState, len(a.workers)), make([]byState, nodes), make([]waitedBy, nodes)
	for w, worker := range a.workers {
		cells, err := a.cells(w)
		if err != nil {
			return err
		}
		for _, c := range cells {
			a.totals[w][c.state] += c.seconds
			a.means[c.node][c.state] += c.seconds / float64(len(a.workers))
			if by := &a.waiters[c.node]; c.state.Idle() && c.seconds > 2*a.period && by.last != w+1 {
				sameRank := by.last > 0 && a.workers[by.last-1].Rank == worker.Rank
				by.threads, by.ranks, by.last = by.threads || sameRank, by.ranks || by.last > 0 && !sameRank, w+1
			}
		}
	}
	return nil
}

// mean returns each node's exclusive mean time in the states that count.
func (a *analysis) mean(counts func(cct.State) bool) []float64 {
	values := a.outline.vector()
	for id := range values {
		values[id] = a.means[id].sum(counts)
	}
	return values
}

// useful returns each worker's useful time.
func (a *analysis) useful() []float64 {
	values := make([]float64, len(a.totals))
	for w := range values {
		values[w] = a.totals[w].sum(cct.State.Useful)
	}
	return values
}

// loads returns the inclusive useful time of each worker in each of some nodes.
func (a *analysis) loads(nodes []nodeID) ([][]float64, error) {
	return a.times(nodes, cct.State.Useful)
}

// times returns each worker's inclusive time in each of some nodes, in the states that count.
func (a *analysis) times(nodes []nodeID, counts func(cct.State) bool) ([][]float64, error) {
	loads := make([][]float64, len(nodes))
	s := a.outline.newSums()
	for w := 0; w < len(a.workers) && len(nodes) > 0; w++ {
		cells, err := a.cells(w)
		if err != nil {
			return nil, err
		}
		s.load(cells, counts)
		for i, id := range nodes {
			loads[i] = append(loads[i], s.values[id])
		}
	}
	return loads, nil
}

// hosts returns the workers of each host, in the order of their first.
func (a *analysis) hosts() [][]int {
	var hosts [][]int
	known := map[string]int{}
	for w, worker := range a.workers {
		if _, ok := known[worker.Host]; !ok {
			known[worker.Host], hosts = len(hosts), append(hosts, nil)
		}
		hosts[known[worker.Host]] = append(hosts[known[worker.Host]], w)
	}
	return hosts
}

// inRun turns numbers of the analysis's workers into the run's.
func (a *analysis) inRun(workers []int) []int {
	index := slices.Clone(workers)
	for i, w := range workers {
		index[i] = a.index[w]
	}
	return index
}

// noise is the variance of a worker's measured time in some part of the run, if
// each sample falls into that part by chance.
func (a *analysis) noise(seconds float64) float64 {
	return a.period * max(seconds, 0) * max(1-seconds/a.elapsed, 0)
}

// margin is the half-width of a 95% interval.
func margin(variance float64) float64 { return 1.96 * math.Sqrt(variance) }
