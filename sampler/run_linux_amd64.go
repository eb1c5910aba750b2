package sampler

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"os/signal"
	"runtime"
	"slices"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/hpcimb/hpcimb/internal/launcher"
	"github.com/hpcimb/hpcimb/internal/measurement"
)

// Exec replaces this process with the program. It returns only on failure.
func (s *Session) Exec() error {
	err := syscall.Exec(s.path, s.command, s.env)
	if errors.Is(err, unix.ENOEXEC) && isText(s.path) {
		err = syscall.Exec("/bin/sh", s.throughShell(), s.env)
	}
	return startError(s.command[0], err)
}

// A shell runs a text file that has no #! line as a script, so we do too.
func (s *Session) throughShell() []string { return append([]string{"sh", s.path}, s.command[1:]...) }

func isText(path string) bool {
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	head, _ := io.ReadAll(io.LimitReader(file, 256))
	return !slices.Contains(head, 0)
}

// Run runs the program to its end, on this process's standard input and error.
// Its standard output is ours too, unless Stdout is set. Signals sent to
// this process alone are passed on.
func (s *Session) Run() (Exit, error) {
	runtime.LockOSThread() // Pdeathsig goes by the thread that forks
	defer runtime.UnlockOSThread()
	relayed := relayedSignals()
	signals := make(chan os.Signal, len(relayed))
	for _, number := range relayed {
		if !signal.Ignored(number) { // as under nohup; the program inherits that
			signal.Notify(signals, number)
		}
	}
	defer signal.Stop(signals)

	output := s.Stdout
	if output == nil {
		output = os.Stdout
	}
	start := func(path string, args []string) (*exec.Cmd, error) {
		cmd := &exec.Cmd{Path: path, Args: args, Env: s.env, Stdin: os.Stdin, Stdout: output, Stderr: os.Stderr,
			SysProcAttr: &syscall.SysProcAttr{Pdeathsig: unix.SIGKILL}}
		return cmd, cmd.Start()
	}
	bystander := newBystander()
	defer bystander.dismiss()
	finish, err := s.watch()
	if err != nil {
		return Exit{}, err
	}
	defer finish()
	cmd, err := start(s.path, s.command)
	if errors.Is(err, unix.ENOEXEC) && isText(s.path) {
		cmd, err = start("/bin/sh", s.throughShell())
	}
	if err != nil {
		s.discard()
		return Exit{}, startError(s.command[0], err)
	}
	done := make(chan error, 1)
	go func() { done <- cmd.Wait() }()
	for {
		select {
		case err := <-done:
			if cmd.ProcessState == nil {
				return Exit{}, err
			}
			return exitOf(cmd.ProcessState), nil
		case number := <-signals:
			if !bystander.alsoGot(number.(syscall.Signal)) {
				_ = cmd.Process.Signal(number) // it may have just ended
			}
		}
	}
}

func exitOf(state *os.ProcessState) Exit {
	if status, ok := state.Sys().(syscall.WaitStatus); ok && status.Signaled() {
		return Exit{128 + int(status.Signal()), status.Signal()}
	}
	return Exit{Status: state.ExitCode()}
}

// discard removes what Prepare put into the folder of a program that never
// started, so that the same command can be tried again.
func (s *Session) discard() {
	names := []string{measurement.ManifestName, launcher.FileName}
	agents, _ := fs.Glob(os.DirFS(s.Folder), agentPrefix+"*")
	names = append(names, agents...)
	for _, name := range names {
		_ = os.Remove(s.Folder + "/" + name)
	}
	if strings.HasSuffix(s.Folder, measurement.FolderSuffix) { // any other, the user may have made
		_ = os.Remove(s.Folder)
	}
}
