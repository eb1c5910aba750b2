package readkit

import (
	"cmp"
	"runtime"
	"sync/atomic"

	"golang.org/x/sync/errgroup"
)

// readers hides a network file system's delay, and keeps few files open.
const readers = 8

// Each calls do for 0 to n-1, a few at a time, and waits for all.
func Each(n int, do func(i int)) {
	var group errgroup.Group
	group.SetLimit(readers)
	for i := range n {
		group.Go(func() error { do(i); return nil })
	}
	_ = group.Wait() // nothing fails
}

// Parse is [Each] for work on whole files, which takes a processor and much memory. After an error it starts
// no more calls, and returns that of the lowest i.
func Parse(n int, do func(i int) error) error {
	var group errgroup.Group
	var failed atomic.Bool
	group.SetLimit(runtime.GOMAXPROCS(0))
	faults := make([]error, n)
	for i := 0; i < n && !failed.Load(); i++ {
		group.Go(func() error {
			faults[i] = do(i)
			failed.CompareAndSwap(false, faults[i] != nil)
			return nil
		})
	}
	_ = group.Wait() // the faults are kept in order
	return cmp.Or(faults...)
}
