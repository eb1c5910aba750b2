// Package recorded compares ranks by the waits that they recorded. It has the graphs of their calls replayed, says from
// the samples what the work between the calls was, and lets the recorded windows stand for the whole run.
package recorded

import (
	"slices"
	"time"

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

	weights  []float64   // of the groups
	ranks    map[int]int // the survey's numbers of the run's ranks
	windows  []*window
	inGaps   *survey.Level
	variance float64 // of the waste
	slack    float64 // by which it may be off because of the clocks, which samples cannot put right
	// The pieces of work, scaled by their windows' waits, and by their time.
	pools, byTime pools
	// byEnds has them by both their sites, which tells apart the pieces of ranks that work in turn.
	byEnds pools
	// leads has, for the phases that end at each site, each rank's total excess over their means.
	leads map[poolKey][]time.Duration
	waits map[survey.Node]map[int]float64 // as in a level
	// The work of each rank in the windows, by the clocks and by its samples.
	clocked, sampled []float64
	discord          float64 // as in a lane's work
	elsewhere        float64 // the balanced run's path in ranks that were not chosen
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
	// inCalls is the time for which the mean rank of the group that sets the pace is in calls, or has no core.
	inCalls float64
}

// Graphs visits the recorded windows of a survey's time, in order.
type Graphs func(visit func(*cct.Graph) error) error

// Replay balances each group's ranks. The groups are given by their inferences, and the one that sets the pace by its
// number. It returns nil if the graphs say nothing.
func Replay(s *survey.Survey, graphs Graphs, groups []*infer.Inference, pacer int) (*Run, error) {
	r := &Run{Survey: s, Alone: make([]float64, len(groups)), weights: make([]float64, len(groups)),
		pools: pools{}, byTime: pools{}, byEnds: pools{}, ranks: map[int]int{}, leads: map[poolKey][]time.Duration{},
		waits: map[survey.Node]map[int]float64{}, clocked: make([]float64, len(s.Ranks)),
		sampled: make([]float64, len(s.Ranks))}
	readers := make([]reader, len(s.Ranks))
	for rank, workers := range s.Ranks {
		group := slices.IndexFunc(groups, func(in *infer.Inference) bool {
			_, has := slices.BinarySearch(in.Index, s.Index[workers[0]])
			return has
		})
		r.GroupOf, r.ranks[s.Workers[workers[0]].Rank] = append(r.GroupOf, group), rank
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
		r.add(g, pacer)
		return nil
	})
	if err != nil || !r.representative() {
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
	r.conclude(waste, groups[pacer].Survey, pacer)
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

// add replays a graph.
func (r *Run) add(g *cct.Graph, pacer int) {
	joinThreads(g)
	groups, weights, ranks := make([][]int32, len(r.weights)), make([]float64, len(g.Lanes)), make([]int, len(g.Lanes))
	for l, lane := range g.Lanes {
		rank, chosen := r.ranks[lane.Rank]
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
	var length, present float64
	for _, l := range groups[pacer] {
		s := w.cores[l]
		if s.First < s.End {
			present += weights[l]
		}
		for e := s.First; e < s.End; e++ {
			from, to := w.Interval(replay.Span{Lane: l, First: e, End: e + 1})
			if w.Events[e].State != cct.Starting {
				to = w.Events[e].Exit
			}
			w.inCalls += weights[l] * (to.Sub(from) - w.Events[e].Work).Seconds()
			length += weights[l] * w.Events[e].Exit.Sub(from).Seconds()
		}
	}
	// Steps that some ranks take no part in say nothing of how the work is divided.
	if (g.OpenStart || g.OpenEnd) && present < threshold.NearlyAll*r.weights[pacer] {
		return
	}
	if length > 0 {
		w.inCalls *= w.seconds() / length
	}
	w.inCalls = max(w.inCalls, w.outcome.Waste()) // of which some may be waited for in the start of MPI
	r.windows = append(r.windows, w)
}
