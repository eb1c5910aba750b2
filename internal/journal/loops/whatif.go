package loops

import (
	"cmp"
	"slices"
)

const (
	// leastDispatch stands in for the cost of a dynamic chunk where a static schedule was measured.
	leastDispatch = 50e-9
	// maxSpans bounds the work of one prediction; beyond it, instances are sampled.
	maxSpans = 1 << 16
	// A schedule is worth a change if it saves this share, and as good as another if within that.
	worthwhile, asGood = 0.05, 0.02
)

// predict sets the loop's what-ifs, and the best of them.
func predict(l *Loop, profiles []profile, o Options) {
	profiles = sample(profiles)
	if len(profiles) == 0 {
		return
	}
	teams := append([]int{l.Team}, o.Threads...)
	if len(o.Threads) == 0 && !o.Brief {
		teams = append(teams, 2*l.Team, 4*l.Team)
	}
	for _, team := range slices.Compact(slices.Sorted(slices.Values(teams))) {
		for _, schedule := range candidates(l, o.Schedules) {
			p := predictOne(l, profiles, schedule, team)
			p.Asked = slices.Contains(o.Schedules, schedule)
			l.WhatIf = append(l.WhatIf, p)
		}
	}
	slices.SortStableFunc(l.WhatIf, func(a, b Prediction) int {
		return cmp.Or(cmp.Compare(a.Threads, b.Threads), cmp.Compare(a.Seconds, b.Seconds))
	})
	l.Best = best(l)
}

// sample keeps instances from all through the run, each standing for the work of its neighbours.
func sample(profiles []profile) (kept []profile) {
	spans := 0
	for _, p := range profiles {
		spans += len(p.spans)
	}
	for group := range slices.Chunk(profiles, spans/maxSpans+1) {
		work, chosen := 0.0, group[len(kept)%len(group)] // in turn, lest a period in the program fool it
		for _, p := range group {
			work += p.weight * p.work()
			if p.weight > chosen.weight || chosen.work() == 0 {
				chosen = p
			}
		}
		if work > 0 {
			chosen.weight = work / chosen.work()
			kept = append(kept, chosen)
		}
	}
	return kept
}

func candidates(l *Loop, asked []Schedule) []Schedule {
	const largest = 1 << 14
	list := append([]Schedule{{Static, 0}, {Static, 1}, {Dynamic, 1}, {Guided, 1}}, asked...)
	for size := uint64(4); size <= largest && size*2*uint64(l.Team) <= l.Space.Count; size *= 4 {
		list = append(list, Schedule{Static, size}, Schedule{Dynamic, size})
	}
	if l.Schedule.Kind >= Static && l.Schedule.Kind <= Guided {
		list = append(list, l.Schedule)
	}
	slices.SortFunc(list, func(a, b Schedule) int {
		return cmp.Or(cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Chunk, b.Chunk))
	})
	return slices.Compact(list)
}

func predictOne(l *Loop, profiles []profile, schedule Schedule, team int) Prediction {
	s := simulation{Schedule: schedule, libomp: l.Runtime == "libomp", overhead: l.ChunkOverheadSeconds}
	if l.Schedule.Kind != Dynamic && l.ChunkCount < 16*l.Instances*int64(l.Team) || l.Schedule.Kind == Static {
		s.overhead = leastDispatch // what was measured is mostly the setting up of the loop
	}
	p, guessed := Prediction{Schedule: schedule, Threads: team}, 0.0
	for i := range profiles {
		s.guessed, s.threads = profiles[i].blurred, uint64(team)
		if profiles[i].team < l.Team { // the program held this one back, as with an if clause
			s.threads = uint64(min(team, profiles[i].team))
		}
		time := profiles[i].weight * s.run(&profiles[i])
		p.Seconds += time
		if s.guessed {
			guessed += time
		}
	}
	recorded := schedule == l.Schedule && team == l.Team
	p.SavingSeconds, p.Interpolated = l.Seconds-p.Seconds, guessed > longShare*p.Seconds && !recorded && team > 1
	return p
}

// best prefers, among the fastest, the schedule that depends least on the costs staying as they are.
func best(l *Loop) *Prediction {
	own := slices.DeleteFunc(slices.Clone(l.WhatIf), func(p Prediction) bool { return p.Threads != l.Team })
	now := l.Seconds
	if i := slices.IndexFunc(own, func(p Prediction) bool { return p.Schedule == l.Schedule }); i >= 0 {
		now = min(now, own[i].Seconds) // what the model misses, another schedule would not save
	}
	fastest := own[0].Seconds
	own = slices.DeleteFunc(own, func(p Prediction) bool {
		return p.Seconds > fastest*(1+asGood) || p.Seconds >= now*(1-worthwhile)
	})
	if len(own) == 0 {
		return nil
	}
	order := map[Kind]int{Dynamic: 0, Guided: 1, Static: 2}
	choice := slices.MinFunc(own, func(a, b Prediction) int {
		byKind := cmp.Compare(order[a.Schedule.Kind], order[b.Schedule.Kind])
		if a.Interpolated || b.Interpolated { // the work may all lie in a small part of a recorded chunk
			return cmp.Or(byKind, cmp.Compare(a.Schedule.Chunk, b.Schedule.Chunk))
		}
		return byKind
	})
	return &choice
}
