package recorded

import (
	"time"

	"github.com/hpcimb/hpcimb/blame/internal/replay"
	"github.com/hpcimb/hpcimb/blame/internal/survey"
	"github.com/hpcimb/hpcimb/cct"
)

// countPhases notes how uneven each phase was, and when.
func (r *Run) countPhases(w *window, edges []cct.Time) {
	phases := make([][]replay.Phase, len(r.Levels))
	for _, p := range w.Phases {
		group := r.GroupOf[w.Members[p[0].Lane]]
		phases[group] = append(phases[group], p)
		r.addLeads(w, p, group)
		if from, to := w.Interval(p[0]); len(edges) > 0 {
			ahead := -w.Lanes[p[0].Lane].Ahead
			r.Levels[group].ByStep.Spread(edges, []survey.Leg{{From: from.Add(ahead), To: to.Add(ahead + 1)}},
				max(w.outcome.Excess(p), 0), nil)
		}
	}
	for group, l := range r.Levels {
		before := l.Rotation.Imbalance
		l.Rotation.Watch(w.Window, phases[group], w.outcome.Own.Work)
		r.Alone[group] += w.Waits * (l.Rotation.Imbalance - before)
	}
}

// addLeads notes by how much each member of a phase exceeds the mean.
func (r *Run) addLeads(w *window, p replay.Phase, group int) {
	key, work := poolKey{group: group, site: w.Events[p[0].End-1].Site}, w.outcome.Own.Work
	if r.leads[key] == nil {
		r.leads[key] = make([]time.Duration, len(r.Ranks))
	}
	mean, _ := w.Extent(work, p)
	for _, s := range p {
		r.leads[key][w.Members[s.Lane]] += work.Sum(s) - mean
	}
}

// countEvents notes what the balanced run's critical path spends in events, and how far a window can be trusted.
func (r *Run) countEvents(w *window, l *survey.Level) {
	other, rest := r.Scopes.NewTable(), w.outcome.Even.Length().Seconds()
	unmatched := r.Unmatched
	for _, s := range w.cores {
		for e := s.First; e < s.End; e++ {
			event := &w.Events[e]
			if cost := w.evenPath.Costs[e]; cost > 0 && event.State == cct.Starting {
				other.Add(r.Scopes.Of[event.Context], event.State, cost)
			} else if cost > 0 {
				other.Add(r.Scopes.Of[event.Context], event.State, w.Waits*cost)
			}
			rest -= w.evenPath.Costs[e] + w.evenPath.Work[e]*w.outcome.Even.Work[e].Seconds()
			if saved := w.outcome.Own.InEvent(e) - w.outcome.Even.InEvent(e); saved != 0 {
				r.addWait(r.Scopes.Of[event.Context], w.Lanes[s.Lane].Worker, w.Waits*saved.Seconds())
			}
			if event.Unmatched {
				r.Unmatched++
			}
		}
		r.Events += int(s.End - s.First)
	}
	if !w.OpenStart { // the path begins with a rank that started late
		other.Add(survey.NoProcess, cct.Starting, max(w.evenPath.Start, 0))
		rest -= w.evenPath.Start
	}
	r.elsewhere += w.Time * rest
	l.Other = append(l.Other, other.Cells()...)
	// Such costs may be waits, and hold the balanced run back.
	if r.Unmatched > unmatched {
		r.Doubt += w.gainWithout(func(e *cct.Event, cost time.Duration) time.Duration {
			if e.Unmatched {
				return cost
			}
			return 0
		})
	}
	if w.ClockSlack > 0 {
		r.slack += w.gainWithout(func(*cct.Event, time.Duration) time.Duration { return w.ClockSlack })
	}
	measured := w.to.Sub(w.from)
	shorter := max(measured-w.outcome.Own.Length(), 0)
	noCore := min(shorter, w.NoCore)
	mismatch := ((w.AsMeasured().Length() - measured).Abs() + shorter - noCore).Seconds()
	r.Covered, r.Mismatch = r.Covered+measured.Seconds(), r.Mismatch+mismatch
	r.Doubt += w.Time * mismatch
	r.NoCore += w.Time * noCore.Seconds()
}

// gainWithout returns the seconds that the balanced run would gain without a part of its costs.
func (w *window) gainWithout(part replay.Costs) float64 {
	free := w.Run(w.outcome.Even.Work, func(e *cct.Event, cost time.Duration) time.Duration {
		if e.State == cct.Starting {
			return cost
		}
		return max(cost-part(e, cost), 0)
	})
	return w.Waits * (w.outcome.Even.Length() - free.Length()).Seconds()
}

func (r *Run) addWait(id survey.Node, worker int, seconds float64) {
	if r.waits[id] == nil {
		r.waits[id] = map[int]float64{}
	}
	r.waits[id][worker] += seconds
}
