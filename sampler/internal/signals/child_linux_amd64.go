package signals

import (
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

// AwaitChange waits until a child is stopped, and returns the signal; or until it has ended, and leaves it to be
// reaped.
func AwaitChange(pid int) (stop syscall.Signal, ended bool) {
	const stopped, statusOffset = 5, 24 // CLD_STOPPED; si_status
	for {
		var s Signal
		info := (*unix.Siginfo)(unsafe.Pointer(&s.info))
		err := unix.Waitid(unix.P_PID, pid, info, unix.WEXITED|unix.WSTOPPED|unix.WNOWAIT, nil)
		if err == unix.EINTR {
			continue
		}
		if err != nil || s.code() != stopped {
			return 0, true
		}
		err = unix.Waitid(unix.P_PID, pid, info, unix.WSTOPPED|unix.WNOHANG, nil)
		if err == nil && s.Sender() == pid { // or else it has been continued since
			return syscall.Signal(s.field(statusOffset)), false
		}
	}
}
