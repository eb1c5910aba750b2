package gotrace

import (
	"golang.org/x/exp/trace"

	"github.com/hpcimb/hpcimb/cct"
)

// When equal goroutines outnumber the processors, some still end last, and leave
// processors idle meanwhile. Evening them out would not cure that. So until a
// straggler has done more than its siblings did, its work is spread evenly over all
// slots, and their idleness is the scheduler's overhead. So it is while all slots have
// work but some lack a processor, since which of them do is chance.

// tolerance is by how much equal goroutines may differ in time.
const tolerance = 1.1

// leastMove is the least time, in nanoseconds, for which a goroutine is moved.
const leastMove = 250

// children is the goroutines that one has started since it last had none alive.
type children struct {
	alive, peak, ended int
	work               trace.Time // of those that ended
}

// catchUpTime returns for how long all that run are only catching up with their siblings.
func (p *secondPass) catchUpTime() trace.Time {
	var parent *goroutine
	var runners int
	var most trace.Time
	for i := range p.slots {
		switch at := &p.slots[i]; {
		case at.class() <= waiting:
		case at.class() < running, at.shown.parent == nil, parent != nil && at.shown.parent != parent:
			return 0
		default:
			g := at.shown
			parent, runners, most = g.parent, runners+1, max(most, g.work+p.now-g.since)
		}
	}
	if parent == nil || parent.doing != waiting {
		return 0
	}
	b := parent.children
	if b.peak <= len(p.slots) || b.alive != runners || runners == len(p.slots) || b.ended == 0 {
		return 0
	}
	return trace.Time(tolerance*float64(b.work)/float64(b.ended)) - most
}

// advance moves the clock on to the next event.
func (p *secondPass) advance(to trace.Time) {
	if to <= p.now {
		return
	}
	// Spreading costs the square of the slots, which must stay in proportion to the time spread.
	if n := trace.Time(len(p.slots)); to-p.now >= n*n*leastMove {
		if p.starved() {
			p.spread(to-p.now, 0)
		} else if length := min(p.catchUpTime(), to-p.now); length > 0 {
			p.spread(length, p.queue)
		}
	}
	p.now = to
}

// starved reports whether all slots have work, and only some a processor.
func (p *secondPass) starved() bool {
	var counts [classes]int
	for i := range p.slots {
		counts[p.slots[i].class()]++
	}
	return counts[running] > 0 && counts[runnable] > 0 && counts[running]+counts[runnable] == len(p.slots)
}

// spread lets time pass with each shown goroutine in each slot for an equal part of it.
func (p *secondPass) spread(length trace.Time, stalled cct.ContextID) {
	p.settleSlots()
	end, part := p.now+length, length/trace.Time(len(p.slots))
	p.stalled = stalled
	for left := len(p.slots) - 1; left >= 0; left-- {
		p.now = end - part*trace.Time(left)
		p.settleSlots()
		p.rotate()
	}
	p.stalled = 0
}

func (p *secondPass) settleSlots() {
	for i := range p.slots {
		if g := p.slots[i].shown; g != nil {
			p.settle(g, place{})
		}
		p.account(&p.slots[i])
	}
}

// rotate moves each shown goroutine to the next slot.
func (p *secondPass) rotate() {
	carried := p.slots[len(p.slots)-1].shown
	for i := range p.slots {
		at := &p.slots[i]
		at.shown, carried = carried, at.shown
		if at.shown != nil {
			at.shown.slot = at
		}
	}
}
