package waits

// The difference between two clocks, over time.
//
// A call exits after what it needs has been entered. So the messages of one direction bound the difference from above,
// and those of the other from below: it runs in a corridor. A wall of that is one latency away if a call waited for
// such a message, and further if none did. Where each side sometimes waits for the other, the corridor is narrow and
// its middle is right. With a steadily late rank only one wall is near. The fit starts where the corridor is
// narrowest, and follows from there the wall that is nearer to what it expects.

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/hpcimb/hpcimb/cct"
)

const (
	// maxDrift is how fast two clocks can part: each may be off by 100 parts in a million.
	maxDrift = 200e-6
	// maxWander is how much that rate may change between two observations, so that a straight line misleads.
	maxWander = 10e-6
	// A section of the corridor has sectionObservations, to include one that was not delayed, and lasts sectionTime, in
	// which the clocks drift by about a latency.
	sectionObservations = 16
	sectionTime         = 10 * time.Millisecond
	// latencySpread is how much longer the quickest message of a section may take than is usual on the quickest link.
	// What seems to take longer than that was not waited for.
	latencySpread = 4
	// unbounded is the width of a corridor that lacks a wall. It exceeds any other, and sums of it do not overflow.
	unbounded = time.Hour
)

// wall is the observation that comes nearest to the true difference.
type wall struct {
	knot
	lasted time.Duration
	found  bool
}

// section is a short piece of the corridor. Its differences are less a steady drift.
type section struct {
	upper, lower wall
	middle       wall // the median of the simultaneous exits
}

// drift is a difference between clocks: a straight line, and what is left of it.
type drift struct {
	origin cct.Time
	slope  float64
	rest   offset
}

func (d drift) at(t cct.Time) time.Duration {
	return time.Duration(d.slope*float64(t-d.origin)) + d.rest.at(t)
}

// sections divides observations that are in order.
func (d drift) sections(observations []observation) (sections []section) {
	least := min(sectionObservations, (len(observations)+1)/2) // two sections are needed for a slope
	for len(observations) > 0 {
		count := min(least, len(observations))
		for count < len(observations) && observations[count].first.Sub(observations[0].first) < sectionTime {
			count++
		}
		sections = append(sections, d.section(observations[:count]))
		observations = observations[count:]
	}
	return sections
}

func (d drift) section(observations []observation) (s section) {
	var exits []wall
	for _, seen := range observations {
		w := wall{knot{seen.first, seen.second.Sub(seen.first) - d.at(seen.first)}, seen.lasted, true}
		switch {
		case seen.kind == simultaneous:
			exits = append(exits, w)
		case seen.kind == secondWaited && (!s.upper.found || w.ahead < s.upper.ahead):
			s.upper = w
		case seen.kind == firstWaited && (!s.lower.found || w.ahead > s.lower.ahead):
			s.lower = w
		}
	}
	if len(exits) > 0 {
		slices.SortFunc(exits, func(a, b wall) int { return cmp.Compare(a.ahead, b.ahead) })
		s.middle = exits[len(exits)/2]
	}
	return s
}

// width is that between the walls. They cross if the drift is not yet known, or a match is wrong.
func (s section) width() time.Duration {
	if !s.upper.found || !s.lower.found {
		return unbounded
	}
	return min((s.upper.ahead - s.lower.ahead).Abs(), unbounded)
}

// doubt is the length of the range in which the difference is known to lie.
func (s section) doubt() time.Duration {
	if s.byExits() {
		return min(2*s.middle.lasted, unbounded)
	}
	return s.width()
}

// byExits reports whether simultaneous exits say more than the walls do.
func (s section) byExits() bool {
	return s.middle.found && min(2*s.middle.lasted, unbounded) <= s.width()
}

// latency is the most that a message can take: half the width, or about as long as a call that did not wait.
func (s section) latency() time.Duration {
	if s.width() == unbounded {
		return s.doubt() / 2
	}
	return min(s.doubt()/2, s.upper.lasted, s.lower.lasted)
}

// assess gives each pair its doubt, and returns the latency of the quickest, or 0 if none is known.
func assess(pairs []*pair) time.Duration {
	quickest, spans, longest := unbounded/2, make([]time.Duration, len(pairs)), time.Duration(0)
	for i, p := range pairs {
		observations := p.seenFrom(p.first)
		p.doubt = unbounded
		for _, s := range (drift{}).sections(observations) {
			p.doubt = min(p.doubt, s.doubt())
			if s.doubt() < unbounded {
				quickest = min(quickest, s.latency())
			}
		}
		p.slack = p.doubt
		var silence time.Duration
		for j := 1; j < len(observations); j++ {
			silence = max(silence, observations[j].first.Sub(observations[j-1].first))
		}
		p.doubt += time.Duration(maxWander * float64(silence))
		spans[i] = observations[len(observations)-1].first.Sub(observations[0].first)
		longest = max(longest, spans[i])
	}
	for i, p := range pairs {
		p.doubt += time.Duration(maxDrift * float64(longest-spans[i]))
		p.slack = max(p.slack-2*quickest, 0)
	}
	if quickest == unbounded/2 {
		return 0
	}
	return quickest
}

// fitDrift returns by how much the second clock is ahead of the first, from observations in order. Where nothing else
// tells, it takes the second to have waited for the first.
func fitDrift(observations []observation, latency time.Duration) drift {
	d := drift{origin: observations[0].first}
	rough := follow(d.sections(observations), latency, sectionTime)
	span := rough[len(rough)-1].at.Sub(rough[0].at)
	d.slope = slopeBetween(rough[0], rough[len(rough)-1], sectionTime)
	d.rest = follow(d.sections(observations), latency, span+sectionTime)
	return d
}

// slopeBetween counts some further time as having had no drift, since two near knots say little.
func slopeBetween(a, b knot, steady time.Duration) float64 {
	slope := float64(b.ahead-a.ahead) / math.Copysign(float64(b.at.Sub(a.at).Abs()+steady), float64(b.at-a.at))
	return min(max(slope, -maxDrift), maxDrift)
}

// follow returns knots in order, of which there is at least one.
func follow(sections []section, latency, steady time.Duration) (knots offset) {
	best := 0
	for i, s := range sections {
		if s.doubt() < sections[best].doubt() {
			best = i
		}
	}
	seed := sections[best].alone(latency)
	knots = offset{seed}
	for _, direction := range []int{-1, 1} {
		last := seed
		for i := best + direction; i >= 0 && i < len(sections); i += direction {
			if next, ok := sections[i].after(last, slopeBetween(seed, last, steady), latency); ok {
				last = next
				knots = append(knots, next)
			}
		}
	}
	slices.SortStableFunc(knots, func(a, b knot) int { return cmp.Compare(a.at, b.at) })
	return slices.CompactFunc(knots, func(a, b knot) bool { return a.at == b.at })
}

// narrow reports whether a section leaves no more doubt than two messages take.
func (s section) narrow(latency time.Duration) bool { return s.doubt() <= 2*latencySpread*latency }

// inside returns a knot at one latency from each wall.
func (s section) inside(latency time.Duration) (upper, lower knot) {
	latency = min(latency, s.width()/2)
	return knot{s.upper.at, s.upper.ahead - latency}, knot{s.lower.at, s.lower.ahead + latency}
}

// alone returns the difference that a section suggests by itself.
func (s section) alone(latency time.Duration) knot {
	upper, lower := s.inside(latency)
	switch {
	case s.byExits():
		return s.middle.knot
	case s.width() <= 2*latencySpread*latency:
		return knot{upper.at + (lower.at-upper.at)/2, lower.ahead + (upper.ahead-lower.ahead)/2}
	case !s.upper.found || s.lower.found && s.lower.lasted > latencySpread*s.upper.lasted:
		return lower
	}
	return upper
}

// after returns the difference in a section that follows or precedes a knot, unless the section does not tell.
func (s section) after(last knot, slope float64, latency time.Duration) (next knot, ok bool) {
	surprise := func(k knot) time.Duration { return k.ahead - last.ahead - time.Duration(slope*float64(k.at-last.at)) }
	upper, lower := s.inside(latency)
	switch {
	case s.narrow(latency):
		return s.alone(latency), true
	case s.byExits():
		next = s.middle.knot
	case !s.lower.found || s.upper.found && surprise(upper).Abs() <= surprise(lower).Abs():
		next = upper
	default:
		next = lower
	}
	reach := time.Duration(maxDrift*float64(next.at.Sub(last.at).Abs())) + latencySpread*latency
	outside := s.upper.found && surprise(s.upper.knot) < 0 || s.lower.found && surprise(s.lower.knot) > 0
	crossed := s.width() < unbounded && s.upper.ahead < s.lower.ahead
	return next, surprise(next).Abs() <= reach || outside && !crossed
}
