//go:build unix

package runner

import (
	"os"
	"syscall"
	"time"
)

// family is a command's process group, and those of its descendants that have left it.
type family struct {
	leader    *os.Process
	strangers map[int]bool // our children from before the run
}

// newFamily must be called before the leader is started.
func newFamily() *family {
	f := &family{}
	f.adopt()
	return f
}

// end asks the group to end, so that a launcher can end its ranks on other hosts.
// Halfway through the grace it asks those that have left the group, and then it kills.
func (f *family) end() {
	if !f.signal(syscall.SIGTERM, false) {
		return
	}
	f.signal(syscall.SIGCONT, true)
	for _, next := range []syscall.Signal{syscall.SIGTERM, syscall.SIGKILL, syscall.SIGKILL} {
		for start := time.Now(); time.Since(start) < grace/2; time.Sleep(poll) {
			if !f.signal(0, false) {
				return
			}
		}
		f.signal(next, true)
	}
}

// signal reports whether any process was left. A second SIGTERM would make
// mpirun give up its cleaning, so the group gets that one only without the strays.
func (f *family) signal(number syscall.Signal, toStrays bool) bool {
	strays, group := f.strays(), number
	if toStrays && number == syscall.SIGTERM {
		group = 0
	}
	alive := syscall.Kill(-f.leader.Pid, group) == nil
	if toStrays {
		for _, pid := range strays {
			_ = syscall.Kill(pid, number) // it may have just ended
		}
	}
	return alive || len(strays) > 0
}

func statusOf(state *os.ProcessState) int {
	if status, ok := state.Sys().(syscall.WaitStatus); ok && status.Signaled() {
		return 128 + int(status.Signal())
	}
	return state.ExitCode()
}
