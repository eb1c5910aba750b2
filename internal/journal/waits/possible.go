package waits

import (
	"slices"
	"sort"

	"github.com/hpcimb/hpcimb/cct"
)

// What an operation may have waited for, beyond what MPI says that it must.

// lastPossibleNeed returns the last of an operation's possible needs that was entered before it finished, or none.
func (l *linker) lastPossibleNeed(o *operation) int32 {
	exit, latest := l.exit(o.finish), int32(none)
	switch {
	case o.kind == AllToAll && !l.collectives[o.partner].joins.split: // all are certain
	case o.kind.class() == collectives:
		latest = l.lastBefore(l.entriesOf(&l.collectives[o.partner]), exit)
	case o.kind == Acquire:
		latest = l.lastBefore(l.releases[o.channel], exit)
	case o.kind == Access:
		for _, lane := range l.lanesOf[int(o.peer)] {
			latest = l.later(latest, l.lastInLane(l.Lanes[lane].First, l.Lanes[lane].End, exit))
		}
	case o.kind != BufferedSend && o.kind != Probe && o.partner != none:
		latest = l.lastProgress(&l.operations[o.partner], exit)
	}
	if latest != none && l.details[latest].lane == l.details[o.finish].lane {
		return none
	}
	return latest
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

// lastProgress returns the last call before a time in which the other end of a message could move it. That is any up
// to the one that finished it: a library may hold even a small send back until the receiver next looks for messages.
func (l *linker) lastProgress(other *operation, t cct.Time) int32 {
	lane := l.Lanes[l.details[other.someEvent()].lane]
	if other.finish != none {
		lane = l.Lanes[l.details[other.finish].lane]
		lane.End = other.finish + 1
	}
	last := l.lastInLane(lane.First, lane.End, t)
	if other.start != none && l.entry(other.start) < t { // perhaps in another thread
		return l.later(other.start, last)
	}
	return last
}

// entriesOf returns the starts and finishes of a collective's members, in order of entry.
func (l *linker) entriesOf(c *collective) []int32 {
	j := &c.joins
	if j.entries == nil {
		j.entries = make([]int32, 0, len(c.members))
		for _, i := range c.members {
			o := &l.operations[i]
			if o.start != none {
				j.entries = append(j.entries, o.start)
			}
			if o.finish != none && o.finish != o.start {
				j.entries = append(j.entries, o.finish)
			}
		}
		slices.SortFunc(j.entries, l.byEntry)
		j.entries = slices.Compact(j.entries)
	}
	return j.entries
}

// upTo returns the last possible need of an operation as a point. In a collective that includes all earlier ones.
func (l *linker) upTo(o *operation, last int32) need {
	if o.kind.class() != collectives {
		return entryOf(last)
	}
	c := &l.collectives[o.partner]
	j, count := &c.joins, l.countBefore(c.joins.entries, l.exit(o.finish))
	if count == len(c.members) && count == len(j.entries) && c.whole {
		return j.all
	}
	for next := len(j.prefixes); next < count; next++ {
		point := cct.Point(j.entries[next])
		if next > 0 {
			point = l.addJoin(false, j.prefixes[next-1], point)
		}
		j.prefixes = append(j.prefixes, point)
	}
	return need{j.prefixes[count-1], last}
}
