//go:build !cgo && linux && amd64

package startup

// The hooks of a build without cgo, which doc.go describes and hooks.c mirrors. They run before the runtime
// is set up, and within it, so they may not allocate or grow the stack.

import (
	"sync/atomic"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/hpcimb/hpcimb/internal/system/inherit"
)

const (
	// runtimeNeeds holds the signals that get their handlers even if they were ignored: for panics,
	// for children's exit statuses, and for preemption.
	runtimeNeeds inherit.Signals = 1<<(unix.SIGBUS-1) | 1<<(unix.SIGFPE-1) | 1<<(unix.SIGSEGV-1) |
		1<<(unix.SIGCHLD-1) | 1<<(unix.SIGURG-1)
	// tablesStart is far from the program and from where the kernel puts mappings, so the tables need no
	// reservation there. The runtime maps each page of them at its fixed address when it needs it.
	tablesStart = 64 << 30
	// leastTable is the size from which a reservation, made before the heap's first, is worth saving.
	leastTable = 8 << 20
	// setSize is that of the kernel's signal set, in bytes.
	setSize = 8

	cannotStart = "hpcimb: there is too little memory to start; raise `ulimit -v` or `ulimit -d`\n"
)

type ending struct {
	message string
	status  int
}

var (
	state                     inherit.State
	started, limited, hasHeap bool
	tablesEnd                 uintptr = tablesStart
	outOfMemory               atomic.Pointer[ending]
	noTime                    [4]int64   // an itimerval or a timespec of zero
	found                     [4]uintptr // the kernel's struct sigaction, which begins with the handler
	exiting                   atomic.Bool
)

func recorded() inherit.State { return state }

func setOutOfMemory(message string, status int) { outOfMemory.Store(&ending{message, status}) }

// record acts at the runtime's first mmap, which comes before it changes anything. It is in parts,
// since the frames of a build for a debugger would not fit the stack together.
//
//go:nosplit
//nolint:unused // hooks.s calls it
func record() {
	if started {
		return
	}
	started = true
	stopTimers()
	recordSignals()
	takePending()
	for fd := range state.Closed {
		_, _, failure := syscall.RawSyscall6(unix.SYS_FCNTL, uintptr(fd), unix.F_GETFD, 0, 0, 0, 0)
		state.Closed[fd] = failure != 0
	}
	state.OpenFiles = limit(unix.RLIMIT_NOFILE)
	limited = limit(unix.RLIMIT_AS)[0] != unix.RLIM_INFINITY
}

//go:nosplit
func stopTimers() {
	for which := range state.Timers {
		_, _, _ = syscall.RawSyscall6(unix.SYS_SETITIMER, uintptr(which), uintptr(unsafe.Pointer(&noTime)),
			uintptr(unsafe.Pointer(&state.Timers[which])), 0, 0, 0)
	}
}

//go:nosplit
func recordSignals() {
	const ignore = 1 // SIG_IGN
	for number := uintptr(1); number <= inherit.LastSignal; number++ {
		_, _, _ = syscall.RawSyscall6(unix.SYS_RT_SIGACTION, number, 0, uintptr(unsafe.Pointer(&found)), setSize, 0, 0)
		if found[0] == ignore {
			state.Ignored |= 1 << (number - 1)
		}
	}
	_, _, _ = syscall.RawSyscall6(unix.SYS_RT_SIGPROCMASK, unix.SIG_BLOCK, 0, uintptr(unsafe.Pointer(&state.Blocked)),
		setSize, 0, 0)
}

//go:nosplit
func takePending() {
	for {
		number, _, failure := syscall.RawSyscall6(unix.SYS_RT_SIGTIMEDWAIT, uintptr(unsafe.Pointer(&state.Blocked)), 0,
			uintptr(unsafe.Pointer(&noTime)), setSize, 0, 0)
		if failure != 0 {
			return
		}
		state.Pending[number]++
	}
}

//go:nosplit
func limit(resource uintptr) (softAndHard [2]uint64) {
	_, _, _ = syscall.RawSyscall6(unix.SYS_GETRLIMIT, resource, uintptr(unsafe.Pointer(&softAndHard)), 0, 0, 0, 0)
	return softAndHard
}

// sigaction returns 0 or an error number.
//
//go:nosplit
//nolint:unused // hooks.s calls it
func sigaction(number, action, old uintptr) uintptr {
	if (state.Ignored &^ runtimeNeeds).Has(syscall.Signal(number)) {
		action = 0
	}
	_, _, failure := syscall.RawSyscall6(unix.SYS_RT_SIGACTION, number, action, old, setSize, 0, 0)
	return uintptr(failure)
}

// mmap returns an address or an error number.
//
//go:nosplit
//nolint:unused // hooks.s calls it
func mmap(address, size, protection, flags, fd, offset uintptr) uintptr {
	if limited && protection == unix.PROT_NONE && flags&unix.MAP_FIXED == 0 {
		if address == 0 && !hasHeap && size >= leastTable {
			tablesEnd += size
			return tablesEnd - size
		}
		hasHeap = hasHeap || address != 0 // only the heap asks for a place
		if address < tablesEnd && address+size > tablesStart {
			return uintptr(unix.EEXIST) // it will ask for another
		}
	}
	mapped, _, failure := syscall.RawSyscall6(unix.SYS_MMAP, address, size, protection, flags, fd, offset)
	if failure == unix.ENOMEM {
		exitOutOfMemory()
	}
	if failure != 0 {
		return uintptr(failure)
	}
	return mapped
}

//go:nosplit
func exitOutOfMemory() {
	for exiting.Swap(true) {
		_, _, _ = syscall.RawSyscall6(unix.SYS_PAUSE, 0, 0, 0, 0, 0, 0)
	}
	e := ending{cannotStart, 1}
	if set := outOfMemory.Load(); set != nil {
		e = *set
	}
	_, _, _ = syscall.RawSyscall6(unix.SYS_WRITE, uintptr(2), uintptr(unsafe.Pointer(unsafe.StringData(e.message))),
		uintptr(len(e.message)), 0, 0, 0)
	_, _, _ = syscall.RawSyscall6(unix.SYS_EXIT_GROUP, uintptr(e.status), 0, 0, 0, 0, 0)
}
