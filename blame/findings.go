package blame

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/hpcimb/hpcimb/cct"
)

const (
	maxHeaviest  = 5
	maxWaitSites = 3
	// serialShare is the share of a context's work that one worker must have for it to be serial.
	serialShare = 0.97
	// unresolvedSigmas is how many standard errors an unresolved imbalance must reach to be a finding.
	unresolvedSigmas = 3
	// A worker that waits less than the longest waiter by minorWaiter is not named, nor a site by minorSite.
	minorWaiter, minorSite = 20, 5
)

// causes gathers the causes of all kinds of waste. Code that is uneven both
// between and within ranks is one cause.
func (v *verdict) causes() []cause {
	var all []cause
	add := func(s cause) {
		i := slices.IndexFunc(all, func(t cause) bool { return t.node == s.node && t.kind == s.kind })
		if i < 0 {
			all = append(all, s)
			return
		}
		t := &all[i]
		if s.waste > t.waste {
			t.moving = s.moving
		}
		t.waste, t.variance, t.between = t.waste+s.waste, t.variance+s.variance, t.between+s.between
	}
	for _, e := range []*estimate{v.between, v.within, v.lock} {
		for _, s := range v.attribute(e, minFindingShare) {
			s.kind = Imbalance
			switch e {
			case v.lock:
				s.kind = Lock
			case v.between:
				s.between = s.waste
			}
			add(s)
		}
	}
	for _, s := range v.unresolved {
		if s.waste >= minFindingShare*v.measured && s.waste > unresolvedSigmas*math.Sqrt(s.variance) {
			add(s)
		}
	}
	slices.SortStableFunc(all, func(x, y cause) int { return cmp.Compare(y.waste, x.waste) })
	return all
}

// makeFindings fills in the findings, and the warnings that need the same pass over the rows.
func (v *verdict) makeFindings() error {
	causes := v.causes()
	nodes := make([]nodeID, len(causes))
	sites := make([][]nodeID, len(causes))
	firstSites := make([]nodeID, len(causes))
	for i, s := range causes {
		nodes[i], sites[i] = s.node, v.waitSites(s)
		if len(sites[i]) > 0 {
			firstSites[i] = sites[i][0]
		}
	}
	main := v.mainFunctions()
	in, err := v.timesIn(slices.Concat(nodes, firstSites, main))
	if err != nil {
		return err
	}
	v.warnings, v.findings = v.slowInEverything(main, in), make([]Finding, len(causes))
	if err := v.readPhases(nodes[:min(len(nodes), maxFollowed)]); err != nil {
		return err
	}
	for i, s := range causes {
		f := &v.findings[i]
		*f, err = v.finding(s, sites[i], in[s.node].useful, in[firstSites[i]].idle)
		if err != nil {
			return err
		}
		f.Follows, err = v.follow(i, s.node, in[s.node].useful)
		if err != nil {
			return err
		}
		f.Advice = v.advise(f, s.node, sites[i])
	}
	return nil
}

// finding takes each worker's work in the cause, and its waits at the first of the sites.
func (v *verdict) finding(s cause, sites []nodeID, loads, waits []float64) (f Finding, err error) {
	n := v.scopes.nodes[s.node]
	f = Finding{Kind: s.kind, Frames: v.scopes.path(s.node), File: n.Frame.Source.File, Line: n.Frame.Source.Line,
		Source: []SourceLine{}, Contexts: v.contexts(s.node), WasteSeconds: s.waste,
		WasteErrorSeconds: max(margin(s.variance), v.leastError()), BetweenRanksSeconds: s.between,
		WithinRankSeconds: max(s.waste-s.between, 0), AloneSeconds: s.waste, MeanSeconds: stat.Mean(loads, nil),
		WaitsIn: [][]string{}}
	f.Context, f.MeanErrorSeconds = f.Contexts[0], margin(v.noise(f.MeanSeconds))
	for _, id := range sites {
		path := v.scopes.path(id)
		f.WaitFrames = append(f.WaitFrames, path)
		f.WaitsIn = append(f.WaitsIn, path.Names())
	}
	v.nameWorkers(&f, loads, waits)
	if s.kind == Imbalance {
		f.Trend, err = v.trend(s, loads)
		if err != nil {
			return f, err
		}
		if v.isSerial(loads) {
			f.Kind, f.Trend = Serial, ""
		} else if v.isSerialInTurn(s, f.MeanSeconds) {
			f.Kind, f.Trend = Serial, Rotating
		}
		if s.moving == "" {
			f.AloneSeconds = v.savedAlone(s, loads)
		}
	}
	if s.kind != Unresolved {
		f.Frames, err = v.pathOn(floats.MaxIdx(loads), s.node)
		if err != nil {
			return f, err
		}
		f.HotLine, err = v.hotLine(s.node, floats.MaxIdx(loads))
		if err != nil {
			return f, err
		}
	}
	f.Path = f.Frames.Names()
	return f, nil
}

func (a *analysis) nameWorkers(f *Finding, loads, waits []float64) {
	most, usual := floats.Max(loads), f.MeanSeconds
	// Ranks are compared with ranks: every busiest thread is above the mean of all threads.
	if f.BetweenRanksSeconds > f.WithinRankSeconds {
		usual = a.leaders(loads) / float64(len(a.ranks))
	}
	var late, waiters, heaviest []int
	for w, load := range loads {
		if load >= min(f.MeanSeconds, most) {
			heaviest = append(heaviest, w)
		}
		if load >= min((most+usual)/2, most) {
			late = append(late, w)
		} else {
			waiters = append(waiters, w)
		}
	}
	// Those who have less of the work may wait elsewhere, or do something else.
	var longest float64
	for _, w := range waiters {
		longest = max(longest, waits[w])
	}
	waiters = slices.DeleteFunc(waiters, func(w int) bool { return waits[w] < longest/minorWaiter })
	f.Late, f.Waiters = a.some(late...).String(), a.some(waiters...).String()
	slices.SortStableFunc(heaviest, func(x, y int) int { return cmp.Compare(loads[y], loads[x]) })
	for _, w := range heaviest[:min(len(heaviest), maxHeaviest)] {
		worker := a.workers[w]
		f.Heaviest = append(f.Heaviest,
			Load{worker.Rank, worker.Thread, worker.Host, loads[w], margin(a.noise(loads[w]))})
	}
}

// savedAlone evens out one node among the workers, and sees who is then the last.
// That is valid only where one worker's total sets the pace of the whole run.
func (v *verdict) savedAlone(s cause, loads []float64) float64 {
	const notablyLess = 0.8 // than the waste; a saving nearer to it is given as equal
	useful, mean := v.useful(), stat.Mean(loads, nil)
	most := floats.Max(useful)
	waste := v.between.waste + v.within.waste
	if most-v.work() < nearlyAll*waste || loads[floats.MaxIdx(useful)] <= mean {
		return s.waste
	}
	floats.Sub(useful, loads)
	if saved := most - floats.Max(useful) - mean; saved < notablyLess*s.waste-margin(s.variance) {
		return max(saved, 0)
	}
	return s.waste
}

// contexts returns the outermost contexts that a node stands for.
func (a *analysis) contexts(id nodeID) []cct.ContextID {
	for len(a.scopes.nodes[id].Contexts) == 0 {
		id = a.scopes.nodes[id].Parent
	}
	return a.scopes.nodes[id].Contexts
}

// leaders adds up the load of each rank's busiest thread.
func (a *analysis) leaders(loads []float64) (sum float64) {
	for _, workers := range a.ranks {
		sum += floats.Max(loads[workers[0] : workers[0]+len(workers)])
	}
	return sum
}

// isSerial reports whether one worker has all the work, or one thread of each rank.
func (a *analysis) isSerial(loads []float64) bool {
	leaders, total := a.leaders(loads), floats.Sum(loads)
	threaded := len(a.ranks) < len(a.workers)
	return total > 0 && (floats.Max(loads) >= serialShare*total || threaded && leaders >= serialShare*total)
}

// isSerialInTurn reports whether all of some code's time keeps the rest of a team
// waiting, though not always for the same thread, as in an OpenMP `single`.
func (v *verdict) isSerialInTurn(s cause, mean float64) bool {
	team := float64(len(v.workers)) / float64(len(v.ranks))
	return s.moving != "" && team > 1 && s.between < s.waste/2 && s.waste-s.between >= nearlyAll*mean*(team-1)
}

// waitSites returns the waits of the right kind that are nearest to a cause and
// long enough to be for it.
func (a *analysis) waitSites(s cause) []nodeID {
	counts := forTeam
	switch {
	case s.kind == Lock:
		counts = isLockWait
	case s.between > s.waste/2:
		counts = func(state cct.State) bool { return state.Awaits() == cct.Ranks }
	}
	idle := a.mean(counts)
	below, scope := a.scopes.inclusive(idle), s.node
	for scope != root && below[scope] < s.waste/2 {
		scope = a.scopes.nodes[scope].Parent
	}
	var sites []nodeID
	for id, seconds := range idle {
		// Workers always start and end a little apart, which is no wait for anything.
		brief := (nodeID(id) == noThreadNode || nodeID(id) == noProcessNode) && seconds < s.waste/4
		if seconds > 0 && !brief && a.scopes.contains(scope, nodeID(id)) {
			sites = append(sites, nodeID(id))
		}
	}
	slices.SortStableFunc(sites, func(x, y nodeID) int { return cmp.Compare(idle[y], idle[x]) })
	sites = sites[:min(len(sites), maxWaitSites)]
	return slices.DeleteFunc(sites, func(id nodeID) bool { return idle[id] < idle[sites[0]]/minorSite })
}
