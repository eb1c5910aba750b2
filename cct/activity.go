package cct

import "strings"

// Activity says what a worker was doing, in the terms that reports use.
type Activity string

// The activities.
const (
	Work          Activity = "work"
	Waiting       Activity = "waiting"
	Communication Activity = "communication"
	Overhead      Activity = "overhead"
	Blocked       Activity = "blocked"
	Startup       Activity = "startup"
	Unclassified  Activity = "unclassified"
	Paused        Activity = "paused"
)

// State refines an [Activity] by what a wait is for.
type State uint8

// The states. Their numbers are stored in databases.
const (
	Working        State = iota
	InIO                 // blocked in input, output or sleep: it can be a cause, like work
	Communicating        // moving data
	InRuntime            // a runtime's own bookkeeping
	Starting             // loading the program or starting MPI
	Unknown              // never counted as work
	UnknownInMPI         // inside MPI, where spinning cannot be told from copying
	WaitCollective       // for all ranks
	WaitMessage          // for some rank
	WaitTeam             // for all threads: a barrier, a join, or the next parallel region
	WaitLock             // for a lock
	WaitThread           // for some thread: a condition, semaphore or future
	Absent               // in traces only: no thread filled the worker's slot
	Helping              // in a runtime's service thread, which is never a worker
	InPause              // the program had paused the measurement
	NumStates
)

var stateNames = [NumStates]string{
	"work", "blocked", "communication", "overhead", "startup", "unclassified", "unclassified:mpi",
	"waiting:collective", "waiting:message", "waiting:team", "waiting:lock", "waiting:thread",
	"waiting:absent", "overhead:helper", "paused",
}

// String gives the activity, followed by a colon and a detail if there is one.
func (s State) String() string {
	if s >= NumStates {
		return string(Unclassified)
	}
	return stateNames[s]
}

// Activity returns the activity that s refines.
func (s State) Activity() Activity {
	name, _, _ := strings.Cut(s.String(), ":")
	return Activity(name)
}

// Useful reports whether time in s is the program's own: work, or its I/O.
func (s State) Useful() bool { return s <= InIO }

// Idle reports whether a worker in s may be waiting for another one.
func (s State) Idle() bool { return s >= UnknownInMPI && s <= Absent }
