package gosampler

// More goroutines than slots are run in time slices of 10 to 20 ms, so equal ones do not
// end together. No division of their work would change that, so it is no imbalance.

import (
	"maps"
	"slices"
	"time"
)

const (
	// longestLeftover is two of the longest time slices.
	longestLeftover = 40 * time.Millisecond
	// Goroutines are equal if their work differs by no more than this share, and these ticks.
	equalShare, equalTicks = 0.15, 2
)

// leftovers finds the ticks in which slots are empty only because of time slices.
type leftovers struct {
	work  map[goroutine]int // in ticks, since all slots became full
	full  int               // ticks since then
	left  int               // ticks to come of a leftover that has begun
	round int               // ticks of all leftovers so far
}

// next takes the first of some ticks with assigned slots, and reports whether it is part of a leftover.
// It must be given every tick in turn.
func (l *leftovers) next(ticks [][]activity, slots, longest int) bool {
	if isFull(ticks[0], slots) {
		l.full, l.left = l.full+1, 0
		l.add(ticks[0])
		return false
	}
	if l.full > 0 {
		l.left, l.full = l.measure(ticks, slots, longest), 0
		clear(l.work)
	}
	l.left--
	return l.left >= 0
}

// mark puts a marker into the slots of a tick that have no goroutine.
// They take turns at that, so that none seems to have more work.
func (l *leftovers) mark(tick []activity, slots int, marker uint64) []activity {
	busy := count(tick, func(a activity) bool { return a.class < scheduling })
	tick = slices.Insert(tick, busy,
		slices.Repeat([]activity{{node: marker, class: scheduling, vacant: true}}, slots-busy)...)
	l.round++
	takeTurns(tick[:slots], slots, l.round)
	return tick
}

func (l *leftovers) add(tick []activity) {
	if l.work == nil {
		l.work = map[goroutine]int{}
	}
	for _, a := range tick {
		if a.class == working && !a.queued {
			l.work[a.goroutine]++
		}
	}
}

// measure returns the length of the leftover with which ticks begin, or 0.
func (l *leftovers) measure(ticks [][]activity, slots, longest int) (length int) {
	late := map[goroutine]bool{}
	for ; length < len(ticks) && !isFull(ticks[length], slots); length++ {
		workers := slices.DeleteFunc(slices.Clone(ticks[length]), func(a activity) bool { return a.class != working })
		if len(workers) == 0 || count(workers, func(a activity) bool { return l.work[a.goroutine] == 0 }) > 0 {
			break // what follows is another phase
		}
		for _, a := range workers {
			late[a.goroutine] = true
		}
		l.add(workers)
		longest -= min(count(workers, func(a activity) bool { return !a.queued }), 1)
		if longest < 0 || length >= l.full/2 {
			return 0
		}
	}
	if len(l.work) <= slots {
		return 0
	}
	peer := slices.Sorted(maps.Values(l.work))[len(l.work)-1-slots]
	for g := range late {
		if float64(l.work[g]) > (1+equalShare)*float64(peer)+equalTicks {
			return 0
		}
	}
	return length
}
