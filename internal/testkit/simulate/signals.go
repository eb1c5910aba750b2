package simulate

// The calls between the threads of a rank, as the agent records them.

import (
	"time"

	"github.com/hpcimb/hpcimb/cct"
	"github.com/hpcimb/hpcimb/internal/journal/waits"
)

// The objects of a rank. Each thread's start and end follow them.
const (
	teamObject uint64 = 2 * iota
	mutexObject
	threadObjects
)

func (t *thread) startObject() uint64 { return threadObjects + 4*uint64(t.number) }
func (t *thread) endObject() uint64   { return t.startObject() + 2 }

// threadSite returns the one from which a stack calls its last function.
func (m *machine) threadSite(stack string) uint64 {
	key := [2]string{stack}
	if m.sites.known[key] == nil {
		m.sites.known[key] = &site{number: uint64(len(m.sites.list) + 1)}
		m.sites.list = append(m.sites.list,
			cct.Site{Number: m.sites.known[key].number, Context: m.sites.at(stack).node})
	}
	return m.sites.known[key].number
}

// signal makes a call that takes no time.
func (m *machine) signal(t *thread, stack string, kind waits.Kind, object uint64) {
	m.sleepIn(t, stack, whole(kind, object), t.now, place{})
}

// sleepIn makes a call that sleeps in a place until an instant. The thread cannot tell how long it then has no core.
func (m *machine) sleepIn(t *thread, stack string, o waits.Operation, until time.Duration, p place) {
	entry, queued := t.clock.at(t.now), t.record.Queued
	if p.node != 0 {
		t.stay(until, p)
	}
	if t.signals != nil {
		o.Started = true
		t.signals.addSignal(waits.Call{Site: m.threadSite(stack), Entry: entry, Exit: t.clock.at(t.now),
			NoCoreBefore: queued - t.queuedAtExit}, o)
		t.queuedAtExit = t.record.Queued
	}
}

func whole(kind waits.Kind, object uint64) waits.Operation {
	return waits.Operation{Kind: kind, Communicator: object, Finished: true}
}

// addSignal keeps a call that reaches into the next window there, unless the open one has room for it.
func (r *recorder) addSignal(c waits.Call, o waits.Operation) {
	if start := c.Exit - c.Exit%cct.Time(r.Period); start > c.Entry && (!r.open || r.left == 0) {
		r.add(c, []waits.Operation{o})
		if r.open {
			return
		}
		c.Entry = start
	}
	r.add(c, []waits.Operation{o})
}

// meetAtBarrier holds POSIX threads until some time after the last arrives.
func (m *machine) meetAtBarrier() {
	release := latest(m.all) + latency
	for _, t := range m.all {
		m.sleepIn(t, barrierCall, whole(waits.Barrier, teamObject), release, m.at(threadsMeet))
	}
}

// meetAtCondition has the last of them to arrive wake the others.
func (m *machine) meetAtCondition() {
	last := latest(m.all)
	woke := false
	for _, t := range m.all {
		if t.now == last && !woke {
			woke = true
			m.signal(t, threadBody+";meet;libc:pthread_cond_broadcast", waits.Wake, teamObject)
		} else {
			m.sleepIn(t, conditionCall, whole(waits.Wait, teamObject), last+latency, m.at(conditionCall+";[futex]"))
		}
	}
}

// endRegions has the threads of each OpenMP team meet, so that its leader can call MPI.
func (m *machine) endRegions() {
	for _, team := range m.teams {
		if len(team) == 1 {
			return
		}
		release, end := latest(team)+latency, m.at(regionEnd)
		m.sleepIn(team[0], regionCall, whole(waits.Barrier, teamObject), release, end)
		for _, t := range team[1:] {
			m.signal(t, regionCall, waits.Arrive, teamObject)
			t.idleSince = t.now
			t.stay(release, end)
		}
	}
}

// beginRegions has the threads of each OpenMP team wait for its leader.
func (m *machine) beginRegions() {
	for _, team := range m.teams {
		if len(team) > 1 {
			m.signal(team[0], regionCall, waits.Post, teamObject)
			m.idle(team, true)
		}
	}
}

// idle has a team's other threads wait for its leader, since their last call.
func (m *machine) idle(team []*thread, finished bool) {
	for _, t := range team[1:] {
		t.stay(team[0].now, m.at(poolIdle))
		if t.signals != nil {
			t.signals.addSignal(waits.Call{Site: m.threadSite(regionCall), Entry: t.clock.at(t.idleSince),
				Exit: t.clock.at(t.now)}, waits.Operation{Kind: waits.Await, Communicator: teamObject, Started: true,
				Finished: finished})
			t.idleSince, t.queuedAtExit = t.now, t.record.Queued
		}
	}
}

// start begins a thread that another creates now.
func (m *machine) start(t, creator *thread) {
	m.signal(creator, "main;libc:pthread_create", waits.Post, t.startObject())
	t.begin(creator.now)
	t.idleSince = t.now
	m.signal(t, threadStart, waits.Await, t.startObject())
}

// join has the parent wait for the ends of the POSIX threads.
func (m *machine) join() {
	for _, t := range m.all {
		m.signal(t, threadStart, waits.Post, t.endObject())
		m.sleepIn(m.parent, joinCall, whole(waits.Await, t.endObject()), t.now, m.at(threadsJoin))
	}
}
