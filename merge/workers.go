package merge

// A worker is a slot, not a thread. A rank has as many slots as its largest team,
// or as the most threads that computed at once for more than a moment. Threads
// that follow one another share a slot, and so do a child and a parent that only
// waits for it. A thread that never computes is a helper, unless it is in a team.

import (
	"cmp"
	"slices"
	"time"

	"github.com/hpcimb/hpcimb/cct"
	"github.com/hpcimb/hpcimb/internal/rules"
	"github.com/hpcimb/hpcimb/metrics"
)

const (
	// briefShare is the share of a run for which an odd thread may compute beside the
	// others, as a logger or a monitor does, without being one more worker.
	briefShare = 0.02
	// feederShare replaces briefShare beside a pool or team, which is often fed by a thread that reads and writes for
	// it.
	feederShare = 0.15
	// briefSamples is the least that counts as more than a moment.
	briefSamples = 3
	// handover is the share of its life that a pool's busiest thread may lose in
	// taking turns with its parent.
	handover = 0.1
)

type thread struct {
	*cct.Thread
	created   cct.Time // see sortByCreation
	order     int
	row       metrics.Row
	busy      time.Duration
	idle      time.Duration
	paused    time.Duration
	helping   bool
	helped    time.Duration
	barrier   bool                    // it was seen at a pthread barrier
	hottest   string                  // the function that it works in most
	functions map[cct.ContextID]int64 // its work in each; none for a first thread
	mostRun   cct.ContextID           // the one with most
	sibling   bool                    // see findSiblings
	intervals []interval              // when it was busy
}

// isBusy reports whether a thread in a state needs a slot. One that waits for a
// lock would be computing if it could.
func isBusy(s cct.State) bool {
	return s == cct.Working || s == cct.Communicating || s == cct.InRuntime || s == cct.WaitLock
}

func (t *thread) describe(tree *cct.Tree) {
	var most int64
	var hottest cct.ContextID
	for i, key := range t.row.Keys {
		wall := t.row.At(i)[cct.Wall]
		if key.State == cct.Helping && !t.Main {
			t.helping, t.helped = true, t.helped+time.Duration(wall)
		}
		// Whoever waits at a barrier is expected to have a share of the work.
		if key.State == cct.WaitTeam && !t.Main && !t.Team {
			t.barrier = rules.Any(tree.Path(key.Context), rules.PthreadBarrier)
			t.Team = t.barrier
		}
		switch {
		case isBusy(key.State):
			t.busy += time.Duration(wall)
		case key.State.Idle():
			t.idle += time.Duration(wall)
		case key.State.Suspended():
			t.paused += time.Duration(wall)
		}
		if key.State != cct.Working || t.Main && wall <= most || tree.Frame(key.Context).Name == cct.NotSampled {
			continue
		}
		if wall > most {
			most, hottest = wall, key.Context
		}
		if !t.Main {
			t.addWork(tree, key.Context, wall)
		}
	}
	for id := hottest; id != 0; id = tree.Parent(id) {
		if f := tree.Frame(id); f.Kind == cct.Function && !rules.Is(f, rules.AboveRoutine) {
			t.hottest = f.Name
			break
		}
	}
}

func (t *thread) findBusyIntervals() {
	at := t.Start
	for _, span := range t.Trace {
		if last := len(t.intervals) - 1; isBusy(span.State) && last >= 0 && t.intervals[last].end == at {
			t.intervals[last].end = span.End
		} else if isBusy(span.State) {
			t.intervals = append(t.intervals, interval{at, span.End})
		}
		at = span.End
	}
}

func (t *thread) addWork(tree *cct.Tree, id cct.ContextID, wall int64) {
	for id != 0 && tree.Frame(id).Kind != cct.Function {
		id = tree.Parent(id)
	}
	if t.functions == nil {
		t.functions = map[cct.ContextID]int64{}
	}
	t.functions[id] += wall
	if t.functions[id] > t.functions[t.mostRun] {
		t.mostRun = id
	}
}

// age is the time for which the thread was measured.
func (t *thread) age() time.Duration { return max(t.End.Sub(t.Start)-t.paused, 0) }

func (t *thread) life() []interval { return []interval{{t.Start, t.End}} }

func (t *thread) computes() bool {
	return !t.helping && (t.Team || t.sibling || t.busy > 0 && float64(t.busy) >= briefShare*float64(t.age()))
}

func byStart(a, b *thread) int { return cmp.Compare(a.Start, b.Start) }

func lifetime(threads []*thread) (start, end cct.Time) {
	for i, t := range threads {
		if i == 0 {
			start, end = t.Start, t.End
		}
		start, end = min(start, t.Start), max(end, t.End)
	}
	return start, end
}

func where(threads []*thread, keep func(*thread) bool) []*thread {
	return slices.DeleteFunc(slices.Clone(threads), func(t *thread) bool { return !keep(t) })
}

// guessBusyIntervals stands in for a trace: a thread is taken to be busy all its life,
// unless its work fits into the time when it was alone, or it is a first thread
// that takes turns with a pool.
func guessBusyIntervals(threads []*thread) {
	accompanied := concurrentIntervals(threads)
	busiest, hottest := map[int]*thread{}, map[string]bool{}
	for _, t := range threads {
		if !t.Main {
			hottest[t.hottest] = true
			if busiest[t.Process] == nil || t.busy > busiest[t.Process].busy {
				busiest[t.Process] = t
			}
		}
	}
	for _, t := range threads {
		beside := t.busy - min(t.End.Sub(t.Start)-overlap(t.life(), accompanied), t.age())
		if !t.sibling && float64(beside) < briefShare*float64(t.age()) {
			continue
		}
		// Other code, for just as long as even the busiest of the pool rests.
		if b := busiest[t.Process]; t.Main && b != nil && !hottest[t.hottest] {
			if spare := float64(b.age()-b.busy-beside) / float64(b.age()); spare > -briefShare && spare < handover {
				continue
			}
		}
		t.intervals = t.life()
	}
}

// addLastArrivers adds to a barrier's team the threads that work for much of its
// life and never wait: whoever always comes last is never seen at the barrier.
func addLastArrivers(threads []*thread) {
	longest := map[int]time.Duration{}
	for _, t := range threads {
		if t.barrier {
			longest[t.Process] = max(longest[t.Process], t.age())
		}
	}
	for _, t := range threads {
		life := longest[t.Process]
		t.Team = t.Team || t.busy >= life/2 && float64(t.idle) < briefShare*float64(life)
	}
}

// countSlots also returns the share of the run for which one more thread may compute without needing one.
func countSlots(threads []*thread, period time.Duration) (slots int, tolerated float64) {
	busy := func(t *thread) []interval { return t.intervals }
	teamSize := max(atOnce(where(threads, func(t *thread) bool { return t.sibling }), busy, 0, briefSamples*period),
		atOnce(where(threads, func(t *thread) bool { return t.Team }), (*thread).life, 0, period))
	tolerated = briefShare
	if teamSize > 1 {
		tolerated = feederShare
	}
	return max(1, teamSize, atOnce(threads, busy, tolerated, briefSamples*period)), tolerated
}

// findSiblings marks the threads that share a kind of work: one runs what the other
// mostly does. One routine is not enough, since a pool may serve computing and I/O alike.
func findSiblings(threads []*thread) {
	runBy, mostRunBy := map[cct.ContextID]int{}, map[cct.ContextID]int{}
	for _, t := range threads {
		for function := range t.functions {
			runBy[function]++
		}
		mostRunBy[t.mostRun]++
	}
	for _, t := range threads {
		for function := range t.functions {
			t.sibling = t.sibling || function == t.mostRun && runBy[function] > 1 ||
				function != t.mostRun && mostRunBy[function] > 0
		}
	}
}

// sortByCreation sorts by start, except that a process's threads stay in the order in which
// they were made. Which of them runs first is a race, and would shuffle the slots from step to step.
func sortByCreation(threads []*thread) {
	latest := map[int]cct.Time{}
	for _, t := range threads {
		t.created = max(t.Start, latest[t.Process])
		latest[t.Process] = t.created
	}
	slices.SortStableFunc(threads, func(a, b *thread) int { return cmp.Compare(a.created, b.created) })
}

// numberedSlots takes the threads' word for it, except that few formats know a runtime's service threads.
func numberedSlots(threads []*thread) (members [][]*thread, helpers []*thread) {
	for _, t := range slices.SortedStableFunc(slices.Values(threads), func(a, b *thread) int {
		return cmp.Compare(a.Number, b.Number)
	}) {
		switch last := len(members) - 1; {
		case t.Number < 0 || t.helped > t.busy:
			helpers = append(helpers, t)
		case last >= 0 && members[last][0].Number == t.Number:
			members[last] = append(members[last], t)
		default:
			members = append(members, []*thread{t})
		}
	}
	return members, helpers
}

// assignSlots returns the threads of each worker, and those that are helpers.
func assignSlots(threads []*thread, p *cct.Profile) (members [][]*thread, helpers []*thread) {
	if p.Fixed {
		return numberedSlots(threads)
	}
	findSiblings(threads)
	addLastArrivers(threads)
	computing := where(threads, (*thread).computes)
	sortByCreation(computing)
	count, tolerated := 1, briefShare
	if len(computing) > 1 {
		for _, t := range computing {
			t.findBusyIntervals()
		}
		if !p.Traced {
			guessBusyIntervals(computing)
		}
		count, tolerated = countSlots(computing, p.Period)
	}
	slots := make([]slot, count)
	// First threads choose last: they take what their children leave.
	for _, main := range []bool{false, true} {
		for i := range slots {
			slots[i].rewind()
		}
		for _, t := range computing {
			if t.Main == main {
				slots = placeInSlot(slots, t, p.Period, tolerated)
			}
		}
	}
	slots = slices.DeleteFunc(slots, func(s slot) bool { return len(s.members) == 0 })
	slices.SortFunc(slots, func(a, b slot) int { return cmp.Compare(a.owner(), b.owner()) })
	for _, s := range slots {
		members = append(members, s.members)
	}
	for _, t := range threads {
		switch {
		case t.computes():
		case !t.Main:
			helpers = append(helpers, t)
		case len(members) == 0:
			members = [][]*thread{{t}}
		default: // it stands for the first worker whenever that has no other thread
			members[0] = append(members[0], t)
		}
	}
	return members, helpers
}
