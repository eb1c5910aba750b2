package survey

// Sums of floating-point numbers depend on their order. So work is divided in ways
// that leave every sum in one order, however many jobs there are.

import (
	"cmp"
	"sync"
	"sync/atomic"
)

// InAnyOrder does tasks that share nothing that they change, starting with the first.
// It returns the error of the first that failed.
func InAnyOrder(jobs, tasks int, do func(task int) error) error {
	errs := make([]error, tasks)
	var taken atomic.Int64
	work := func() {
		for task := int(taken.Add(1)) - 1; task < tasks; task = int(taken.Add(1)) - 1 {
			errs[task] = do(task)
		}
	}
	var helpers sync.WaitGroup
	for range min(jobs, tasks) - 1 {
		helpers.Go(work)
	}
	work()
	helpers.Wait()
	return cmp.Or(errs...)
}

// InOrder prepares items side by side, each job in a T of its own, and takes each
// through at least one stage. A stage sees one item at a time, in their order, while
// other stages see others. It returns the error of the first item that failed.
func InOrder[T any](jobs, items int, prepare func(own *T, item int) error, stages ...func(own *T)) error {
	jobs = max(min(jobs, items), 1)
	// The turn at each stage goes round the jobs, and carries the first error with it.
	turns := make([][]chan error, len(stages))
	for s := range turns {
		for range jobs {
			turns[s] = append(turns[s], make(chan error, 1))
		}
		turns[s][0] <- nil
	}
	var running sync.WaitGroup
	for job := range jobs {
		running.Go(func() {
			var own T
			var err error
			for item := job; item < items; item += jobs {
				if err == nil {
					err = prepare(&own, item)
				}
				for s, stage := range stages {
					if err = cmp.Or(<-turns[s][job], err); err == nil {
						stage(&own)
					}
					turns[s][(job+1)%jobs] <- err
				}
			}
		})
	}
	running.Wait()
	return <-turns[0][items%jobs]
}
