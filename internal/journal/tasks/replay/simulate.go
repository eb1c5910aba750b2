package replay

import (
	"time"

	"github.com/hpcimb/hpcimb/internal/journal/tasks"
)

// job is some ready pieces of a node: those from first up to, but without, end.
type job struct{ node, first, end int }

// scheduler holds the ready jobs.
type scheduler interface {
	// put takes a job that a worker has made ready.
	put(worker int, j job)
	// take gives an idle worker the first piece of a job, and the time that it took to get.
	take(worker int) (j job, delay time.Duration, ok bool)
}

// finish is the end of a piece.
type finish struct {
	time         time.Duration
	node, worker int  // the worker that ran it, or for a join the one that made it ready
	busy         bool // false for a join
}

// simulation is the state of one simulated run.
type simulation struct {
	*model
	division
	scheduler
	now      time.Duration
	running  ordered[finish]
	idle     []int
	queued   int   // pieces that the scheduler holds
	waitsFor []int // each node's unfinished predecessors
	left     []int // and pieces
}

// simulate returns the time that all phases take.
func (m *model) simulate(workers int, scheduler scheduler, d division) time.Duration {
	s := simulation{model: m, division: d, scheduler: scheduler, waitsFor: make([]int, len(m.nodes)),
		left: make([]int, len(m.nodes))}
	s.running.less = func(a, b finish) bool { return a.time < b.time || a.time == b.time && a.node < b.node }
	for w := workers - 1; w >= 0; w-- {
		s.idle = append(s.idle, w)
	}
	for _, p := range m.phases {
		for _, i := range p.nodes {
			s.waitsFor[i], s.left[i] = m.nodes[i].waitsFor, d.count(&m.nodes[i])
			if s.waitsFor[i] == 0 {
				s.release(i, max(m.nodes[i].worker, 0)%workers)
			}
		}
		for s.dispatch(); s.running.Len() > 0; s.dispatch() {
			s.complete(s.running.pop())
		}
		if d.recorded {
			s.now += p.tail
		}
	}
	return s.now
}

// release hands over a node that a worker has made ready.
func (s *simulation) release(i, worker int) {
	if n := &s.nodes[i]; n.worker == tasks.None {
		s.left[i] = 1
		s.running.push(finish{s.now + s.length(n, 0), i, worker, false})
		return
	}
	s.queued += s.left[i]
	s.put(worker, job{i, 0, s.left[i]})
}

// dispatch offers work to the idle workers, first to the one that has just finished.
func (s *simulation) dispatch() {
	for at := len(s.idle) - 1; at >= 0 && s.queued > 0; at-- {
		if j, delay, ok := s.take(s.idle[at]); ok {
			s.queued--
			s.running.push(finish{s.now + delay + s.length(&s.nodes[j.node], j.first), j.node, s.idle[at], true})
			s.idle = append(s.idle[:at], s.idle[at+1:]...)
		}
	}
}

// complete ends a piece. A task that need not wait keeps its worker, as in both runtimes.
func (s *simulation) complete(f finish) {
	s.now = f.time
	free := f.busy
	s.left[f.node]--
	if s.left[f.node] == 0 {
		n := &s.nodes[f.node]
		for _, i := range n.successors {
			s.waitsFor[i]--
			if s.waitsFor[i] > 0 {
				continue
			}
			if free && i == n.sequel && s.left[i] == 1 && !s.division.recorded {
				s.running.push(finish{s.now + s.length(&s.nodes[i], 0), i, f.worker, true})
				free = false
			} else {
				s.release(i, f.worker)
			}
		}
	}
	if free {
		s.idle = append(s.idle, f.worker)
	}
}

// strict needs no scheduler: each node starts when it is ready and its worker's previous one has ended.
func (m *model) strict(workers int) (now time.Duration) {
	ready, free := make([]time.Duration, len(m.nodes)), make([]time.Duration, workers)
	for _, p := range m.phases {
		start := now
		for _, i := range p.nodes {
			n := &m.nodes[i]
			end := max(start, ready[i]) + n.held
			if n.worker != tasks.None {
				end = max(end, free[n.worker%workers]+n.held)
				free[n.worker%workers] = end
			}
			for _, next := range n.successors {
				ready[next] = max(ready[next], end)
			}
			now = max(now, end)
		}
		now += p.tail
	}
	return now
}
