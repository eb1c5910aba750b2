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

// concurrentIntervals returns when more than one of the threads is alive.
func concurrentIntervals(threads []*thread) (intervals []interval) {
	for s, depth := range sweep(threads, (*thread).life) {
		if depth > 1 {
			intervals = append(intervals, s)
		}
	}
	return intervals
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
func overlap(a, b []interval) (total time.Duration) {
	if len(a) > len(b) {
		a, b = b, a
	}
	if len(a) > 0 {
		first, _ := slices.BinarySearchFunc(b, a[0].start, func(s interval, at cct.Time) int {
			return cmp.Compare(s.end, at)
		})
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
