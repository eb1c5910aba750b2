package tau

import (
	"fmt"
	"math"
	"slices"
	"strings"
)

const (
	contextTag = "[CONTEXT]"
	sampleTag  = "[SAMPLE]"
	// slack is the share of a thread's total by which its file may contradict itself:
	// timers that still run when it is written are read one after another.
	slack = 0.02
)

var repeatingTags = []string{contextTag, sampleTag, "[UNWIND]", "[SUMMARY]", "[CALLSITE]"}

// repeats reports whether an entry is another view of time that timers have counted already.
func (e *entry) repeats() bool {
	return strings.Contains(e.groups, "TAU_PARAM") || slices.ContainsFunc(e.path, func(timer string) bool {
		return slices.ContainsFunc(repeatingTags, func(tag string) bool { return strings.HasPrefix(timer, tag) })
	})
}

// shares returns entries that count everything once. TAU adds each call to its
// timer's flat entry and also to one path, so a flat entry keeps what no path has.
// They are sound if they agree with each other and with the thread's whole.
func (f *file) shares() (shares []entry, err error) {
	type sum struct{ calls, exclusive float64 }
	inPaths := map[string]sum{}
	for _, e := range f.entries {
		if e.repeats() {
			continue
		}
		shares = append(shares, e)
		if len(e.path) > 1 {
			s := inPaths[e.leaf()]
			inPaths[e.leaf()] = sum{s.calls + e.calls, s.exclusive + e.exclusive}
		}
	}
	var total, deficit, whole float64
	for i := range shares {
		e := &shares[i]
		if s, called := inPaths[e.leaf()]; called && len(e.path) == 1 {
			const rounding = 1e-9
			e.calls, e.exclusive = max(e.calls-s.calls, 0), e.exclusive-s.exclusive
			if math.Abs(e.exclusive) <= rounding*s.exclusive {
				e.exclusive = 0
			}
		} else if len(e.path) == 1 && e.leaf() == application {
			whole = e.inclusive
		}
		deficit, e.exclusive = deficit-min(e.exclusive, 0), max(e.exclusive, 0)
		total += e.exclusive
	}
	switch {
	case !slices.Contains(wallClocks, f.metric): // counters may be multiplexed, and only estimates
	case deficit > slack*total:
		err = fmt.Errorf("its timers and their call paths disagree by %.6g microseconds", deficit)
	case total < (1-slack)*whole:
		err = fmt.Errorf("its timers add up to %.6g microseconds, but the thread took %.6g", total, whole)
	}
	return slices.DeleteFunc(shares, func(e entry) bool { return e.exclusive == 0 && e.calls == 0 }), err
}

// samples returns the samples taken during each timer's own time, by the path of the timer.
func (f *file) samples() map[string][]entry {
	owned := map[string][]entry{}
	for _, e := range f.entries {
		at := slices.IndexFunc(e.path, func(timer string) bool { return strings.HasPrefix(timer, contextTag) })
		if at < 0 || !strings.HasPrefix(e.leaf(), sampleTag) || e.exclusive <= 0 || e.calls < 1 {
			continue
		}
		owner := join(e.path[:at])
		if at == 0 {
			owner = strings.TrimSpace(strings.TrimPrefix(e.path[0], contextTag))
		}
		owned[owner] = append(owned[owner], e)
	}
	return owned
}
