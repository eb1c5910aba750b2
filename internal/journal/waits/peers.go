package waits

// Programs make their own barriers of conditions and semaphores: whoever comes last wakes the others, or their master.
// Where cores are shared, that need not be the one with most work. So a wake also needs its thread's peers, those that
// wait in the same function as it does at other times, if they are all waiting there.

import (
	"cmp"
	"slices"

	"github.com/hpcimb/hpcimb/cct"
)

// meetingPlace is a function in which the threads of a rank wait.
type meetingPlace struct {
	last    map[int32]int32 // by lane, its last wait there
	regular map[int32]bool  // the lanes that have begun to wait there, and will again
	waiting int
	// The points are the waits since the last gathering. They stand for all, as its wake needed the earlier ones.
	points []cct.Point
}

// turn is the entry of a wait, a wake, or the end of a wait; in that order if at one time.
type turn struct {
	at   cct.Time
	step int
	*signal
}

const (
	entersWait = iota
	wakes
	leavesWait
)

func (w *window) joinPeers() {
	places, ofLane := map[[2]int]*meetingPlace{}, map[int32][]*meetingPlace{}
	placeOf := func(s *signal) *meetingPlace { return places[[2]int{s.object.rank, int(s.place)}] }
	var turns []turn
	for i := range w.signals {
		s, lane := &w.signals[i], w.details[w.signals[i].event].lane
		if s.kind == Wake {
			turns = append(turns, turn{w.entry(s.event), wakes, s})
		}
		if s.kind != Wait || w.Lanes[lane].Worker < 0 {
			continue
		}
		if placeOf(s) == nil {
			places[[2]int{s.object.rank, int(s.place)}] = &meetingPlace{last: map[int32]int32{},
				regular: map[int32]bool{}}
		}
		if _, known := placeOf(s).last[lane]; !known {
			ofLane[lane] = append(ofLane[lane], placeOf(s))
		}
		placeOf(s).last[lane] = s.event
		end := w.exit(s.event)
		if s.need != noNeed {
			end = max(w.entry(s.need.latest), w.entry(s.event))
		}
		turns = append(turns, turn{w.entry(s.event), entersWait, s}, turn{end, leavesWait, s})
	}
	slices.SortStableFunc(turns, func(a, b turn) int { return cmp.Or(cmp.Compare(a.at, b.at), a.step-b.step) })
	gathered := map[int32]need{} // by the wake
	for _, t := range turns {
		switch p, lane := placeOf(t.signal), w.details[t.event].lane; t.step {
		case entersWait:
			p.regular[lane], p.waiting, p.points = true, p.waiting+1, append(p.points, cct.Point(t.event))
		case wakes:
			if peers := gatheredAt(ofLane[lane], lane); peers != nil {
				t.need = need{w.addJoin(false, append(peers, cct.Point(t.event))...), t.event}
				gathered[t.event] = t.need
			}
		case leavesWait:
			p.waiting--
			if p.last[lane] == t.event {
				delete(p.regular, lane)
			}
			if all, ok := gathered[t.need.latest]; ok {
				t.need = all
			}
		}
	}
}

// gatheredAt returns the waits of a lane's peers, at those of its places at which they all are.
func gatheredAt(places []*meetingPlace, lane int32) (peers []cct.Point) {
	for _, p := range places {
		others := len(p.regular)
		if p.regular[lane] {
			others--
		}
		if p.waiting == others {
			peers, p.points = append(peers, p.points...), nil
		}
	}
	return peers
}
