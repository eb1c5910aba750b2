package merge

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"
)

// Network is the processes of one job. Its methods may be called concurrently.
// Messages between two ranks with one tag arrive in order.
type Network interface {
	Rank() int
	Size() int
	// Send may wait until the message is received. It does not keep data.
	Send(ctx context.Context, to, tag int, data []byte) error
	// Receive appends to buffer the next message from a rank; from any, if that is negative.
	Receive(ctx context.Context, from, tag int, buffer []byte) ([]byte, error)
}

const (
	tagTree    = iota // to the parent: a stream of the subtree's sizes, label and head
	tagTurn           // from rank 0: send your values now
	tagValues         // to rank 0: a stream
	tagFailure        // to rank 0: the text of an error
	tagDone           // from the parent: all is well, and you may leave
)

const (
	anyRank = -1
	// maxMessage is large enough to fill any link, and small enough for every MPI.
	maxMessage = 1 << 20
	// grace is how long rank 0's work may take to clean up after a failure.
	grace = 2 * time.Second
	// patience is how long a rank that has failed waits for rank 0 to end the job.
	patience = 15 * time.Second
)

// parent and children describe a binomial tree, in which a subtree is a run of
// consecutive ranks, and the children come in their order.
func parent(rank int) int { return rank & (rank - 1) }

func children(net Network) (ranks []int) {
	for step := 1; net.Rank()&step == 0 && net.Rank()+step < net.Size(); step *= 2 {
		ranks = append(ranks, net.Rank()+step)
	}
	return ranks
}

// Together runs work on every rank, and returns nil once all have succeeded.
// After an error the caller must report it and abort the job. Whichever rank
// fails, rank 0 is the one to return the error, so that it is told once; another
// rank returns only if rank 0 does not answer.
func Together(ctx context.Context, net Network, work func(context.Context) error) error {
	if net.Rank() == 0 {
		if err := lead(ctx, net, work); err != nil {
			return err
		}
	} else if err := follow(ctx, net, work); err != nil {
		return complain(context.WithoutCancel(ctx), net, err)
	}
	for _, child := range children(net) {
		if err := net.Send(ctx, child, tagDone, nil); err != nil {
			return err
		}
	}
	return nil
}

// lead does rank 0's work, while listening for the failure of another.
func lead(ctx context.Context, net Network, work func(context.Context) error) error {
	ctx, cancel := context.WithCancelCause(ctx)
	deaf := make(chan struct{})
	go func() {
		defer close(deaf)
		text, err := net.Receive(ctx, anyRank, tagFailure, nil)
		if err == nil {
			err = errors.New(string(text))
		}
		cancel(err)
	}()
	err := attempt(ctx, work)
	cancel(nil)
	<-deaf
	return err
}

func follow(ctx context.Context, net Network, work func(context.Context) error) error {
	if err := attempt(ctx, work); err != nil {
		return err
	}
	_, err := net.Receive(ctx, parent(net.Rank()), tagDone, nil)
	return err
}

// attempt does not wait long for cancelled work, which may be stuck in a file system.
func attempt(ctx context.Context, work func(context.Context) error) error {
	done := make(chan error, 1)
	go func() { done <- work(ctx) }()
	select {
	case err := <-done:
		if err == nil || ctx.Err() == nil {
			return err
		}
	case <-ctx.Done():
		select {
		case <-done: //nolint:errcheck // it only echoes the cancellation
		case <-time.After(grace):
		}
	}
	return context.Cause(ctx)
}

// complain hands an error to rank 0, and waits to be ended.
func complain(ctx context.Context, net Network, err error) error {
	err = fmt.Errorf("MPI rank %d: %w", net.Rank(), err)
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	if net.Send(ctx, 0, tagFailure, []byte(err.Error())) == nil {
		_, _ = net.Receive(ctx, 0, tagFailure, nil) // nothing comes
	}
	return err
}

// sendStream sends what fill writes, as full messages and then one that is not.
func sendStream(ctx context.Context, net Network, to, tag int, fill func(io.Writer) error) error {
	s := &stream{send: func(data []byte) error { return net.Send(ctx, to, tag, data) }}
	if err := fill(s); err != nil {
		return err
	}
	return s.send(s.held)
}

type stream struct {
	send func([]byte) error
	held []byte
}

func (s *stream) Write(data []byte) (int, error) {
	for rest := data; len(rest) > 0; {
		n := min(len(rest), maxMessage-len(s.held))
		s.held, rest = append(s.held, rest[:n]...), rest[n:]
		if len(s.held) == maxMessage {
			if err := s.send(s.held); err != nil {
				return 0, err
			}
			s.held = s.held[:0]
		}
	}
	return len(data), nil
}

func receiveStream(ctx context.Context, net Network, from, tag int, w io.Writer) (err error) {
	var message []byte
	for more := true; more && err == nil; more = len(message) == maxMessage {
		if message, err = net.Receive(ctx, from, tag, message[:0]); err == nil {
			_, err = w.Write(message)
		}
	}
	return err
}
