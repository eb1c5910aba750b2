package simulate

import (
	"time"

	"github.com/hpcimb/hpcimb/internal/journal/waits"
)

// protocol says when a message sets off.
type protocol int

const (
	eager      protocol = iota // once it is sent, and the sender never waits
	rendezvous                 // once its receive is posted too, and both ends wait for it
	stalled                    // likewise, but only once both ends wait: MPI makes no progress in the background
)

// The sizes of messages, on either side of any MPI's limit for eager ones.
const eagerBytes, rendezvousBytes = 256, 1 << 20

// messages describes an exchange. Its times are in units.
type messages struct {
	protocol protocol
	// packing is spent by a rank on all that it sends.
	packing float64
	// flight passes once a message has set off. A late receiver never feels that of an eager one.
	flight float64
	// transfer is spent by a rank once all that it receives has arrived.
	transfer float64
}

// network returns the time of some units of communication.
func (m *machine) network(units float64) time.Duration {
	if m.change.IdealNetwork {
		return 0
	}
	return time.Duration(units * m.unit)
}

// route is a sender, a receiver and a tag, on the world's communicator.
type route struct {
	from, to *thread
	tag      int
}

// channel carries the messages of a route, one at a time.
type channel struct {
	route
	count uint64 // of those that have been sent
	// The rest describes the latest message.
	sent, posted                time.Duration
	sendRequest, receiveRequest uint64
	arrival                     time.Duration
}

func (m *machine) channel(from, to *thread, tag int) *channel {
	r := route{from, to, tag}
	if m.channels[r] == nil {
		m.channels[r] = &channel{route: r}
	}
	return m.channels[r]
}

// schedule fixes when a channel's message arrives. Both ends must be about to wait for it.
func (m *machine) schedule(c *channel, s messages) {
	departure := c.sent
	switch s.protocol {
	case rendezvous:
		departure = max(c.sent, c.posted)
	case stalled:
		departure = max(c.from.now, c.to.now)
	case eager:
	}
	c.arrival = departure + m.latency + m.network(s.flight)
}

// operation returns one end's part in a channel's latest message.
func (m *machine) operation(c *channel, kind waits.Kind, s messages) waits.Operation {
	o := waits.Operation{Kind: kind, Started: true, Finished: true, Communicator: m.world, Peer: c.to.rank,
		Tag: c.tag, Number: c.count - 1, Bytes: rendezvousBytes}
	if kind == waits.Receive {
		o.Peer = c.from.rank
	}
	if s.protocol == eager {
		o.Bytes = eagerBytes
	}
	return o
}

// pack spends some time on a channel's next message, and sends it.
func (c *channel) pack(d time.Duration, s *site) {
	if d > 0 {
		c.from.spend(d, s.packing())
	}
	c.sent = c.from.now
	c.count++
}

// transmit passes one message from a blocking send to a blocking receive. Each is its rank's next call.
func (m *machine) transmit(c *channel, s messages, send, receive *site) {
	c.from.enter()
	c.pack(m.network(s.packing), send)
	c.to.enter()
	c.posted = c.to.now
	m.schedule(c, s)
	if s.protocol != eager {
		c.from.stay(c.arrival, send.waiting())
	}
	c.from.leave(send, m.operation(c, waits.Send, s))
	c.to.stay(c.arrival, receive.waiting())
	c.to.spend(m.network(s.transfer), receive.waiting())
	c.to.leave(receive, m.operation(c, waits.Receive, s))
}

// pattern has the channels on which each rank sends and receives in one exchange.
type pattern struct{ sends, receives [][]*channel }

// pattern returns the one with a name. If that is new, peers says to whom each rank sends. The tag of a message is
// its index there, and a negative rank stands for no message.
func (m *machine) pattern(name string, peers func(rank int) []int) *pattern {
	if p := m.patterns[name]; p != nil {
		return p
	}
	p := &pattern{make([][]*channel, len(m.leaders)), make([][]*channel, len(m.leaders))}
	for from, t := range m.leaders {
		for tag, to := range peers(from) {
			if to >= 0 {
				c := m.channel(t, m.leaders[to], tag)
				p.sends[from], p.receives[to] = append(p.sends[from], c), append(p.receives[to], c)
			}
		}
	}
	m.patterns[name] = p
	return p
}

// ring has each rank send to the one before it and the one after it.
func (m *machine) ring() *pattern {
	n := len(m.leaders)
	return m.pattern("ring", func(i int) []int { return []int{(i + 1) % n, (i + n - 1) % n} })
}

// gridWidth returns the length of the rows in which n ranks are about square.
func gridWidth(n int) int {
	width := 2
	for width*width < n && n%(2*width) == 0 {
		width *= 2
	}
	return width
}

// grid has each rank send to its four neighbours on a periodic grid.
func (m *machine) grid() *pattern {
	n := len(m.leaders)
	width := gridWidth(n)
	return m.pattern("grid", func(i int) []int {
		row := i - i%width
		return []int{row + (i+1)%width, row + (i+width-1)%width, (i + width) % n, (i + n - width) % n}
	})
}

// post has each rank call MPI_Irecv for all that it receives, and then MPI_Isend for all that it sends.
func (m *machine) post(p *pattern, calls string, s messages) {
	irecv, isend := m.site(calls, "MPI_Irecv"), m.site(calls, "MPI_Isend")
	for rank, t := range m.leaders {
		for _, c := range p.receives[rank] {
			c.posted, c.receiveRequest = t.now, t.newRequest()
			t.enter()
			t.leave(irecv, started(waits.Operation{Kind: waits.Receive, Started: true, Communicator: m.world,
				Peer: c.from.rank, Tag: c.tag}, c.receiveRequest))
		}
		left := m.network(s.packing)
		for i, c := range p.sends[rank] {
			share := left / time.Duration(len(p.sends[rank])-i)
			left -= share
			c.sendRequest = t.newRequest()
			t.enter()
			c.pack(share, isend)
			t.leave(isend, started(m.operation(c, waits.Send, s), c.sendRequest))
		}
	}
}

// waitall completes what was posted.
func (m *machine) waitall(p *pattern, calls string, s messages) {
	wait := m.site(calls, "MPI_Waitall")
	m.scheduleAll(p, s)
	for rank, t := range m.leaders {
		t.enter()
		m.await(p, rank, s, wait)
		m.operations = m.operations[:0]
		if t.recorder == nil {
			t.leave(wait) // the quick way, for the many runs that need no calls
			continue
		}
		for _, c := range p.receives[rank] {
			m.operations = append(m.operations, finished(m.operation(c, waits.Receive, s), c.receiveRequest))
		}
		for _, c := range p.sends[rank] {
			m.operations = append(m.operations, finished(m.operation(c, waits.Send, s), c.sendRequest))
		}
		t.leave(wait, m.operations...)
	}
}

func (m *machine) scheduleAll(p *pattern, s messages) {
	for _, channels := range p.sends {
		for _, c := range channels {
			m.schedule(c, s)
		}
	}
}

// await holds a rank until its part in an exchange is over.
func (m *machine) await(p *pattern, rank int, s messages, in *site) {
	t := m.leaders[rank]
	until := t.now
	for _, c := range p.receives[rank] {
		until = max(until, c.arrival)
	}
	if s.protocol != eager {
		for _, c := range p.sends[rank] {
			until = max(until, c.arrival)
		}
	}
	t.stay(until, in.waiting())
	if len(p.receives[rank]) > 0 {
		t.spend(m.network(s.transfer), in.waiting())
	}
}

// swap posts an exchange, and at once waits for it.
func (m *machine) swap(p *pattern, calls string, s messages) {
	m.post(p, calls, s)
	m.waitall(p, calls, s)
}

// shift has each rank send at most one message and receive at most one, in MPI_Sendrecv or, if it has only one of
// them, in MPI_Send or MPI_Recv.
func (m *machine) shift(p *pattern, calls string, s messages) {
	both, send, receive := m.site(calls, "MPI_Sendrecv"), m.site(calls, "MPI_Send"), m.site(calls, "MPI_Recv")
	siteOf := func(rank int) *site {
		switch {
		case len(p.receives[rank]) == 0:
			return send
		case len(p.sends[rank]) == 0:
			return receive
		}
		return both
	}
	for rank, t := range m.leaders {
		t.enter()
		for _, c := range p.receives[rank] {
			c.posted = t.now
		}
		for _, c := range p.sends[rank] {
			c.pack(m.network(s.packing), siteOf(rank))
		}
	}
	m.scheduleAll(p, s)
	for rank, t := range m.leaders {
		m.operations = m.operations[:0]
		for _, c := range p.sends[rank] {
			m.operations = append(m.operations, m.operation(c, waits.Send, s))
		}
		for _, c := range p.receives[rank] {
			m.operations = append(m.operations, m.operation(c, waits.Receive, s))
		}
		if len(m.operations) > 0 {
			m.await(p, rank, s, siteOf(rank))
			t.leave(siteOf(rank), m.operations...)
		}
	}
}

// exchange has ranks swap eager messages on a grid. They all set off when the last of a rank's has been packed.
func (m *machine) exchange(s messages) {
	const calls = "step;exchange"
	p := m.grid()
	m.post(p, calls, s)
	for _, channels := range p.sends {
		for _, c := range channels {
			c.sent = c.from.now
		}
	}
	m.waitall(p, calls, s)
}
