package gotrace

import (
	"container/list"
	"time"

	"golang.org/x/exp/trace"

	"github.com/hpcimb/hpcimb/cct"
	"github.com/hpcimb/hpcimb/internal/input/readkit"
)

// slot is one worker. It shows a goroutine that runs or, failing that, the one that best explains why none does.
type slot struct {
	number      int
	accumulator *readkit.Accumulator
	shown       *goroutine // or nil
	since       trace.Time // until when it is accounted for
}

func (s *slot) class() class {
	if s.shown == nil {
		return gone
	}
	return s.shown.doing
}

// slotTable keeps the goroutines of the highest classes in the slots.
type slotTable struct {
	slots      []slot
	queues     [classes]list.List // the others, the latest first
	start, now trace.Time
	origin     cct.Time // the start, by the calendar
	period     time.Duration
	stalled    cct.ContextID // unless 0, the overhead that idle slots show
}

// account charges a slot's time until now. Costs are exact. The trace keeps only
// what spans an instant of the grid, which bounds its size.
func (s *slotTable) account(at *slot) {
	from := at.since
	at.since = s.now
	if from == s.now {
		return
	}
	first, last := from.Sub(s.start)/s.period, s.now.Sub(s.start)/s.period
	state, node, g := cct.Absent, cct.ContextID(0), at.shown
	if s.stalled != 0 && at.class() < running {
		g = &goroutine{state: cct.InRuntime, node: s.stalled}
	}
	if g != nil {
		state, node = g.state, g.node
		addCosts(at.accumulator, g, s.now.Sub(from), int64(last-first))
	}
	if last > first {
		at.accumulator.Extend(state, node, s.origin.Add(last*s.period))
	}
}

func addCosts(l *readkit.Accumulator, g *goroutine, d time.Duration, instants int64) {
	l.Add(g.state, g.node, cct.Wall, int64(d))
	if g.doing == running {
		l.Add(g.state, g.node, cct.CPU, int64(d))
	}
	if instants > 0 {
		l.Add(g.state, g.node, cct.Samples, instants)
	}
}

// move changes the class of a goroutine, whose time has been accounted for.
func (s *slotTable) move(g *goroutine, to class) {
	if g.queued != nil {
		s.queues[g.doing].Remove(g.queued)
		g.queued = nil
	}
	g.doing = to
	at := g.slot
	if at == nil {
		s.assign(g)
		return
	}
	if own := &s.slots[g.lastSlot]; to == gone || to == running && own != at && own.class() < running {
		at.shown, g.slot = nil, nil
		s.assign(g)
	} else if to == running {
		g.lastSlot = at.number
	}
	s.refill(at)
}

// refill gives a slot to a queued goroutine with a better claim than the one that it shows.
func (s *slotTable) refill(at *slot) {
	for c := running; c > at.class(); c-- {
		if next := s.queues[c].Front(); next != nil {
			other, _ := s.queues[c].Remove(next).(*goroutine)
			other.queued = nil
			s.replace(at, other)
		}
	}
}

// assign finds a slot for a goroutine that has none, or queues it. One that
// runs goes back to where it ran last, so that a slot stands for it as far as can be.
func (s *slotTable) assign(g *goroutine) {
	if g.doing == gone {
		return
	}
	best := &s.slots[g.lastSlot]
	if g.doing < running || best.class() == running {
		for i := range s.slots {
			if at := &s.slots[i]; at.class() < best.class() {
				best = at
			}
		}
	}
	if best.class() < g.doing {
		s.replace(best, g)
		return
	}
	queue := &s.queues[g.doing]
	if front := queue.Front(); front != nil && front.Value.(*goroutine).since > g.since {
		g.queued = queue.InsertAfter(g, front)
	} else {
		g.queued = queue.PushFront(g)
	}
}

// replace gives a slot to a goroutine, and finds another for the one that it showed.
func (s *slotTable) replace(at *slot, g *goroutine) {
	s.account(at)
	old := at.shown
	at.shown, g.slot = g, at
	if g.doing == running {
		g.lastSlot = at.number
	}
	if old != nil {
		old.slot = nil
		s.assign(old)
	}
}
