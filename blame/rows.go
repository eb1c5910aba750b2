package blame

// Rows are too many to keep, so they are read three times: for a survey of all that
// needs no earlier result, to find each balance point's heaviest rank, and for the
// workers' times in the code that is reported. The heaviest ranks' are read once more.

import (
	"math"
	"slices"

	"github.com/hpcimb/hpcimb/cct"
)

// rankBuffer holds the cells of the rank that a job is reading. Its memory is used again for the next.
type rankBuffer struct {
	rank    int
	threads [][]cell
	// After summarise:
	profile  []cell
	composed []cell
	balancer *balancer // of threads
	sums     *sums
}

// eachRank reads the given ranks, or all for nil, and takes them through [inOrder].
// The pass counts as progress at the given cost.
func (a *analysis) eachRank(ranks []int, cost float64, prepare func(*rankBuffer), stages ...func(*rankBuffer)) error {
	count := len(a.ranks)
	if ranks != nil {
		count = len(ranks)
	}
	stages = append(stages, func(buf *rankBuffer) {
		a.progress.advance(cost * a.progress.entries * float64(len(buf.threads)))
	})
	return inOrder(a.jobs, count, func(buf *rankBuffer, item int) error {
		buf.rank = item
		if ranks != nil {
			buf.rank = ranks[item]
		}
		workers := a.ranks[buf.rank]
		buf.threads = slices.Grow(buf.threads[:0], len(workers))[:len(workers)]
		err := inAnyOrder(a.jobs/count, len(workers), func(i int) (err error) {
			buf.threads[i], err = a.cells(buf.threads[i], workers[i])
			return err
		})
		if err == nil {
			extendPauses(buf.threads)
			prepare(buf)
		}
		return err
	}, stages...)
}

// cells returns a worker's profile on the scope tree, in the given memory. The time for
// which its slot was empty, or its rank not there, is added as waiting, in the last two cells.
func (a *analysis) cells(memory []cell, w int) ([]cell, error) {
	row, err := a.data.Row(a.index[w])
	if err != nil {
		return nil, err
	}
	cells, of := slices.Grow(memory[:0], len(row.Keys)+2), a.scopes.of
	var total int64
	for i, key := range row.Keys {
		wall := row.Values[i*row.Width+cct.Wall]
		c := cell{of[key.Context], key.State, float64(wall) / 1e9}
		if last := len(cells) - 1; last >= 0 && cells[last].node == c.node && cells[last].state == c.state {
			cells[last].seconds += c.seconds
		} else {
			cells = append(cells, c)
		}
		total += wall
	}
	life := a.workers[w].End.Sub(a.workers[w].Start).Seconds()
	empty := float64(int64(a.workers[w].End-a.workers[w].Start)-total) / 1e9
	// In a run of a few samples, rounding to them can make more time than there was.
	for i, scale := 0, life/(life-empty); i < len(cells) && empty < 0; i++ {
		cells[i].seconds *= scale
	}
	return append(cells, cell{noThreadNode, cct.Absent, max(empty, 0)},
		cell{noProcessNode, cct.WaitCollective, a.elapsed - life}), nil
}

// survey is the first pass. More stages may take part in it.
func (a *analysis) survey(more ...func(*rankBuffer)) error {
	nodes := len(a.scopes.nodes)
	a.totals, a.means, a.waiters = make([]byState, len(a.workers)), make([]byState, nodes), make([]waitedBy, nodes)
	a.amongRanks, a.rankWork = a.newBalancer(), make([]float64, len(a.ranks))
	a.rankMean, a.rankRest = a.scopes.vector(), a.scopes.newStateTable()
	err := a.eachRank(nil, surveyCost, func(buf *rankBuffer) {
		for i, w := range a.ranks[buf.rank] {
			for _, c := range buf.threads[i] {
				a.totals[w][c.state] += c.seconds
			}
		}
		a.summarise(buf)
		buf.sums.load(buf.profile, anyState)
	}, append([]func(*rankBuffer){a.addToMeans, a.addToRanks}, more...)...)
	a.measured = max(a.elapsed-slices.Min(a.pauses()), min(a.period, a.elapsed))
	return err
}

func (a *analysis) addToMeans(buf *rankBuffer) {
	means, count := a.means, float64(len(a.workers))
	for i, w := range a.ranks[buf.rank] {
		for _, c := range buf.threads[i] {
			means[c.node][c.state] += c.seconds / count
			if !c.state.Idle() || c.seconds <= 2*a.period {
				continue
			}
			if by := &a.waiters[c.node]; by.last != w+1 {
				sameRank := by.last > 0 && a.workers[by.last-1].Rank == a.workers[w].Rank
				by.threads, by.ranks, by.last = by.threads || sameRank, by.ranks || by.last > 0 && !sameRank, w+1
			}
		}
	}
}

func (a *analysis) addToRanks(buf *rankBuffer) {
	a.amongRanks.gather(buf.profile, buf.sums, a.rankIdle)
	mean, weight := a.rankMean, a.weight(buf.rank)
	var work float64
	for _, c := range buf.profile {
		if c.state.Useful() {
			mean[c.node] += c.seconds * weight
			work += c.seconds
		} else {
			a.rankRest.add(c.node, c.state, c.seconds)
		}
	}
	a.rankWork[buf.rank] = work
}

// times holds each worker's inclusive time in a node.
type times struct{ useful, idle []float64 }

// timesIn reads the times in some nodes, which may repeat and lie within each other.
func (a *analysis) timesIn(nodes []nodeID) (map[nodeID]times, error) {
	if len(nodes) == 0 {
		a.progress.expect(-rereadCost * a.rowWork())
		return nil, nil
	}
	nodes = slices.Compact(slices.Sorted(slices.Values(append([]nodeID{root}, nodes...))))
	found, parents := map[nodeID]times{}, a.scopes.parents
	nearest := make([]int32, len(parents)) // of the nodes, at or above each
	for id, next := 0, 0; id < len(parents); id++ {
		nearest[id] = nearest[parents[id]]
		if next < len(nodes) && nodes[next] == nodeID(id) {
			found[nodes[next]] = times{make([]float64, len(a.workers)), make([]float64, len(a.workers))}
			nearest[id], next = int32(next), next+1
		}
	}
	return found, a.eachRank(nil, rereadCost, func(buf *rankBuffer) {
		useful, idle := make([]float64, len(nodes)), make([]float64, len(nodes))
		for thread, w := range a.ranks[buf.rank] {
			for _, c := range buf.threads[thread] {
				if c.state.Useful() {
					useful[nearest[c.node]] += c.seconds
				} else if c.state.Idle() {
					idle[nearest[c.node]] += c.seconds
				}
			}
			for i, id := range slices.Backward(nodes) {
				found[id].useful[w], found[id].idle[w] = toNanoseconds(useful[i]), toNanoseconds(idle[i])
				above := nearest[parents[id]]
				useful[above], idle[above] = useful[above]+useful[i], idle[above]+idle[i]
				useful[i], idle[i] = 0, 0
			}
		}
	})
}

// toNanoseconds rounds a sum to what was measured, so that equal workers tie exactly.
func toNanoseconds(seconds float64) float64 { return math.Round(seconds*1e9) / 1e9 }

// stateTable holds an amount for each node and state. A state takes memory once it is used.
type stateTable struct {
	nodes   int
	amounts [cct.NumStates][]float64
}

func (o *scopeTree) newStateTable() *stateTable { return &stateTable{nodes: len(o.nodes)} }

func (l *stateTable) add(node nodeID, state cct.State, amount float64) {
	if l.amounts[state] == nil {
		l.amounts[state] = make([]float64, l.nodes)
	}
	l.amounts[state][node] += amount
}

func (l *stateTable) addCells(cells []cell) {
	for _, c := range cells {
		l.add(c.node, c.state, c.seconds)
	}
}

// cells lists the amounts that are not zero, multiplied by a factor.
func (l *stateTable) cells(factor float64) (cells []cell) {
	for state, amounts := range l.amounts {
		for node, amount := range amounts {
			if amount != 0 {
				cells = append(cells, cell{nodeID(node), cct.State(state), amount * factor})
			}
		}
	}
	return cells
}
