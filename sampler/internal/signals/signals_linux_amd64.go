// Package signals catches the signals that others send to this process.
//
// Package os/signal does not tell who sent one, so it cannot separate a SIGURG from the runtime's own, or a
// SIGCHLD from the news of a child; and it keeps back SIGPROF and 32 to 34. So a handler in assembly writes
// each signal's siginfo to a pipe, and then goes on to the handler that was there before.
package signals

import (
	"encoding/binary"
	"io"
	"os"
	"os/signal"
	"slices"
	"sync"
	"syscall"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/hpcimb/hpcimb/internal/system/inherit"
)

// Values of si_code: kill, sigqueue, tgkill, and the kernel for a terminal or a limit.
const (
	byKill, byQueue, byThreadKill = 0, -1, -6
	byKernel                      = 0x80
)

// backlog is how many signals may wait for a receiver. Further ones are dropped.
const backlog = 1024

// Signal is one that was caught.
type Signal struct {
	Arrived time.Time
	info    [128]byte // the kernel's siginfo
}

func (s *Signal) field(offset int) int {
	return int(int32(binary.NativeEndian.Uint32(s.info[offset:])))
}
func (s *Signal) code() int { return s.field(8) }

// Sender is the process that sent it, or 0 for the kernel.
func (s *Signal) Sender() int { return s.field(16) }

// Number says which signal it is.
func (s *Signal) Number() syscall.Signal { return syscall.Signal(s.field(0)) }

// Forward sends it on, with its value if it has one.
func (s *Signal) Forward(to *os.Process) {
	if s.code() != byQueue {
		_ = to.Signal(s.Number()) // it may have just ended
		return
	}
	_, _, _ = unix.Syscall(unix.SYS_RT_SIGQUEUEINFO, uintptr(to.Pid), uintptr(s.Number()),
		uintptr(unsafe.Pointer(&s.info)))
}

// fromOutside is false for what this process brought on itself, by a fault, a write, a timer or a child.
func (s *Signal) fromOutside() bool {
	switch s.code() {
	case byKill, byQueue, byThreadKill:
		return s.Sender() != os.Getpid()
	case byKernel:
		terminals := []syscall.Signal{unix.SIGHUP, unix.SIGINT, unix.SIGQUIT, unix.SIGWINCH, unix.SIGCONT}
		return slices.Contains(terminals, s.Number())
	}
	return false
}

// action is the kernel's struct sigaction.
type action struct{ handler, flags, restorer, mask uintptr }

var (
	// The handler reads these two.
	previous [inherit.LastSignal + 1]action
	pipe     uintptr //nolint:unused // only assembly reads it

	mutex     sync.Mutex
	receivers = map[chan Signal]bool{}
)

// handlerAddress is in assembly.
func handlerAddress() uintptr

// openPipe never closes it, since a handler may be running at any time.
var openPipe = sync.OnceValue(func() error {
	var fds [2]int
	if err := unix.Pipe2(fds[:], unix.O_CLOEXEC|unix.O_NONBLOCK); err != nil {
		return err
	}
	pipe = uintptr(fds[1])
	go distribute(os.NewFile(uintptr(fds[0]), "signals"))
	return nil
})

func distribute(from io.Reader) {
	for {
		var s Signal
		if _, err := io.ReadFull(from, s.info[:]); err != nil {
			return
		}
		if !s.fromOutside() {
			continue
		}
		s.Arrived = time.Now()
		mutex.Lock()
		for receiver := range receivers {
			select {
			case receiver <- s:
			default:
			}
		}
		mutex.Unlock()
	}
}

// Catch delivers the given signals, which do not end this process, until stop is called.
// Calls that overlap must name the same signals.
func Catch(numbers []syscall.Signal) (caught <-chan Signal, stop func(), err error) {
	if err := openPipe(); err != nil {
		return nil, nil, err
	}
	mutex.Lock()
	defer mutex.Unlock()
	// The runtime's handler still runs, and is harmless only for a signal that somebody has asked for.
	unread := make(chan os.Signal, 1)
	for _, number := range numbers {
		signal.Notify(unread, number)
	}
	if len(receivers) == 0 {
		install(numbers)
	}
	receiver := make(chan Signal, backlog)
	receivers[receiver] = true
	return receiver, func() {
		mutex.Lock()
		defer mutex.Unlock()
		delete(receivers, receiver)
		if len(receivers) == 0 {
			for _, number := range numbers {
				sigaction(number, &previous[number], nil)
			}
		}
		signal.Stop(unread)
	}, nil
}

func install(numbers []syscall.Signal) {
	var ours action
	sigaction(unix.SIGSEGV, nil, &ours) // for the flags, the mask and the way back that the runtime uses
	ours.handler = handlerAddress()
	for _, number := range numbers {
		sigaction(number, nil, &previous[number])
		sigaction(number, &ours, nil)
	}
}

func sigaction(number syscall.Signal, set, old *action) {
	_, _, _ = unix.RawSyscall6(unix.SYS_RT_SIGACTION, uintptr(number), uintptr(unsafe.Pointer(set)),
		uintptr(unsafe.Pointer(old)), unsafe.Sizeof(set.mask), 0, 0) // it fails only for SIGKILL and SIGSTOP
}
