package replay

import (
	"slices"

	"github.com/hpcimb/hpcimb/cct"
)

// Outcome compares a window as it ran, with a core for each worker, and with one thing after another put right.
type Outcome struct {
	// Free is Own without the waits for locks. Teams also has the threads of each rank balanced, if the window has
	// Ranks, and Even has everything.
	Own, Free, Teams, Even *Times
	// Path is that of Free. Mean has the weights of the pieces that it would hold instead if they were equal.
	Path Path
	Mean []float64
	// TeamMean has those that it would hold if each team's were equal, and TeamPath those that the path of Teams stands
	// for. Without Ranks both are those of Path.
	TeamMean, TeamPath []float64
}

// Judge replays a window in all these ways.
func (w *Window) Judge() *Outcome {
	work := w.Work()
	balanced := func(balance Balancer) Durations { return balance(work) }
	o := &Outcome{Own: w.Run(work, OwnCosts), Even: w.Balanced(balanced, WithoutLocks)}
	o.Free = o.Own
	if slices.ContainsFunc(w.Events, func(e cct.Event) bool { return e.State == cct.WaitLock }) {
		o.Free = w.Run(work, WithoutLocks)
	}
	o.Teams, o.Path = o.Free, o.Free.Path()
	if w.Ranks == nil {
		o.TeamMean, o.TeamPath, o.Mean = o.Path.Work, o.Path.Work, w.spread(w.passes(o.Path.Work, o.Even.Work))
		return o
	}
	o.Teams = w.shortest(balanced, WithoutLocks, nil)
	passes, onRanks := w.passes(o.Teams.Path().Work, o.Teams.Work), make([]float64, len(w.Ranks.Events))
	o.TeamMean, o.TeamPath = w.spread(w.passes(o.Path.Work, o.Teams.Work)), w.spread(passes)
	for k, piece := range w.inRanks {
		onRanks[piece] = passes[k]
	}
	onRanks = w.Ranks.spread(w.Ranks.passes(onRanks, w.Ranks.Even(w.RankWork(work))))
	for k, piece := range w.inRanks {
		passes[k] = onRanks[piece]
	}
	o.Mean = w.spread(passes)
	return o
}

// passes returns how often a path passes through each phase of some even work: more than once where members work in
// turn. All who have a part in the phase have the same.
func (w *Window) passes(path []float64, even Durations) []float64 {
	passes := make([]float64, len(w.Phases))
	for k, p := range w.Phases {
		_, each := w.Extent(even, p)
		passes[k] = even.OnPath(path, p) / max(each, 1).Seconds()
	}
	return passes
}

// spread divides a weight for each phase among its members' pieces.
func (w *Window) spread(byPhase []float64) []float64 {
	weights := make([]float64, len(w.Events))
	for k, p := range w.Phases {
		whole := w.weight(p)
		for _, s := range p {
			for e := s.First; e < s.End; e++ {
				weights[e] = byPhase[k] * w.Weights[s.Lane] / whole
			}
		}
	}
	return weights
}

// OnPath returns the seconds of a phase that lie on a path with the given shares.
func (d Durations) OnPath(shares []float64, p Phase) (seconds float64) {
	for _, s := range p {
		for e := s.First; e < s.End; e++ {
			seconds += shares[e] * d[e].Seconds()
		}
	}
	return seconds
}

// Waste returns the seconds that balance saves. They are negative if it does harm.
func (o *Outcome) Waste() float64 { return (o.Free.Length() - o.Even.Length()).Seconds() }

// Excess returns the seconds by which the path is longer in a phase than it would be if that were even.
func (o *Outcome) Excess(p Phase) float64 {
	return o.Own.Work.OnPath(o.Path.Work, p) - o.Even.Work.OnPath(o.Path.Work, p)
}
