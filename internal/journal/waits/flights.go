package waits

// A message travels while its receiver works. So an event that waited may have cost more than it would have, had it
// been entered late enough. Its cost is divided in two: what the call takes by itself, and the flight since the last of
// its needs. Either may decide its exit in a replay.

import (
	"slices"
	"time"

	"github.com/hpcimb/hpcimb/cct"
)

// findFlights goes by the typical events of each site: those that waited for the flight, and those entered after it
// for what a call takes by itself.
func (w *window) findFlights() {
	joins := make([]cct.Time, len(w.Joins))
	at := func(p cct.Point) cct.Time {
		if p < 0 {
			return joins[^p]
		}
		return w.entry(int32(p))
	}
	latest := func(list cct.List) (last cct.Time) {
		for _, p := range w.Points(list) {
			last = max(last, at(p))
		}
		return last
	}
	for i, j := range w.Joins {
		joins[i] = latest(j.Needs)
	}
	var events []*cct.Event
	least := map[int32]time.Duration{}
	for i := range w.Events {
		if e := &w.Events[i]; e.Needs.First < e.Needs.End {
			e.Wait, events = latest(e.Needs).Sub(w.entry(int32(i))), append(events, e)
			if known, ok := least[e.Site]; !ok || e.Cost < known {
				least[e.Site] = e.Cost
			}
		}
	}
	flights := typicalCosts(events, func(e *cct.Event) bool { return e.Wait >= 0 })
	costs := typicalCosts(events, func(e *cct.Event) bool { return -e.Wait > flights[e.Site] })
	w.Flights = make([]time.Duration, len(w.Needs))
	for _, e := range events {
		last, flight, cost := latest(e.Needs), flights[e.Site], max(costs[e.Site], least[e.Site])
		exit := last.Add(e.Cost - min(e.Wait, 0))
		// Of the two, that has decided which puts the exit nearer to where it was.
		flew := e.Wait >= 0 || (exit.Sub(last)-flight).Abs() < (e.Cost-cost).Abs() && -e.Wait <= flight
		for i, p := range w.Points(e.Needs) {
			w.Flights[int(e.Needs.First)+i] = exit.Sub(at(p))
			if !flew || at(p) < last {
				w.Flights[int(e.Needs.First)+i] = min(exit.Sub(at(p)), flight)
			}
		}
		if flew && !e.Unmatched {
			e.Cost = min(e.Cost, cost)
		}
	}
}

// typicalCosts returns the lower quartile of the chosen events at each site that has some. Of several flights the
// latest counts, so those that are too long do more harm than those that are too short.
func typicalCosts(events []*cct.Event, chosen func(*cct.Event) bool) map[int32]time.Duration {
	all, typical := map[int32][]time.Duration{}, map[int32]time.Duration{}
	for _, e := range events {
		if !e.Unmatched && chosen(e) {
			all[e.Site] = append(all[e.Site], e.Cost)
		}
	}
	for site, costs := range all {
		slices.Sort(costs)
		typical[site] = costs[len(costs)/4]
	}
	return typical
}
