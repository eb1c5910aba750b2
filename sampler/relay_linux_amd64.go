package sampler

import (
	"io"
	"os"
	"os/exec"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// relayedSignals are those that people and batch systems send to a job. The Go
// runtime keeps SIGURG, SIGPROF and the real-time signals below 35 for itself.
func relayedSignals() []syscall.Signal {
	const firstRealTime, lastRealTime = 35, 64
	numbers := []syscall.Signal{unix.SIGHUP, unix.SIGINT, unix.SIGQUIT, unix.SIGTERM, unix.SIGUSR1, unix.SIGUSR2,
		unix.SIGALRM, unix.SIGXCPU, unix.SIGABRT, unix.SIGWINCH, unix.SIGPWR}
	for number := syscall.Signal(firstRealTime); number <= lastRealTime; number++ {
		numbers = append(numbers, number)
	}
	return numbers
}

// A bystander is an idle process in our process group. A terminal or a batch
// system signals the whole group, program included, and a second copy of the
// signal would do harm: mpirun takes it as the order to abort at once. So a
// signal is passed on only if the bystander did not get it too. It has all
// signals blocked, so the kernel keeps the list.
type bystander struct {
	cmd   *exec.Cmd // nil if it could not start; then every signal is passed on
	input io.Closer
	got   uint64 // the signals that are not yet accounted for, as in the kernel's masks
}

// bystanderDelay is how long a signal to the whole job may take to reach everyone.
const bystanderDelay = 100 * time.Millisecond

func newBystander() *bystander {
	b := &bystander{}
	b.start()
	return b
}

func (b *bystander) start() {
	runtime.LockOSThread() // a child inherits the mask of the thread that forks
	defer runtime.UnlockOSThread()
	var all, before unix.Sigset_t
	all.Val[0] = ^uint64(0)
	if unix.PthreadSigmask(unix.SIG_BLOCK, &all, &before) != nil {
		return
	}
	defer func() { _ = unix.PthreadSigmask(unix.SIG_SETMASK, &before, nil) }()
	cmd := exec.Command("/bin/sh", "-c", "read line")
	cmd.Env = []string{}
	if input, err := cmd.StdinPipe(); err == nil && cmd.Start() == nil {
		b.cmd, b.input = cmd, input
	}
}

// alsoGot reports whether a signal that we got went to the bystander as well.
func (b *bystander) alsoGot(number syscall.Signal) bool {
	bit := uint64(1) << (number - 1)
	for deadline := time.Now().Add(bystanderDelay); (b.got|b.pending())&bit == 0; time.Sleep(bystanderDelay / 50) {
		if time.Now().After(deadline) {
			return false
		}
	}
	if b.pending()&bit != 0 {
		// Only a new process has an empty list. The two overlap, so that no signal is missed.
		old := *b
		b.cmd = nil
		b.start()
		b.got |= old.pending()
		old.dismiss()
	}
	b.got &^= bit
	return true
}

func (b *bystander) pending() uint64 {
	if b.cmd == nil {
		return 0
	}
	status, _ := os.ReadFile("/proc/" + strconv.Itoa(b.cmd.Process.Pid) + "/status")
	_, rest, _ := strings.Cut(string(status), "\nShdPnd:\t")
	digits, _, _ := strings.Cut(rest, "\n")
	mask, _ := strconv.ParseUint(digits, 16, 64)
	return mask
}

func (b *bystander) dismiss() {
	if b.cmd != nil {
		_ = b.input.Close()
		_ = b.cmd.Process.Kill() // it may be stopped
		_ = b.cmd.Wait()
		b.cmd = nil
	}
}
