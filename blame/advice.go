package blame

import (
	"fmt"
	"math"
	"slices"

	"github.com/hpcimb/hpcimb/cct"
	"github.com/hpcimb/hpcimb/internal/rules"
)

// pythonAdvice comes first for time in the interpreter, whose stacks hold no names of Python's.
const pythonAdvice = "find the function with py-spy or cProfile, since this is Python code, " +
	"which hpcimb cannot name; then "

// advice gives one thing to try, fitted to a finding's kind and to the runtime in which it is waited for.
func (v *verdict) advice(f Finding, id nodeID, sites []nodeID) string {
	betweenRanks := f.BetweenRanksSeconds > f.WasteSeconds/2
	openMP := slices.ContainsFunc(sites, func(site nodeID) bool {
		return v.scopes.nodes[site].Library.Is(rules.OpenMPLibrary)
	})
	switch f.Kind {
	case Unresolved:
		const finer, mostRate = 20, 20000
		return fmt.Sprintf("measure a short stretch again with --rate %.0f, so that a wait lasts several samples",
			math.Min(finer/v.period, mostRate))
	case Lock:
		return v.lockAdvice(openMP)
	case Serial:
		return serialAdvice(betweenRanks, openMP, v.mostlyIO(id))
	}
	switch {
	case f.Follows != nil && f.Follows.Relation == Proportional:
		return balanceAdvice(f, betweenRanks)
	case betweenRanks && f.Trend == Rotating:
		return "give each rank several smaller pieces from different places, or synchronise less often, " +
			"so that the steps even out"
	case betweenRanks && f.Trend == Drifting:
		return "repartition every so many steps, weighting each piece by its measured time"
	case betweenRanks && slices.ContainsFunc(v.warnings, func(w cct.Warning) bool { return w.Code == "slow_host" }):
		return "run once without the slow host, before changing the code"
	case betweenRanks:
		return fmt.Sprintf("move work away from %s: partition by the cost of this code, not by size alone", f.Late)
	case v.runsGoroutines(): // which thread runs one is chance
		return "split this work among more goroutines than GOMAXPROCS, or hand it out in small pieces through a channel"
	case openMP && f.Trend == Steady:
		return "give the parallel loop schedule(dynamic) or schedule(static,1), " +
			"with chunks of some tens of microseconds"
	case openMP:
		return "give the parallel loop schedule(dynamic), with chunks of some tens of microseconds"
	case f.Trend == Steady:
		return fmt.Sprintf("give %s less: deal the items out in turn, or from a shared counter", f.Late)
	}
	return "cut the work into smaller pieces, which the threads take from a shared counter or queue"
}

// balanceAdvice is for time that is proportional to a value.
func balanceAdvice(f Finding, betweenRanks bool) string {
	name, each := "`"+f.Follows.Value+"`", "thread"
	if betweenRanks {
		each = "rank"
	}
	advice := "balance " + name + ": give each " + each + " an equal share"
	switch f.Trend {
	case Rotating:
		advice += " in every step, not only over the run"
	case Drifting:
		advice += ", and do so again every so many steps"
	}
	if f.Follows.Tentative {
		advice += "; a run on more " + each + "s would confirm the cause"
	}
	return advice
}

func (a *analysis) runsGoroutines() bool {
	return rules.Any(a.data.Tree().Frames(), rules.GoProgram)
}

func (v *verdict) lockAdvice(openMP bool) string {
	switch {
	case v.run.Unordered():
		return "measure with `hpcimb run`: this is where the lock is waited for, " +
			"and this kind of input cannot show who holds it"
	case !v.run.Traced:
		return "measure again without --no-traces: this is where the lock is waited for, " +
			"and only traces show who holds it"
	case !v.holdersSeen:
		return "take the lock less often, for a batch of items at a time, or use an atomic operation: " +
			"it is waited for here, and changes hands too fast for samples to show who holds it"
	case openMP:
		return "move this out of the critical section, or let each thread gather its own result with a reduction clause"
	}
	return "do this before or after taking the lock, or give each thread its own copy and merge them at the end"
}

func serialAdvice(betweenRanks, openMP, io bool) string {
	switch {
	case io && betweenRanks:
		return "let each rank read or write its own part (MPI-IO), or hand the data to a background thread"
	case io:
		return "hand this input or output to a thread of its own, so that the others go on computing"
	case betweenRanks:
		return "divide this among the ranks, or let the others go on meanwhile with a non-blocking call"
	case openMP:
		return "make this a parallel loop, or overlap it with the other threads' work with `single nowait`"
	}
	return "divide this among the threads, or overlap it with their work"
}

// mostlyIO reports whether a node's time is spent blocked, or in libc's input and output.
func (a *analysis) mostlyIO(id nodeID) bool {
	io := a.mean(func(s cct.State) bool { return s == cct.InIO })
	for below, n := range a.scopes.nodes {
		if n.Library != rules.User && rules.Is(n.Frame, rules.InputOutput) {
			io[below] = a.means[below].sum(cct.State.Useful)
		}
	}
	return a.scopes.inclusive(io)[id] > a.scopes.inclusive(a.mean(cct.State.Useful))[id]/2
}
