package format

import "golang.org/x/sync/errgroup"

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
