package waits

// MPI says for some operations whom they must wait for: those needs are certain. Others are possible, and depend on
// the library and the size of the message. A possible need is real if the call shows that it waited, or if the calls
// of its site never finish without it.

import (
	"cmp"
	"math/bits"
	"slices"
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
	all   need  // the starts of its members
	root  int32 // the start of its root, or none
	split bool  // some member's start and finish are not one call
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
	// The needs of the event that is being linked.
	points []cct.Point
	why    []reason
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

func (w *window) addJoin(meeting bool, points ...cct.Point) cct.Point {
	w.Joins = append(w.Joins, cct.Join{Needs: w.AddList(points...), Meeting: meeting})
	w.reasons = append(w.reasons, make([]reason, len(points))...)
	return ^cct.Point(len(w.Joins) - 1)
}

func (l *linker) joinMembers(c *collective) {
	c.joins = collectiveJoins{all: noNeed, root: none}
	starts := make([]cct.Point, 0, len(c.members))
	for _, i := range c.members {
		o := &l.operations[i]
		c.joins.split = c.joins.split || o.start != o.finish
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
	l.points, l.why = l.points[:0], l.why[:0]
	ready, unproven := l.readyAt(event, first, end), time.Duration(0)
	for i := first; i < end; i++ {
		o := &l.operations[i]
		n, certain := l.certainNeed(o)
		if n != noNeed && l.cannotHaveNeeded(event, n) {
			l.Events[event].Unmatched = true
			continue
		}
		l.add(n, reason{i, true})
		l.add(l.habitualNeed(o), reason{i, false})
		possible := l.lastPossibleNeed(o)
		if possible != none {
			// If this exceeds its time without a core, the call ran while the need was outstanding, and did not finish.
			if outstanding := l.entry(possible).Sub(ready); outstanding > l.details[event].noCore {
				l.add(l.upTo(o, possible), reason{i, false})
			} else {
				unproven = max(unproven, outstanding)
			}
		}
		l.details[event].heldUp += l.partnersNoCore(o, possible)
		if certain || l.mayNeedAll(o) {
			l.details[event].cut = l.details[event].cut || o.fate == late
			l.Events[event].Unmatched = l.Events[event].Unmatched || o.fate == lost
		}
	}
	l.details[event].heldUp += unproven
	l.Events[event].Needs = l.AddList(l.points...)
	l.reasons = append(l.reasons, l.why...)
}

// add gives the event that is being linked a need, unless that is its own entry or was added last.
func (l *linker) add(n need, r reason) {
	if n == noNeed || n.point == cct.Point(l.operations[r.operation].finish) {
		return
	}
	if len(l.points) == 0 || l.points[len(l.points)-1] != n.point {
		l.points, l.why = append(l.points, n.point), append(l.why, r)
	}
}

// habitualNeed returns an operation's partners if its site always waits for them, and this call may have.
func (l *linker) habitualNeed(o *operation) need {
	all := l.allPartners(o)
	if !l.mayNeedAll(o) || all == noNeed || l.entry(all.latest) > l.exit(o.finish) || !l.habits[l.habitKey(o)].waits() {
		return noNeed
	}
	return all
}

// cannotHaveNeeded reports whether an event had left before a need was entered, by one and the same clock.
func (l *linker) cannotHaveNeeded(event int32, n need) bool {
	return l.clockOf(event) == l.clockOf(n.latest) && l.entry(n.latest) > l.exit(event).Add(clockSlack)
}

// partnersNoCore returns by how much the other ends of an operation may have delayed it for want of a core.
func (l *linker) partnersNoCore(o *operation, lastPossible int32) time.Duration {
	switch {
	case o.kind.class() == collectives && l.Events[o.finish].State == cct.Starting:
		// The ranks start side by side, so their delays do not add up.
		return l.collectives[o.partner].joins.mostNoCore - l.noCoreOf(o)
	case o.kind.class() == collectives:
		return l.collectives[o.partner].joins.noCore - l.noCoreOf(o)
	case o.kind == BufferedSend:
		return 0
	case o.partner != none && l.operations[o.partner].start != lastPossible:
		return l.noCoreDuring(l.operations[o.partner].start, o.finish) + l.noCoreDuring(lastPossible, o.finish)
	}
	return l.noCoreDuring(lastPossible, o.finish)
}

// noCoreDuring returns for how long a call, if there is one, can have been without a core during an event.
func (w *window) noCoreDuring(call, event int32) time.Duration {
	if call == none || w.details[call].noCore == 0 {
		return 0
	}
	overlap := min(w.exit(call), w.exit(event)).Sub(max(w.entry(call), w.entry(event)))
	return max(min(w.details[call].noCore, overlap), 0)
}
