package simulate

import (
	"cmp"
	"slices"
	"time"
)

// load gives the units of work of the i-th member of a group.
type load func(i int) float64

func each(units float64) load { return func(int) float64 { return units } }

// draw returns how long each member of a group takes for a load, with noise, and
// spread as the run's balance asks. The result is valid until the next call.
func (m *machine) draw(group []*thread, units load) []time.Duration {
	m.amounts = m.amounts[:0]
	for i, t := range group {
		noise := max(1+m.Noise*m.random.NormFloat64(), 0)
		m.amounts = append(m.amounts, time.Duration(units(i)*m.unit*t.slowness*noise))
	}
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
	for i, d := range m.draw(group, units) {
		group[i].spend(d, p)
	}
}

func latest(group []*thread) (at time.Duration) {
	for _, t := range group {
		at = max(at, t.now)
	}
	return at
}

func waitUntil(group []*thread, at time.Duration, p place) {
	for _, t := range group {
		t.stay(at, p)
	}
}

// meet holds a group until some time after its last member arrives.
func meet(group []*thread, delay time.Duration, p place) { waitUntil(group, latest(group)+delay, p) }

// barrier ends a step for everybody: threads meet, and then their ranks do.
func (m *machine) barrier() {
	if m.parent != nil {
		meet(m.all, latency, m.at(threadsMeet))
		return
	}
	if len(m.teams) == m.Workers {
		meet(m.all, latency, m.in(mpiBarrier))
		return
	}
	end := m.at(regionEnd)
	for _, team := range m.teams {
		meet(team, latency, end)
	}
	if len(m.teams) > 1 {
		meet(m.leaders, latency, m.at("main;"+mpiBarrier))
	}
	waitUntil(m.all, latest(m.leaders), m.at(poolIdle))
}

// messages describes an exchange by its times, in units.
type messages struct {
	packing float64
	// transfer passes once both ends are ready, as for large messages.
	transfer float64
	// flight passes once the sender is ready, so that a late receiver never feels it.
	flight float64
}

// exchange has ranks on a periodic grid swap messages with their four neighbours.
func (m *machine) exchange(s messages) {
	n, width := len(m.all), 2
	for width*width < n && n%(2*width) == 0 {
		width *= 2
	}
	pack, wait := m.in("step;exchange;"+mpiCopy), m.in("step;exchange;"+mpiWaitall)
	arrival := m.amounts[:0]
	for _, t := range m.all {
		t.spend(time.Duration(s.packing*m.unit), pack)
		arrival = append(arrival, t.now+latency+time.Duration(s.flight*m.unit))
	}
	for i, t := range m.all {
		row := i - i%width
		t.stay(max(arrival[row+(i+1)%width], arrival[row+(i+width-1)%width], arrival[(i+width)%n],
			arrival[(i+n-width)%n]), wait)
		t.spend(time.Duration(s.transfer*m.unit), wait)
	}
}

// inTurn has chains of ranks work one after the other.
func (m *machine) inTurn(chain int, calls string, units load) {
	work, wait := m.in(calls), m.in("step;await_turn;"+mpiRecv)
	for i, d := range m.draw(m.all, units) {
		if i%chain > 0 {
			m.all[i].stay(m.all[i-1].now+latency, wait)
		}
		m.all[i].spend(d, work)
	}
}

// locked has each team's threads work under the team's mutex, in the order of their
// arrival. Each takes it in the function that calls gives for its number in the team.
func (m *machine) locked(calls func(member int) string, units load) {
	size := len(m.teams[0])
	order, work, wait := make([]int, size), make([]place, size), make([]place, size)
	for i := range order {
		order[i], work[i], wait[i] = i, m.in(calls(i)), m.in(calls(i)+";"+mutexBlocked)
	}
	amounts := m.draw(m.all, units)
	for rank, team := range m.teams {
		slices.SortFunc(order, func(a, b int) int { return cmp.Or(cmp.Compare(team[a].now, team[b].now), a-b) })
		var free time.Duration
		for _, i := range order {
			if m.balance == asWritten {
				team[i].stay(free, wait[i])
			}
			team[i].spend(amounts[rank*size+i], work[i])
			free = team[i].now
		}
	}
}
