// Package waits reads the calls in which threads may wait, and works out who waited for whom. The calls of MPI and
// those between the threads of a rank have one form, but each their own stream and windows.
package waits

import (
	"time"

	"github.com/hpcimb/hpcimb/cct"
)

// Thread is what one thread recorded.
type Thread struct {
	// Windows are the stretches of time in which it recorded every call that it entered. They are in order.
	Windows []Window
	// Totals count all its calls, also those outside the windows.
	Totals []Total
	// Communicators describes those that the totals name.
	Communicators []Communicator
	NotUnderstood NotUnderstood
	// Ended says that the thread's end was recorded. If not, it was killed or still runs, and its totals may lack its
	// latest calls.
	Ended bool
}

// Total sums the calls of one function from one place in the code, on one communicator.
type Total struct {
	Function Function
	// Site is one of the stacks that have led to that place: only its innermost frames hold for all the calls.
	Site uint64
	// Communicator is 0 for a function that takes none, as MPI_Wait.
	Communicator uint64
	// Bytes are those of the operations that the calls started. Each poll of a series counts as a call.
	Calls, Bytes int64
}

// Communicator describes a communicator, window or file, as one of its members sees it.
type Communicator struct {
	ID   uint64 // as in an [Operation]
	Name string // as MPI or the program has named it, or empty
	// Size is the number of members, and Rank this member's number. Of an intercommunicator they count both groups.
	Size, Rank int
}

// NotUnderstood counts what the agent passed on to MPI without learning who waited for whom.
type NotUnderstood struct {
	Calls         int64 // of an MPI that it does not know, or did not see begin; nothing else is recorded of them
	Communicators int64 // uses of a communicator, window or file that it could not name
	Requests      int64 // completions of requests that it had not seen start, and calls such as MPI_Comm_spawn
}

// Window is such a stretch. Its times are by the clock of the thread's host.
type Window struct {
	// From is 0 if the thread has made no call before the window, and To is 0 if it makes none after it.
	From, To cct.Time
	Calls    []Call
}

// Call is one call of MPI, or a series of polls with no real work between them.
type Call struct {
	Function Function
	Site     uint64 // its stack, as a [cct.Site] of the thread's process
	// Entry is that of the first poll of a series, and Exit that of the last.
	Entry, Exit cct.Time
	// The time for which the thread could have run but had no core, or was stopped: since the exit of the call before,
	// or since its start, and during this call. Before the first call of a later window it is not known.
	NoCoreBefore, NoCore time.Duration
	// Operations are those that it started, finished, or both.
	Operations []Operation
}

// Function is a function of MPI. The numbers are stored in files.
type Function uint16

// Kind says whom an operation may have to wait for. The numbers are stored in files.
type Kind uint8

// The kinds of operation.
const (
	Unknown         Kind = iota // a request or handle that the agent did not understand
	Send                        // may wait for its receive
	BufferedSend                // waits for nobody
	SynchronousSend             // waits for its receive to start
	Receive                     // waits for its send to start
	Probe                       // likewise, and leaves the message for the receive with the same Number
	AllToAll                    // a collective that no member leaves before all have entered
	OneToAll                    // its members wait for the root, and may wait for others
	AllToOne                    // its root waits for all, and the others may wait
	Collective                  // any other, whose members may wait for any of the others
	Acquire                     // of a lock on a peer's window: it may wait for a Release
	Release                     // of such a lock
	Access                      // one-sided, of a peer's window: it may wait for the peer to call MPI
	FileAccess                  // reading or writing by one rank, which is its own time
	CollectiveFile              // a Collective, after whose wait the reading or writing is each member's own time
	Wait                        // for a Wake: on a condition, a semaphore or a futex
	Expire                      // a Wait that a timeout or a signal ended
	Wake                        // ends as many Waits as it has Members, or all for 0
	Await                       // waits for the latest Post, even an earlier one: a start, an end, a parallel region
	Post                        // waits for nobody
	Barrier                     // waits for all who enter one or Arrive, until the first of them leaves
	Arrive                      // at a barrier, without waiting
	Lock                        // that another thread holds
	Unlock                      // of one that another thread waits for
	numKinds
)

// The kinds from Wait on are those of [cct.ThreadStream], where this holds:
//
//   - A call has one operation and no function. Its Communicator names the object, and is equal in all calls on that.
//     It is odd if other processes may have the object too, under the same name.
//   - The operation is Started, and also Finished unless the record ended while the thread was in it. The call then
//     exits at that end.
//   - A window also has the call that was under way at its start, as if entered then.
//   - A thread's first call is an Await of its start that takes no time, and its last a Post of its end. A process's
//     first thread starts with the process, and its last ends with it.
//   - An OpenMP region is a Post and a Barrier of the thread that opens it, and an Await and an Arrive of each other.
//     Their Await is entered when their call before it exits, since they idle in between.
//   - Calls within a call of MPI are left out. NoCoreBefore counts from the exit of the call before in either stream,
//     whereas that of a call of MPI still counts from the last of MPI.

// Operation is one message, or a rank's part in one collective.
type Operation struct {
	Kind Kind
	// Started and Finished say what this call did. A blocking call does both.
	Started, Finished bool
	// Request is equal in the start and the finish of an operation that takes two calls, and differs from that of all
	// the process's others. It is 0 for a blocking call. The fields below are valid in a finish, and in the start of
	// all but a receive, which may have wildcards.
	Request uint64
	// Communicator names a communicator, window or file. It is equal in all its members, without their having talked.
	Communicator uint64
	// Peer is the rank in the whole job of the other end or of the root, or -1.
	Peer int
	// Members is the size of a collective's group.
	Members int
	// Tag is a message's tag, folded into a small range.
	Tag int
	// Number counts from 0 the messages of this communicator, sender, receiver and tag, or the collectives of this
	// communicator. It also counts those outside the windows, and so is equal at all ends of an operation.
	Number uint64
	// Bytes are those of a message, or those that this member gives to a collective. Of a receive for which MPI gave
	// no status, they are those of its buffer.
	Bytes int64
}
