package simulate

import (
	"time"

	"github.com/hpcimb/hpcimb/internal/journal/waits"
)

// reducedBytes is what each member gives to a collective that carries data: one double.
const reducedBytes = 8

// communicator is that of a group of ranks.
type communicator struct {
	id          uint64
	collectives uint64 // so far
}

// communicator returns that of some leaders. It is made at its first use, with no call of its own.
func (m *machine) communicator(group []*thread) *communicator {
	const prime = 1099511628211 // of the FNV hash
	id := uint64(1)
	for _, t := range group {
		id = (id + uint64(t.rank)) * prime
	}
	if c := m.communicators[id]; c != nil {
		return c
	}
	description := waits.Communicator{ID: id, Size: len(group)}
	if len(m.communicators) == 0 {
		description.Name = "MPI_COMM_WORLD"
	}
	for i, t := range group {
		if t.recorder != nil {
			description.Rank = i
			t.recorder.thread.Communicators = append(t.recorder.thread.Communicators, description)
		}
	}
	m.communicators[id] = &communicator{id: id}
	return m.communicators[id]
}

// nextCollective returns a member's part in the next blocking collective of a group.
func (m *machine) nextCollective(group []*thread, kind waits.Kind, bytes int64) waits.Operation {
	c := m.communicator(group)
	c.collectives++
	return waits.Operation{Kind: kind, Started: true, Finished: true, Communicator: c.id, Peer: -1,
		Members: len(group), Number: c.collectives - 1, Bytes: bytes}
}

// meetIn holds a group in a call until some time after its last member has entered.
func (m *machine) meetIn(group []*thread, s *site, delay time.Duration, bytes int64) {
	part, release := m.nextCollective(group, waits.AllToAll, bytes), latest(group)+delay
	for _, t := range group {
		t.enter()
		t.stay(release, s.waiting())
		t.leave(s, part)
	}
}

func (m *machine) allreduce(group []*thread, calls string) {
	m.meetIn(group, m.site(calls, "MPI_Allreduce"), m.latency, reducedBytes)
}

// iallreduce starts a reduction, and at once waits for it.
func (m *machine) iallreduce(group []*thread, calls string) {
	start, wait := m.site(calls, "MPI_Iallreduce"), m.site(calls, "MPI_Waitall")
	part, release := m.nextCollective(group, waits.AllToAll, reducedBytes), latest(group)+m.latency
	for _, t := range group {
		request := t.newRequest()
		t.enter()
		t.leave(start, started(part, request))
		t.enter()
		t.stay(release, wait.waiting())
		t.leave(wait, finished(part, request))
	}
}

func (m *machine) initialise() {
	s := m.site("", "MPI_Init")
	s.wait = m.at(mpiInit)
	m.world = m.communicator(m.leaders).id
	const places = 11
	apart := m.InitSpread / (places - 1)
	part, release := m.nextCollective(m.leaders, waits.AllToAll, 0), latest(m.leaders)+initTime
	for _, t := range m.leaders {
		t.enter()
		t.stay(release+time.Duration(7*t.rank%places)*apart, s.waiting())
		t.leave(s, part)
	}
}

// finalise ends the ranks at different times.
func (m *machine) finalise() {
	s, asleep := m.site("", "MPI_Finalize"), m.at(mpiFinalize)
	part, release := m.nextCollective(m.leaders, waits.AllToAll, 0), latest(m.leaders)+finalizeTime
	for _, team := range m.teams {
		team[0].enter()
		team[0].stay(release, asleep)
		team[0].spend(m.upTo(stagger), asleep)
		team[0].leave(s, part)
		m.idle(team, false)
	}
}

func (t *thread) newRequest() uint64 {
	t.requests++
	return t.requests
}

// started returns the first half of a blocking operation, and finished the second.
func started(o waits.Operation, request uint64) waits.Operation {
	o.Finished, o.Request = false, request
	return o
}

func finished(o waits.Operation, request uint64) waits.Operation {
	o.Started, o.Request = false, request
	return o
}
