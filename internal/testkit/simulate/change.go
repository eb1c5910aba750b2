package simulate

import (
	"slices"
	"strings"
	"time"
)

// Change is something that could be done to a program. Its parts apply together, and a function includes all that
// it calls, except MPI.
type Change struct {
	// Balance is a function whose work in each step is spread evenly, and which takes no lock, or "".
	Balance string
	// Speed is a function that runs Factor times as fast, or "".
	Speed  string
	Factor float64
	// IdealNetwork makes every call of MPI cost nothing, but for its start and its end.
	IdealNetwork bool
}

// Saving returns the seconds by which a change shortens the run, if each thread has a core.
func (r *Run) Saving(c Change) float64 {
	return r.Truth.ElapsedSeconds - execute(r.Setup, variant{change: c}).elapsed()
}

// inside reports whether some calls below the workers' body are within a function.
func (m *machine) inside(calls, function string) bool {
	return function != "" && slices.Contains(strings.Split(m.body+";"+calls, ";"), function)
}

// applyChange changes the amounts of work of a group, whose i-th member does it in calls[i%len(calls)].
func (m *machine) applyChange(amounts []time.Duration, calls []string) {
	var shared time.Duration
	for first, c := range calls {
		faster, balanced := m.inside(c, m.change.Speed), m.inside(c, m.change.Balance)
		for i := first; i < len(amounts) && (faster || balanced); i += len(calls) {
			if faster {
				amounts[i] = time.Duration(float64(amounts[i]) / m.change.Factor)
			}
			if balanced {
				shared += amounts[i]
				amounts[i] = 0
			}
		}
	}
	share := shared / time.Duration(len(amounts))
	for i := range amounts {
		amounts[i] += share
	}
}
