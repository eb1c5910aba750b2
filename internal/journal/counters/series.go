package counters

import (
	"cmp"
	"math"
	"slices"

	"github.com/hpcimb/hpcimb/metrics"
)

// step is a level or a rate during some seconds from the start of the run.
type step struct{ from, to, value float64 }

// series is steps of some length, in order, that do not overlap. It may have gaps.
type series []step

// levels lets each point stand for the time since the one before.
func levels(points []point, scale float64) series {
	s := make(series, 0, len(points))
	for i := 1; i < len(points); i++ {
		if points[i].time > points[i-1].time {
			s = append(s, step{points[i-1].time, points[i].time, scale * points[i].value})
		}
	}
	return s
}

// rates turns a running sum into its rates. The sum may dip, as the kernel apportions CPU time anew.
func rates(points []point, scale float64) series {
	if len(points) == 0 {
		return nil
	}
	s, last := make(series, 0, len(points)), points[0]
	for _, p := range points[1:] {
		if p.time > last.time {
			p.value = max(p.value, last.value)
			s, last = s.extend(last.time, p.time, scale*(p.value-last.value)), p
		}
	}
	return s.steadied(sliver)
}

// extend adds an amount to a series of rates.
func (s series) extend(from, to, amount float64) series {
	return append(s, step{from, to, amount / (to - from)})
}

// steadied joins to its neighbour each rate that covers a mere moment, and so would be a false extreme.
// A reading at an exit or an exec can follow another at once.
func (s series) steadied(moment float64) series {
	const shortestEnd = 0.25 // of the step before
	kept := s[:0]
	for i, next := range s {
		if n, length := len(kept)-1, next.to-next.from; n >= 0 && kept[n].to == next.from {
			before := kept[n].to - kept[n].from
			if min(length, before) < moment || i == len(s)-1 && length < shortestEnd*before {
				kept[n] = step{kept[n].from, next.to, (kept[n].value*before + next.value*length) / (before + length)}
				continue
			}
		}
		kept = append(kept, next)
	}
	return kept
}

// clip returns the part of s within a stretch, which may be s itself.
func (s series) clip(from, to float64) (part series) {
	if len(s) == 0 || from <= s[0].from && s[len(s)-1].to <= to {
		return s
	}
	for _, step := range s {
		step.from, step.to = max(step.from, from), min(step.to, to)
		if step.to > step.from {
			part = append(part, step)
		}
	}
	return part
}

// at returns the value at an instant, or 0 in a gap.
func (s series) at(time float64) float64 {
	i, _ := slices.BinarySearchFunc(s, time, func(step step, time float64) int { return cmp.Compare(step.to, time) })
	if i < len(s) && s[i].from <= time {
		return s[i].value
	}
	return 0
}

// sum adds series up, wherever any of them has a value. Halving keeps thousands of threads cheap.
func sum(all []series) (total series) {
	switch len(all) {
	case 0:
		return nil
	case 1:
		return all[0]
	}
	a, b := sum(all[:len(all)/2]), sum(all[len(all)/2:])
	for now := math.Inf(-1); len(a)+len(b) > 0; {
		next, covered := step{from: now, to: math.Inf(1)}, false
		for _, s := range []series{a, b} {
			if len(s) > 0 && s[0].from <= now {
				next.to, next.value, covered = min(next.to, s[0].to), next.value+s[0].value, true
			} else if len(s) > 0 {
				next.to = min(next.to, s[0].from)
			}
		}
		now = next.to
		if covered {
			total = append(total, next)
		}
		if len(a) > 0 && a[0].to <= now {
			a = a[1:]
		}
		if len(b) > 0 && b[0].to <= now {
			b = b[1:]
		}
	}
	return total
}

// sumRates is sum without steps much shorter than the usual one. Parts are read at different
// instants, and one's burst on top of another's average is a rate that never was.
func sumRates(all []series) series {
	if len(all) < 2 {
		return sum(all)
	}
	usual := 0.0
	for _, s := range all {
		if len(s) > 0 {
			usual = max(usual, s[0].to-s[0].from)
		}
	}
	return slices.Clone(sum(all)).steadied(usual / 2)
}

// union joins several processes' views of one quantity, and takes each instant from just one of them.
func union(all []series) (joined series) {
	all = slices.DeleteFunc(slices.Clone(all), func(s series) bool { return len(s) == 0 })
	slices.SortStableFunc(all, func(a, b series) int { return cmp.Compare(a[0].from, b[0].from) })
	covered := math.Inf(-1)
	for _, s := range all {
		for _, step := range s.clip(covered, math.Inf(1)) {
			if step.from == covered && step.to-step.from < sliver { // the end of a rank that outlasts another
				joined[len(joined)-1].to = step.to
			} else {
				joined = append(joined, step)
			}
			covered = step.to
		}
	}
	return joined
}

// sliver is less than any interval between readings, in seconds.
const sliver = 0.005

// statsOf describes the values of a counter, each weighted by the time for which it held.
func statsOf(k Kind, values metrics.Accumulator, samples int) Stats {
	s := Stats{Samples: samples, Min: values.Min, Mean: values.Mean, Max: values.Max, Deviation: values.StdDev()}
	if k.TotalUnit != "" {
		s.Total = new(math.Round(values.Sum*1e6) / 1e6) // the finest that a journal holds
	}
	return s
}
