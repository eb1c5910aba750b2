// Package runner runs a command again and again, each time alike: on the same
// input, with its output kept aside, and with nothing of the last run left alive.
package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"runtime"
	"syscall"
	"time"

	"github.com/hpcimb/hpcimb/internal/system/inherit"
)

const (
	// grace is the time between asking processes to end and killing them. mpirun needs one second.
	grace = 2 * time.Second
	poll  = 5 * time.Millisecond
)

// Unstarted is the Failure of a command that never began. Its Output is the reason.
const Unstarted = "cannot be started"

// Job is one run to make.
type Job struct {
	Command []string
	Env     []string      // nil for this process's own
	Limit   time.Duration // 0 for none
	Watch   string        // a text to look for in the output
}

// Outcome is how a run went.
type Outcome struct {
	Elapsed time.Duration
	CPU     time.Duration // with that of the children it waited for
	// Failure is "" for success, and otherwise as in "exit status 3".
	Failure string
	Status  int  // as a shell reports it
	Stopped bool // by the limit or the context
	// Output is the last lines of standard output and error.
	Output []string
	Saw    bool // the text to watch for
}

// Run runs a job to its end, and then ends whatever it left running. Runs must
// not overlap, with each other or with the start of any other child process.
// An error is ours: a command that cannot be started is a failed run.
func Run(ctx context.Context, job Job, input *Input) (Outcome, error) {
	runtime.LockOSThread() // the signal for a parent's death goes by the thread that forks
	defer runtime.UnlockOSThread()
	stdin, err := input.open()
	if err != nil {
		return Outcome{}, fmt.Errorf("cannot repeat standard input: %w; redirect it from a file", err)
	}
	defer stdin.Close()
	reader, writer, err := os.Pipe()
	if err != nil {
		return Outcome{}, err
	}
	defer reader.Close()
	tree := newProcessTree()
	start := time.Now()
	tree.leader, err = job.start([3]*os.File{stdin, writer, writer})
	_ = writer.Close() // the child has its own
	if err != nil {
		return unstarted(err), nil
	}
	output, drained := &tail{watch: []byte(job.Watch)}, make(chan struct{})
	go func() {
		defer close(drained)
		_, _ = io.Copy(output, reader) // closing the pipe ends it
	}()
	o := await(ctx, tree, start, job.Limit)
	select {
	case <-drained:
	case <-time.After(grace): // something out of our reach holds the pipe
	}
	o.Output, o.Saw = output.result()
	return o, input.failure()
}

func (j Job) start(files [3]*os.File) (*os.Process, error) {
	path, err := exec.LookPath(j.Command[0])
	if err != nil {
		return nil, err
	}
	if j.Env == nil {
		j.Env = inherit.Environ()
	}
	return inherit.Start(inherit.Command{Path: path, Args: j.Command, Env: j.Env, Files: files,
		NewGroup: true, ParentDeath: syscall.SIGTERM})
}

func unstarted(err error) Outcome {
	o := Outcome{Failure: Unstarted, Status: 126, Output: []string{cmp.Or(errors.Unwrap(err), err).Error()}}
	if errors.Is(err, exec.ErrNotFound) || errors.Is(err, os.ErrNotExist) {
		o.Status = 127
	}
	return o
}

func await(ctx context.Context, tree *processTree, start time.Time, limit time.Duration) (o Outcome) {
	if limit > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, limit)
		defer cancel()
	}
	var state *os.ProcessState
	exited := make(chan struct{})
	go func() {
		defer close(exited)
		state, _ = tree.leader.Wait() // it cannot fail, since nothing else reaps the leader
	}()
	select {
	case <-exited:
	case <-ctx.Done():
		o.Stopped = true
	}
	o.Elapsed = time.Since(start)
	tree.end()
	<-exited
	o.CPU, o.Status = state.UserTime()+state.SystemTime(), statusOf(state)
	if !state.Success() {
		o.Failure = state.String()
	}
	return o
}
