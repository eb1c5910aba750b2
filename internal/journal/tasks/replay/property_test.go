package replay

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/hpcimb/hpcimb/internal/journal/tasks"
	"github.com/hpcimb/hpcimb/internal/testkit/taskgraph"
	"github.com/hpcimb/hpcimb/internal/testkit/testprofile"
)

// anyRun draws a graph of strands, subtrees and joins, and a schedule of it with random delays.
func anyRun(t *rapid.T) *tasks.Graph {
	var b taskgraph.Builder
	site := b.Site("f", "f.c", 1)
	draw := func(least, most int) int { return rapid.IntRange(least, most).Draw(t, "") }
	free := make([]time.Duration, draw(1, 5))
	var nodes []tasks.Node
	continued := map[int]bool{}
	for i := range draw(1, 40) {
		n := tasks.Node{Kind: tasks.NodeKind(draw(0, 2)), Worker: tasks.None, Task: tasks.None}
		var after []tasks.Edge
		for range min(i, draw(0, 3)) {
			from := draw(0, i-1)
			after = append(after, taskgraph.After(from, tasks.EdgeKind(draw(2, 3))))
			n.Start = max(n.Start, nodes[from].End)
		}
		if n.Kind != tasks.Join {
			n.Worker, n.Work = draw(0, len(free)-1), time.Duration(draw(1, 1000))
			n.Span, n.Start = n.Work, max(n.Start, free[n.Worker])
			if len(after) > 0 && n.Kind == tasks.Strand && nodes[after[0].From].Kind == tasks.Strand &&
				!continued[after[0].From] {
				continued[after[0].From], n.Task, after = true, nodes[after[0].From].Task, after[1:]
			} else {
				n.Task, n.Tasks = b.Task(tasks.None, site), 1
				if len(after) > 0 {
					after[0].Kind = tasks.Create
				}
			}
		}
		if n.Kind == tasks.Subtree {
			n.Tasks = int64(draw(1, 300))
			n.Work = time.Duration(draw(int(n.Span), int(n.Span)*int(n.Tasks)))
		}
		n.Start += time.Duration(draw(0, 20))
		n.End = n.Start + n.Work
		if n.Kind != tasks.Join {
			free[n.Worker] = n.End
		}
		b.Add(n, after...)
		nodes = append(nodes, n)
	}
	g := b.Graph(len(free))
	require.NoError(t, g.Check())
	return g
}

func TestSchedulersKeepBrentsBounds(t *testing.T) {
	testprofile.Check(t, func(t *rapid.T) {
		g, workers := anyRun(t), rapid.IntRange(1, 9).Draw(t, "workers")
		var work time.Duration
		for _, n := range g.Nodes {
			work += n.Work
		}
		_, span := g.CriticalPath()
		m := newModel(g, 0)
		p, n := m.predict(workers, rapid.Uint64().Draw(t, "seed")), time.Duration(workers)
		require.Equal(t, max(work/n, span), p.Least)
		require.Equal(t, (work-span)/n+span, p.Most)
		for _, took := range []time.Duration{p.Greedy, p.Stealing, p.Strict, p.Relaxed} {
			require.GreaterOrEqual(t, took, p.Least)
		}
		require.LessOrEqual(t, p.Greedy, p.Most)
		if !m.tooCoarse(workers) {
			require.LessOrEqual(t, p.Stealing, p.Most)
		}
		require.Equal(t, span, m.predict(MaxWorkers, 1).Least)
	})
}

func TestOneWorkerDoesAllTheWorkAndPaysForEveryTask(t *testing.T) {
	testprofile.Check(t, func(t *rapid.T) {
		g := anyRun(t)
		g.Overhead = time.Duration(rapid.IntRange(1, 99).Draw(t, "cost"))
		var want time.Duration
		for _, n := range g.Nodes {
			want += n.Work + time.Duration(n.Tasks)*g.Overhead
		}
		p := Predict(g, []int{1}, 1).Predictions[0]
		require.Equal(t, []time.Duration{want, want, want, want},
			[]time.Duration{p.Greedy, p.Stealing, p.Least, p.Most})
	})
}

func TestStrictReplayReproducesTheRun(t *testing.T) {
	testprofile.Check(t, func(t *rapid.T) {
		g := anyRun(t)
		workers := []int{len(g.Threads), len(g.Threads) + 3}
		w := Predict(g, workers, 7)
		require.Equal(t, g.Regions[0].End, w.Recorded)
		for _, p := range w.Predictions {
			require.Equal(t, w.Recorded, p.Strict)
		}
		require.Equal(t, w, Predict(g, workers, 7), "the same seed gives the same result")
	})
}
