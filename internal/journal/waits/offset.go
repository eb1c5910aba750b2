package waits

import (
	"cmp"
	"slices"
	"time"

	"github.com/hpcimb/hpcimb/cct"
)

// offset says by how much a clock is ahead of another, as a piecewise linear function of time. It is constant before
// its first knot and after its last, and 0 without any.
type offset []knot

type knot struct {
	at    cct.Time // by the clock that is ahead
	ahead time.Duration
}

func (o offset) at(t cct.Time) time.Duration {
	next, _ := slices.BinarySearchFunc(o, t, func(k knot, t cct.Time) int { return cmp.Compare(k.at, t) })
	switch {
	case len(o) == 0:
		return 0
	case next == 0:
		return o[0].ahead
	case next == len(o):
		return o[next-1].ahead
	}
	a, b := o[next-1], o[next]
	return a.ahead + time.Duration(float64(b.ahead-a.ahead)*float64(t-a.at)/float64(b.at-a.at))
}

// toFirst converts a time by this clock to one by the first.
func (o offset) toFirst(t cct.Time) cct.Time { return t.Add(-o.at(t)) }

// fromFirst converts a time by the first clock to one by this. The lack of a bound stays what it is.
func (o offset) fromFirst(t cct.Time) cct.Time {
	if t == beforeAll || t == afterAll {
		return t
	}
	return t.Add(o.at(t.Add(o.at(t))))
}

// align notes how far each event's clock is ahead of the first, and bounds the graph.
func (w *window) align(offsets []offset) {
	for i := range w.Lanes {
		lane, offset := &w.Lanes[i], offsets[w.clocks[i]]
		lane.Ahead = offset.at(lane.Start)
		for event := lane.First; event < lane.End && offset != nil; event++ {
			w.details[event].ahead = offset.at(w.Events[event].Exit)
		}
	}
	bounds := w.extent(offsets)
	w.From, w.To = bounds.from, bounds.to
	if w.from != beforeAll {
		w.From = min(w.from, w.From)
	}
	if w.to != afterAll {
		w.To = max(w.to, w.From)
	}
}

// extent returns the time that the lanes take, by the first clock.
func (w *window) extent(offsets []offset) interval {
	all := interval{afterAll, beforeAll}
	for i, lane := range w.Lanes {
		offset := offsets[w.clocks[i]]
		all.from = min(all.from, offset.toFirst(lane.Start))
		all.to = max(all.to, all.from, offset.toFirst(w.Events[lane.End-1].Exit))
	}
	return all
}
