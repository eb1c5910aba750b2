package waits

import (
	"cmp"
	"slices"
	"time"

	"github.com/hpcimb/hpcimb/cct"
)

// interval is the time from one instant up to another.
type interval struct{ from, to cct.Time }

func (i interval) length() time.Duration { return i.to.Sub(i.from) }

// intervals are in order, and do not touch.
type intervals []interval

// outside returns the parts of a stretch that are in none of some gaps, which it sorts.
func outside(gaps []interval, within interval) (rest intervals) {
	slices.SortFunc(gaps, func(a, b interval) int { return cmp.Compare(a.from, b.from) })
	from := within.from
	for _, gap := range gaps {
		if to := min(gap.from, within.to); to > from {
			rest = append(rest, interval{from, to})
		}
		from = max(from, gap.to)
	}
	if within.to > from {
		rest = append(rest, interval{from, within.to})
	}
	return rest
}

func (a intervals) intersect(b intervals) (both intervals) {
	for len(a) > 0 && len(b) > 0 {
		if common := (interval{max(a[0].from, b[0].from), min(a[0].to, b[0].to)}); common.to > common.from {
			both = append(both, common)
		}
		if a[0].to < b[0].to {
			a = a[1:]
		} else {
			b = b[1:]
		}
	}
	return both
}

func (a intervals) length() (sum time.Duration) {
	for _, i := range a {
		sum += i.length()
	}
	return sum
}
