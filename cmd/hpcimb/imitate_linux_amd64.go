package main

import (
	"os"
	"runtime"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/hpcimb/hpcimb/sampler"
)

// imitate ends this process by the signal that killed the program, without a
// core dump of its own. It returns if there was none.
func imitate(e sampler.Exit) {
	number, ok := e.Signal.(syscall.Signal)
	if !ok {
		return
	}
	runtime.LockOSThread()
	_ = unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0)
	var byDefault [4]uint64 // the kernel's struct sigaction; os/signal would keep Go's handler
	_, _, _ = unix.RawSyscall6(unix.SYS_RT_SIGACTION, uintptr(number), uintptr(unsafe.Pointer(&byDefault)), 0, 8, 0, 0)
	var unblocked unix.Sigset_t // the program may have unblocked what we inherited as blocked
	unblocked.Val[0] = 1 << (number - 1)
	_ = unix.PthreadSigmask(unix.SIG_UNBLOCK, &unblocked, nil)
	_ = unix.Tgkill(os.Getpid(), unix.Gettid(), number)
}
