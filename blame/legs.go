package blame

import (
	"math/bits"

	"gonum.org/v1/gonum/floats"
)

// leg is a stretch of instants in which some members, equally late, set the pace.
type leg struct {
	from, to int32
	late     int32 // one of the walker's lateSets
}

// extend appends a leg, or lengthens the last if the new one carries it on.
func extend(legs []leg, l leg) []leg {
	if last := len(legs) - 1; last >= 0 && legs[last].to == l.from && legs[last].late == l.late {
		legs[last].to = l.to
		return legs
	}
	return append(legs, l)
}

// skipTo drops the legs that are over at an instant, and reports whether the next has begun.
func skipTo(legs []leg, instant int32) (rest []leg, begun bool) {
	for len(legs) > 0 && legs[0].to <= instant {
		legs = legs[1:]
	}
	return legs, len(legs) > 0 && legs[0].from <= instant
}

// memberSet has a bit for each member of a team.
type memberSet struct {
	bits  string
	count int
}

func (s memberSet) has(member int) bool { return s.bits[member>>3]>>(member&7)&1 != 0 }

func (s memberSet) first() (member int) {
	for !s.has(member) {
		member++
	}
	return member
}

// lateSets numbers sets of members, of which a long run has the same few again and again.
type lateSets struct {
	sets    []memberSet
	numbers map[string]int32
}

func (l *lateSets) number(members []byte) int32 {
	number, ok := l.numbers[string(members)]
	if !ok {
		set := memberSet{bits: string(members)}
		for _, eight := range members {
			set.count += bits.OnesCount8(eight)
		}
		number = int32(len(l.sets))
		l.sets, l.numbers[set.bits] = append(l.sets, set), number
	}
	return number
}

// legWork adds up the work on one level's legs: that of the late members, and the mean.
type legWork struct{ pace, mean []float64 }

// addLegs is the second sweep. It returns the sums for each level that is wanted.
func (t *traceAnalysis) addLegs(wantThreads, wantRanks bool) (threads, ranks legWork, err error) {
	newLegWork := func(wanted bool) legWork {
		if !wanted {
			return legWork{}
		}
		return legWork{t.scopes.vector(), t.scopes.vector()}
	}
	type part struct {
		threads, ranks legWork
		legs           []leg // of the ranks, that remain
	}
	parts, threadLegs := make([]part, len(t.bands)), make([][]leg, len(t.grid.ranks))
	for i := range parts {
		parts[i] = part{threads: newLegWork(wantThreads), ranks: newLegWork(wantRanks)}
		if wantRanks {
			parts[i].legs = t.ranks.walkers[0].legs
		}
	}
	for r, w := range t.threads.walkers {
		if w != nil && wantThreads {
			threadLegs[r] = w.legs
		}
	}
	err = t.sweep(legsCost, func(tile *tile, band int) {
		p, b := &parts[band], t.bands[band]
		p.legs = t.addRanks(p.ranks, p.legs, tile, b)
		for r := b.from; r < b.to; r++ {
			threadLegs[r] = t.addThreads(p.threads, threadLegs[r], tile, r)
		}
	})
	threads, ranks = parts[0].threads, parts[0].ranks
	for _, p := range parts[1:] {
		threads.add(p.threads)
		ranks.add(p.ranks)
	}
	return threads, ranks, err
}

func (p legWork) add(o legWork) {
	floats.Add(p.pace, o.pace)
	floats.Add(p.mean, o.mean)
}

// addThreads takes in a tile of one rank, and returns the legs that remain.
func (t *traceAnalysis) addThreads(p legWork, legs []leg, tile *tile, rank int) []leg {
	workers, share := t.grid.ranks[rank], t.threads.weights[rank]*t.period
	for i := 0; i < tile.count && len(legs) > 0; i++ {
		var begun bool
		legs, begun = skipTo(legs, int32(tile.first+i))
		if !begun {
			continue
		}
		late := t.threads.walkers[rank].sets[legs[0].late]
		mean, pace := share/float64(len(workers)), share/float64(late.count)
		for m, seen := range tile.seen.row(i)[workers[0]:][:len(workers)] {
			if !seen.state().Useful() {
				continue
			}
			p.mean[seen.node()] += mean
			if late.has(m) {
				p.pace[seen.node()] += pace
			}
		}
	}
	return legs
}

// addRanks takes in a tile of a band, and returns the legs that remain.
func (t *traceAnalysis) addRanks(p legWork, legs []leg, tile *tile, b band) []leg {
	for i := 0; i < tile.count && len(legs) > 0; i++ {
		var begun bool
		legs, begun = skipTo(legs, int32(tile.first+i))
		if !begun {
			continue
		}
		late, row := t.ranks.walkers[0].sets[legs[0].late], tile.seen.row(i)[t.grid.ranks[b.from][0]:]
		sizes, pace := t.ranks.walkers[0].sizes, t.period/float64(late.count)
		for r := b.from; r < b.to; r++ {
			team := row[:sizes[r]]
			row = row[len(team):]
			part := 1.0 // a rank's instant is divided among its working threads
			if len(team) > 1 {
				part /= max(countUseful(team), 1)
			}
			for _, seen := range team {
				if !seen.state().Useful() {
					continue
				}
				p.mean[seen.node()] += t.threads.weights[r] * t.period * part
				if late.has(r) {
					p.pace[seen.node()] += pace * part
				}
			}
		}
	}
	return legs
}

func countUseful(team []sample) (count float64) {
	for _, seen := range team {
		if seen.state().Useful() {
			count++
		}
	}
	return count
}
