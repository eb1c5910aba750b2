package gotrace

import (
	"cmp"
	"container/list"
	"strings"
	"time"

	"golang.org/x/exp/trace"

	"github.com/hpcimb/hpcimb/cct"
	"github.com/hpcimb/hpcimb/internal/input/readkit"
)

// Names of markers.
const (
	noProcessor = "[waiting for a processor]"
	collecting  = "[garbage collection]"
)

// samplePeriod is that of Go's CPU profiler, unless the program sets another.
const samplePeriod = 10 * time.Millisecond

type goroutine struct {
	site  *site
	doing class
	since trace.Time // when its time was last accounted for
	// What its slot shows. While it runs, these are settled only in hindsight.
	state cct.State
	node  cct.ContextID

	slot     *slot         // or nil
	queued   *list.Element // if it has no slot
	lastSlot int           // the slot in which it ran last

	seen     place         // of its last event
	sampled  cct.ContextID // where it was last caught at work
	gcRanges int           // the collector's ranges that it is in
	parent   *goroutine
	children children
	work     trace.Time
}

// secondPass follows each goroutine, and charges its time to the slot that shows it.
type secondPass struct {
	slotTable
	first      *firstPass
	tree       *tree
	goroutines map[trace.GoID]*goroutine
	helpers    *readkit.Accumulator // what ran outside the slots
	collectors int                  // the collector's goroutines that run, and the ranges of its work that are open
	queue, gc  cct.ContextID
}

func newSecondPass(c *firstPass) *secondPass {
	p := &secondPass{first: c, goroutines: map[trace.GoID]*goroutine{},
		slotTable: slotTable{slots: make([]slot, c.slots()), start: c.start, now: c.start, period: c.period(),
			origin: cct.Time(c.start) + c.wallOffset}}
	p.tree = newTree(readkit.NewBuilder(0, p.period), c)
	p.queue, p.gc = p.tree.marker(0, noProcessor), p.tree.marker(0, collecting)
	accumulator := func(number int) *readkit.Accumulator {
		t := p.tree.Thread(number)
		t.Start, t.End = p.origin, p.origin.Add(c.now.Sub(c.start))
		return readkit.NewAccumulator(t)
	}
	for i := range p.slots {
		p.slots[i] = slot{number: i, accumulator: accumulator(i), since: c.start}
	}
	p.helpers = accumulator(-1)
	return p
}

func (p *secondPass) visit(e *trace.Event) {
	p.advance(min(e.Time(), p.first.now))
	switch kind := e.Kind(); kind {
	case trace.EventSync:
		clear(p.tree.known)
		clear(p.first.created)
	case trace.EventStackSample:
		if g := p.goroutines[e.Goroutine()]; g != nil && g.doing == running {
			p.sample(g, p.tree.place(g.site, e.Stack()))
		}
	case trace.EventRangeBegin, trace.EventRangeEnd:
		if g := p.goroutines[e.Goroutine()]; g != nil && isGCWork(e.Range().Name) {
			p.gcWork(g, kind == trace.EventRangeBegin)
		}
	case trace.EventStateTransition:
		if t := e.StateTransition(); t.Resource.Kind == trace.ResourceGoroutine {
			p.transition(e, t)
		}
	}
}

// isGCWork reports whether a range is work that a goroutine does for the runtime.
func isGCWork(name string) bool {
	return name == "GC mark assist" || name == "GC incremental sweep" || strings.HasPrefix(name, "stop-the-world")
}

func (p *secondPass) gcWork(g *goroutine, begins bool) {
	p.settle(g, place{})
	if begins {
		g.gcRanges, p.collectors = g.gcRanges+1, p.collectors+1
	} else if g.gcRanges > 0 {
		g.gcRanges, p.collectors = g.gcRanges-1, p.collectors-1
	}
}

// sample takes in a stack at which a goroutine was interrupted.
func (p *secondPass) sample(g *goroutine, at place) {
	if at.line != 0 && g.gcRanges == 0 {
		g.sampled, g.site.sampled = at.line, at.line
		p.settle(g, at)
	}
}

// settle accounts for a goroutine's time until now, when it is at a place.
func (p *secondPass) settle(g *goroutine, at place) {
	if g.doing == running {
		g.state, g.node, g.work = cct.Working, p.workContext(g, at), g.work+p.now-g.since
		if g.gcRanges > 0 {
			g.state, g.node = cct.InRuntime, p.gc
		} else if g.site.runtime {
			g.state = cct.InRuntime
		}
	}
	if g.slot != nil {
		p.account(g.slot)
	} else if g.ran() && p.now > g.since {
		addCosts(p.helpers, g, p.now.Sub(g.since), 0)
	}
	g.since, g.seen = p.now, cmp.Or(at, g.seen)
}

func (g *goroutine) ran() bool { return g.doing == running }

// workContext returns where a goroutine has worked since its last event. Without
// a sample, that is within the function that holds both that event and this.
func (p *secondPass) workContext(g *goroutine, at place) cct.ContextID {
	s := g.site
	switch {
	case g.sampled != 0:
		return g.sampled
	case p.first.profiled && s.sampled != 0 && time.Duration(s.work)/time.Duration(s.count) < samplePeriod:
		return s.sampled // goroutines too short for a sample each share them
	}
	return cmp.Or(p.tree.between(g.seen, at), p.tree.home(s))
}

func (p *secondPass) transition(e *trace.Event, t trace.StateTransition) {
	id := t.Resource.Goroutine()
	from, to := t.Goroutine()
	g, actor := p.goroutines[id], p.goroutines[e.Goroutine()]
	if g != nil && from == to {
		return
	}
	if actor != nil && actor != g && actor.ran() {
		p.settle(actor, p.tree.place(actor.site, e.Stack()))
	}
	var at place
	if g == nil {
		g = p.create(e, t, actor)
	} else if g.ran() {
		at = p.tree.place(g.site, t.Stack)
	}
	// The scheduler interrupts whatever has run for 10 ms, which is a sample too.
	if t.Reason == "preempted" && !p.first.profiled {
		p.sample(g, at)
	}
	p.settle(g, at)
	if to == trace.GoRunning {
		p.resume(g)
	} else {
		p.pause(g, to, t, at)
	}
	if to == trace.GoNotExist {
		p.destroy(id, g)
	}
}

func (p *secondPass) create(e *trace.Event, t trace.StateTransition, parent *goroutine) *goroutine {
	id := t.Resource.Goroutine()
	g := &goroutine{site: p.first.older[id], since: p.now}
	if g.site == nil {
		g.site = p.first.siteOf(e, t)
		if parent != nil && !g.site.runtime {
			b := &parent.children
			g.parent, g.lastSlot = parent, b.alive%len(p.slots)
			b.alive, b.peak = b.alive+1, max(b.peak, b.alive+1)
		}
	}
	p.goroutines[id] = g
	return g
}

func (p *secondPass) destroy(id trace.GoID, g *goroutine) {
	if g.parent != nil {
		b := &g.parent.children
		b.alive, b.ended, b.work = b.alive-1, b.ended+1, b.work+g.work
		if b.alive == 0 {
			*b = children{}
		}
	}
	p.collectors -= g.gcRanges
	g.parent = nil // or a chain of goroutines would stay in memory
	delete(p.goroutines, id)
}

func (p *secondPass) resume(g *goroutine) {
	if g.site.runtime {
		g.doing = running
		if g.site.collects() {
			p.collectors++
			p.relabel()
		}
		return
	}
	p.move(g, running)
}

// relabel blames the collector for the slots whose goroutines lack a processor.
func (p *secondPass) relabel() {
	for i := range p.slots {
		if at := &p.slots[i]; at.shown != nil && at.shown.node == p.queue && at.class() == runnable {
			p.account(at)
			at.shown.node = p.gc
		}
	}
}

func (p *secondPass) pause(g *goroutine, to trace.GoState, t trace.StateTransition, at place) {
	if g.site.runtime {
		if g.ran() && g.site.collects() {
			p.collectors--
		}
		g.doing = gone
		return
	}
	doing, state := classify(to, t)
	node := cmp.Or(at.function, p.tree.home(g.site))
	switch {
	case doing == runnable && g.doing == locked: // it has yet to try the lock again
		return
	case doing == runnable && p.collectors > 0:
		node = p.gc
	case doing == runnable:
		node = p.queue
	case doing < locked && g.site.background():
		doing = gone
	case state == cct.WaitThread && g.children.alive > 0 && g.children.peak > 1 && t.Reason != "chan send":
		// it collects a fan-out's results
		state = cct.WaitTeam
	}
	if doing != runnable && !p.first.profiled {
		g.sampled = 0 // short bursts are never interrupted, and may be other code
	}
	g.state, g.node = state, node
	p.move(g, doing)
}

func (p *secondPass) finish() (*cct.Profile, error) {
	p.settleSlots()
	for _, at := range p.slots {
		at.accumulator.Close()
	}
	p.helpers.Close()
	return p.tree.Finish()
}
