package recorded

import (
	"cmp"
	"math"
	"slices"
	"time"

	"gonum.org/v1/gonum/floats"

	"github.com/hpcimb/hpcimb/blame/internal/replay"
	"github.com/hpcimb/hpcimb/blame/internal/survey"
	"github.com/hpcimb/hpcimb/blame/internal/threshold"
	"github.com/hpcimb/hpcimb/cct"
)

// conclude completes the levels. It takes the group that sets the pace, and its number.
func (r *Run) conclude(waste float64, group *survey.Survey, pacer int) {
	waste = max(waste+min(r.discord, 0), 0) // a rank does not wait while another of its threads works
	r.Doubt = min(r.Doubt+math.Abs(r.discord), r.Measured)
	r.variance += threshold.Variance(threshold.ReplayError*waste + threshold.ClockError*r.Measured + r.slack)
	r.divideWaste(waste, pacer)

	l := r.Levels[pacer]
	var all []survey.Pool
	r.byTime.each(func(_ poolKey, _ *pool, work survey.Pool) {
		all = append(all, work)
		for _, c := range work.Mean {
			if !c.State.Useful() {
				l.Other = append(l.Other, c)
			}
		}
	})
	r.findAwaited(l.Awaited)
	l.Teams = []survey.Team{{Members: r.Ranks, Weight: 1, Legs: r.legs(), Windows: r.eachWindow,
		Pools: func() ([]survey.Pool, error) { return all, nil }}}
	if g := r.inGaps; g != nil {
		l.Waste, l.Inferred = l.Waste+g.Waste, g.Waste
		floats.Add(l.Pace, g.Pace)
		floats.Add(l.Mean, g.Mean)
		floats.Add(l.Variance, g.Variance)
		floats.Add(l.ByStep, g.ByStep)
		l.Teams = append(l.Teams, r.renumbered(g.Teams[0], group))
	}
}

// divideWaste goes by the groups' excess on the critical path.
func (r *Run) divideWaste(waste float64, pacer int) {
	excess := make([]float64, len(r.Levels))
	r.pools.each(func(key poolKey, sampled *pool, work survey.Pool) {
		p, e := r.pools[key], r.Levels[key.group].Estimate
		survey.AddTo(e.Pace, work.Pace, 1, survey.AnyState)
		survey.AddTo(e.Mean, work.Mean, 1, survey.AnyState)
		sampled.addVariance(e.Variance, r.Survey, p.pace-p.mean)
		excess[key.group] += p.pace - p.mean
	})
	for group := range excess {
		excess[group] = max(excess[group], 0)
	}
	if floats.Sum(excess) == 0 {
		excess[pacer] = 1
	}
	clocks, steady := r.clocks(), make([]time.Duration, len(r.Levels))
	for key, leads := range r.leads {
		steady[key.group] += slices.Max(leads)
	}
	for group, level := range r.Levels {
		share := excess[group] / floats.Sum(excess)
		level.Waste, level.Variance[survey.Root], level.Recorded = share*waste, share*r.variance, true
		level.Waits, level.Clocks = r.waits, clocks
		level.Rotation.Steady = steady[group].Seconds()
	}
}

// clocks corrects ranks whose samples miss their work by more than chance. A rank that gives up its core in each call
// gets it back just after a tick, and so does more of its work than of its waiting unseen.
func (r *Run) clocks() []float64 {
	factors := slices.Repeat([]float64{1}, len(r.Workers))
	for rank, workers := range r.Ranks {
		clocked, sampled := r.clocked[rank], r.sampled[rank]
		if len(workers) == 1 && sampled > 0 && threshold.Significant(math.Abs(clocked-sampled), r.Period*clocked, 1) {
			factors[workers[0]] = clocked / sampled
		}
	}
	return factors
}

// findAwaited says in which code the balanced run's path has more work than the mean rank.
func (r *Run) findAwaited(awaited []float64) {
	awaited[survey.Root] = r.elsewhere
	dependency := r.elsewhere
	for _, key := range r.byEnds.keys() {
		p := r.byEnds[key]
		dependency += p.awaited
		survey.AddTo(awaited, p.shares(), p.awaited, cct.State.Useful)
	}
	for id := range awaited {
		awaited[id] = max(awaited[id], 0)
	}
	if more := floats.Sum(awaited); more > 0 {
		floats.Scale(max(dependency, 0)/more, awaited)
	}
}

// renumbered gives a group's team of ranks the numbers of the whole survey.
func (r *Run) renumbered(team survey.Team, group *survey.Survey) survey.Team {
	ranks := make([]int, len(team.Members))
	team.Members = slices.Clone(team.Members)
	for m, workers := range team.Members {
		team.Members[m] = group.InRun(workers)
		for i, w := range team.Members[m] {
			team.Members[m][i], _ = slices.BinarySearch(r.Index, w)
		}
		ranks[m] = r.ranks[group.Workers[workers[0]].Rank]
	}
	for i := range team.Legs {
		team.Legs[i].Member = ranks[team.Legs[i].Member]
	}
	return team
}

func (r *Run) eachWindow(visit func(*replay.Window, survey.Scales)) error {
	for _, w := range r.windows {
		visit(w.Window, w.Scales)
	}
	return nil
}

// legs returns the pieces of work on the critical path, each with the event after it.
func (r *Run) legs() (legs []survey.Leg) {
	for _, w := range r.windows {
		for l, s := range w.cores {
			for e := s.First; e < s.End; e++ {
				if w.outcome.Path.Work[e] == 0 {
					continue
				}
				from, to := w.Interval(replay.Span{Lane: s.Lane, First: e, End: e + 1})
				if e > s.First && w.outcome.Path.Work[e-1] > 0 {
					legs[len(legs)-1].To = to
				} else {
					legs = append(legs, survey.Leg{Member: w.Members[l], From: from, To: to})
				}
			}
		}
	}
	slices.SortStableFunc(legs, func(x, y survey.Leg) int { return cmp.Compare(x.From, y.From) })
	return legs
}
