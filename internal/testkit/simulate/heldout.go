package simulate

import (
	"math"
	"slices"

	"github.com/hpcimb/hpcimb/blame"
	"github.com/hpcimb/hpcimb/internal/journal/waits"
)

// HeldOut returns models for scoring an analysis that was not developed against them. Their names say nothing of
// what they do, so that a table of scores gives nothing away.
//
// In each, a rank's work between two calls that all of its group make is either one piece or several in fixed
// proportions. So spreading each piece evenly is the same as balancing each phase.
func HeldOut() []*Model {
	uneven := func(name, cause string, step func(*machine)) *Model {
		return &Model{Name: name, Cause: cause, Kind: blame.Imbalance, step: step}
	}
	return []*Model{
		{Name: "held-1", Cause: "kernel_b", Kind: blame.Serial, step: multigridStep},
		uneven("held-2", "kernel_a", pencilStep(true)),
		uneven("held-3", "kernel_a", particleStep),
		uneven("held-4", "kernel_b", factorisationStep),
		uneven("held-5", "kernel_a", wavefrontStep(oneLate)),
		uneven("held-6", "kernel_b", refinementStep),
		uneven("held-7", "kernel_a", fluidAndSolidStep),
		uneven("held-8", "kernel_b", treeStep),
		uneven("held-9", "kernel_a", pipelinedSolverStep),
		{Name: "held-10", step: pencilStep(false)},
		{Name: "held-11", Awaited: "kernel_a", step: wavefrontStep(nobodyLate)},
	}
}

// broadcast lets the root go on at once, and holds the others until it has entered.
func (m *machine) broadcast(group []*thread, root *thread, calls string) {
	s, part := m.site(calls, "MPI_Bcast"), m.nextCollective(group, waits.OneToAll, reducedBytes)
	part.Peer = root.rank
	arrival := root.now + m.latency
	for _, t := range group {
		t.enter()
		if t != root {
			t.stay(arrival, s.waiting())
		}
		t.spend(m.network(0.01), s.waiting())
		t.leave(s, part)
	}
}

// gather holds the root until all have entered, and lets the others go on at once.
func (m *machine) gather(group []*thread, root *thread, calls string) {
	s, part := m.site(calls, "MPI_Gather"), m.nextCollective(group, waits.AllToOne, reducedBytes)
	part.Peer = root.rank
	arrival := latest(group) + m.latency
	for _, t := range group {
		t.enter()
		if t == root {
			t.stay(arrival, s.waiting())
		}
		t.spend(m.network(0.01), s.waiting())
		t.leave(s, part)
	}
}

// multigridStep is a V-cycle. The smoother is kernel_a, and rank 0 alone solves the coarsest level in kernel_b.
func multigridStep(m *machine) {
	levels := []string{"step;level", "step;level;level", "step;level;level;level"}
	smooth := func(depth int, way string) {
		size := math.Pow(0.25, float64(depth))
		m.compute(m.all, levels[depth]+way+";kernel_a", each(1.5*size))
		m.swap(m.grid(), levels[depth]+way+";exchange", messages{packing: 0.04 * size, transfer: 0.04 * size})
	}
	for depth := range levels {
		smooth(depth, ";down")
	}
	coarsest := levels[len(levels)-1]
	m.gather(m.all, m.all[0], coarsest)
	m.compute(m.all, coarsest+";kernel_b", only(0, 1.2))
	m.broadcast(m.all, m.all[0], coarsest)
	for depth := range slices.Backward(levels) {
		smooth(depth, ";up")
	}
}

// pencilStep is a Fourier transform in three dimensions, with a transpose within rows of ranks and one within
// columns. If the size does not divide, the first column has more lines in one direction and the first row in another.
func pencilStep(uneven bool) func(*machine) {
	return func(m *machine) {
		width := gridWidth(m.Workers)
		rows, columns := make([][]*thread, m.Workers/width), make([][]*thread, width)
		for i, t := range m.all {
			rows[i/width], columns[i%width] = append(rows[i/width], t), append(columns[i%width], t)
		}
		lines := func(more func(i int) bool) load {
			return func(i int) float64 {
				if uneven && more(i) {
					return 2
				}
				return 1
			}
		}
		transpose := func(groups [][]*thread, calls string) {
			for _, group := range groups {
				m.meetIn(group, m.site(calls, "MPI_Alltoall"), m.latency+m.network(0.4), rendezvousBytes)
			}
		}
		m.compute(m.all, "step;along_x;kernel_a", lines(func(i int) bool { return i%width == 0 }))
		transpose(rows, "step;along_x")
		m.compute(m.all, "step;along_y;kernel_a", lines(func(i int) bool { return i < width }))
		transpose(columns, "step;along_y")
		m.compute(m.all, "step;kernel_b", each(2))
	}
}

// particleStep pushes a cloud that goes round a ring three times. Ranks learn how many particles come by probing.
func particleStep(m *machine) {
	const calls = "step;migrate"
	centre := 3 * float64(m.step) / float64(m.Steps)
	m.compute(m.all, "step;kernel_a", func(i int) float64 {
		return 1 + 3*math.Exp(4*(math.Cos(2*math.Pi*(float64(i)/float64(m.Workers)-centre))-1))
	})
	p, small := m.ring(), messages{packing: 0.02, flight: 0.01, transfer: 0.02}
	isend, probe := m.site(calls, "MPI_Isend"), m.site(calls, "MPI_Probe")
	receive, wait := m.site(calls, "MPI_Recv"), m.site(calls, "MPI_Waitall")
	for rank, t := range m.all {
		for _, c := range p.sends[rank] {
			c.sendRequest = t.newRequest()
			t.enter()
			c.pack(m.network(small.packing), isend)
			t.leave(isend, started(m.operation(c, waits.Send, small), c.sendRequest))
		}
	}
	m.scheduleAll(p, small)
	for rank, t := range m.all {
		for _, c := range p.receives[rank] {
			message := m.operation(c, waits.Receive, small)
			look := message
			look.Kind = waits.Probe
			t.enter()
			t.stay(c.arrival, probe.waiting())
			t.leave(probe, look)
			t.enter()
			t.spend(m.network(small.transfer), receive.waiting())
			t.leave(receive, message)
		}
		m.operations = m.operations[:0]
		for _, c := range p.sends[rank] {
			m.operations = append(m.operations, finished(m.operation(c, waits.Send, small), c.sendRequest))
		}
		t.enter()
		t.leave(wait, m.operations...)
	}
	m.compute(m.all, "step;kernel_b", each(2))
	m.allreduce(m.all, "step;energy")
}

// factorisationStep has the ranks take turns to factor a panel in kernel_b and broadcast it. The matrix shrinks.
func factorisationStep(m *machine) {
	owner, left := m.step%m.Workers, 1-0.8*float64(m.step)/float64(m.Steps)
	m.compute(m.all, "step;kernel_b", only(owner, 2*left))
	m.broadcast(m.all, m.all[owner], "step;share")
	m.compute(m.all, "step;kernel_a", each(6*left*left))
}

// wavefrontStep passes blocks of planes from one corner of a grid of ranks to the other.
func wavefrontStep(s shape) func(*machine) {
	return func(m *machine) {
		const blocks, calls = 6, "step;block;kernel_a"
		width, weight, work := gridWidth(m.Workers), s(m), m.in(calls)
		pass := func(from, to int, way string) {
			m.transmit(m.channel(m.all[from], m.all[to], 0), messages{flight: 0.005},
				m.site(way, "MPI_Send"), m.site(way, "MPI_Recv"))
		}
		for range blocks {
			for i, d := range m.draw(m.all, func(i int) float64 { return 0.4 * weight(i) }, calls) {
				if i >= width {
					pass(i-width, i, "step;block;along_y")
				}
				if i%width > 0 {
					pass(i-1, i, "step;block;along_x")
				}
				m.all[i].spend(d, work)
			}
		}
		m.allreduce(m.all, "step;converged")
	}
}

// refinementStep has ranks with unequal numbers of neighbours. Every twelve steps the mesh is made anew, and another
// fifth of the ranks have fine patches to advance in kernel_b.
func refinementStep(m *machine) {
	const lifetime = 12
	n := m.Workers
	if m.step%lifetime == 0 {
		m.compute(m.all, "regrid;tag_cells", each(2))
		m.meetIn(m.all, m.site("regrid", "MPI_Allgather"), m.latency+m.network(0.2), eagerBytes)
	}
	first := m.culprit + m.step/lifetime*(n/3+1)
	m.compute(m.all, "step;kernel_a", each(2.5))
	m.compute(m.all, "step;kernel_b", func(i int) float64 {
		if place := (i + first) % n; place <= n/5 {
			return 2 + float64(place%3)
		}
		return 0.5
	})
	neighbours := m.pattern("patches", func(i int) []int {
		peers := []int{(i + 1) % n, (i + n - 1) % n}
		if i%3 == 0 {
			peers = append(peers, (i+n/2)%n)
		}
		return peers
	})
	m.swap(neighbours, "step;fill_ghosts", halos(rendezvous))
}

// fluidAndSolidStep couples a code on three quarters of the ranks to one on the rest, through their first ranks.
// Balancing the larger saves only as much as the smaller lets it.
func fluidAndSolidStep(m *machine) {
	fluid, solid := m.all[:m.Workers*3/4], m.all[m.Workers*3/4:]
	m.compute(fluid, "first;kernel_a", lateIf(func(i int) bool { return i == m.culprit%len(fluid) }))
	m.compute(fluid, "first;kernel_b", each(3))
	m.allreduce(fluid, "first")
	m.compute(solid, "second;kernel_c", each(4.8))
	m.allreduce(solid, "second")
	m.transmit(m.channel(fluid[0], solid[0], 0), halos(rendezvous),
		m.site("first;couple", "MPI_Send"), m.site("second;couple", "MPI_Recv"))
	m.transmit(m.channel(solid[0], fluid[0], 0), halos(rendezvous),
		m.site("second;couple", "MPI_Send"), m.site("first;couple", "MPI_Recv"))
	m.broadcast(fluid, fluid[0], "first;couple")
	m.broadcast(solid, solid[0], "second;couple")
}

// treeStep sums up a binomial tree by hand, and broadcasts the result. The time of kernel_b has a long tail.
func treeStep(m *machine) {
	m.compute(m.all, "step;kernel_a", each(3))
	m.compute(m.all, "step;kernel_b", func(int) float64 { return math.Exp(0.6 * m.random.NormFloat64()) })
	send, receive := m.site("step;sum", "MPI_Send"), m.site("step;sum", "MPI_Recv")
	small := messages{packing: 0.005, transfer: 0.005}
	for stride := 1; stride < m.Workers; stride *= 2 {
		for i := 0; i+stride < m.Workers; i += 2 * stride {
			m.transmit(m.channel(m.all[i+stride], m.all[i], 0), small, send, receive)
		}
	}
	m.broadcast(m.all, m.all[0], "step;sum")
}

// pipelinedSolverStep hides a reduction behind kernel_b, which absorbs a part of each delay in kernel_a.
func pipelinedSolverStep(m *machine) {
	start, wait := m.site("step;dot", "MPI_Iallreduce"), m.site("step;dot", "MPI_Wait")
	m.compute(m.all, "step;kernel_a", func(i int) float64 { return 1 + only((m.culprit+5*m.step)%m.Workers, 3.5)(i) })
	part, done := m.nextCollective(m.all, waits.AllToAll, reducedBytes), latest(m.all)+m.latency
	for _, t := range m.all {
		t.enter()
		t.leave(start, started(part, t.newRequest()))
	}
	m.compute(m.all, "step;kernel_b", each(1))
	for _, t := range m.all {
		t.enter()
		t.stay(done, wait.waiting())
		t.leave(wait, finished(part, t.requests))
	}
	m.compute(m.all, "step;kernel_c", each(2))
}
