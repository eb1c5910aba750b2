package inherit

// Package os runs no code of ours between fork and exec, so the fork is made here. The child is a copy of one
// thread, in which the runtime does not work: until the exec it may not allocate, grow its stack or take a signal.
// Hence go:nosplit, and raw system calls on what the parent has prepared.

import (
	"cmp"
	"errors"
	"io"
	"io/fs"
	"os"
	"runtime"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

// setSize is that of the kernel's signal set, in bytes.
const setSize = 8

// openInGo holds the signals that Go's threads never block: SIGHUP to SIGFPE, SIGSEGV, SIGTERM to SIGCHLD, SIGURG,
// SIGPROF, and SIGSYS to 34.
const openInGo Signals = 0xff | 1<<10 | 7<<14 | 1<<22 | 1<<26 | 15<<30

// child is a Command in the kernel's terms.
type child struct {
	path        *byte
	args, env   []*byte
	files       [3]int // -1 for our own
	newGroup    bool
	parent      uintptr
	parentDeath syscall.Signal
	report      uintptr // a descriptor that gets the error number, or is closed by the exec
}

// Start starts a program, which the caller must wait for. With a ParentDeath signal, the caller
// must stay locked to its thread until then.
func Start(c Command) (*os.Process, error) {
	if original == nil {
		return c.startByGo()
	}
	pid, err := start(c)
	if err != nil {
		return nil, &fs.PathError{Op: "fork/exec", Path: c.Path, Err: err}
	}
	return os.FindProcess(pid)
}

func start(c Command) (int, error) {
	defer runtime.KeepAlive(c.Files)
	ch, err := prepare(c)
	if err != nil {
		return 0, err
	}
	reader, writer, err := os.Pipe()
	if err != nil {
		return 0, err
	}
	defer reader.Close()
	ch.report = writer.Fd()
	runtime.LockOSThread()
	syscall.ForkLock.Lock()
	pid, failure := ch.fork()
	syscall.ForkLock.Unlock()
	runtime.UnlockOSThread()
	_ = writer.Close() // the child has its own
	if failure != 0 {
		return 0, failure
	}
	var number [1]byte
	if _, err := io.ReadFull(reader, number[:]); err != nil {
		return pid, nil
	}
	if process, err := os.FindProcess(pid); err == nil {
		_, _ = process.Wait() // it has said all
	}
	return 0, syscall.Errno(number[0])
}

func prepare(c Command) (*child, error) {
	path, badPath := syscall.BytePtrFromString(c.Path)
	args, badArgs := syscall.SlicePtrFromStrings(c.Args)
	env, badEnv := syscall.SlicePtrFromStrings(c.Env)
	ch := &child{path: path, args: args, env: env, files: [3]int{-1, -1, -1}, newGroup: c.NewGroup,
		parent: uintptr(os.Getpid()), parentDeath: cmp.Or(c.ParentDeath, original.ParentDeath)}
	for i, file := range c.Files {
		if file != nil {
			ch.files[i] = int(file.Fd())
		}
	}
	return ch, errors.Join(badPath, badArgs, badEnv)
}

// fork returns in the parent only.
//
//go:nosplit
//go:norace
func (c *child) fork() (int, syscall.Errno) {
	before := setMask(^Signals(0))
	pid, _, failure := syscall.RawSyscall6(unix.SYS_CLONE, uintptr(unix.SIGCHLD), 0, 0, 0, 0, 0)
	if pid != 0 || failure != 0 {
		setMask(before)
		return int(pid), failure
	}
	c.arrange()
	original.restore(0)
	_, _, failure = syscall.RawSyscall6(unix.SYS_EXECVE, uintptr(unsafe.Pointer(c.path)),
		uintptr(unsafe.Pointer(&c.args[0])), uintptr(unsafe.Pointer(&c.env[0])), 0, 0, 0)
	_, _, _ = syscall.RawSyscall6(unix.SYS_WRITE, c.report, uintptr(unsafe.Pointer(&failure)), 1, 0, 0, 0)
	for {
		call(unix.SYS_EXIT_GROUP, 1, 0, 0)
	}
}

// arrange gives a new child what the Command asks for, and what a fork does not hand on.
//
//go:nosplit
//go:norace
func (c *child) arrange() {
	for fd := range c.files {
		switch {
		case c.files[fd] >= 0:
			call(unix.SYS_DUP2, uintptr(c.files[fd]), uintptr(fd), 0)
		case original.Closed[fd]:
			call(unix.SYS_CLOSE, uintptr(fd), 0, 0)
		}
	}
	if c.newGroup {
		call(unix.SYS_SETPGID, 0, 0, 0)
	}
	if original.Subreaper {
		call(unix.SYS_PRCTL, unix.PR_SET_CHILD_SUBREAPER, 1, 0)
	}
	call(unix.SYS_PRCTL, unix.PR_SET_PDEATHSIG, uintptr(c.parentDeath), 0)
	if call(unix.SYS_GETPPID, 0, 0, 0) != c.parent { // it has died already
		call(unix.SYS_EXIT_GROUP, 1, 0, 0)
	}
}

// Exec replaces this process with a program. It returns only on failure, after which the process
// is fit only to try another program, or to report that and exit.
func Exec(path string, args, env []string) error {
	if original != nil {
		runtime.LockOSThread() // the program goes on with this thread's mask and signal for a parent's death
		for fd, closed := range original.Closed {
			if closed {
				syscall.CloseOnExec(fd)
			}
		}
		call(unix.SYS_PRCTL, unix.PR_SET_PDEATHSIG, uintptr(original.ParentDeath), 0)
		setMask(^Signals(0))
		if original.Blocked.Has(unix.SIGURG) {
			takePreemption()
		}
		original.restore(openInGo)
	}
	return syscall.Exec(path, args, env)
}

// takePreemption keeps the runtime's SIGURG from reaching the program as a pending signal. The runtime sends one to
// a thread that has run for 10 ms, and no more until its handler has seen that. All signals must be blocked.
func takePreemption() {
	wanted, patience := Signals(1)<<(unix.SIGURG-1), unix.Timespec{Sec: 1}
	_, _, _ = syscall.RawSyscall6(unix.SYS_RT_SIGTIMEDWAIT, uintptr(unsafe.Pointer(&wanted)), 0,
		uintptr(unsafe.Pointer(&patience)), setSize, 0, 0)
}

// restore puts back the signals, the limit on open files and the timers. The calling thread must have all
// signals blocked. Pending signals are sent to the process, except those that another thread would take.
//
//go:nosplit
//go:norace
func (s *State) restore(takenElsewhere Signals) {
	const ignore = 1 // SIG_IGN; the default is 0
	process, thread := call(unix.SYS_GETPID, 0, 0, 0), call(unix.SYS_GETTID, 0, 0, 0)
	for number := syscall.Signal(1); number <= LastSignal; number++ {
		var action [4]uint64 // the kernel's struct sigaction, which begins with the handler
		if s.Ignored.Has(number) {
			action[0] = ignore
		}
		_, _, _ = syscall.RawSyscall6(unix.SYS_RT_SIGACTION, uintptr(number), uintptr(unsafe.Pointer(&action)),
			0, setSize, 0, 0)
		for range s.Pending[number] {
			if takenElsewhere.Has(number) {
				call(unix.SYS_TGKILL, process, thread, uintptr(number))
			} else {
				call(unix.SYS_KILL, process, uintptr(number), 0)
			}
		}
	}
	_, _, _ = syscall.RawSyscall6(unix.SYS_SETRLIMIT, unix.RLIMIT_NOFILE, uintptr(unsafe.Pointer(&s.OpenFiles)),
		0, 0, 0, 0)
	for which := range s.Timers {
		_, _, _ = syscall.RawSyscall6(unix.SYS_SETITIMER, uintptr(which), uintptr(unsafe.Pointer(&s.Timers[which])),
			0, 0, 0, 0)
	}
	setMask(s.Blocked)
}

//go:nosplit
//go:norace
func setMask(blocked Signals) (before Signals) {
	_, _, _ = syscall.RawSyscall6(unix.SYS_RT_SIGPROCMASK, unix.SIG_SETMASK, uintptr(unsafe.Pointer(&blocked)),
		uintptr(unsafe.Pointer(&before)), setSize, 0, 0)
	return before
}

// call makes a system call that takes no pointer, and whose failure changes nothing for the caller.
//
//go:nosplit
//go:norace
func call(number, a, b, c uintptr) uintptr {
	result, _, _ := syscall.RawSyscall6(number, a, b, c, 0, 0, 0)
	return result
}
