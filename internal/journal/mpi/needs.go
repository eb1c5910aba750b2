package mpi

// MPI says for some operations whom they must wait for: those needs are certain. Others are possible, and depend on
// the library and the size of the message. A possible need is real if the call shows that it waited, or if the calls
// of its site never finish without it.

import (
	"cmp"
	"math/bits"
	"slices"
	"sort"
	"time"

	"github.com/hpcimb/hpcimb/cct"
)

const (
	// A site always waits for a possible need if that came after at least habitCalls of its calls were ready, and at
	// most one in habitCalls of them left without it. Errors of clocks can make a few seem to.
	habitCalls = 16
	// clockSlack is by how much a call may seem to exit before a certain need, on the same clock: times are rounded.
	// Beyond it the two do not belong together.
	clockSlack = 50 * time.Microsecond
)

// need is a point, with the one of its events that was entered last.
type need struct {
	point  cct.Point
	latest int32
}

var noNeed = need{latest: none}

func entryOf(event int32) need { return need{cct.Point(event), event} }

// reason says why an event has a need.
type reason struct {
	operation int32
	certain   bool
}

// collectiveJoins has the points of a collective.
type collectiveJoins struct {
	all  need  // the starts of its members
	root int32 // the start of its root, or none
	// entries are the members' starts and finishes in order of time, and prefixes the points that stand for the first
	// 1, 2, ... of them. Both are made on demand.
	entries  []int32
	prefixes []cct.Point
	// noCore is the time without a core in all those calls, and mostNoCore that of the member with the most.
	noCore, mostNoCore time.Duration
}

// habitKey names the operations that the library treats alike.
type habitKey struct {
	site int32
	size uint8 // the logarithm of the bytes
	kind Kind
	root bool
}

// habit counts the calls whose possible need came after they were ready, and those of them that left without it.
type habit struct{ tested, left int }

func (h habit) waits() bool { return h.tested >= habitCalls && h.left*habitCalls <= h.tested }

// linker gives a window's events their needs.
type linker struct {
	*window
	habits   map[habitKey]habit
	releases map[int32][]int32 // by channel, in order of entry
	lanesOf  map[int][]int32   // by rank
}

func (w *window) findNeeds() {
	l := linker{window: w, habits: map[habitKey]habit{}, releases: map[int32][]int32{}, lanesOf: map[int][]int32{}}
	w.Needs, w.reasons = make([]cct.Point, 0, 2*len(w.operations)), make([]reason, 0, 2*len(w.operations))
	for i, lane := range w.Lanes {
		l.lanesOf[lane.Rank] = append(l.lanesOf[lane.Rank], int32(i))
	}
	for _, o := range w.operations {
		if o.kind == Release {
			l.releases[o.channel] = append(l.releases[o.channel], o.someEvent())
		}
	}
	for _, events := range l.releases {
		slices.SortFunc(events, l.byEntry)
	}
	for i := range w.collectives {
		l.joinMembers(&w.collectives[i])
	}
	w.eachFinish(l.learnHabits)
	w.eachFinish(l.link)
}

func (l *linker) byEntry(a, b int32) int {
	return cmp.Or(cmp.Compare(l.entry(a), l.entry(b)), cmp.Compare(a, b))
}

func (l *linker) addJoin(meeting bool, points ...cct.Point) cct.Point {
	l.Joins = append(l.Joins, cct.Join{Needs: l.AddList(points...), Meeting: meeting})
	l.reasons = append(l.reasons, make([]reason, len(points))...)
	return ^cct.Point(len(l.Joins) - 1)
}

func (l *linker) joinMembers(c *collective) {
	c.joins = collectiveJoins{all: noNeed, root: none}
	starts := make([]cct.Point, 0, len(c.members))
	for _, i := range c.members {
		o := &l.operations[i]
		c.joins.noCore += l.noCoreOf(o)
		c.joins.mostNoCore = max(c.joins.mostNoCore, l.noCoreOf(o))
		if o.start == none {
			continue
		}
		starts = append(starts, cct.Point(o.start))
		if l.isRoot(o) {
			c.joins.root = o.start
		}
		if c.joins.all == noNeed || l.entry(o.start) > l.entry(c.joins.all.latest) {
			c.joins.all.latest = o.start
		}
	}
	if len(starts) > 0 {
		c.joins.all.point = l.addJoin(c.whole, starts...)
	}
}

func (w *window) isRoot(o *operation) bool {
	return (o.kind == OneToAll || o.kind == AllToOne) && int(o.peer) == w.rankOf(o.someEvent())
}

// noCoreOf sums the time without a core in the calls of an operation.
func (l *linker) noCoreOf(o *operation) (sum time.Duration) {
	if o.start != none {
		sum += l.details[o.start].noCore
	}
	if o.finish != none && o.finish != o.start {
		sum += l.details[o.finish].noCore
	}
	return sum
}

// certainNeed returns what an operation cannot finish without, and says whether there is such a thing, in the window
// or not.
func (l *linker) certainNeed(o *operation) (n need, has bool) {
	switch {
	case o.kind == Receive || o.kind == Probe || o.kind == SynchronousSend:
		return l.allPartners(o), true
	case o.kind == AllToAll || o.kind == AllToOne && l.isRoot(o):
		return l.allPartners(o), true
	case o.kind == OneToAll && !l.isRoot(o) && o.peer >= 0:
		if root := l.collectives[o.partner].joins.root; root != none {
			return entryOf(root), true
		}
		return noNeed, true
	}
	return noNeed, false
}

// allPartners returns the starts of an operation's other ends.
func (l *linker) allPartners(o *operation) need {
	switch {
	case o.partner == none:
		return noNeed
	case o.kind.class() == collectives:
		return l.collectives[o.partner].joins.all
	case l.operations[o.partner].start == none:
		return noNeed
	}
	return entryOf(l.operations[o.partner].start)
}

// mayNeedAll reports whether it is up to the library if an operation waits for all its partners.
func (l *linker) mayNeedAll(o *operation) bool {
	if o.kind.class() == collectives {
		return o.kind != AllToAll && (o.kind != AllToOne || !l.isRoot(o))
	}
	return o.kind == Send
}

// readyAt returns when an event and its certain needs had been entered.
func (l *linker) readyAt(event, first, end int32) cct.Time {
	ready := l.entry(event)
	for i := first; i < end; i++ {
		if n, _ := l.certainNeed(&l.operations[i]); n != noNeed {
			ready = max(ready, l.entry(n.latest))
		}
	}
	return ready
}

func (l *linker) habitKey(o *operation) habitKey {
	return habitKey{l.Events[o.finish].Site, sizeClass(o.bytes), o.kind, l.isRoot(o)}
}

func sizeClass(bytes int64) uint8 { return uint8(bits.Len64(uint64(bytes))) }

func (l *linker) learnHabits(event, first, end int32) {
	ready := l.readyAt(event, first, end)
	for i := first; i < end; i++ {
		o := &l.operations[i]
		n := l.allPartners(o)
		if !l.mayNeedAll(o) || n == noNeed || l.entry(n.latest) <= ready {
			continue
		}
		key := l.habitKey(o)
		h := l.habits[key]
		h.tested++
		if l.entry(n.latest) > l.exit(event) {
			h.left++
		}
		l.habits[key] = h
	}
}

// link gives an event its needs. Those that are only possible may add joins, so the list is stored last.
func (l *linker) link(event, first, end int32) {
	var memory [8]cct.Point
	var reasonMemory [8]reason
	points, reasons := memory[:0], reasonMemory[:0]
	add := func(n need, r reason) {
		if n != noNeed && n.point != cct.Point(event) && (len(points) == 0 || points[len(points)-1] != n.point) {
			points, reasons = append(points, n.point), append(reasons, r)
		}
	}
	// Had the call been ready and on a core, it would have finished before this.
	waitedAfter := l.readyAt(event, first, end).Add(l.details[event].noCore)
	for i := first; i < end; i++ {
		o := &l.operations[i]
		n, certain := l.certainNeed(o)
		if n != noNeed && l.cannotHaveNeeded(event, n) {
			l.Events[event].Unmatched = true
			continue
		}
		add(n, reason{i, true})
		if all := l.allPartners(o); l.mayNeedAll(o) && all != noNeed && l.entry(all.latest) <= l.exit(event) &&
			l.habits[l.habitKey(o)].waits() {
			add(all, reason{i, false})
		}
		add(l.possibleNeed(o, waitedAfter), reason{i, false})
		l.notePartners(o, certain)
	}
	l.Events[event].Needs = l.AddList(points...)
	l.reasons = append(l.reasons, reasons...)
}

// cannotHaveNeeded reports whether an event had left before a need was entered, by one and the same clock.
func (l *linker) cannotHaveNeeded(event int32, n need) bool {
	return l.clockOf(event) == l.clockOf(n.latest) && l.entry(n.latest) > l.exit(event).Add(clockSlack)
}

// notePartners notes how much the other ends of an operation may have delayed it, and whether some are missing.
func (l *linker) notePartners(o *operation, certain bool) {
	d := &l.details[o.finish]
	if !certain && !l.mayNeedAll(o) {
		return
	}
	switch {
	case o.kind.class() == collectives && l.Events[o.finish].State == cct.Starting:
		// The ranks start side by side, so their delays do not add up.
		d.partnersNoCore += l.collectives[o.partner].joins.mostNoCore - l.noCoreOf(o)
	case o.kind.class() == collectives:
		d.partnersNoCore += l.collectives[o.partner].joins.noCore - l.noCoreOf(o)
	case o.partner != none:
		d.partnersNoCore += l.noCoreDuring(&l.operations[o.partner], o.finish)
	}
	d.cut = d.cut || o.fate == late
	l.Events[o.finish].Unmatched = l.Events[o.finish].Unmatched || o.fate == lost
}

// noCoreDuring returns for how long the calls of an operation can have been without a core during an event.
func (l *linker) noCoreDuring(o *operation, event int32) (sum time.Duration) {
	for i, call := range [...]int32{o.start, o.finish} {
		if call != none && (i == 0 || call != o.start) {
			overlap := min(l.exit(call), l.exit(event)).Sub(max(l.entry(call), l.entry(event)))
			sum += max(min(l.details[call].noCore, overlap), 0)
		}
	}
	return sum
}

// possibleNeed returns the last of an operation's possible needs that was entered before it finished, if that was
// after a given time.
func (l *linker) possibleNeed(o *operation, after cct.Time) need {
	exit, latest := l.exit(o.finish), int32(none)
	if exit <= after {
		return noNeed
	}
	switch {
	case o.kind.class() == collectives:
		return l.enteredMembers(o, after)
	case o.kind == Acquire:
		latest = l.lastBefore(l.releases[o.channel], exit)
	case o.kind == Access:
		for _, lane := range l.lanesOf[int(o.peer)] {
			latest = l.later(latest, l.lastInLane(l.Lanes[lane].First, l.Lanes[lane].End, exit))
		}
	case o.kind != BufferedSend && o.kind != Probe && o.partner != none:
		latest = l.lastProgress(&l.operations[o.partner], exit)
	}
	if latest == none || l.entry(latest) <= after || l.details[latest].lane == l.details[o.finish].lane {
		return noNeed
	}
	return entryOf(latest)
}

func (l *linker) later(a, b int32) int32 {
	if a == none || b != none && l.entry(b) > l.entry(a) {
		return b
	}
	return a
}

// lastBefore returns the last of some events in order of entry that was entered before a time, or none.
func (l *linker) lastBefore(events []int32, t cct.Time) int32 {
	if count := l.countBefore(events, t); count > 0 {
		return events[count-1]
	}
	return none
}

func (l *linker) countBefore(events []int32, t cct.Time) int {
	return sort.Search(len(events), func(i int) bool { return l.entry(events[i]) >= t })
}

// lastInLane does the same for the calls of a lane from first up to end.
func (l *linker) lastInLane(first, end int32, t cct.Time) int32 {
	last := first - 1 + int32(sort.Search(int(end-first), func(i int) bool { return l.entry(first+int32(i)) >= t }))
	if last < first || l.Events[last].Site == 0 {
		return none
	}
	return last
}

// lastProgress returns the last call before a time in which the other end of a message could move it: any from that
// which started it to that which finished it.
func (l *linker) lastProgress(other *operation, t cct.Time) int32 {
	lane := l.details[other.someEvent()].lane
	if other.finish != none {
		lane = l.details[other.finish].lane
	}
	first, end := l.Lanes[lane].First, l.Lanes[lane].End
	if other.finish != none {
		end = other.finish + 1
	}
	if other.start == none {
		return l.lastInLane(first, end, t)
	}
	if l.entry(other.start) >= t {
		return none
	}
	if l.details[other.start].lane == lane {
		first = min(other.start, end)
	}
	return l.later(other.start, l.lastInLane(first, end, t))
}

// enteredMembers returns the calls of a collective's members that were entered before one of them finished, if the
// last of those was after a given time.
func (l *linker) enteredMembers(o *operation, after cct.Time) need {
	j := &l.collectives[o.partner].joins
	if j.entries == nil {
		for _, i := range l.collectives[o.partner].members {
			j.entries = append(j.entries, l.operations[i].start, l.operations[i].finish)
		}
		j.entries = slices.DeleteFunc(j.entries, func(event int32) bool { return event == none })
		slices.SortFunc(j.entries, l.byEntry)
		j.entries = slices.Compact(j.entries)
	}
	count := l.countBefore(j.entries, l.exit(o.finish))
	if count == 0 || l.entry(j.entries[count-1]) <= after {
		return noNeed
	}
	if c := &l.collectives[o.partner]; count == len(c.members) && count == len(j.entries) && c.whole {
		return j.all
	}
	for next := len(j.prefixes); next < count; next++ {
		point := cct.Point(j.entries[next])
		if next > 0 {
			point = l.addJoin(false, j.prefixes[next-1], point)
		}
		j.prefixes = append(j.prefixes, point)
	}
	return need{j.prefixes[count-1], j.entries[count-1]}
}
