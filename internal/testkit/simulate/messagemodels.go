package simulate

import (
	"slices"
	"sort"
	"time"

	"github.com/hpcimb/hpcimb/blame"
)

// MessageModels returns the models in which it takes recorded calls to see who waited for whom.
func MessageModels() []*Model {
	ring, grid := (*machine).ring, (*machine).grid
	return []*Model{
		unevenModel("ring-rotating", neighbourStep(ring, rotating)),
		unevenModel("ring-random", neighbourStep(ring, randomLate)),
		unevenModel("grid-rotating", neighbourStep(grid, rotating)),
		unevenModel("grid-random", neighbourStep(grid, randomLate)),
		{Name: "hybrid-ring", Cause: "assemble", Kind: blame.Imbalance, layout: hybrid,
			step: neighbourStep(ring, oneRankLate)},
		{Name: "hybrid-random", Cause: "assemble", Kind: blame.Imbalance, layout: hybrid,
			step: neighbourStep(ring, randomLate)},
		{Name: "condition", Cause: "assemble", Kind: blame.Imbalance, Trend: blame.Rotating, layout: posixThreads,
			step: conditionStep(rotating)},
		unevenModel("chain-sendrecv", sendrecvStep(randomLate)),
		unevenModel("chain-blocking", blockingStep(oneLate)),
		unevenModel("overlap-eager", overlapStep(oneLate, eager)),
		unevenModel("overlap-rendezvous", overlapStep(oneLate, rendezvous)),
		unevenModel("overlap-stalled", overlapStep(oneLate, stalled)),
		{Name: "two-phases", Cause: "assemble", Lesser: "refine", Kind: blame.Imbalance, step: twoPhaseStep},
		unevenModel("tenth", everyTenth(func(m *machine) { m.assembleAndSolve(randomLate) })),
		unevenModel("tenth-ring", everyTenth(neighbourStep(ring, randomLate))),
		unevenModel("halves", halvesStep),
		{Name: "farm", Cause: "assemble", Kind: blame.Imbalance, prepare: farm, step: func(*machine) {}},
		{Name: "bystanders", Cause: "assemble", Kind: blame.Imbalance, prepare: bystanders, step: func(*machine) {}},
		{Name: "late-checkpoint", Cause: "checkpoint", Kind: blame.Serial, step: lateCheckpointStep},
		{Name: "growing-windowed", Cause: "assemble", Kind: blame.Imbalance, Trend: blame.Drifting, under: Windowed,
			step: neighbourStep(ring, growing)},

		{Name: "even-ring", step: neighbourStep(ring, nobodyLate)},
		{Name: "even-chain", step: blockingStep(nobodyLate)},
		{Name: "even-condition", layout: posixThreads, step: conditionStep(nobodyLate)},
		{Name: "lopsided", step: lopsidedStep},
		{Name: "even-overlap", step: overlapStep(nobodyLate, rendezvous)},
		{Name: "sweep", Awaited: "assemble", step: sweepStep},
	}
}

func unevenModel(name string, step func(*machine)) *Model {
	return &Model{Name: name, Cause: "assemble", Kind: blame.Imbalance, step: step}
}

// randomLate has one worker in sixteen late, and at least one. They are drawn anew in each step.
func randomLate(m *machine) load {
	late := make([]bool, m.Workers)
	for range max(m.Workers/16, 1) {
		late[m.random.IntN(m.Workers)] = true
	}
	return lateIf(func(i int) bool { return late[i] })
}

// halos take about a fortieth of a balanced step.
func halos(p protocol) messages {
	return messages{protocol: p, packing: 0.04, flight: 0.01, transfer: 0.05}
}

// neighbourStep has no global synchronisation.
func neighbourStep(neighbours func(*machine) *pattern, s shape) func(*machine) {
	return func(m *machine) {
		m.assembleAndSolve(s)
		m.endRegions()
		m.swap(neighbours(m), "step;exchange", halos(eager))
		m.beginRegions()
	}
}

func conditionStep(s shape) func(*machine) {
	return func(m *machine) {
		m.assembleAndSolve(s)
		m.meetAtCondition()
	}
}

// sendrecvStep shifts data up a chain and then down. Its ends have only one of each pair of messages.
func sendrecvStep(s shape) func(*machine) {
	return func(m *machine) {
		m.assembleAndSolve(s)
		up := m.pattern("up", func(i int) []int {
			if i == m.Workers-1 {
				return nil
			}
			return []int{i + 1}
		})
		m.shift(up, "step;shift_up", halos(eager))
		m.shift(m.pattern("down", func(i int) []int { return []int{i - 1} }), "step;shift_down", halos(eager))
	}
}

// blockingStep has the even ranks of a chain swap large messages with the rank above, and then the odd ones. The two
// ends do so in a function of their own.
func blockingStep(s shape) func(*machine) {
	return func(m *machine) {
		m.assembleAndSolve(s)
		for parity, calls := range []string{"step;swap_even", "step;swap_odd"} {
			siteOf := func(t *thread, function string) *site {
				if t.rank == 0 || t.rank == m.Workers-1 {
					return m.site("step;swap_end", function)
				}
				return m.site(calls, function)
			}
			pass := func(from, to *thread) {
				m.transmit(m.channel(from, to, 0), halos(rendezvous), siteOf(from, "MPI_Send"), siteOf(to, "MPI_Recv"))
			}
			for i := parity; i+1 < m.Workers; i += 2 {
				pass(m.all[i], m.all[i+1])
				pass(m.all[i+1], m.all[i])
			}
		}
	}
}

// overlapStep assembles while its messages travel, which takes them half as long as a balanced assembly.
func overlapStep(s shape, p protocol) func(*machine) {
	return func(m *machine) {
		large := messages{protocol: p, packing: 0.04, flight: 0.5, transfer: 0.05}
		m.post(m.ring(), "step;start_exchange", large)
		m.compute(m.all, "step;assemble", s(m))
		m.waitall(m.ring(), "step;finish_exchange", large)
		m.compute(m.all, "step;solve", each(3))
	}
}

// twoPhaseStep has a quarter of the ranks late in assemble and the others in refine, so that all have the same total.
func twoPhaseStep(m *machine) {
	m.compute(m.all, "step;assemble", firstQuarter(m))
	m.allreduce(m.all, "step;residual")
	m.compute(m.all, "step;refine", lateIf(func(i int) bool { return i >= m.Workers/4 }))
	m.barrier()
}

// everyTenth adds a reduction to every tenth step.
func everyTenth(step func(*machine)) func(*machine) {
	return func(m *machine) {
		step(m)
		if m.step%10 == 9 {
			m.allreduce(m.all, "step;residual")
		}
	}
}

// halvesStep has odd and even ranks reduce among themselves. One rank of each half is late, another in each step.
func halvesStep(m *machine) {
	late := (m.culprit + 37*m.step) % (m.Workers / 2)
	m.assembleAndSolve(func(*machine) load { return lateIf(func(i int) bool { return i/2 == late }) })
	var halves [2][]*thread
	for i, t := range m.all {
		halves[i%2] = append(halves[i%2], t)
	}
	for _, half := range halves {
		m.allreduce(half, "step;residual")
	}
}

// farm is a whole program. Rank 0 hands the next job to whichever worker asks first, which it learns from a
// wildcard. There are Steps jobs for each worker, and the last of all takes a third as long as that many others.
func farm(m *machine) {
	const calls = "serve;assemble"
	master, workers := m.all[0], m.all[1:]
	ask, listen := m.site("serve", "MPI_Send"), m.site("direct", "MPI_Recv")
	reply, receive := m.site("direct", "MPI_Send"), m.site("serve", "MPI_Recv")
	work, queue := m.in(calls), slices.SortedStableFunc(slices.Values(workers), byTime)
	serveNext := func() *thread {
		t := queue[0]
		queue = queue[1:]
		m.transmit(m.channel(t, master, 0), messages{}, ask, listen)
		m.transmit(m.channel(master, t, 0), messages{}, reply, receive)
		return t
	}
	for round := range m.Steps {
		units := func(i int) float64 {
			if round == m.Steps-1 && i == len(workers)-1 {
				return float64(m.Steps*unitsPerStep) / 3
			}
			return unitsPerStep * (0.5 + m.random.Float64())
		}
		for _, job := range m.draw(workers, units, calls) {
			t := serveNext()
			t.spend(job, work)
			behind := sort.Search(len(queue), func(i int) bool { return queue[i].now > t.now })
			queue = slices.Insert(queue, behind, t)
		}
	}
	for len(queue) > 0 {
		serveNext() // tells it to stop
	}
}

// bystanders is a whole program. Half of the ranks take steps together, while the others have twice their work in one
// piece, and make no call until it is done.
func bystanders(m *machine) {
	const calls = "step;assemble"
	work, half := m.in(calls), m.Workers/2
	amounts := m.draw(m.all, func(i int) float64 {
		return float64(m.Steps * unitsPerStep * (1 + min(i/half, 1)))
	}, calls)
	for range m.Steps {
		for i, t := range m.all[:half] {
			t.spend(amounts[i]/time.Duration(m.Steps), work)
		}
		m.allreduce(m.all[:half], "step;residual")
	}
	for i, t := range m.all[half:] {
		t.spend(amounts[half+i], work)
	}
	m.barrier()
}

// lateCheckpointStep is balanced, but once, late in the run, rank 0 writes for a quarter as long as all steps take.
func lateCheckpointStep(m *machine) {
	if m.step == m.Steps*5/6 {
		m.compute(m.all, "checkpoint", only(0, float64(m.Steps*unitsPerStep)/4))
		m.meetIn(m.all, m.site("commit", "MPI_Barrier"), m.latency, 0)
	}
	m.assembleAndSolve(nobodyLate)
	m.allreduce(m.all, "step;residual")
}

// sweepStep has equal work, which the ranks do in turn: from the first to the last, and back.
func sweepStep(m *machine) {
	units, backwards := each(unitsPerStep/2/float64(m.Workers)), slices.Clone(m.all)
	slices.Reverse(backwards)
	m.inTurn(m.all, m.Workers, "step;forward;assemble", units)
	m.inTurn(backwards, m.Workers, "step;backward;assemble", units)
}

// lopsidedStep runs two balanced codes on half of the ranks each, though one has three times the work.
func lopsidedStep(m *machine) {
	ocean, atmosphere := m.all[:m.Workers/2], m.all[m.Workers/2:]
	m.compute(ocean, "ocean;solve", each(3))
	m.allreduce(ocean, "ocean")
	m.compute(atmosphere, "atmosphere;dynamics", each(1))
	m.allreduce(atmosphere, "atmosphere")
	m.iallreduce(m.all, "couple")
}
