package sampler

import (
	"os"
	"os/signal"
	"slices"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/hpcimb/hpcimb/internal/system/inherit"
	"github.com/hpcimb/hpcimb/sampler/internal/signals"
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

// A relay makes signals go as if this process were not between the program and its parent.
type relay struct {
	program  *os.Process
	sentinel *sentinel
}

// await passes signals on until the program ends.
func (r relay) await(caught <-chan signals.Signal) (Exit, error) {
	var state *os.ProcessState
	done := make(chan error, 1)
	go func() {
		var err error
		r.followStops()
		state, err = r.program.Wait()
		done <- err
	}()
	for {
		select {
		case err := <-done:
			if err != nil {
				return Exit{}, err
			}
			return exitOf(state), nil
		case signal := <-caught:
			r.pass(signal)
		}
	}
}

func (r relay) pass(s signals.Signal) {
	pid := r.program.Pid
	toGroup := r.sentinel.alsoGot(s.Number(), s.Arrived)
	group, _ := unix.Getpgid(pid)
	switch {
	case toGroup && group == pid && unix.Getpgrp() == os.Getpid():
		// The program has made itself a group's leader. In our place it would have led the job's already.
		_ = unix.Kill(-group, s.Number())
	case toGroup:
	case s.Sender() == pid && inherit.Exact(): // a program that imports us does not stand in for its parent
		if parent, err := os.FindProcess(os.Getppid()); err == nil && parent.Pid > 0 { // 0 is outside our container
			s.Forward(parent)
		}
	default:
		s.Forward(r.program)
	}
}

// followStops returns when the program has ended. If that stops itself as the terminal's foreground job,
// this process stops too, since the shell sees only that.
func (r relay) followStops() {
	for {
		stop, ended := signals.AwaitChange(r.program.Pid)
		if ended {
			return
		}
		if stop != unix.SIGSTOP && inForeground() { // whoever sends SIGSTOP will continue the program alone
			_ = unix.Kill(os.Getpid(), stop)
		}
	}
}

func inForeground() bool {
	terminal, err := unix.Open("/dev/tty", unix.O_RDONLY|unix.O_CLOEXEC|unix.O_NONBLOCK, 0)
	if err != nil {
		return false
	}
	defer func() { _ = unix.Close(terminal) }()
	group, err := unix.IoctlGetUint32(terminal, unix.TIOCGPGRP)
	return err == nil && int(group) == unix.Getpgrp()
}
