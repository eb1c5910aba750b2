package simulate

import (
	"slices"
	"time"

	"github.com/hpcimb/hpcimb/cct"
	"github.com/hpcimb/hpcimb/internal/journal/waits"
)

// Windows says which of a thread's calls are recorded: the first Initial, and after them up to Allowance from
// each multiple of Period, which must be positive, by its host's clock.
type Windows struct {
	Initial, Allowance int
	Period             time.Duration
}

// recorder keeps a thread's calls of one stream as the agent would.
type recorder struct {
	Windows
	thread waits.Thread
	left   int      // calls that the open window may still take
	open   bool     // the last window has not ended
	period cct.Time // the start of the one in which the last call was entered
	// operations is the memory of the latest calls' lists.
	operations []waits.Operation
	totals     map[totalKey]int // indices into the thread's

	entry cct.Time // of the latest call
	// The thread's time without a core up to the latest entry, and up to the latest exit.
	queuedAtEntry, queuedAtExit time.Duration
}

type totalKey struct{ site, communicator uint64 }

func newRecorder(w Windows) *recorder {
	return &recorder{Windows: w, left: w.Initial, open: true, totals: map[totalKey]int{},
		thread: waits.Thread{Windows: make([]waits.Window, 1), Ended: true}}
}

// add counts a call, and keeps it if a window is open. It copies the operations.
func (r *recorder) add(c waits.Call, operations []waits.Operation) {
	r.count(c, operations)
	if start := c.Entry - c.Entry%cct.Time(r.Period); start > r.period {
		if !r.open {
			r.thread.Windows = append(r.thread.Windows, waits.Window{From: start})
			r.open = true
			c.NoCoreBefore = 0
		}
		if r.period != 0 {
			r.left = max(r.left, r.Allowance)
		}
		r.period = start
	}
	if !r.open {
		return
	}
	window := &r.thread.Windows[len(r.thread.Windows)-1]
	if r.left == 0 {
		window.To, r.open = c.Entry, false
		return
	}
	r.left--
	const batch = 256 // operations that are allocated together
	if cap(r.operations)-len(r.operations) < len(operations) {
		r.operations = make([]waits.Operation, 0, max(batch, len(operations)))
	}
	first := len(r.operations)
	r.operations = append(r.operations, operations...)
	c.Operations = slices.Clip(r.operations[first:])
	window.Calls = append(window.Calls, c)
}

func (r *recorder) count(c waits.Call, operations []waits.Operation) {
	key, bytes := totalKey{site: c.Site}, int64(0)
	for _, o := range operations {
		if o.Started {
			key.communicator = o.Communicator
			bytes += o.Bytes
		}
	}
	i, known := r.totals[key]
	if !known {
		i = len(r.thread.Totals)
		r.totals[key] = i
		r.thread.Totals = append(r.thread.Totals,
			waits.Total{Function: c.Function, Site: c.Site, Communicator: key.communicator})
	}
	r.thread.Totals[i].Calls++
	r.thread.Totals[i].Bytes += bytes
}

// enter begins an MPI call.
func (t *thread) enter() {
	if t.recorder != nil {
		t.recorder.entry, t.recorder.queuedAtEntry = t.clock.at(t.now), t.record.Queued
	}
}

// leave ends the call that was entered.
func (t *thread) leave(s *site, operations ...waits.Operation) {
	t.calls++
	if r := t.recorder; r != nil {
		r.add(waits.Call{Function: s.function, Site: s.number, Entry: r.entry, Exit: t.clock.at(t.now),
			NoCoreBefore: r.queuedAtEntry - r.queuedAtExit, NoCore: t.record.Queued - r.queuedAtEntry}, operations)
		r.queuedAtExit, t.queuedAtExit = t.record.Queued, t.record.Queued
	}
}
