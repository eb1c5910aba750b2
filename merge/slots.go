package merge

// A worker is a slot, not a thread. A rank has as many slots as its largest team,
// or as the most threads that computed at once for more than a moment. Threads
// that follow one another share a slot, and so do a child and a parent that only
// waits for it. A thread that never computes is a helper, unless it is in a team.

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/hpcimb/hpcimb/cct"
	"github.com/hpcimb/hpcimb/metrics"
)

const (
	// moment is the share of a run for which an odd thread may compute beside the
	// others, as a logger or a monitor does, without being one more worker.
	moment = 0.02
	// momentSamples is the least that counts as more than a moment.
	momentSamples = 3
)

type thread struct {
	*cct.Thread
	order   int
	row     metrics.Row
	busy    time.Duration
	helping bool
	routine cct.Frame // what it was started with
	sibling bool      // another thread that computes has the same routine
	spells  []spell   // when it was busy
}

type spell struct{ start, end cct.Time }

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
		t.helping = t.helping || key.State == cct.Helping && !t.Main
		// Whoever waits at a barrier is expected to have a share of the work.
		if key.State == cct.WaitTeam && !t.Main && !t.Team {
			t.Team = slices.ContainsFunc(tree.Path(key.Context), func(f cct.Frame) bool { return f.Name == "pthread_barrier_wait" })
		}
		if isBusy(key.State) {
			t.busy += time.Duration(wall)
		}
		if key.State == cct.Working && wall > most && tree.Frame(key.Context).Name != cct.NotSampled {
			most, hottest = wall, key.Context
		}
	}
	for _, f := range tree.Path(hottest) {
		if f.Kind == cct.Function && !strings.Contains(f.Module, "/libc.") && !strings.Contains(f.Module, "/libpthread") &&
			!strings.Contains(f.Module, "/libstdc++") && !t.Main {
			t.routine = f
			break
		}
	}
	at := t.Start
	for _, span := range t.Trace {
		if last := len(t.spells) - 1; isBusy(span.State) && last >= 0 && t.spells[last].end == at {
			t.spells[last].end = span.End
		} else if isBusy(span.State) {
			t.spells = append(t.spells, spell{at, span.End})
		}
		at = span.End
	}
}

func (t *thread) life() []spell { return []spell{{t.Start, t.End}} }

func (t *thread) computes() bool {
	return !t.helping && (t.Team || t.sibling || t.busy > 0 && float64(t.busy) >= moment*float64(t.End.Sub(t.Start)))
}

func lifetime(threads []*thread) (start, end cct.Time) {
	for i, t := range threads {
		if i == 0 {
			start, end = t.Start, t.End
		}
		start, end = min(start, t.Start), max(end, t.End)
	}
	return start, end
}

// depths returns, for each k, the time for which more than k spells overlap.
func depths(threads []*thread, spells func(*thread) []spell) []time.Duration {
	var starts, ends []cct.Time
	for _, t := range threads {
		for _, s := range spells(t) {
			starts, ends = append(starts, s.start), append(ends, s.end)
		}
	}
	slices.Sort(starts)
	slices.Sort(ends)
	var times []time.Duration
	var at cct.Time
	for depth := 0; len(ends) > 0; {
		next, change := ends[0], -1
		if len(starts) > 0 && starts[0] <= next {
			next, change, starts = starts[0], 1, starts[1:]
		} else {
			ends = ends[1:]
		}
		if depth > len(times) {
			times = append(times, 0)
		}
		if depth > 0 {
			times[depth-1] += next.Sub(at)
		}
		at, depth = next, depth+change
	}
	for k := len(times) - 1; k > 0; k-- {
		times[k-1] += times[k]
	}
	return times
}

// atOnce returns the most spells that overlap for a share of the time that any
// lasts, and for at least the given time.
func atOnce(threads []*thread, spells func(*thread) []spell, share float64, least time.Duration) int {
	times := depths(threads, spells)
	k := 0
	for k < len(times) && times[k] >= least && float64(times[k]) >= share*float64(times[0]) {
		k++
	}
	return k
}

func those(threads []*thread, keep func(*thread) bool) []*thread {
	return slices.DeleteFunc(slices.Clone(threads), func(t *thread) bool { return !keep(t) })
}

// guessSpells stands in for a trace: a thread is taken to be busy all its life,
// except a first thread whose work fits into the time when it was alone.
func guessSpells(threads []*thread) {
	children := those(threads, func(t *thread) bool { return !t.Main })
	var accompanied time.Duration
	if times := depths(children, (*thread).life); len(times) > 0 {
		accompanied = times[0]
	}
	for _, t := range threads {
		life := t.End.Sub(t.Start)
		if !t.Main || len(children) == 0 || float64(t.busy-(life-accompanied)) > moment*float64(life) {
			t.spells = t.life()
		}
	}
}

func countSlots(threads []*thread, period time.Duration) int {
	busy := func(t *thread) []spell { return t.spells }
	return max(1,
		atOnce(threads, busy, moment, momentSamples*period),
		atOnce(those(threads, func(t *thread) bool { return t.sibling }), busy, 0, momentSamples*period),
		atOnce(those(threads, func(t *thread) bool { return t.Team }), (*thread).life, 0, period))
}

// assignSlots returns the threads of each worker, and those that are helpers.
func assignSlots(threads []*thread, p *cct.Profile) (members [][]*thread, helpers []*thread) {
	users := map[cct.Frame]int{}
	for _, t := range threads {
		users[t.routine]++
	}
	for _, t := range threads {
		t.sibling = t.routine != cct.Frame{} && users[t.routine] > 1
	}
	computing := those(threads, (*thread).computes)
	if !p.Traced {
		guessSpells(computing)
	}
	slots := make([]slot, 1)
	if len(computing) > 1 {
		slots = make([]slot, countSlots(computing, p.Period))
	}
	// First threads choose last: they take what their children leave.
	for _, main := range []bool{false, true} {
		for _, t := range computing {
			if t.Main == main {
				slots = seat(slots, t, p.Period)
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

type slot struct {
	members []*thread
	latest  []cct.Time // the latest end among the members up to each
}

// owner orders slots by their first thread that has a fair part of their work.
func (s slot) owner() int {
	var most time.Duration
	for _, t := range s.members {
		most = max(most, t.busy)
	}
	first := -1
	for _, t := range s.members {
		if t.busy >= most/4 && (first < 0 || t.order < first) {
			first = t.order
		}
	}
	return first
}

// clash returns for how long t and the slot's members are both alive, and both busy.
func (s slot) clash(t *thread) (alive, busy time.Duration) {
	for i := len(s.members) - 1; i >= 0 && s.latest[i] > t.Start; i-- {
		alive += overlap(s.members[i].life(), t.life())
		busy += overlap(s.members[i].spells, t.spells)
	}
	return alive, busy
}

func overlap(a, b []spell) (total time.Duration) {
	if len(a) > len(b) {
		a, b = b, a
	}
	if len(a) > 0 {
		first, _ := slices.BinarySearchFunc(b, a[0].start, func(s spell, at cct.Time) int { return cmp.Compare(s.end, at) })
		b = b[first:]
	}
	for len(a) > 0 && len(b) > 0 {
		total += max(min(a[0].end, b[0].end).Sub(max(a[0].start, b[0].start)), 0)
		if a[0].end < b[0].end {
			a = a[1:]
		} else {
			b = b[1:]
		}
	}
	return total
}

// seat puts t into the first slot that is vacant in its lifetime, or else into
// the one where it is least in the way.
func seat(slots []slot, t *thread, period time.Duration) []slot {
	best, least := 0, time.Duration(-1)
	for i, s := range slots {
		alive, busy := s.clash(t)
		if alive <= min(t.End.Sub(t.Start)/10, period) {
			best, least = i, 0
			break
		}
		if least < 0 || busy < least-momentSamples*period {
			best, least = i, busy
		}
	}
	// Threads that compute in changing pairs do not fit into as few slots as compute at once.
	if least > t.busy/4+momentSamples*period {
		if start, end := lifetime(slots[best].members); float64(least) > moment*float64(end.Sub(start)) {
			best, slots = len(slots), append(slots, slot{})
		}
	}
	s := &slots[best]
	latest := t.End
	if len(s.latest) > 0 {
		latest = max(latest, s.latest[len(s.latest)-1])
	}
	s.members, s.latest = append(s.members, t), append(s.latest, latest)
	return slots
}
