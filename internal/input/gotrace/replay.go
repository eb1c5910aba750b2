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

	slot   *slot         // or nil
	queued *list.Element // if it stands
	seat   int           // the slot in which it ran last

	seen    place         // of its last event
	sampled cct.ContextID // where it was last caught at work
	chores  int           // the collector's ranges that it is in
	parent  *goroutine
	brood   brood
	work    trace.Time
}

// replay is the second reading of a trace.
type replay struct {
	seating
	census     *census
	tree       *tree
	goroutines map[trace.GoID]*goroutine
	helpers    *readkit.Accumulator // what ran outside the slots
	collectors int                  // the collector's goroutines that run, and chores
	queue, gc  cct.ContextID
}

func newReplay(c *census) *replay {
	r := &replay{census: c, goroutines: map[trace.GoID]*goroutine{},
		seating: seating{slots: make([]slot, c.slots()), start: c.start, now: c.start, period: c.period(),
			origin: cct.Time(c.start) + c.wallOffset}}
	r.tree = newTree(readkit.NewBuilder(0, r.period), c)
	r.queue, r.gc = r.tree.marker(0, noProcessor), r.tree.marker(0, collecting)
	ledger := func(number int) *readkit.Accumulator {
		t := r.tree.Thread(number)
		t.Start, t.End = r.origin, r.origin.Add(c.now.Sub(c.start))
		return readkit.NewAccumulator(t)
	}
	for i := range r.slots {
		r.slots[i] = slot{number: i, ledger: ledger(i), since: c.start}
	}
	r.helpers = ledger(-1)
	return r
}

func (r *replay) visit(e *trace.Event) {
	r.advance(min(e.Time(), r.census.now))
	switch kind := e.Kind(); kind {
	case trace.EventSync:
		clear(r.tree.known)
		clear(r.census.created)
	case trace.EventStackSample:
		if g := r.goroutines[e.Goroutine()]; g != nil && g.doing == running {
			r.sample(g, r.tree.place(g.site, e.Stack()))
		}
	case trace.EventRangeBegin, trace.EventRangeEnd:
		if g := r.goroutines[e.Goroutine()]; g != nil && isChore(e.Range().Name) {
			r.chore(g, kind == trace.EventRangeBegin)
		}
	case trace.EventStateTransition:
		if t := e.StateTransition(); t.Resource.Kind == trace.ResourceGoroutine {
			r.transition(e, t)
		}
	}
}

// isChore reports whether a range is work that a goroutine does for the runtime.
func isChore(name string) bool {
	return name == "GC mark assist" || name == "GC incremental sweep" || strings.HasPrefix(name, "stop-the-world")
}

func (r *replay) chore(g *goroutine, begins bool) {
	r.settle(g, place{})
	if begins {
		g.chores, r.collectors = g.chores+1, r.collectors+1
	} else if g.chores > 0 {
		g.chores, r.collectors = g.chores-1, r.collectors-1
	}
}

// sample takes in a stack at which a goroutine was interrupted.
func (r *replay) sample(g *goroutine, at place) {
	if at.line != 0 && g.chores == 0 {
		g.sampled, g.site.sampled = at.line, at.line
		r.settle(g, at)
	}
}

// settle accounts for a goroutine's time until now, when it is at a place.
func (r *replay) settle(g *goroutine, at place) {
	if g.doing == running {
		g.state, g.node, g.work = cct.Working, r.whereabouts(g, at), g.work+r.now-g.since
		if g.chores > 0 {
			g.state, g.node = cct.InRuntime, r.gc
		} else if g.site.runtime {
			g.state = cct.InRuntime
		}
	}
	if g.slot != nil {
		r.account(g.slot)
	} else if g.ran() && r.now > g.since {
		book(r.helpers, g, r.now.Sub(g.since), 0)
	}
	g.since, g.seen = r.now, cmp.Or(at, g.seen)
}

func (g *goroutine) ran() bool { return g.doing == running }

// whereabouts returns where a goroutine has worked since its last event. Without
// a sample, that is within the function that holds both that event and this.
func (r *replay) whereabouts(g *goroutine, at place) cct.ContextID {
	s := g.site
	switch {
	case g.sampled != 0:
		return g.sampled
	case r.census.profiled && s.sampled != 0 && time.Duration(s.work)/time.Duration(s.count) < samplePeriod:
		return s.sampled // goroutines too short for a sample each share them
	}
	return cmp.Or(r.tree.between(g.seen, at), r.tree.home(s))
}

func (r *replay) transition(e *trace.Event, t trace.StateTransition) {
	id := t.Resource.Goroutine()
	from, to := t.Goroutine()
	g, actor := r.goroutines[id], r.goroutines[e.Goroutine()]
	if g != nil && from == to {
		return
	}
	if actor != nil && actor != g && actor.ran() {
		r.settle(actor, r.tree.place(actor.site, e.Stack()))
	}
	var at place
	if g == nil {
		g = r.admit(e, t, actor)
	} else if g.ran() {
		at = r.tree.place(g.site, t.Stack)
	}
	// The scheduler interrupts whatever has run for 10 ms, which is a sample too.
	if t.Reason == "preempted" && !r.census.profiled {
		r.sample(g, at)
	}
	r.settle(g, at)
	if to == trace.GoRunning {
		r.resume(g)
	} else {
		r.pause(g, to, t, at)
	}
	if to == trace.GoNotExist {
		r.dismiss(id, g)
	}
}

func (r *replay) admit(e *trace.Event, t trace.StateTransition, parent *goroutine) *goroutine {
	id := t.Resource.Goroutine()
	g := &goroutine{site: r.census.elders[id], since: r.now}
	if g.site == nil {
		g.site = r.census.siteOf(e, t)
		if parent != nil && !g.site.runtime {
			b := &parent.brood
			g.parent, g.seat = parent, b.alive%len(r.slots)
			b.alive, b.peak = b.alive+1, max(b.peak, b.alive+1)
		}
	}
	r.goroutines[id] = g
	return g
}

func (r *replay) dismiss(id trace.GoID, g *goroutine) {
	if g.parent != nil {
		b := &g.parent.brood
		b.alive, b.ended, b.work = b.alive-1, b.ended+1, b.work+g.work
		if b.alive == 0 {
			*b = brood{}
		}
	}
	r.collectors -= g.chores
	g.parent = nil // or a chain of goroutines would stay in memory
	delete(r.goroutines, id)
}

func (r *replay) resume(g *goroutine) {
	if g.site.runtime {
		g.doing = running
		if g.site.collects() {
			r.collectors++
			r.relabel()
		}
		return
	}
	r.move(g, running)
}

// relabel blames the collector for the slots whose goroutines lack a processor.
func (r *replay) relabel() {
	for i := range r.slots {
		if at := &r.slots[i]; at.guest != nil && at.guest.node == r.queue && at.class() == runnable {
			r.account(at)
			at.guest.node = r.gc
		}
	}
}

func (r *replay) pause(g *goroutine, to trace.GoState, t trace.StateTransition, at place) {
	if g.site.runtime {
		if g.ran() && g.site.collects() {
			r.collectors--
		}
		g.doing = gone
		return
	}
	doing, state := classify(to, t)
	node := cmp.Or(at.function, r.tree.home(g.site))
	switch {
	case doing == runnable && g.doing == locked: // it has yet to try the lock again
		return
	case doing == runnable && r.collectors > 0:
		node = r.gc
	case doing == runnable:
		node = r.queue
	case doing < locked && g.site.background():
		doing = gone
	case state == cct.WaitThread && g.brood.alive > 0 && g.brood.peak > 1 && t.Reason != "chan send":
		// it collects a fan-out's results
		state = cct.WaitTeam
	}
	if doing != runnable && !r.census.profiled {
		g.sampled = 0 // short bursts are never interrupted, and may be other code
	}
	g.state, g.node = state, node
	r.move(g, doing)
}

func (r *replay) finish() (*cct.Profile, error) {
	r.settleSlots()
	for _, at := range r.slots {
		at.ledger.Close()
	}
	r.helpers.Close()
	return r.tree.Finish()
}
