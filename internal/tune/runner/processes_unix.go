//go:build unix

package runner

import (
	"os"
	"syscall"
	"time"
)

// processTree is a command's process group, and those of its descendants that have left it.
type processTree struct {
	leader  *os.Process
	earlier map[int]bool // our children from before the run
}

// newProcessTree must be called before the leader is started.
func newProcessTree() *processTree {
	t := &processTree{}
	t.adopt()
	return t
}

// end asks the group to end, so that a launcher can end its ranks on other hosts.
// Halfway through the grace it asks those that have left the group, and then it kills.
func (t *processTree) end() {
	if !t.signal(syscall.SIGTERM, false) {
		return
	}
	t.signal(syscall.SIGCONT, true)
	for _, next := range []syscall.Signal{syscall.SIGTERM, syscall.SIGKILL, syscall.SIGKILL} {
		for start := time.Now(); time.Since(start) < grace/2; time.Sleep(poll) {
			if !t.signal(0, false) {
				return
			}
		}
		t.signal(next, true)
	}
}

// signal reports whether any process was left. A second SIGTERM would make
// mpirun give up its cleaning, so the group gets that one only without those that have left it.
func (t *processTree) signal(number syscall.Signal, toEscaped bool) bool {
	escaped, group := t.escaped(), number
	if toEscaped && number == syscall.SIGTERM {
		group = 0
	}
	alive := syscall.Kill(-t.leader.Pid, group) == nil
	if toEscaped {
		for _, pid := range escaped {
			_ = syscall.Kill(pid, number) // it may have just ended
		}
	}
	return alive || len(escaped) > 0
}

func statusOf(state *os.ProcessState) int {
	if status, ok := state.Sys().(syscall.WaitStatus); ok && status.Signaled() {
		return 128 + int(status.Signal())
	}
	return state.ExitCode()
}
