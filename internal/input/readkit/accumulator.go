package readkit

import "github.com/hpcimb/hpcimb/cct"

// Accumulator gathers a thread's costs and trace from events, which come back to the
// same nodes again and again. It keeps one entry for each node and state.
type Accumulator struct {
	thread  *Thread
	index   map[entry]int
	entries []entry
	costs   [][]int64
}

type entry struct {
	node  cct.ContextID
	state cct.State
}

// SpanBytes is the size of a [cct.Span].
const SpanBytes = 16

// NewAccumulator returns an accumulator for a thread, which gets its costs on [Accumulator.Close].
func NewAccumulator(t *Thread) *Accumulator { return &Accumulator{thread: t, index: map[entry]int{}} }

// Add is [Thread.AddIn] for one metric. The state cct.NumStates leaves it to the rules.
func (a *Accumulator) Add(state cct.State, node cct.ContextID, metric int, cost int64) {
	b, key := a.thread.builder, entry{node, state}
	if b.err != nil {
		return
	}
	i, known := a.index[key]
	if !known {
		b.fail(b.budget.Spend(len(a.thread.totals), valueBytes))
		i = len(a.entries)
		a.index[key] = i
		a.entries = append(a.entries, key)
		a.costs = append(a.costs, make([]int64, len(a.thread.totals)))
	}
	a.costs[i][metric] = min(a.costs[i][metric]+min(cost, 2*MaxCost), 2*MaxCost) // Close refuses so much
}

// Extend continues the trace until end.
func (a *Accumulator) Extend(state cct.State, node cct.ContextID, end cct.Time) {
	t := a.thread
	if last := len(t.Trace) - 1; last >= 0 && t.Trace[last].Context == node && t.Trace[last].State == state {
		t.Trace[last].End = end
		return
	}
	if t.builder.Spend(1, SpanBytes) {
		t.Trace = append(t.Trace, cct.Span{End: end, Context: node, State: state})
	}
}

// Close hands the costs to the thread.
func (a *Accumulator) Close() {
	a.thread.States = []cct.State{} // the spans have states even if there are no costs
	for i, e := range a.entries {
		a.thread.AddIn(e.state, e.node, a.costs[i]...)
	}
}
