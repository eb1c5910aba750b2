package startup

import (
	"os"
	"os/signal"
	"strings"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/hpcimb/hpcimb/internal/system/inherit"
)

// The main thread runs this, and only it has the signal for a parent's death.
func init() {
	state := recorded()
	state.Env = environment()
	state.ParentDeath = syscall.Signal(setting(unix.PR_GET_PDEATHSIG))
	state.Subreaper = setting(unix.PR_GET_CHILD_SUBREAPER) != 0
	inherit.Adopt(state)
	// The runtime must know too, or it would raise SIGPIPE itself, and take a fault that was sent for its own.
	// It needs SIGCHLD for children's exit statuses and SIGURG for preemption, and neither can end it.
	for number := syscall.Signal(1); number <= inherit.LastSignal; number++ {
		if state.Ignored.Has(number) && number != unix.SIGCHLD && number != unix.SIGURG {
			signal.Ignore(number)
		}
	}
}

func setting(option uintptr) (value int32) {
	_, _, _ = unix.RawSyscall(unix.SYS_PRCTL, option, uintptr(unsafe.Pointer(&value)), 0) // without it, 0 is right
	return value
}

// environment has the duplicates that os.Environ leaves out.
func environment() []string {
	block, err := os.ReadFile("/proc/self/environ")
	if err != nil || len(block) == 0 {
		return os.Environ()
	}
	return strings.Split(strings.TrimSuffix(string(block), "\x00"), "\x00")
}

// OnOutOfMemory sets what is written to standard error, and the exit status, if the system refuses memory.
func OnOutOfMemory(message string, status int) { setOutOfMemory(message, status) }
