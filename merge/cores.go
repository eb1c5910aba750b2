package merge

// A sample stands for the wall time since the one before, also that for which its thread had no core. Where waits are
// recorded, the verdict is for a run with a core for each worker. So that all views agree with it, such time is taken
// out of the work there.

import (
	"slices"

	"github.com/hpcimb/hpcimb/cct"
	"github.com/hpcimb/hpcimb/metrics"
)

func recordsWaits(p *cct.Profile) bool {
	return p.Traced && slices.ContainsFunc(p.Threads, func(t cct.Thread) bool {
		return slices.ContainsFunc(t.Journals, func(j cct.Journal) bool {
			return j.Stream == cct.MPIStream && p.Ranks > 1 || j.Stream == cct.ThreadStream
		})
	})
}

// setNoCoreApart changes a worker's costs and trace in place.
func (j *job) setNoCoreApart(row *metrics.Row, trace []cct.Span) {
	apart := metrics.Key{Context: j.tree.Child(0, cct.Frame{Kind: cct.Marker, Name: cct.WithoutCore}),
		State: cct.WaitCore}
	costs := make([]int64, row.Width)
	for i, key := range row.Keys {
		if own := row.At(i); key.State == cct.Working && own[cct.Wall] > own[cct.CPU] &&
			!j.tree.Frame(key.Context).Kind.IsCommand() { // what unmeasured children did off a CPU is not known
			costs[cct.Wall] += own[cct.Wall] - own[cct.CPU]
			own[cct.Wall] = own[cct.CPU]
		}
	}
	if costs[cct.Wall] > 0 {
		row.Add(apart, costs...)
	}
	for i, span := range trace {
		if span.NoCore && span.State == cct.Working {
			trace[i].Context, trace[i].State = apart.Context, apart.State
		}
	}
}
