package advice

// One thing to try for each kind of finding.

import (
	"fmt"
	"math"
)

// Trend says how an imbalance changes over the run.
type Trend uint8

// The trends.
const (
	UnknownTrend Trend = iota
	Steady             // the same workers are late
	Drifting           // it grows, shrinks or moves slowly
	Rotating           // the late worker changes from step to step
)

// Imbalance is code of which some workers have more to do.
type Imbalance struct {
	Trend        Trend
	Late         string // the workers that have, in words
	BetweenRanks bool   // most of the waste is between ranks, not between the threads of one
	OpenMP       bool   // the others wait in an OpenMP runtime
	Goroutines   bool   // the program is written in Go
	SlowHost     bool   // one host is slower in all the main functions
	// ProportionalTo is the program's named value that the time is proportional to, or nil.
	ProportionalTo *Value
}

// Value is a number that a program records about its work.
type Value struct {
	Name      string
	Tentative bool // the proportion rests on a single ratio
}

// Advice returns one thing to try.
func (f Imbalance) Advice() string {
	switch {
	case f.ProportionalTo != nil:
		return f.balanceValue()
	case f.BetweenRanks && f.Trend == Rotating:
		return "give each rank several smaller pieces from different places, or synchronise less often, " +
			"so that the steps even out"
	case f.BetweenRanks && f.Trend == Drifting:
		return "repartition every so many steps, weighting each piece by its measured time"
	case f.BetweenRanks && f.SlowHost:
		return "run once without the slow host, before changing the code"
	case f.BetweenRanks:
		return fmt.Sprintf("move work away from %s: partition by the cost of this code, not by size alone", f.Late)
	case f.Goroutines: // which thread runs one is chance
		return "split this work among more goroutines than GOMAXPROCS, or hand it out in small pieces through a channel"
	case f.OpenMP && f.Trend == Steady:
		return "give the parallel loop schedule(dynamic) or schedule(static,1), " +
			"with chunks of some tens of microseconds"
	case f.OpenMP:
		return "give the parallel loop schedule(dynamic), with chunks of some tens of microseconds"
	case f.Trend == Steady:
		return fmt.Sprintf("give %s less: deal the items out in turn, or from a shared counter", f.Late)
	}
	return "cut the work into smaller pieces, which the threads take from a shared counter or queue"
}

func (f Imbalance) balanceValue() string {
	each := "thread"
	if f.BetweenRanks {
		each = "rank"
	}
	text := "balance `" + f.ProportionalTo.Name + "`: give each " + each + " an equal share"
	switch f.Trend {
	case Rotating:
		text += " in every step, not only over the run"
	case Drifting:
		text += ", and do so again every so many steps"
	}
	if f.ProportionalTo.Tentative {
		text += "; a run on more " + each + "s would confirm the cause"
	}
	return text
}

// Serial is code that one worker runs while the others wait.
type Serial struct {
	BetweenRanks bool // the others are ranks
	OpenMP       bool // they wait in an OpenMP runtime
	IO           bool // most of its time is input or output
}

// Advice returns one thing to try.
func (f Serial) Advice() string {
	switch {
	case f.IO && f.BetweenRanks:
		return "let each rank read or write its own part (MPI-IO), or hand the data to a background thread"
	case f.IO:
		return "hand this input or output to a thread of its own, so that the others go on computing"
	case f.BetweenRanks:
		return "divide this among the ranks, or let the others go on meanwhile with a non-blocking call"
	case f.OpenMP:
		return "make this a parallel loop, or overlap it with the other threads' work with `single nowait`"
	}
	return "divide this among the threads, or overlap it with their work"
}

// Lock is code that holds a lock which others wait for or, if that is not known, the code that waits.
type Lock struct {
	Unordered   bool // the input's format has no traces
	Traced      bool
	HoldersSeen bool // the traces show who holds it
	OpenMP      bool // it is an OpenMP runtime's
}

// Advice returns one thing to try.
func (f Lock) Advice() string {
	switch {
	case f.Unordered:
		return "measure with `hpcimb run`: this is where the lock is waited for, " +
			"and this kind of input cannot show who holds it"
	case !f.Traced:
		return "measure again without --no-traces: this is where the lock is waited for, " +
			"and only traces show who holds it"
	case !f.HoldersSeen:
		return "take the lock less often, for a batch of items at a time, or use an atomic operation: " +
			"it is waited for here, and changes hands too fast for samples to show who holds it"
	case f.OpenMP:
		return "move this out of the critical section, or let each thread gather its own result with a reduction clause"
	}
	return "do this before or after taking the lock, or give each thread its own copy and merge them at the end"
}

// Unresolved is code with an imbalance too brief for the samples to place.
type Unresolved struct {
	PeriodSeconds float64 // between samples
	Recorded      bool    // the waits were timed, so that only the number of samples matters
}

// Advice returns one thing to try.
func (f Unresolved) Advice() string {
	const finer, highestRate = 20, 20000 // times the rate that was used, and samples a second
	if f.Recorded {
		return "measure a longer run, or with a higher --rate; if no code stands out then, " +
			"the cause may be the machine's noise"
	}
	return fmt.Sprintf("measure a short stretch again with --rate %.0f, so that a wait lasts several samples",
		math.Min(finer/f.PeriodSeconds, highestRate))
}

// InPython leads up to some advice on time in the interpreter, whose stacks hold no names of Python's.
func InPython(advice string) string {
	return "find the function with py-spy or cProfile, since this is Python code, which hpcimb cannot name; then " +
		advice
}
