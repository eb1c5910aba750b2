// Package replay predicts the time of a recorded task graph on other numbers of workers
// and under other schedulers, by simulating them.
//
// All times are those inside the parallel regions that made tasks. A strand is taken to
// last as long on any worker, however many others share the memory with it.
package replay

import (
	"slices"
	"time"

	"github.com/hpcimb/hpcimb/internal/journal/tasks"
)

// MaxWorkers is the most workers that can be simulated: more than one process has threads.
const MaxWorkers = 4096

// matters is the share of a figure from which an assumption behind it is pointed out.
const matters = 0.05

// contendedCost is about what a task costs either runtime once threads compete for tasks.
const contendedCost = time.Microsecond

// Prediction holds the times on one number of workers.
type Prediction struct {
	Workers int
	// Greedy has one queue, first in and first out. Stealing has one for each worker, who
	// takes its own newest task or else the oldest of a random victim.
	Greedy, Stealing time.Duration
	// Strict keeps each node on its recorded worker, modulo Workers, in the recorded
	// order. Relaxed keeps the worker, but runs whichever of its nodes is ready.
	Strict, Relaxed time.Duration
	// Least and Most bound every scheduler that leaves no worker idle beside a ready task,
	// whatever the shape of the contracted subtrees.
	Least, Most time.Duration
	// Hopeful says that Greedy and Stealing rest on how contracted subtrees were split.
	// The truth may then be as much as Most.
	Hopeful bool
}

// WhatIf is the outcome of all simulations of one graph.
type WhatIf struct {
	Recorded        time.Duration
	RecordedWorkers int
	// TaskCost is the time between strands for each task, tracing included. What a runtime
	// does within a strand is part of the work already.
	TaskCost time.Duration
	// Rough says that the tasks are too small to outweigh that cost, which changes with the
	// number of workers.
	Rough        bool
	OutsideShare float64      // of the work, that lies in no task
	Predictions  []Prediction // by rising number of workers
}

// Predict simulates a valid graph on each number of workers, from 1 to MaxWorkers. Without
// any, it takes the recorded number and some powers of two. The seed chooses the victims
// of steals: the same arguments give the same result.
func Predict(g *tasks.Graph, workers []int, seed uint64) WhatIf {
	m := newModel(g, taskCost(g))
	w := WhatIf{Recorded: m.recorded, TaskCost: m.cost, RecordedWorkers: 1}
	for _, r := range g.Regions {
		w.RecordedWorkers = max(w.RecordedWorkers, r.Workers)
	}
	var work, outside, count time.Duration
	for _, n := range g.Nodes {
		work, count = work+n.Work, count+time.Duration(n.Tasks)
		if n.Kind == tasks.Strand && n.Site == tasks.None {
			outside += n.Work
		}
	}
	if work > 0 {
		w.OutsideShare = float64(outside) / float64(work)
		w.Rough = count > 0 && work/count < 10*max(m.cost, contendedCost)
	}
	if len(workers) == 0 {
		workers = usualWorkers(w.RecordedWorkers)
	}
	for _, p := range slices.Compact(slices.Sorted(slices.Values(workers))) {
		w.Predictions = append(w.Predictions, m.predict(p, seed))
	}
	return w
}

func usualWorkers(recorded int) []int {
	workers := []int{1, min(recorded, MaxWorkers)}
	for p := 2; p <= min(max(16, 4*recorded), MaxWorkers); p *= 2 {
		if 4*p >= recorded {
			workers = append(workers, p)
		}
	}
	return workers
}

func (m *model) predict(workers int, seed uint64) Prediction {
	p := Prediction{
		Workers:  workers,
		Greedy:   m.simulate(workers, &sharedQueue{}, m.split(workers)),
		Stealing: m.simulate(workers, newDeques(workers, m.cost, seed), m.split(workers)),
		Strict:   m.strict(workers),
	}
	used := min(workers, m.threads) // the others would be offered work in vain at every step
	p.Relaxed = m.simulate(used, newPinned(m, used), m.asRecorded())
	p.Least, p.Most = m.bounds(workers)
	if m.tooCoarse(workers) {
		// The pieces are coarser than the tasks that they stand for, which do obey the bound.
		p.Greedy = min(p.Greedy, p.Most)
	}
	p.Hopeful = float64(m.divisible) > matters*float64(m.work) && float64(p.Most) > (1+matters)*float64(p.Greedy)
	return p
}

// bounds adds up Brent's bounds for each phase.
func (m *model) bounds(workers int) (least, most time.Duration) {
	p := time.Duration(workers)
	for _, phase := range m.phases {
		least += max(phase.work/p, phase.span)
		most += (phase.work-phase.span)/p + phase.span
	}
	return least, most
}
