package simulate

import (
	"cmp"
	"slices"
	"time"

	"github.com/hpcimb/hpcimb/internal/journal/waits"
)

// load gives the units of work of the i-th member of a group.
type load func(i int) float64

func each(units float64) load { return func(int) float64 { return units } }

// draw returns how long each member of a group takes for a load, with noise, and changed as the run's variant asks.
// The i-th member works in calls[i%len(calls)]. The result is valid until the next call.
func (m *machine) draw(group []*thread, units load, calls ...string) []time.Duration {
	m.amounts = m.amounts[:0]
	for i, t := range group {
		noise := max(1+m.Noise*m.random.NormFloat64(), 0)
		m.amounts = append(m.amounts, time.Duration(units(i)*m.unit*t.slowness*noise))
	}
	m.applyChange(m.amounts, calls)
	if m.balance == asWritten {
		return m.amounts
	}
	for first, end := 0, 0; first < len(group); first = end {
		var sum time.Duration
		for ; end < len(group) && (m.balance == evenEverywhere || group[end].rank == group[first].rank); end++ {
			sum += m.amounts[end]
		}
		mean := sum / time.Duration(end-first)
		for i := first; i < end; i++ {
			m.amounts[i] = mean
		}
	}
	return m.amounts
}

// in returns the place of some calls below the workers' body.
func (m *machine) in(calls string) place { return m.at(m.body + ";" + calls) }

// compute has a group work. The group is also among whom that work could be shared.
func (m *machine) compute(group []*thread, calls string, units load) {
	p := m.in(calls)
	for i, d := range m.draw(group, units, calls) {
		group[i].spend(d, p)
	}
}

func latest(group []*thread) (at time.Duration) {
	for _, t := range group {
		at = max(at, t.now)
	}
	return at
}

func byTime(a, b *thread) int { return cmp.Compare(a.now, b.now) }

// barrier ends a step for everybody: threads meet, and then their ranks do.
func (m *machine) barrier() {
	if m.parent != nil {
		m.meetAtBarrier()
		return
	}
	m.endRegions()
	if len(m.teams) > 1 {
		m.meetIn(m.leaders, m.site("", "MPI_Barrier"), m.latency, 0)
	}
	m.beginRegions()
}

// inTurn has chains of ranks work one after the other. The group is the chains, end to end.
func (m *machine) inTurn(group []*thread, chain int, calls string, units load) {
	work, send, receive := m.in(calls), m.site("step;pass_turn", "MPI_Send"), m.site("step;await_turn", "MPI_Recv")
	for i, d := range m.draw(group, units, calls) {
		if i%chain > 0 {
			m.transmit(m.channel(group[i-1], group[i], 0), messages{}, send, receive)
		}
		group[i].spend(d, work)
	}
}

// locked has each team's threads work under the team's mutex, in the order of their
// arrival. Each takes it in the function that calls gives for its number in the team.
func (m *machine) locked(calls func(member int) string, units load) {
	size := len(m.teams[0])
	order, work, wait := make([]int, size), make([]place, size), make([]place, size)
	names, excludes := make([]string, size), m.balance == asWritten
	for i := range order {
		names[i] = calls(i)
		excludes = excludes && !m.inside(names[i], m.change.Balance)
		order[i], work[i], wait[i] = i, m.in(calls(i)), m.in(calls(i)+";"+mutexBlocked)
	}
	amounts := m.draw(m.all, units, names...)
	for rank, team := range m.teams {
		slices.SortFunc(order, func(a, b int) int { return cmp.Or(cmp.Compare(team[a].now, team[b].now), a-b) })
		var free time.Duration
		for k, i := range order {
			if excludes && team[i].now < free {
				m.sleepIn(team[i], m.body+";"+names[i]+";"+mutexCall, whole(waits.Lock, mutexObject), free, wait[i])
			}
			team[i].spend(amounts[rank*size+i], work[i])
			free = team[i].now
			if excludes && k+1 < size && team[order[k+1]].now < free {
				m.signal(team[i], m.body+";"+names[i]+";libc:pthread_mutex_unlock", waits.Unlock, mutexObject)
			}
		}
	}
}
