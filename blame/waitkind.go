package blame

import "github.com/hpcimb/hpcimb/cct"

// A waitKind says whether a member of a team works, or else for whom it waits. A team is
// the threads of a rank, or all ranks.
type waitKind uint8

const (
	working  waitKind = iota
	atSync            // waits for the whole team
	forPeer           // waits for some member
	forLock           // waits for a lock
	occupied          // with anything else
	numWaitKinds
)

// byStateBits has room for every value of a sample's state, so that a look-up needs no check of its bounds.
type byStateBits[T any] [1 << stateBits]T

func tabulateStates[T any](of func(cct.State) T) (table byStateBits[T]) {
	for s := range cct.NumStates {
		table[s] = of(s)
	}
	return table
}

// These tabulate the functions below, which are asked of every sample.
var (
	threadWaitKinds = tabulateStates(threadWaitKind)
	priorities      = tabulateStates(priority)
	rankWaitKinds   = tabulateStates(func(s cct.State) [2]waitKind {
		return [2]waitKind{rankWaitKind(s, false), rankWaitKind(s, true)}
	})
)

func threadWaitKind(s cct.State) waitKind {
	switch {
	case s.Useful():
		return working
	case !forThreads(s):
		return occupied
	case s == cct.WaitTeam || s == cct.Absent:
		return atSync
	case s == cct.WaitLock:
		return forLock
	}
	return forPeer
}

// rankWaitKind needs to know whether the call is a collective one: MPICH's spinning is often unnamed.
func rankWaitKind(s cct.State, collective bool) waitKind {
	switch {
	case s.Useful():
		return working
	case s.Awaits() != cct.Ranks:
		return occupied
	case collective:
		return atSync
	}
	return forPeer
}

// priority ranks states by how much a thread in them says of what its rank is doing.
func priority(s cct.State) uint64 {
	switch {
	case s.Useful():
		return 3
	case !forThreads(s):
		return 2
	case s == cct.WaitLock:
		return 1
	}
	return 0
}

// representative returns the sample of a rank's threads that has the highest priority, whatever their order.
func representative(threads []sample) sample {
	var best uint64
	for _, seen := range threads {
		best = max(best, priorities[seen.state()]<<32|uint64(seen))
	}
	return sample(best)
}
