package replay

import (
	"slices"
	"time"

	"github.com/hpcimb/hpcimb/internal/journal/tasks"
	"github.com/hpcimb/hpcimb/metrics"
)

// taskCost measures the runtime's time for one task. Contracted subtrees give it directly.
// Without them it comes from the gaps in which a worker went from one node to another that
// was ready: their median, since a few hold a sleep or a preemption, times the nodes of a task.
func taskCost(g *tasks.Graph) time.Duration {
	if g.Overhead > 0 {
		return g.Overhead
	}
	ready := g.ReadyTimes()
	previous := slices.Repeat([]int{tasks.None}, len(g.Threads))
	var gaps []time.Duration
	var begun int
	order, _ := recordedOrder(g)
	for _, i := range order {
		n := g.Nodes[i]
		if n.Worker == tasks.None {
			continue
		}
		if n.Tasks > 0 {
			begun++
		}
		if before := previous[n.Worker]; before != tasks.None && ready[i] <= g.Nodes[before].End {
			gaps = append(gaps, max(n.Start-g.Nodes[before].End, 0))
		}
		previous[n.Worker] = i
	}
	if begun == 0 || len(gaps) == 0 {
		return 0
	}
	_, usual := metrics.Middles(gaps)
	return usual * time.Duration(len(gaps)) / time.Duration(begun)
}
