package gotrace

import (
	"golang.org/x/exp/trace"

	"github.com/hpcimb/hpcimb/cct"
)

// When equal goroutines outnumber the processors, some still end last, and leave
// processors idle meanwhile. Evening them out would not cure that. So until a
// straggler has done more than its siblings did, its work is dealt evenly to all
// slots, and their idleness is the scheduler's overhead. So it is while all slots have
// work but some lack a processor, since which of them do is chance.

// leeway is by how much equal goroutines may differ in time.
const leeway = 1.1

// worthwhile is the least time, in nanoseconds, for which a guest is moved.
const worthwhile = 250

// brood is the goroutines that one has started since it last had none alive.
type brood struct {
	alive, peak, ended int
	work               trace.Time // of those that ended
}

// arrears returns for how long all that run are only catching up with their siblings.
func (r *replay) arrears() trace.Time {
	var parent *goroutine
	var runners int
	var most trace.Time
	for i := range r.slots {
		switch at := &r.slots[i]; {
		case at.class() <= waiting:
		case at.class() < running, at.guest.parent == nil, parent != nil && at.guest.parent != parent:
			return 0
		default:
			g := at.guest
			parent, runners, most = g.parent, runners+1, max(most, g.work+r.now-g.since)
		}
	}
	if parent == nil || parent.doing != waiting {
		return 0
	}
	b := parent.brood
	if b.peak <= len(r.slots) || b.alive != runners || runners == len(r.slots) || b.ended == 0 {
		return 0
	}
	return trace.Time(leeway*float64(b.work)/float64(b.ended)) - most
}

// advance moves the clock on to the next event.
func (r *replay) advance(to trace.Time) {
	if to <= r.now {
		return
	}
	// Dealing costs the square of the slots, which must stay in proportion to the time dealt.
	if n := trace.Time(len(r.slots)); to-r.now >= n*n*worthwhile {
		if r.starved() {
			r.deal(to-r.now, 0)
		} else if length := min(r.arrears(), to-r.now); length > 0 {
			r.deal(length, r.queue)
		}
	}
	r.now = to
}

// starved reports whether all slots have work, and only some a processor.
func (r *replay) starved() bool {
	var counts [classes]int
	for i := range r.slots {
		counts[r.slots[i].class()]++
	}
	return counts[running] > 0 && counts[runnable] > 0 && counts[running]+counts[runnable] == len(r.slots)
}

// deal lets time pass with each guest in each slot for an equal part of it.
func (r *replay) deal(length trace.Time, stalled cct.ContextID) {
	r.settleSlots()
	end, part := r.now+length, length/trace.Time(len(r.slots))
	r.stalled = stalled
	for left := len(r.slots) - 1; left >= 0; left-- {
		r.now = end - part*trace.Time(left)
		r.settleSlots()
		r.rotate()
	}
	r.stalled = 0
}

func (r *replay) settleSlots() {
	for i := range r.slots {
		if g := r.slots[i].guest; g != nil {
			r.settle(g, place{})
		}
		r.account(&r.slots[i])
	}
}

// rotate moves each guest to the next slot.
func (r *replay) rotate() {
	carried := r.slots[len(r.slots)-1].guest
	for i := range r.slots {
		at := &r.slots[i]
		at.guest, carried = carried, at.guest
		if at.guest != nil {
			at.guest.slot = at
		}
	}
}
