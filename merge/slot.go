package merge

import (
	"slices"
	"time"
)

// slot gathers the threads of one worker. Threads apply in the order of their
// starts, so that each is compared only with the members alive beside it.
type slot struct {
	members []*thread
	present []*thread // alive at the last applicant's start
	coming  []*thread // started later, in order
}

// rewind prepares for applicants from the start of time again.
func (s *slot) rewind() {
	s.present, s.coming = nil, slices.SortedStableFunc(slices.Values(s.members), byStart)
}

// owner orders slots by their first thread that has a fair part of their work.
func (s *slot) owner() int {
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
func (s *slot) clash(t *thread) (alive, busy time.Duration) {
	for len(s.coming) > 0 && s.coming[0].Start <= t.Start {
		s.present, s.coming = append(s.present, s.coming[0]), s.coming[1:]
	}
	s.present = slices.DeleteFunc(s.present, func(m *thread) bool { return m.End <= t.Start })
	for _, members := range [][]*thread{s.present, s.coming} {
		for _, m := range members {
			if m.Start >= t.End {
				break
			}
			alive += overlap(m.life(), t.life())
			busy += overlap(m.intervals, t.intervals)
		}
	}
	return alive, busy
}

// placeInSlot puts t into the first slot that is vacant in its lifetime, or else into
// the one where it is least in the way.
func placeInSlot(slots []slot, t *thread, period time.Duration, tolerated float64) []slot {
	best, least := 0, time.Duration(-1)
	for i := range slots {
		alive, busy := slots[i].clash(t)
		if alive <= min(t.age()/10, period) {
			best, least = i, 0
			break
		}
		if least < 0 || busy < least-briefSamples*period {
			best, least = i, busy
		}
	}
	// Threads that compute in changing pairs do not fit into as few slots as compute at once.
	if least > t.busy/4+briefSamples*period {
		if start, end := lifetime(slots[best].members); float64(least) > tolerated*float64(end.Sub(start)) {
			best, slots = len(slots), append(slots, slot{})
		}
	}
	s := &slots[best]
	s.members, s.present = append(s.members, t), append(s.present, t)
	return slots
}
