package gotrace

import (
	"strings"

	"golang.org/x/exp/trace"

	"github.com/hpcimb/hpcimb/cct"
)

// A class is what a goroutine does, ordered by its claim to a slot: by how well
// it explains what a processor is, or is not, doing.
type class uint8

const (
	gone     class = iota // it has ended, or waits for nothing that the trace shows
	waiting               // for other goroutines
	asleep                // in a system call, on the network or on a timer
	locked                // out of a mutex
	runnable              // it lacks only a processor, or is held up by the collector
	running
	classes
)

// classify says what a goroutine does once it has stopped running.
func classify(to trace.GoState, t trace.StateTransition) (class, cct.State) {
	switch {
	case to == trace.GoRunnable:
		return runnable, cct.InRuntime
	case to == trace.GoSyscall:
		return asleep, cct.InIO
	case to != trace.GoWaiting:
		return gone, cct.Absent
	}
	switch t.Reason {
	case "sync":
		return classifySync(t.Stack)
	case "sleep", "network":
		return asleep, cct.InIO
	case "", "forever", "system goroutine wait":
		return gone, cct.Absent
	case "preempted":
		return runnable, cct.InRuntime
	}
	if strings.Contains(t.Reason, "GC") {
		return runnable, cct.InRuntime
	}
	return waiting, cct.WaitThread
}

// classifySync tells apart the waits on the runtime's semaphores.
func classifySync(stack trace.Stack) (class, cct.State) {
	for f := range stack.Frames() {
		switch name := strings.TrimPrefix(f.Func, "internal/"); {
		case strings.HasPrefix(name, "sync.(*WaitGroup)"):
			return waiting, cct.WaitTeam
		case strings.HasPrefix(name, "sync.(*Mutex)"), strings.HasPrefix(name, "sync.(*RWMutex)"),
			strings.HasPrefix(name, "poll.(*fdMutex)"):
			return locked, cct.WaitLock
		case strings.HasPrefix(name, "runtime.gc"), name == "runtime.GC",
			strings.HasPrefix(name, "runtime.stopTheWorld"):
			return runnable, cct.InRuntime
		}
	}
	return waiting, cct.WaitThread
}
