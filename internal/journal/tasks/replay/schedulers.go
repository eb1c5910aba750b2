package replay

import (
	"math/rand/v2"
	"time"
)

// sharedQueue gives any idle worker the job that has been ready longest.
type sharedQueue struct{ jobs []job }

func (q *sharedQueue) put(_ int, j job) { q.jobs = append(q.jobs, j) }

func (q *sharedQueue) take(int) (job, time.Duration, bool) {
	if len(q.jobs) == 0 {
		return job{}, 0, false
	}
	j := q.jobs[0]
	q.jobs[0].first++
	if j.first+1 == j.end {
		q.jobs = q.jobs[1:]
	}
	return j, 0, true
}

// deques is work stealing. A thief finds a victim that has work at once, and pays the cost
// of a task for the steal.
type deques struct {
	jobs    [][]job // each worker's, oldest first
	victims []int   // the workers that have any
	place   []int   // where each stands among them
	cost    time.Duration
	random  *rand.Rand
}

func newDeques(workers int, cost time.Duration, seed uint64) *deques {
	return &deques{jobs: make([][]job, workers), place: make([]int, workers), cost: cost,
		random: rand.New(rand.NewPCG(seed, 0))}
}

func (d *deques) put(worker int, j job) {
	if len(d.jobs[worker]) == 0 {
		d.place[worker], d.victims = len(d.victims), append(d.victims, worker)
	}
	d.jobs[worker] = append(d.jobs[worker], j)
}

// keep leaves a worker with fewer jobs.
func (d *deques) keep(worker int, jobs []job) {
	d.jobs[worker] = jobs
	if len(jobs) == 0 {
		last := d.victims[len(d.victims)-1]
		d.victims[d.place[worker]], d.place[last] = last, d.place[worker]
		d.victims = d.victims[:len(d.victims)-1]
	}
}

func (d *deques) take(worker int) (j job, delay time.Duration, ok bool) {
	if len(d.victims) == 0 {
		return job{}, 0, false
	}
	if len(d.jobs[worker]) == 0 {
		d.put(worker, d.steal(d.victims[d.random.IntN(len(d.victims))]))
		delay = d.cost
	}
	own := d.jobs[worker]
	newest := len(own) - 1
	j = own[newest]
	own[newest].first++
	if j.first+1 == j.end {
		d.keep(worker, own[:newest])
	}
	return j, delay, true
}

// steal takes a victim's oldest job, or half of its pieces, as from a recursion.
func (d *deques) steal(victim int) job {
	oldest := &d.jobs[victim][0]
	j := *oldest
	if j.first+1 == j.end {
		d.keep(victim, d.jobs[victim][1:])
		return j
	}
	j.first = (j.first + j.end) / 2
	oldest.end = j.first
	return j
}

// pinned gives a worker only the nodes that were recorded on it, or on a worker with the
// same remainder: of those that are ready, the one that was recorded first.
type pinned struct {
	nodes []node
	ready []ordered[int]
}

func newPinned(m *model, workers int) *pinned {
	p := &pinned{m.nodes, make([]ordered[int], workers)}
	for w := range p.ready {
		p.ready[w].less = func(a, b int) bool { return m.nodes[a].turn < m.nodes[b].turn }
	}
	return p
}

func (p *pinned) put(_ int, j job) { p.ready[p.nodes[j.node].worker%len(p.ready)].push(j.node) }

func (p *pinned) take(worker int) (job, time.Duration, bool) {
	if p.ready[worker].Len() == 0 {
		return job{}, 0, false
	}
	return job{p.ready[worker].pop(), 0, 1}, 0, true
}
