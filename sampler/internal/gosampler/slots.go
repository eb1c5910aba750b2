package gosampler

// Which slot a goroutine ran in cannot be seen, and means nothing: the scheduler moves
// goroutines at will. What counts is how many slots were empty, and who kept them so.
// So slots are filled from the first on, and going backwards in time, whoever runs while
// a slot is empty is late, and is put first. While all slots are full, goroutines of
// different functions take turns in them, so that only the late one's function is uneven.
// Among those of one function the late one stays first, like the late thread of a team:
// what it did more of may lie well before its end.

import (
	"cmp"
	"slices"
	"strings"
)

// class orders activities by their claim to a slot.
type class uint8

const (
	working    class = iota // in a goroutine of the program's, or in C
	collecting              // in the runtime's own goroutines, or on its stacks
	scheduling
	helping // needs no slot
)

// goroutine is the address of a runtime's g, or where that is unknown a thread's id.
type goroutine struct {
	pid int
	id  uint64
}

// activity is what one thread does at one tick.
type activity struct {
	node      uint64
	goroutine goroutine
	kind      string // the function that the goroutine is there for
	class     class
	vacant    bool // it stands for no thread
	queued    bool // it is waiting for a CPU
}

// turn is how many ticks goroutines keep their slots while all are full.
const turn = 2

// assignSlots sorts each tick's activities into the order of the slots, and removes those
// that are stale. Turns are counted from first on.
func assignSlots(ticks [][]activity, slots, first int) {
	lateness, latest := map[goroutine]int{}, 0
	rounds := rounds{}
	byLateness := func(a, b activity) int { return cmp.Compare(lateness[b.goroutine], lateness[a.goroutine]) }
	for i := len(ticks) - 1; i >= 0; i-- {
		tick := dropStale(ticks[i])
		ticks[i] = tick
		slices.SortFunc(tick, func(a, b activity) int {
			return cmp.Or(cmp.Compare(a.class, b.class), cmp.Compare(a.kind, b.kind),
				cmp.Compare(a.goroutine.pid, b.goroutine.pid), cmp.Compare(a.goroutine.id, b.goroutine.id))
		})
		workers := tick[:count(tick, func(a activity) bool { return a.class == working })]
		if isFull(tick, slots) {
			// The collector takes its turns too, or the last slot would seem to lack work.
			takeTurns(tick[:max(len(workers), slots)], slots, (first+rounds.next(tick))/turn)
			sortWithinKinds(tick[:slots], byLateness)
			continue
		}
		slices.SortStableFunc(workers, byLateness)
		for _, a := range slices.Backward(workers) {
			latest++
			lateness[a.goroutine] = latest
		}
	}
}

// rounds counts the ticks with each mix of kinds. One count for all could keep step with the time slices.
type rounds map[string]int

func (r rounds) next(tick []activity) int {
	var mix strings.Builder
	for _, a := range tick {
		if a.class < scheduling {
			mix.WriteString(a.kind + " ")
		}
	}
	r[mix.String()]++
	return r[mix.String()]
}

func isFull(tick []activity, slots int) bool {
	return count(tick, func(a activity) bool { return a.class < scheduling }) >= slots
}

// takeTurns rotates activities. If there are too many, those that have a CPU come first.
func takeTurns(busy []activity, slots, round int) {
	by := round % len(busy)
	copy(busy, slices.Concat(busy[by:], busy[:by]))
	if len(busy) > slots {
		queued := slices.DeleteFunc(slices.Clone(busy), func(a activity) bool { return !a.queued })
		copy(busy[len(slices.DeleteFunc(busy, func(a activity) bool { return a.queued })):], queued)
	}
}

// sortWithinKinds sorts the activities of each kind among the places that they have.
func sortWithinKinds(assigned []activity, order func(a, b activity) int) {
	kinds := map[string][]activity{}
	for _, a := range assigned {
		kinds[a.kind] = append(kinds[a.kind], a)
	}
	for _, members := range kinds {
		slices.SortStableFunc(members, order)
	}
	for i, a := range assigned {
		assigned[i], kinds[a.kind] = kinds[a.kind][0], kinds[a.kind][1:]
	}
}

// dropStale removes a queued thread if another has its goroutine: it gave that up
// after its last sample, and is on its way to sleep.
func dropStale(tick []activity) []activity {
	for i := len(tick) - 1; i >= 0; i-- {
		a := tick[i]
		if a.queued && a.class == working &&
			count(tick, func(b activity) bool { return b.goroutine == a.goroutine }) > 1 {
			tick = slices.Delete(tick, i, i+1)
		}
	}
	return tick
}

// slotsInUse returns how many threads were seen to work at once for more than a moment.
// It exceeds GOMAXPROCS if C code or child processes run beside the goroutines.
func slotsInUse(ticks [][]activity) int {
	const leastTicks, share = 8, 10
	counts := make([]int, len(ticks))
	for i, tick := range ticks {
		counts[i] = count(tick, func(a activity) bool { return a.class == working && !a.queued })
	}
	slices.Sort(counts)
	if i := len(counts) - max(leastTicks, len(counts)/share); i >= 0 {
		return counts[i]
	}
	return 0
}

func count(tick []activity, fits func(activity) bool) (n int) {
	for _, a := range tick {
		if fits(a) {
			n++
		}
	}
	return n
}
