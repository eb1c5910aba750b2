package replay

import (
	"math"
	"time"

	"github.com/hpcimb/hpcimb/cct"
)

// Interval returns when a span began and ended, by its lane's clock.
func (w *Window) Interval(s Span) (from, to cct.Time) {
	if s.First == w.Lanes[s.Lane].First {
		return w.Lanes[s.Lane].Start, w.Events[s.End-1].Entry
	}
	return w.Events[s.First-1].Exit, w.Events[s.End-1].Entry
}

// Measured returns when the time that is compared began and ended, by the graph's clock.
func (w *Window) Measured() (from, to cct.Time) {
	latest := func(points []cct.Point) cct.Time {
		at := cct.Time(math.MinInt64)
		for _, p := range points {
			at = max(at, w.Events[p].Entry.Add(-w.Lanes[w.lane[p]].Ahead))
		}
		return at
	}
	if len(w.First) == 0 {
		return w.From, latest(w.Last)
	}
	return latest(w.First), latest(w.Last)
}

// AsMeasured runs a window with the measured durations, which should give back the measured run.
func (w *Window) AsMeasured() *Times {
	work := make(Durations, len(w.Events))
	for e := range int32(len(work)) {
		from, to := w.Interval(Span{w.lane[e], e, e + 1})
		work[e] = to.Sub(from)
	}
	return w.Run(work, func(e *cct.Event, _ time.Duration) time.Duration {
		return max(e.Exit.Sub(e.Entry)-max(e.Wait, 0), 0)
	})
}
