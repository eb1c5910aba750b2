package sampler

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/hpcimb/hpcimb/internal/inherit"
)

// relayedSignals are all that can be caught, but for those that stop a process: a shell must see this one stop.
// One that was ignored is passed on too, since the program may have asked for it since.
func relayedSignals() (numbers []syscall.Signal) {
	stops := []syscall.Signal{unix.SIGKILL, unix.SIGSTOP, unix.SIGTSTP, unix.SIGTTIN, unix.SIGTTOU}
	for number := syscall.Signal(1); number <= inherit.LastSignal; number++ {
		// Without the original state, the program can inherit only what we still ignore.
		if !slices.Contains(stops, number) && (inherit.Exact() || !signal.Ignored(number)) {
			numbers = append(numbers, number)
		}
	}
	return numbers
}

// A bystander is an idle process in our process group. A terminal or a batch
// system signals the whole group, program included, and a second copy of the
// signal would do harm: mpirun takes it as the order to abort at once. So a
// signal is passed on only if the bystander did not get it too. It has all
// signals blocked, so the kernel keeps the list.
//
// It also kills the program if this process is killed. A signal for a parent's death would do that too,
// but the program could see it, and loses it when it changes its user.
type bystander struct {
	cmd     *exec.Cmd // nil if it could not start; then every signal is passed on
	input   io.WriteCloser
	program int    // its pid, once it runs
	got     uint64 // the signals that are not yet accounted for, as in the kernel's masks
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
	cmd := exec.Command("/bin/sh", "-c", "read program && { read line || kill -KILL $program; }")
	cmd.Env = []string{}
	if last := slices.Max(append(inherit.Pipes(), unix.Stderr)); last > unix.Stderr {
		cmd.ExtraFiles = make([]*os.File, last-unix.Stderr) // these are closed, so it holds no pipe of the program's
	}
	if input, err := cmd.StdinPipe(); err == nil && cmd.Start() == nil {
		b.cmd, b.input = cmd, input
	}
}

// guard names the program.
func (b *bystander) guard(pid int) {
	b.program = pid
	if b.cmd != nil {
		fmt.Fprintln(b.input, pid)
	}
}

// alsoGot reports whether a signal that we got went to the bystander as well.
func (b *bystander) alsoGot(number syscall.Signal, arrived time.Time) bool {
	bit := uint64(1) << (number - 1)
	for deadline := arrived.Add(bystanderDelay); (b.got|b.pending())&bit == 0; time.Sleep(bystanderDelay / 50) {
		if time.Now().After(deadline) {
			return false
		}
	}
	if b.pending()&bit != 0 {
		// Only a new process has an empty list. The two overlap, so that no signal is missed.
		old := *b
		b.cmd = nil
		b.start()
		b.guard(b.program)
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
		_ = b.cmd.Process.Kill()
		_ = b.cmd.Wait() // which closes its input, only now that it cannot act on that
		b.cmd = nil
	}
}
