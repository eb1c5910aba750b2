// Package recorded compares ranks by the waits that they recorded. It has the graphs of their calls replayed, says from
// the samples what the work between the calls was, and lets the recorded windows stand for the whole run.
package recorded

import (
	"cmp"
	"math"
	"slices"
	"time"

	"gonum.org/v1/gonum/floats"

	"github.com/hpcimb/hpcimb/blame/internal/infer"
	"github.com/hpcimb/hpcimb/blame/internal/replay"
	"github.com/hpcimb/hpcimb/blame/internal/survey"
	"github.com/hpcimb/hpcimb/blame/internal/threshold"
	"github.com/hpcimb/hpcimb/cct"
)

// Run is the result. Its times are seconds of the whole survey.
type Run struct {
	*survey.Survey
	// Levels has each group's part of what balancing all would save. That of the group which sets the pace also has
	// the other waiting and the team, which are of all ranks.
	Levels []*survey.Level
	// Alone is by how much each group's heaviest members exceed its mean, over all phases.
	Alone []float64
	// Skew is how much longer the run seems because its hosts' clocks differ.
	Skew float64
	// NoCore is how much shorter the run would be with a core for each rank.
	NoCore float64
	// Covered is the time that was replayed, and Mismatch by how much the measured durations then missed it.
	Covered, Mismatch float64
	Events, Unmatched int
	// Doubt is the waiting of which it is not known whether it is waste.
	Doubt float64
	// GroupOf has the group of each rank.
	GroupOf []int

	weights  []float64 // of the groups
	windows  []*window
	inGaps   *survey.Level
	pools    pools
	variance float64 // of the waste
	discord  float64
}

// window is a graph that has been replayed.
type window struct {
	*replay.Window
	outcome *replay.Outcome
	survey.Scales
	evenPath replay.Path
	cores    []replay.Span // of each lane; empty if it is in no phase
	weight   float64       // of the lanes that are
	from, to cct.Time      // of the time that is compared
	// Of the mean rank in the group that sets the pace:
	inCalls, noCoreShare float64
}

// Graphs visits the recorded windows of a survey's time, in order.
type Graphs func(visit func(*cct.Graph) error) error

// Replay balances each group's ranks. The groups are given by their inferences, and the one that sets the pace by its
// number. It returns nil if the graphs say nothing.
func Replay(s *survey.Survey, graphs Graphs, groups []*infer.Inference, pacer int) (*Run, error) {
	r := &Run{Survey: s, Alone: make([]float64, len(groups)), weights: make([]float64, len(groups)), pools: pools{}}
	readers, members := make([]reader, len(s.Ranks)), map[int]int{}
	for rank, workers := range s.Ranks {
		group := slices.IndexFunc(groups, func(in *infer.Inference) bool {
			_, has := slices.BinarySearch(in.Index, s.Index[workers[0]])
			return has
		})
		r.GroupOf, members[s.Workers[workers[0]].Rank] = append(r.GroupOf, group), rank
		r.weights[group] += s.Weight(rank)
		for _, w := range workers {
			readers[rank].threads = append(readers[rank].threads, s.NewCursor(w))
		}
		readers[rank].legs = groups[group].LateThreads(s.Index[workers[0]])
	}
	for _, in := range groups {
		r.Levels = append(r.Levels, &survey.Level{Estimate: s.Spread(0, s.Scopes.Vector()), Awaited: s.Scopes.Vector(),
			ByStep: make(survey.Bins, len(in.Edges))})
		r.Levels[len(r.Levels)-1].Rotation = &replay.Rotation{}
	}
	err := graphs(func(g *cct.Graph) error {
		r.add(g, members, pacer)
		return nil
	})
	if err != nil || len(r.windows) == 0 {
		return nil, err
	}
	if err := r.fillGaps(groups[pacer], pacer); err != nil {
		return nil, err
	}
	var waste float64
	for _, w := range r.windows {
		if err := r.place(w, readers); err != nil {
			return nil, err
		}
		r.countPhases(w, groups[pacer].Edges)
		r.countEvents(w, r.Levels[pacer])
		waste += w.Waits * w.outcome.Waste()
	}
	r.conclude(max(waste, 0), pacer)
	r.findSkew()
	return r, nil
}

// findSkew takes the run's start and end from the graphs, or else from the host whose clock those go by.
func (r *Run) findSkew() {
	from, to := r.windows[0].from, r.windows[len(r.windows)-1].to
	for _, w := range r.Hosts[0] {
		from, to = min(from, r.Workers[w].Start), max(to, r.Workers[w].End)
	}
	if !r.Stretch() && r.Options.Workers == nil {
		r.Skew = r.Elapsed - to.Sub(from).Seconds()
	}
}

// add replays a graph. The members are the survey's numbers of the run's ranks.
func (r *Run) add(g *cct.Graph, members map[int]int, pacer int) {
	joinThreads(g)
	groups, weights, ranks := make([][]int32, len(r.weights)), make([]float64, len(g.Lanes)), make([]int, len(g.Lanes))
	for l, lane := range g.Lanes {
		rank, chosen := members[lane.Rank]
		ranks[l] = -1
		if chosen {
			groups[r.GroupOf[rank]] = append(groups[r.GroupOf[rank]], int32(l))
			weights[l], ranks[l] = r.Weight(rank), rank
		}
	}
	w := &window{Window: replay.Divide(g, groups, weights), Scales: survey.Once,
		cores: make([]replay.Span, len(g.Lanes))}
	if w.Window == nil || len(w.Phases) == 0 {
		return
	}
	w.Members, w.outcome = ranks, w.Judge()
	w.evenPath = w.outcome.Even.Path()
	for _, s := range slices.Concat(w.Phases...) {
		if core := &w.cores[s.Lane]; core.First == core.End {
			*core, w.weight = s, w.weight+weights[s.Lane]
		} else {
			core.End = s.End
		}
	}
	w.from, w.to = w.Measured()
	var length float64
	for _, l := range groups[pacer] {
		s := w.cores[l]
		for e := s.First; e < s.End; e++ {
			from, to := w.Interval(replay.Span{Lane: l, First: e, End: e + 1})
			inCall := w.Events[e].Exit.Sub(to).Seconds()
			if w.Events[e].State != cct.Starting {
				w.inCalls += weights[l] * inCall
			}
			w.noCoreShare += weights[l] * (to.Sub(from) - w.Events[e].Work).Seconds()
			length += weights[l] * (to.Sub(from).Seconds() + inCall)
		}
	}
	if length > 0 {
		w.inCalls, w.noCoreShare = w.inCalls/length*w.to.Sub(w.from).Seconds(), w.noCoreShare/length
	}
	r.windows = append(r.windows, w)
}

// countPhases notes how uneven each phase was, and when.
func (r *Run) countPhases(w *window, edges []cct.Time) {
	phases := make([][]replay.Phase, len(r.Levels))
	for _, p := range w.Phases {
		group := r.GroupOf[w.Members[p[0].Lane]]
		phases[group] = append(phases[group], p)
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

// countEvents notes what the balanced run's critical path spends in events, and how far a window can be trusted.
func (r *Run) countEvents(w *window, l *survey.Level) {
	other, rest := r.Scopes.NewTable(), w.outcome.Even.Length().Seconds()
	for _, s := range w.cores {
		for e := s.First; e < s.End; e++ {
			event := &w.Events[e]
			if cost := w.evenPath.Costs[e]; cost > 0 && event.State == cct.Starting {
				other.Add(r.Scopes.Of[event.Context], event.State, cost)
			} else if cost > 0 {
				other.Add(r.Scopes.Of[event.Context], event.State, w.Waits*cost)
			}
			rest -= w.evenPath.Costs[e] + w.evenPath.Work[e]*w.outcome.Even.Work[e].Seconds()
			if event.State == cct.Starting && event.Wait > 0 && e == s.First {
				l.StartupWaits = append(l.StartupWaits,
					survey.Cell{Node: r.Scopes.Of[event.Context], Seconds: w.Weights[s.Lane] * event.Wait.Seconds()})
			}
			if event.Unmatched {
				r.Unmatched++
			}
		}
		r.Events += int(s.End - s.First)
	}
	if !w.OpenStart { // the path begins with a rank that started late
		other.Add(survey.NoProcess, cct.Starting, max(rest, 0))
	}
	l.Other = append(l.Other, other.Cells()...)
	if r.Unmatched > 0 { // their waits may be waste, and hold the balanced run back
		free := w.Run(w.outcome.Even.Work, func(e *cct.Event, own time.Duration) time.Duration {
			if e.Unmatched && e.State != cct.Starting {
				return 0
			}
			return own
		})
		r.Doubt += w.Waits * (w.outcome.Even.Length() - free.Length()).Seconds()
	}
	measured := w.to.Sub(w.from)
	mismatch := (w.AsMeasured().Length() - measured).Abs().Seconds()
	r.Covered, r.Mismatch = r.Covered+measured.Seconds(), r.Mismatch+mismatch
	r.Doubt += w.Time * mismatch
	r.NoCore += w.Time * max(measured-w.outcome.Own.Length(), 0).Seconds()
}

// conclude divides the waste among the groups by their excess on the critical path.
func (r *Run) conclude(waste float64, pacer int) {
	l, excess := r.Levels[pacer], make([]float64, len(r.Levels))
	sites, keys := pools{}, r.pools.keys()
	site := func(key poolKey) *pool { return sites.at(poolKey{key.group, key.site, 0}) }
	for _, key := range keys {
		site(key).add(r.pools[key], 1)
	}
	var all []survey.Pool
	for _, key := range keys {
		p, e := r.pools[key], r.Levels[key.group].Estimate
		sampled := p
		if p.sampled == 0 {
			sampled = site(key)
		}
		// The mean is never quite 0, so that it says what code lies off the path too.
		pace, mean := survey.Scale(sampled.shares(), p.pace), survey.Scale(sampled.shares(), p.mean+1e-9*p.sampled)
		survey.AddTo(e.Pace, pace, 1, survey.AnyState)
		survey.AddTo(e.Mean, mean, 1, survey.AnyState)
		sampled.addVariance(e.Variance, r.Survey, p.pace-p.mean)
		excess[key.group] += p.pace - p.mean
		all = append(all, survey.Pool{Site: key.site, Pace: pace, Mean: mean, Excess: p.excess})
		for _, c := range mean {
			if !c.State.Useful() {
				l.Other = append(l.Other, c)
			}
		}
	}
	var awaited, dependency float64
	for _, key := range sites.keys() {
		awaited, dependency = awaited+max(sites[key].awaited, 0), dependency+sites[key].awaited
		survey.AddTo(l.Awaited, sites[key].shares(), max(sites[key].awaited, 0), cct.State.Useful)
	}
	floats.Scale(max(dependency, 0)/max(awaited, 1e-9), l.Awaited)
	r.Doubt = min(r.Doubt+math.Abs(r.discord), r.Measured)
	r.variance += threshold.Variance(threshold.ReplayError*waste + threshold.ClockError*r.Measured)
	for group := range excess {
		excess[group] = max(excess[group], 0)
	}
	excess[pacer] += 1e-9 // so that the shares add up
	for group, level := range r.Levels {
		share := excess[group] / floats.Sum(excess)
		level.Waste, level.Variance[survey.Root] = share*waste, share*r.variance
		level.Recorded = true
	}
	l.Teams = []survey.Team{{Members: r.Ranks, Weight: 1, Legs: r.legs(), Windows: r.eachWindow,
		Pools: func() ([]survey.Pool, error) { return all, nil }}}
	if g := r.inGaps; g != nil {
		l.Waste += g.Waste
		floats.Add(l.Pace, g.Pace)
		floats.Add(l.Mean, g.Mean)
		floats.Add(l.Variance, g.Variance)
		floats.Add(l.ByStep, g.ByStep)
		l.Teams = append(l.Teams, g.Teams...)
	}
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
