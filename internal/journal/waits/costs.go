package waits

// An event's measured cost runs from the last entry among itself and its needs to its exit. Where threads share cores
// that includes the scheduler's delays, its own and its partners'. The true cost is then at least what remains without
// those. Within these bounds it is taken to be typical of the undisturbed calls of its site and size.

import (
	"cmp"
	"slices"
	"time"

	"github.com/hpcimb/hpcimb/cct"
)

// Some of a site's calls stand for the rest if they are at least oneIn so many. Fewer may be unusual, as a first is.
const oneIn = 16

// costKey names the events that should cost about the same.
type costKey struct {
	site int32
	size int32 // the logarithm of the bytes that they finish
}

// costSample has the measured costs of the events with one key.
type costSample struct {
	events int
	// undisturbed has those in which all calls had a core, and onCore those in which the event itself had.
	undisturbed, onCore []time.Duration
}

// typical returns a cost that the scheduler has not added to, or 0 if there is too little to go by. On a crowded
// machine some partner is nearly always without a core, but the quicker calls were not held up by it.
func (s *costSample) typical() time.Duration {
	switch {
	case len(s.undisturbed) > 0 && len(s.undisturbed)*oneIn >= s.events:
		return median(s.undisturbed)
	case len(s.onCore) >= oneIn && len(s.onCore)*oneIn >= s.events:
		slices.Sort(s.onCore)
		return s.onCore[len(s.onCore)/4]
	}
	return 0
}

func (w *window) findCosts() {
	w.findAwaited()
	w.extendWaitsToPolls()
	keys := make([]costKey, len(w.Events))
	for i, e := range w.Events {
		keys[i].site = e.Site
	}
	w.eachFinish(func(event, first, end int32) {
		var bytes int64
		for _, o := range w.operations[first:end] {
			bytes += o.bytes
		}
		keys[event].size = int32(sizeClass(bytes))
	})
	typical := w.typicalCosts(keys)
	for i := range w.Events {
		e := &w.Events[i]
		least, most := w.costBounds(int32(i))
		e.Cost = least
		if least < most && e.State != cct.WaitLock { // which is as long as its holder takes
			e.Cost = min(max(typical[keys[i]], least), most)
		}
	}
	for i := range w.details {
		if w.details[i].file {
			w.moveCostToWork(int32(i), typical[keys[i]] > 0)
		}
	}
}

func (w *window) typicalCosts(keys []costKey) map[costKey]time.Duration {
	samples := map[costKey]*costSample{}
	for i, key := range keys {
		d := &w.details[i]
		if w.Events[i].Unmatched || d.cut {
			continue
		}
		s := samples[key]
		if s == nil {
			s = &costSample{}
			samples[key] = s
		}
		s.events++
		if d.noCore > 0 {
			continue
		}
		_, measured := w.costBounds(int32(i))
		s.onCore = append(s.onCore, measured)
		if d.heldUp == 0 {
			s.undisturbed = append(s.undisturbed, measured)
		}
	}
	typical := map[costKey]time.Duration{}
	for key, s := range samples {
		typical[key] = s.typical()
	}
	return typical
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
		if event, place := latestOf(e.Needs); event != none {
			w.details[i].awaited, w.details[i].cause = event, w.reasons[place].operation
		}
	}
}

// extendWaitsToPolls lets polls that found nothing wait for what the call that ends them needs. They do not need it, as
// the thread went on without, but would not have lasted had it been there.
func (w *window) extendWaitsToPolls() {
	for _, lane := range w.Lanes {
		for event := lane.End - 2; event >= lane.First; event-- {
			if d, next := &w.details[event], &w.details[event+1]; d.fruitless && next.endsPolls {
				d.awaited, d.cause, d.endsPolls, d.found = next.awaited, next.cause, true, next.found
				if d.found && d.awaited != none && w.entry(event+1) <= w.entry(d.awaited) {
					w.Polling += w.Events[event+1].Work
				}
			}
		}
	}
}

// movePollsToWork is for polls that nothing ends, as when a loop of tiny pieces of work looks for messages in passing.
// No other rank could have made them shorter.
func (w *window) movePollsToWork() {
	for _, lane := range w.Lanes {
		for event := lane.First; event+1 < lane.End; event++ {
			if e, d := &w.Events[event], &w.details[event]; d.fruitless && !d.endsPolls {
				w.Events[event+1].Work += w.duration(event) - d.noCore
				e.Exit, e.Cost = e.Entry, 0
			}
		}
	}
}

// wait returns the time from an event's entry to that of its last need.
func (w *window) wait(event int32) time.Duration {
	awaited := w.details[event].awaited
	if awaited == none {
		return 0
	}
	return min(max(w.entry(awaited).Sub(w.entry(event)), 0), w.duration(event))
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
	return max(most-d.noCore-d.heldUp, 0), most
}

// moveCostToWork ends a collective access to a file where its wait does. The rest is the thread's own time. If the
// cost had no typical call to go by it may be far too low, and the rest less its share of the time without a core is
// taken instead.
func (w *window) moveCostToWork(event int32, typical bool) {
	e, d := &w.Events[event], &w.details[event]
	if e.Unmatched || d.cut || event+1 == w.Lanes[d.lane].End {
		return
	}
	rest := w.duration(event) - w.wait(event)
	if !typical {
		e.Cost = rest - min(time.Duration(float64(d.noCore)*float64(rest)/float64(max(w.duration(event), 1))), rest)
	}
	w.Events[event+1].Work += e.Cost
	lane := w.Lanes[d.lane]
	w.addAccess(origin{lane.Rank, lane.Worker, e.Site, d.communicator}, 0, rest)
	e.Exit, e.Cost = e.Exit.Add(-rest), 0
}

// median sorts the values, and returns the lower of the middle ones.
func median[T cmp.Ordered](values []T) T {
	slices.Sort(values)
	return values[(len(values)-1)/2]
}
