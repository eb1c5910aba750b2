package merge

import (
	"cmp"
	"iter"
	"slices"
	"time"

	"github.com/hpcimb/hpcimb/cct"
)

// interval is a stretch of time. A list of intervals is in order, without overlaps.
type interval struct{ start, end cct.Time }

// sweep cuts time wherever a thread's interval starts or ends, and yields each
// piece that some intervals cover, with their number.
func sweep(threads []*thread, intervals func(*thread) []interval) iter.Seq2[interval, int] {
	return func(yield func(interval, int) bool) {
		var starts, ends []cct.Time
		for _, t := range threads {
			for _, s := range intervals(t) {
				starts, ends = append(starts, s.start), append(ends, s.end)
			}
		}
		slices.Sort(starts)
		slices.Sort(ends)
		var at cct.Time
		for depth := 0; len(ends) > 0; {
			next, change := ends[0], -1
			if len(starts) > 0 && starts[0] <= next {
				next, change, starts = starts[0], 1, starts[1:]
			} else {
				ends = ends[1:]
			}
			if depth > 0 && next > at && !yield(interval{at, next}, depth) {
				return
			}
			at, depth = next, depth+change
		}
	}
}

// depths returns, for each k, the time for which more than k intervals overlap.
func depths(threads []*thread, intervals func(*thread) []interval) []time.Duration {
	var times []time.Duration
	for s, depth := range sweep(threads, intervals) {
		times = append(times, make([]time.Duration, max(depth-len(times), 0))...)
		times[depth-1] += s.end.Sub(s.start)
	}
	for k := len(times) - 1; k > 0; k-- {
		times[k-1] += times[k]
	}
	return times
}

// concurrent returns when the intervals of more than one thread overlap.
func concurrent(threads []*thread, intervals func(*thread) []interval) (shared []interval) {
	for s, depth := range sweep(threads, intervals) {
		if depth > 1 {
			shared = extend(shared, s)
		}
	}
	return shared
}

// atOnce returns the most intervals that overlap for a share of the time that any
// lasts, and for at least the given time.
func atOnce(threads []*thread, intervals func(*thread) []interval, share float64, least time.Duration) int {
	times := depths(threads, intervals)
	k := 0
	for k < len(times) && times[k] >= least && float64(times[k]) >= share*float64(times[0]) {
		k++
	}
	return k
}

// overlap returns the time that two lists of intervals have in common.
func overlap(a, b []interval) (common time.Duration) {
	if len(a) > len(b) {
		a, b = b, a
	}
	for _, s := range a {
		b = endingAfter(b, s.start)
		for i := 0; i < len(b) && b[i].start < s.end; i++ {
			common += min(s.end, b[i].end).Sub(max(s.start, b[i].start))
		}
	}
	return common
}

func total(intervals []interval) (sum time.Duration) {
	for _, s := range intervals {
		sum += s.end.Sub(s.start)
	}
	return sum
}

// extend adds to a list an interval that starts no sooner than its last one does.
func extend(intervals []interval, s interval) []interval {
	if last := len(intervals) - 1; last >= 0 && s.start <= intervals[last].end {
		intervals[last].end = max(intervals[last].end, s.end)
		return intervals
	}
	return append(intervals, s)
}

// unite makes a list of intervals in any order, in their memory.
func unite(intervals []interval) []interval {
	slices.SortFunc(intervals, func(a, b interval) int { return cmp.Compare(a.start, b.start) })
	united := intervals[:0]
	for _, s := range intervals {
		united = extend(united, s)
	}
	return united
}

// join returns a new list of the time that is in either of two.
func join(a, b []interval) []interval {
	joined := make([]interval, 0, len(a)+len(b))
	for len(a)+len(b) > 0 {
		if len(a) == 0 || len(b) > 0 && b[0].start < a[0].start {
			a, b = b, a
		}
		joined, a = extend(joined, a[0]), a[1:]
	}
	return joined
}

// subtract returns a new list of the time that is in a and not in b.
func subtract(a, b []interval) (rest []interval) {
	for _, s := range a {
		b = endingAfter(b, s.start)
		for i := 0; i < len(b) && b[i].start < s.end; i++ {
			if b[i].start > s.start {
				rest = append(rest, interval{s.start, b[i].start})
			}
			s.start = b[i].end
		}
		if s.start < s.end {
			rest = append(rest, s)
		}
	}
	return rest
}

// intersect returns a new list of the time that is in both a and b.
func intersect(a, b []interval) []interval { return subtract(a, subtract(a, b)) }

// whenAny returns when any of the threads needs a slot.
func whenAny(threads []*thread) (intervals []interval) {
	for _, t := range threads {
		intervals = append(intervals, t.intervals...)
	}
	return unite(intervals)
}

// endingAfter drops the intervals that are over by an instant.
func endingAfter(intervals []interval, at cct.Time) []interval {
	first, _ := slices.BinarySearchFunc(intervals, at+1, func(s interval, at cct.Time) int {
		return cmp.Compare(s.end, at)
	})
	return intervals[first:]
}
