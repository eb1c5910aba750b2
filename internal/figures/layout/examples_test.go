package layout

import (
	"cmp"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/hpcimb/hpcimb/internal/journal/loops"
	"github.com/hpcimb/hpcimb/internal/journal/tasks"
	"github.com/hpcimb/hpcimb/internal/testkit/taskgraph"
)

// dynamicLoop hands single iterations to whichever thread is free.
func dynamicLoop(threads, iterations, instances int, cost func(i int) float64) *loops.Loop {
	l := &loops.Loop{Name: "sort", File: "src/sort.c", Line: 42,
		Schedule: loops.Schedule{Kind: loops.Dynamic, Chunk: 1}, Bounds: loops.SourceBounds, Team: threads,
		Instances: int64(instances), Iterations: uint64(iterations * instances),
		ChunkCount: int64(iterations * instances)}
	free, width := slices.Repeat([]float64{2}, threads), (iterations+loops.MaxCosts-1)/loops.MaxCosts
	for range instances {
		for i := range iterations {
			t := slices.Index(free, slices.Min(free))
			l.Chunks = append(l.Chunks, loops.Chunk{First: int64(i), Last: int64(i), Iterations: 1, Thread: t,
				StartSeconds: free[t], EndSeconds: free[t] + cost(i), Seconds: cost(i)})
			free[t] += cost(i)
		}
		free = slices.Repeat([]float64{slices.Max(free)}, threads)
	}
	l.Seconds = free[0] - 2
	for first := 0; first < iterations; first += width {
		last, sum := min(first+width, iterations)-1, 0.0
		for i := first; i <= last; i++ {
			sum += cost(i)
		}
		l.Costs = append(l.Costs, loops.Cost{First: int64(first), Last: int64(last), Seconds: sum * float64(instances),
			IterationSeconds: sum / float64(last-first+1)})
	}
	return l
}

// recursion halves its work to a depth. One half is stolen, as long as there are idle workers.
func recursion(workers, depth int) *tasks.Graph {
	const step = 100 * time.Microsecond
	var b taskgraph.Builder
	random, sites := rand.New(rand.NewPCG(1, 2)), []int{b.Site("sort", "sort.c", 10), b.Site("sort", "sort.c", 12)}
	var run func(task, first, count, depth int, at time.Duration, after ...tasks.Edge) (int, time.Duration)
	run = func(task, first, count, depth int, at time.Duration, after ...tasks.Edge) (int, time.Duration) {
		end := at + step
		if depth == 0 {
			end += time.Duration(random.Int64N(int64(20 * step)))
		}
		node := b.Strand(task, first, at, end, after...)
		if depth == 0 {
			return node, end
		}
		left, leftEnd := run(b.Task(task, sites[0]), first, max(count/2, 1), depth-1, end,
			taskgraph.After(node, tasks.Create))
		end += step / 2
		if count == 1 {
			end = leftEnd
		}
		right, rightEnd := run(b.Task(task, sites[1]), first+count/2, count-count/2, depth-1, end,
			taskgraph.After(node, tasks.Create))
		at = max(leftEnd, rightEnd)
		end = at + step*time.Duration(depth)
		waits := []tasks.Edge{taskgraph.After(left, tasks.Wait), taskgraph.After(right, tasks.Wait)}
		return b.Strand(task, first, at, end, waits...), end
	}
	run(b.Task(tasks.None, tasks.None), 0, workers, depth, 0)
	return b.Graph(workers)
}

// producer creates tasks of 1 ms in one go. Each depends on the one so many before it.
func producer(workers, count, distance int) *tasks.Graph {
	var b taskgraph.Builder
	site, root := b.Site("update", "lu.c", 7), b.Task(tasks.None, tasks.None)
	creator := b.Strand(root, 0, 0, time.Millisecond)
	free, nodes, ends := slices.Repeat([]time.Duration{time.Millisecond}, workers), []int{}, []time.Duration{}
	for i := range count {
		w := slices.Index(free, slices.MinFunc(free, cmp.Compare))
		after := []tasks.Edge{taskgraph.After(creator, tasks.Create)}
		if i >= distance {
			after = append(after, taskgraph.After(nodes[i-distance], tasks.Dependence))
			free[w] = max(free[w], ends[i-distance])
		}
		nodes = append(nodes, b.Strand(b.Task(root, site), w, free[w], free[w]+time.Millisecond, after...))
		free[w] += time.Millisecond
		ends = append(ends, free[w])
	}
	return b.Graph(workers)
}
