package readkit

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/hpcimb/hpcimb/cct"
)

// skew allows for the clocks of a cluster's hosts, which a time server keeps within milliseconds.
const skew = time.Second

// Lifetime is when the process ran that wrote a file. All that are compared are on one clock, or on the calendar.
type Lifetime struct {
	Path, Host string
	Start, End time.Duration
}

// CheckOverlap returns a warning if some process ended before another began, which the ranks of one run do not.
func CheckOverlap(lives []Lifetime) []cct.Warning {
	if len(lives) == 0 {
		return nil
	}
	earliest := slices.MinFunc(lives, func(a, b Lifetime) int { return cmp.Compare(a.End, b.End) })
	latest := slices.MaxFunc(lives, func(a, b Lifetime) int { return cmp.Compare(a.Start, b.Start) })
	gap := latest.Start - earliest.End
	if gap <= 0 || gap <= skew && (earliest.Host != latest.Host || latest.Host == "") {
		return nil
	}
	return MixedRuns(fmt.Sprintf("%s ends before %s begins", earliest.Path, latest.Path))
}

// MixedRuns is the warning for files that an earlier run has left among those of a later one.
func MixedRuns(evidence string) []cct.Warning {
	return []cct.Warning{{Code: CodeMixedRuns, Message: evidence + ", so they seem to come from different runs, " +
		"and the figures compare those; remove the files of the older run"}}
}
