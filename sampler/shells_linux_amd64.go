package sampler

// Two idle shells that live beside the program: a watchdog and a sentinel.

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/hpcimb/hpcimb/internal/system/inherit"
)

// An idleShell reads its input, with all signals blocked. It is nil if it could not start.
type idleShell struct {
	cmd   *exec.Cmd
	input io.WriteCloser
}

func startIdleShell(script string, ownGroup bool) *idleShell {
	runtime.LockOSThread() // a child inherits the mask of the thread that forks
	defer runtime.UnlockOSThread()
	var all, before unix.Sigset_t
	all.Val[0] = ^uint64(0)
	if unix.PthreadSigmask(unix.SIG_BLOCK, &all, &before) != nil {
		return nil
	}
	defer func() { _ = unix.PthreadSigmask(unix.SIG_SETMASK, &before, nil) }()
	cmd := exec.Command("/bin/sh", "-c", script)
	cmd.Env, cmd.SysProcAttr = []string{}, &syscall.SysProcAttr{Setpgid: ownGroup}
	if last := slices.Max(append(inherit.Pipes(), unix.Stderr)); last > unix.Stderr {
		cmd.ExtraFiles = make([]*os.File, last-unix.Stderr) // these are closed, so it holds no pipe of the program's
	}
	input, err := cmd.StdinPipe()
	if err != nil || cmd.Start() != nil {
		return nil
	}
	return &idleShell{cmd, input}
}

// pending returns the signals that it has been sent.
func (i *idleShell) pending() inherit.Signals {
	if i == nil {
		return 0
	}
	status, _ := os.ReadFile("/proc/" + strconv.Itoa(i.cmd.Process.Pid) + "/status")
	_, rest, _ := strings.Cut(string(status), "\nShdPnd:\t")
	digits, _, _ := strings.Cut(rest, "\n")
	mask, _ := strconv.ParseUint(digits, 16, 64)
	return inherit.Signals(mask)
}

// stop may be called twice.
func (i *idleShell) stop() {
	if i != nil {
		_ = i.cmd.Process.Kill()
		_ = i.cmd.Wait() // which closes its input, only now that it cannot act on that
	}
}

// startWatchdog starts the idle shell that kills the program if this process is killed, even with its whole
// group. A signal for a parent's death would do that too, but the program could see it, and loses it when it
// changes its user.
func startWatchdog() *idleShell {
	return startIdleShell("read program && { read line || kill -KILL $program; }", true)
}

// watch names the program.
func (i *idleShell) watch(pid int) {
	if i != nil {
		fmt.Fprintln(i.input, pid)
	}
}

// A sentinel is an idle shell in our process group. A terminal or a batch system signals the whole group, program
// included, and a second copy of the signal would do harm: mpirun takes it as the order to abort at once. So a
// signal is passed on only if the sentinel did not get it too. Without one, every signal is.
type sentinel struct {
	shell *idleShell
	seen  [inherit.LastSignal + 1]time.Time // when each signal was last found there
}

// sentinelDelay is how long a signal to the whole job may take to reach everyone.
const sentinelDelay = 100 * time.Millisecond

func newSentinel() *sentinel { return &sentinel{shell: startIdleShell("read line", false)} }

func (s *sentinel) stop() { s.shell.stop() }

// alsoGot reports whether the sentinel got a signal at about the time at which we did. The kernel does
// not say how many, so all of a burst count.
func (s *sentinel) alsoGot(number syscall.Signal, arrived time.Time) bool {
	for !s.shell.pending().Has(number) {
		if time.Since(arrived) > sentinelDelay {
			return arrived.Sub(s.seen[number]) < sentinelDelay
		}
		time.Sleep(sentinelDelay / 50)
	}
	s.renew()
	return true
}

// renew is the only way to an empty list. The old and the new overlap, so that no signal is missed.
func (s *sentinel) renew() {
	fresh := newSentinel().shell
	if fresh == nil {
		return
	}
	pending := s.shell.pending()
	for number := syscall.Signal(1); number <= inherit.LastSignal; number++ {
		if pending.Has(number) {
			s.seen[number] = time.Now()
		}
	}
	s.shell.stop()
	s.shell = fresh
}
