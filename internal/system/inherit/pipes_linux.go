package inherit

import (
	"os"
	"strconv"

	"golang.org/x/sys/unix"
)

// Pipes lists the descriptors of the pipes and sockets that a child would inherit.
func Pipes() (fds []int) {
	entries, _ := os.ReadDir("/proc/self/fd")
	for _, entry := range entries {
		fd, _ := strconv.Atoi(entry.Name())
		flags, err := unix.FcntlInt(uintptr(fd), unix.F_GETFD, 0)
		var stat unix.Stat_t
		if err != nil || flags&unix.FD_CLOEXEC != 0 || unix.Fstat(fd, &stat) != nil {
			continue
		}
		if kind := stat.Mode & unix.S_IFMT; kind == unix.S_IFIFO || kind == unix.S_IFSOCK {
			fds = append(fds, fd)
		}
	}
	return fds
}

// ReleasePipes lets go of the Pipes but standard error, so that their other ends notice when a child closes
// them. It does nothing unless Adopt was called, since they would belong to a program that imports us.
func ReleasePipes() {
	if original == nil {
		return
	}
	null, err := unix.Open(os.DevNull, unix.O_RDWR|unix.O_CLOEXEC, 0)
	if err != nil {
		return
	}
	for _, fd := range Pipes() {
		if fd != unix.Stderr {
			_ = unix.Dup3(null, fd, 0) // if that fails, the pipe ends when this process does
		}
	}
	_ = unix.Close(null)
}
