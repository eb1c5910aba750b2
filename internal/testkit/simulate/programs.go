package simulate

import (
	"math"
	"slices"
)

// shape gives the workers' loads in assemble for the current step: one unit, and
// more for those that are late.
type shape func(*machine) load

func lateIf(late func(i int) bool) load {
	return func(i int) float64 {
		if late(i) {
			return 3
		}
		return 1
	}
}

// only gives one member of a group some work, and the others none.
func only(member int, units float64) load {
	return func(i int) float64 {
		if i == member {
			return units
		}
		return 0
	}
}

func nobodyLate(*machine) load { return each(1) }

func oneLate(m *machine) load { return lateIf(func(i int) bool { return i == m.culprit }) }

func everyEighth(*machine) load { return lateIf(func(i int) bool { return i%8 == 0 }) }

func firstQuarter(m *machine) load { return lateIf(func(i int) bool { return i < m.Workers/4 }) }

func oneRankLate(m *machine) load {
	return lateIf(func(i int) bool { return m.all[i].rank == m.all[m.culprit].rank })
}

func oneLateInEachRank(m *machine) load {
	size := len(m.teams[0])
	return lateIf(func(i int) bool { return i%size == m.culprit%size })
}

func ramp(m *machine) load {
	return func(i int) float64 { return 1 + 3*float64(i)/float64(m.Workers-1) }
}

// rotating strides by a prime, so that the late worker changes hosts too.
func rotating(m *machine) load {
	late := (m.culprit + 37*m.step) % m.Workers
	return lateIf(func(i int) bool { return i == late })
}

func growing(m *machine) load {
	extra := only(m.culprit, 4*float64(m.step)/float64(m.Steps))
	return func(i int) float64 { return 1 + extra(i) }
}

// moving is a front, a quarter of the workers wide on each side, that crosses them once.
func moving(m *machine) load {
	front := float64(m.step) / float64(m.Steps) * float64(m.Workers-1)
	return func(i int) float64 { return 1 + 3*max(1-4*math.Abs(float64(i)-front)/float64(m.Workers), 0) }
}

// assembleAndSolve has the others wait while a late worker is in solve, which is innocent.
func (m *machine) assembleAndSolve(s shape) {
	m.compute(m.all, "step;assemble", s(m))
	m.compute(m.all, "step;solve", each(3))
}

func barrierStep(s shape) func(*machine) {
	return func(m *machine) {
		m.assembleAndSolve(s)
		m.barrier()
	}
}

// exchangeStep spends a fifth of a balanced step in communication, and ends in a reduction.
func exchangeStep(s shape) func(*machine) {
	return func(m *machine) {
		m.assembleAndSolve(s)
		m.exchange(messages{packing: 0.4, transfer: 0.6})
		m.allreduce(m.all, "step;residual")
	}
}

// haloStep has no global synchronisation: a delay spreads by one neighbour a step.
func haloStep(s shape, halo messages) func(*machine) {
	return func(m *machine) {
		m.assembleAndSolve(s)
		m.exchange(halo)
	}
}

// smooth calls two functions that are more uneven than assemble ever is, and cancel.
func (m *machine) smooth() {
	extra := only(m.culprit, 2.2)
	m.compute(m.all, "step;smooth;interior", func(i int) float64 { return 0.1 + extra(i) })
	m.compute(m.all, "step;smooth;boundary", func(i int) float64 { return 2.3 - extra(i) })
}

func offsetStep(m *machine) {
	m.compute(m.all, "step;assemble", oneLate(m))
	m.smooth()
	m.compute(m.all, "step;solve", each(0.6))
	m.barrier()
}

func cancellingStep(m *machine) {
	m.smooth()
	m.compute(m.all, "step;solve", each(1.6))
	m.barrier()
}

func serialStep(calls string) func(*machine) {
	return func(m *machine) {
		m.compute(m.all, calls, only(0, 2))
		barrierStep(nobodyLate)(m)
	}
}

// readMesh takes a third of the run. Balanced, all threads would be there to share it.
func readMesh(m *machine) {
	m.compute(m.all, "read_mesh", only(0, float64(m.Steps*unitsPerStep)/2))
}

// hybridStep has one rank late in assemble, and one thread of every rank in refine.
func hybridStep(m *machine) {
	size, rank := len(m.teams[0]), m.all[m.culprit].rank
	byRank, byThread := only(rank, 3), only(m.culprit%size, 1.5)
	m.compute(m.all, "step;assemble", func(i int) float64 { return 1 + byRank(i/size) })
	m.compute(m.all, "step;refine", func(i int) float64 { return 1 + byThread(i%size) })
	m.compute(m.all, "step;solve", each(2))
	m.barrier()
}

// pipelineStep has equal work, which chains of four ranks do in turn.
func pipelineStep(m *machine) {
	m.inTurn(m.all, 4, "step;assemble", each(0.5))
	m.compute(m.all, "step;solve", each(2))
	m.barrier()
}

// holderStep has one thread of a team hold a lock in rebuild, which the others need
// for a moment in lookup. All have the same amount of work.
func holderStep(m *machine) {
	const held, moment, lead = 2, 0.005, 0.2
	size := len(m.teams[0])
	holder := m.culprit % size
	byRole := func(holders, others float64) load {
		return func(i int) float64 {
			if i%size == holder {
				return holders
			}
			return others
		}
	}
	m.compute(m.all, "step;assemble", byRole(1, 1+lead))
	m.locked(func(member int) string {
		if member == holder {
			return "step;rebuild"
		}
		return "step;lookup"
	}, byRole(held, moment))
	m.compute(m.all, "step;solve", byRole(1, 1+held-moment-lead))
	m.barrier()
}

// contendedStep has all threads of a team pass through one critical section.
func contendedStep(m *machine) {
	m.compute(m.all, "step;assemble", each(1))
	m.locked(func(int) string { return "step;update" }, each(3/float64(len(m.teams[0]))))
	m.compute(m.all, "step;solve", each(2))
	m.barrier()
}

// masterStep has rank 0 keep books while the others compute, and then wait for
// their results. Its idleness is its role, and no waste.
func masterStep(uneven bool) func(*machine) {
	return func(m *machine) {
		master, workers := m.all[:1], m.all[1:]
		m.compute(master, "direct;bookkeeping", each(1))
		m.compute(workers, "serve;assemble", lateIf(func(i int) bool { return uneven && i == m.culprit%len(workers) }))
		m.compute(workers, "serve;solve", each(3))
		send, receive := m.site("serve", "MPI_Send"), m.site("direct", "MPI_Recv")
		for _, t := range slices.SortedStableFunc(slices.Values(workers), byTime) {
			m.transmit(m.channel(t, master[0], 0), messages{}, send, receive)
		}
		send, receive = m.site("direct", "MPI_Send"), m.site("serve", "MPI_Recv")
		for _, t := range workers {
			m.transmit(m.channel(master[0], t, 0), messages{}, send, receive)
		}
	}
}

// coupledStep runs two codes, each on half of the ranks with a reduction of its own.
// The atmosphere never takes longer than a balanced ocean.
func coupledStep(uneven bool) func(*machine) {
	return func(m *machine) {
		ocean, atmosphere := m.all[:m.Workers/2], m.all[m.Workers/2:]
		m.compute(ocean, "ocean;assemble", lateIf(func(i int) bool { return uneven && i == m.culprit%len(ocean) }))
		m.compute(ocean, "ocean;solve", each(3))
		m.allreduce(ocean, "ocean")
		m.compute(atmosphere, "atmosphere;radiation", each(1.5))
		m.compute(atmosphere, "atmosphere;dynamics", each(2.4))
		m.allreduce(atmosphere, "atmosphere")
		m.iallreduce(m.all, "couple")
	}
}

// slowdown is that of a throttled processor.
const slowdown = 1.5

func slowHost(m *machine) {
	for _, t := range m.all {
		if m.host(t.rank) == m.host(m.all[m.culprit].rank) {
			t.slowness = slowdown
		}
	}
}

func slowWorker(m *machine) { m.all[m.culprit].slowness = slowdown }
