package blame

import "github.com/hpcimb/hpcimb/cct"

// A stance is what a member does, as far as its team is concerned.
type stance uint8

const (
	working  stance = iota
	atSync          // waits for the whole team
	forPeer         // waits for some member
	forLock         // waits for a lock
	occupied        // with anything else
	stances
)

// These tabulate the functions below, which are asked of every sample.
var threadStances, rankStances, tellings = func() (threads [1 << stateBits]stance, ranks [1 <<
	stateBits][2]stance, tells [1 << stateBits]uint64) {
	for s := range cct.NumStates {
		threads[s] = threadStance(s)
		ranks[s] = [2]stance{rankStance(s, false), rankStance(s, true)}
		tells[s] = telling(s)
	}
	return threads, ranks, tells
}()

func threadStance(s cct.State) stance {
	switch s {
	case cct.Working, cct.InIO:
		return working
	case cct.WaitTeam, cct.Absent:
		return atSync
	case cct.WaitThread:
		return forPeer
	case cct.WaitLock:
		return forLock
	}
	return occupied
}

// rankStance needs to know whether the call is a collective one: MPICH's spinning is often unnamed.
func rankStance(s cct.State, collective bool) stance {
	switch {
	case s.Useful():
		return working
	case !s.Idle() || forThreads(s):
		return occupied
	case collective:
		return atSync
	}
	return forPeer
}

// telling ranks states by how much a thread in them says of what its rank is doing.
func telling(s cct.State) uint64 {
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

// lead returns the most telling of a rank's threads, whatever their order.
func lead(threads []glimpse) glimpse {
	var best uint64
	for _, seen := range threads {
		best = max(best, tellings[seen.state()]<<32|uint64(seen))
	}
	return glimpse(best)
}
