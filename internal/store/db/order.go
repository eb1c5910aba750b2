package db

import (
	"context"
	"sync"

	"golang.org/x/sync/errgroup"
)

// producer makes the blocks of one task.
type producer func(ctx context.Context, task int) ([]packed, error)

// inOrder runs tasks on several jobs, each with a producer of its own, and hands
// their results to consume in the order of the tasks. A job waits only if it is
// several tasks ahead of the slowest, which bounds the memory.
func inOrder(ctx context.Context, tasks, jobs int, start func() producer, consume func([]packed) error) error {
	jobs = min(jobs, tasks)
	group, ctx := errgroup.WithContext(ctx)
	queue := make(chan chan []packed, 4*jobs)
	var mu sync.Mutex
	next := 0
	take := func() (task int, result chan []packed) {
		mu.Lock()
		defer mu.Unlock()
		if next == tasks || ctx.Err() != nil {
			return 0, nil
		}
		result = make(chan []packed, 1)
		select {
		case queue <- result:
			next++
			return next - 1, result
		case <-ctx.Done():
			return 0, nil
		}
	}
	for range jobs {
		group.Go(func() error {
			produce := start()
			for task, result := take(); result != nil; task, result = take() {
				blocks, err := produce(ctx, task)
				if err != nil {
					return err
				}
				result <- blocks
			}
			return nil
		})
	}
	group.Go(func() error {
		for range tasks {
			blocks := receive(ctx, receive(ctx, queue))
			if ctx.Err() != nil {
				return ctx.Err()
			}
			if err := consume(blocks); err != nil {
				return err
			}
		}
		return nil
	})
	return group.Wait()
}

// receive returns the zero value once ctx is done.
func receive[T any](ctx context.Context, from <-chan T) (value T) {
	select {
	case value = <-from:
	case <-ctx.Done():
	}
	return value
}
