package mpimerge

import (
	"context"
	"errors"
	"runtime"
	"time"
)

const (
	// eager is how long a wait polls without a pause. A message that is under way
	// moves only while both ends poll.
	eager = 2 * time.Millisecond
	// After that, a pause is this fraction of the wait so far, up to longestPause.
	pauseDivisor = 16
	longestPause = 20 * time.Millisecond
)

// library is what is needed of MPI. Only joining and leaving the job may block.
type library interface {
	start() (rank, size int, err error)
	send(to, tag int, data []byte) (request, error)
	// receive returns nil unless a message is there. The request appends it to into.
	receive(from, tag int, into *[]byte) (request, error)
	finalize() error
	abort(status int)
}

// request reports whether a transfer is complete, and is not called after that.
type request func() (done bool, err error)

// World is all the processes of the job. Its methods may be called concurrently.
// After an error or a cancellation, a transfer may be left half done, and only
// Abort is sure to end the job.
type World struct {
	rank, size int
	calls      chan func()
}

// Start joins the job, and returns when all processes have. It may be called once.
func Start() (*World, error) {
	if !Built {
		return nil, errors.New("this hpcimb was built without MPI")
	}
	w := &World{calls: make(chan func())}
	go func() {
		runtime.LockOSThread() // for good: the library's state belongs to this thread
		for call := range w.calls {
			call()
		}
	}()
	var err error
	w.do(func() { w.rank, w.size, err = linked.start() })
	return w, err
}

// do makes a call on the library's thread.
func (w *World) do(call func()) {
	done := make(chan struct{})
	w.calls <- func() {
		call()
		close(done)
	}
	<-done
}

// Rank returns this process's number, from 0.
func (w *World) Rank() int { return w.rank }

// Size returns the number of processes.
func (w *World) Size() int { return w.size }

// Send returns once the message, of less than 2 GiB, is being received.
func (w *World) Send(ctx context.Context, to, tag int, data []byte) error {
	return w.transfer(ctx, func() (request, error) { return linked.send(to, tag, data) })
}

// Receive appends to buffer the next message with a tag from a rank, or from any if that is negative.
func (w *World) Receive(ctx context.Context, from, tag int, buffer []byte) ([]byte, error) {
	err := w.transfer(ctx, func() (request, error) { return linked.receive(from, tag, &buffer) })
	return buffer, err
}

// transfer polls until begin gives a request, and then until that is complete.
func (w *World) transfer(ctx context.Context, begin func() (request, error)) error {
	var pending request
	for since := time.Now(); ctx.Err() == nil; {
		var done bool
		var err error
		w.do(func() {
			if pending == nil {
				pending, err = begin()
				if pending != nil {
					since = time.Now()
				}
			}
			if pending != nil && err == nil {
				done, err = pending()
			}
		})
		if done || err != nil {
			return err
		}
		if waited := time.Since(since); waited > eager {
			time.Sleep(min(waited/pauseDivisor, longestPause))
		}
	}
	return context.Cause(ctx)
}

// Close leaves the job. All processes must call it at about the same time, since
// a library may spin until they have.
func (w *World) Close() (err error) {
	w.do(func() { err = linked.finalize() })
	return err
}

// Abort ends all processes, this one too, with an exit status.
func (w *World) Abort(status int) { w.do(func() { linked.abort(status) }) }
