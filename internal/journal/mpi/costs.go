package mpi

// An event's measured cost runs from the last entry among itself and its needs to its exit. Where threads share cores
// that includes the scheduler's delays, its own and its partners'. The true cost is then at least what remains without
// those. Within these bounds it is taken to be typical of the undisturbed calls of its site and size.

import (
	"cmp"
	"slices"
	"time"

	"github.com/hpcimb/hpcimb/cct"
)

// costKey names the events that should cost about the same.
type costKey struct {
	site int32
	size uint8 // the logarithm of the bytes that they finish
}

func (w *window) findCosts() {
	w.findAwaited()
	sizes := make([]uint8, len(w.Events))
	w.eachFinish(func(event, first, end int32) {
		var bytes int64
		for _, o := range w.operations[first:end] {
			bytes += o.bytes
		}
		sizes[event] = sizeClass(bytes)
	})
	undisturbed := map[costKey][]time.Duration{}
	for i, e := range w.Events {
		if least, most := w.costBounds(int32(i)); least == most && !e.Unmatched {
			key := costKey{e.Site, sizes[i]}
			undisturbed[key] = append(undisturbed[key], most)
		}
	}
	typical := map[costKey]time.Duration{}
	for key, costs := range undisturbed {
		typical[key] = median(costs)
	}
	for i := range w.Events {
		e := &w.Events[i]
		least, most := w.costBounds(int32(i))
		e.Cost = most
		if least < most {
			e.Cost = min(max(typical[costKey{e.Site, sizes[i]}], least), most)
		}
	}
	for i, d := range w.details {
		if d.file {
			w.moveCostToWork(int32(i))
		}
	}
}

// findAwaited notes for each event the need that was entered last.
func (w *window) findAwaited() {
	latestOfJoin := make([]int32, len(w.Joins))
	latestOf := func(list cct.List) (event, place int32) {
		event, place = none, none
		for i, p := range w.Points(list) {
			candidate := int32(p)
			if p < 0 {
				candidate = latestOfJoin[^p]
			}
			if event == none || w.entry(candidate) > w.entry(event) {
				event, place = candidate, list.First+int32(i)
			}
		}
		return event, place
	}
	for i, j := range w.Joins {
		latestOfJoin[i], _ = latestOf(j.Needs)
	}
	for i, e := range w.Events {
		if event, place := latestOf(e.Needs); event != none && w.entry(event) > w.entry(int32(i)) {
			w.details[i].awaited, w.details[i].cause = event, w.reasons[place].operation
		}
	}
}

// wait returns the time from an event's entry to that of its last need.
func (w *window) wait(event int32) time.Duration {
	awaited := w.details[event].awaited
	if awaited == none {
		return 0
	}
	return min(w.entry(awaited).Sub(w.entry(event)), w.duration(event))
}

// costBounds returns the least and the most that an event can have cost.
func (w *window) costBounds(event int32) (least, most time.Duration) {
	d := &w.details[event]
	most = w.duration(event) - w.wait(event)
	switch {
	case w.Events[event].Unmatched:
		return most, most
	case d.cut:
		return 0, most
	}
	return max(most-d.noCore-d.partnersNoCore, 0), most
}

// moveCostToWork ends a collective access to a file where its wait does. The rest is the thread's own time, less its
// share of the call's time without a core.
func (w *window) moveCostToWork(event int32) {
	e, d := &w.Events[event], &w.details[event]
	if e.Unmatched || d.cut || event+1 == w.Lanes[d.lane].End {
		return
	}
	rest := w.duration(event) - w.wait(event)
	noCore := time.Duration(float64(d.noCore) * float64(rest) / float64(max(w.duration(event), 1)))
	w.Events[event+1].Work += rest - noCore
	lane := w.Lanes[d.lane]
	w.addAccess(accessKey{lane.Rank, lane.Worker, e.Site, d.communicator}, 0, rest)
	e.Exit, e.Cost = e.Exit.Add(-rest), 0
}

// median sorts the values, and returns the lower of the middle ones.
func median[T cmp.Ordered](values []T) T {
	slices.Sort(values)
	return values[(len(values)-1)/2]
}
