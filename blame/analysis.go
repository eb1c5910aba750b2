package blame

import (
	"math"
	"slices"

	"github.com/hpcimb/hpcimb/cct"
	"github.com/hpcimb/hpcimb/internal/journal/values"
	"github.com/hpcimb/hpcimb/internal/rules"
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

// tabulate asks a function of every state once, which saves a call for each cell.
func tabulate(counts func(cct.State) bool) (table [cct.NumStates]bool) {
	for state := range cct.NumStates {
		table[state] = counts(state)
	}
	return table
}

func anyState(cct.State) bool     { return true }
func isLockWait(s cct.State) bool { return s == cct.WaitLock }

// forThreads reports whether a state is a wait for threads of the same rank.
func forThreads(s cct.State) bool { return s.Awaits() == cct.Threads }

// analysis compares some workers over a stretch of time. Within it, workers and
// ranks are numbered from 0.
type analysis struct {
	data       metrics.Data
	run        *cct.Run
	rules      *rules.Rules
	scopes     *scopeTree
	ungrafted  *scopeTree // the same, if there are no grafts
	origin     cct.Time   // the start of the whole run
	start, end cct.Time
	stretch    bool // they are not the whole run's
	elapsed    float64
	period     float64
	jobs       int
	progress   *progress
	goroutines func() bool          // whether it is a Go program; worked out once
	rankIdle   func(cct.State) bool // the waits that are blamed on the balance points of ranks

	index   []int // of each worker in the run
	workers []cct.Worker
	ranks   [][]int // the workers of each rank

	recorded     *values.Set   // what the program says of itself
	stepTimeline *stepTimeline // nil without steps
	clocks       *grid         // unless nil, the grid that gave the step timeline its offsets

	// From the survey:
	measured   float64     // the elapsed time, less what all workers spent in pauses
	totals     []byState   // for each worker
	means      []byState   // over workers, exclusive, for each node
	waiters    []waitedBy  // for each node
	amongRanks *balancer   // has gathered the profile that stands for each rank
	rankMean   []float64   // of the work in those, exclusive, for each node
	rankWork   []float64   // for each rank
	rankRest   *stateTable // the time in those that is not useful, summed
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
	return &b, b.survey()
}

func (a *analysis) choose(index []int) {
	a.index, a.workers = index, nil
	for _, i := range index {
		a.workers = append(a.workers, a.run.Workers[i])
	}
	a.ranks = cct.Partition(a.workers, cct.RankLevel)
}

func (a *analysis) eachSpan(w int, visit func(start cct.Time, span cct.Span) bool) error {
	return metrics.EachSpan(a.data, a.index[w], visit)
}

// mean returns each node's exclusive mean time in the states that count.
func (a *analysis) mean(counts func(cct.State) bool) []float64 {
	values := a.scopes.vector()
	for state := range cct.NumStates {
		for id, counted := 0, counts(state); counted && id < len(values); id++ {
			values[id] += a.means[id][state]
		}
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

// hosts returns the workers of each host, in the order of their first.
func (a *analysis) hosts() [][]int { return cct.Partition(a.workers, cct.HostLevel) }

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
	if a.run.Timed() {
		return 0
	}
	return a.period * max(seconds, 0) * max(1-seconds/a.elapsed, 0)
}

// leastError is that of a time which is one sample off.
func (a *analysis) leastError() float64 {
	if a.run.Timed() {
		return 0
	}
	return a.period
}

// margin is the half-width of a 95% interval.
func margin(variance float64) float64 {
	const z = 1.96 // the normal distribution's 97.5% quantile
	return z * math.Sqrt(variance)
}
