package gosampler

import (
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/hpcimb/hpcimb/internal/store/measurement"
	"github.com/hpcimb/hpcimb/sampler/internal/perfring"
)

const (
	// An ordinary user may lock 516 KiB for each CPU, and the ranks of a host share that.
	ringSize, rankRingSize = 256 << 10, 32 << 10
	// readEvery is short enough to find a new program's file and settings still there.
	readEvery = 25 * time.Millisecond
)

// Watch measures the Go programs among the descendants that the calling thread starts
// from now on. The caller must stay locked to its thread until it has called finish,
// which completes the file. Failing to write does not affect the programs.
func Watch(s Settings) (finish func() error, err error) {
	size := ringSize
	if s.Ranks > 1 {
		size = rankRingSize
	}
	rings, err := perfring.Open(s.Period, size)
	if err != nil {
		return nil, err
	}
	var finishing atomic.Bool
	done := make(chan error)
	go func() { done <- newRecorder(s).follow(rings, &finishing) }()
	return func() error {
		finishing.Store(true)
		return <-done
	}, nil
}

func (r *recorder) follow(rings *perfring.Rings, finishing *atomic.Bool) (err error) {
	defer rings.Close()
	defer func() { // debug/elf may panic on a malformed file, and the program would die with us
		if cause := recover(); cause != nil {
			err = fmt.Errorf("measuring stopped early: %v", cause)
		}
	}()
	ending := measurement.EndExit
	for last := false; !last; {
		rings.Wait(readEvery)
		last = finishing.Load()
		if !last && perfring.Now() > r.End {
			last, ending = true, measurement.EndWindow
		}
		r.advance(rings.Read(last, r.add))
		r.readings++
		r.readSettings()
		r.flush(last)
	}
	if err := r.out.close(ending); err != nil {
		return fmt.Errorf("the measurement is incomplete: %w; free some space, or name another folder with -o", err)
	}
	if r.next == 0 && ending == measurement.EndExit {
		return errors.New("no Go program was seen to run, so nothing was measured")
	}
	return nil
}
