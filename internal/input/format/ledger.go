package format

import "github.com/hpcimb/hpcimb/cct"

// Ledger gathers a thread's costs and trace from events, which come back to the
// same nodes again and again. It keeps one entry for each node and state.
type Ledger struct {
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

// NewLedger returns a ledger for a thread, which gets its costs on [Ledger.Close].
func NewLedger(t *Thread) *Ledger { return &Ledger{thread: t, index: map[entry]int{}} }

// Add is [Thread.AddIn] for one metric. The state cct.NumStates leaves it to the rules.
func (l *Ledger) Add(state cct.State, node cct.ContextID, metric int, cost int64) {
	b, key := l.thread.builder, entry{node, state}
	if b.err != nil {
		return
	}
	i, known := l.index[key]
	if !known {
		b.fail(b.budget.Spend(len(l.thread.totals), valueBytes))
		i = len(l.entries)
		l.index[key] = i
		l.entries = append(l.entries, key)
		l.costs = append(l.costs, make([]int64, len(l.thread.totals)))
	}
	l.costs[i][metric] = min(l.costs[i][metric]+min(cost, 2*MaxCost), 2*MaxCost) // Close refuses so much
}

// Extend continues the trace until end.
func (l *Ledger) Extend(state cct.State, node cct.ContextID, end cct.Time) {
	t := l.thread
	if last := len(t.Trace) - 1; last >= 0 && t.Trace[last].Context == node && t.Trace[last].State == state {
		t.Trace[last].End = end
		return
	}
	if t.builder.Spend(1, SpanBytes) {
		t.Trace = append(t.Trace, cct.Span{End: end, Context: node, State: state})
	}
}

// Close hands the costs to the thread.
func (l *Ledger) Close() {
	l.thread.States = []cct.State{} // the spans have states even if there are no costs
	for i, e := range l.entries {
		l.thread.AddIn(e.state, e.node, l.costs[i]...)
	}
}
