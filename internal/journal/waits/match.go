package waits

import (
	"cmp"
	"math"
	"slices"
)

// fate says what became of the other ends of an operation.
type fate uint8

const (
	lost    fate = iota // one was not recorded
	matched             // all have started in the window
	early               // one started before the window
	late                // one starts after it
)

// collective is one collective operation.
type collective struct {
	members []int32 // the operations of those that are in the window
	whole   bool    // all its members have started in the window
	joins   collectiveJoins
}

// matcher groups a window's operations by channel and number.
type matcher struct {
	*window
	// linked has the pairs of clocks between which a message was matched.
	linked map[[2]int]bool
	// numbers has, for each channel, the least and greatest number of a matched operation.
	numbers []numberRange
	// complete says whether all ranks of the job have recorded at the window's start, and at its end.
	complete edges
}

type numberRange struct {
	first, last uint64
	any         bool
}

type edges struct{ start, end bool }

// match gives each operation its partner and its fate.
func (w *window) match() {
	m := matcher{window: w, linked: map[[2]int]bool{}, numbers: make([]numberRange, len(w.channels))}
	whole := len(w.survey.ranks) >= w.survey.data.Run().Ranks
	m.complete = edges{whole, whole}
	for _, r := range w.survey.ranks {
		m.complete = m.complete.and(w.recordedAt(r.number))
	}
	channels := w.byChannel()
	for id, operations := range channels {
		for len(operations) > 0 {
			same := 1
			for same < len(operations) && w.operations[operations[same]].number == w.operations[operations[0]].number {
				same++
			}
			m.matchGroup(id, operations[:same:same])
			operations = operations[same:]
		}
	}
	for id, operations := range channels {
		m.explainMissing(id, operations)
	}
	w.channelIDs, w.started, w.finished = nil, nil, nil
}

// byChannel returns the operations of each channel, in the order of their numbers.
func (w *window) byChannel() [][]int32 {
	counts := make([]int, len(w.channels))
	for _, o := range w.operations {
		counts[o.channel]++
	}
	channels, memory := make([][]int32, len(w.channels)), make([]int32, len(w.operations))
	for id, count := range counts {
		channels[id], memory = memory[:0:count], memory[count:]
	}
	for i, o := range w.operations {
		channels[o.channel] = append(channels[o.channel], int32(i))
	}
	for _, operations := range channels {
		w.sortByNumber(operations)
	}
	return channels
}

// sortByNumber keeps the order of equals. Numbers are nearly always consecutive, and can then be counted.
func (w *window) sortByNumber(operations []int32) {
	least, most := uint64(math.MaxUint64), uint64(0)
	for _, i := range operations {
		least, most = min(least, w.operations[i].number), max(most, w.operations[i].number)
	}
	if len(operations) == 0 || most-least >= uint64(len(operations)) {
		slices.SortStableFunc(operations, func(a, b int32) int {
			return cmp.Compare(w.operations[a].number, w.operations[b].number)
		})
		return
	}
	next := make([]int32, most-least+2) // for each number, the place of its next operation
	for _, i := range operations {
		next[w.operations[i].number-least+1]++
	}
	for n := 1; n < len(next); n++ {
		next[n] += next[n-1]
	}
	for _, i := range slices.Clone(operations) {
		place := &next[w.operations[i].number-least]
		operations[*place] = i
		*place++
	}
}

// matchGroup takes the operations with one channel and number.
func (m *matcher) matchGroup(id int, group []int32) {
	var found bool
	switch m.channels[id].class {
	case messages:
		found = m.matchMessage(group)
	case collectives:
		found = m.matchCollective(group)
	default:
	}
	if numbers := &m.numbers[id]; found {
		numbers.last = m.operations[group[0]].number
		if !numbers.any {
			numbers.first, numbers.any = numbers.last, true
		}
	}
}

// matchMessage pairs a send with its receive and its probes. Any second send or receive stays without a partner.
func (m *matcher) matchMessage(group []int32) (found bool) {
	at := slices.IndexFunc(group, func(i int32) bool { return m.operations[i].kind.sends() })
	if at < 0 {
		return false
	}
	send := &m.operations[group[at]]
	for _, i := range group {
		o := &m.operations[i]
		if o.kind.sends() || o.kind == Receive && send.partner != none {
			continue
		}
		o.partner, o.fate, found = group[at], matched, true
		if o.kind == Receive {
			send.partner, send.fate = i, matched
		}
		if a, b := m.clockOf(send.someEvent()), m.clockOf(o.someEvent()); a != b {
			m.linked[[2]int{min(a, b), max(a, b)}] = true
		}
	}
	return found
}

func (m *matcher) matchCollective(group []int32) (found bool) {
	c := collective{members: group, whole: true}
	for _, i := range group {
		o := &m.operations[i]
		o.partner = int32(len(m.collectives))
		if int(o.members) == len(group) {
			o.fate, found = matched, true
		}
		c.whole = c.whole && o.fate == matched && o.start != none
	}
	m.collectives = append(m.collectives, c)
	return found
}

// explainMissing tells, among a channel's operations without all their partners, those whose partners lie beyond an
// edge of the window. The partners must have been recording at that edge, and no operation nearer to it is matched.
func (m *matcher) explainMissing(id int, operations []int32) {
	if !slices.ContainsFunc(operations, func(i int32) bool { return m.operations[i].fate == lost }) {
		return
	}
	numbers := m.numbers[id]
	open := edges{m.OpenStart, m.OpenEnd}.and(m.partnersRecordedAt(id, operations))
	for _, i := range operations {
		o := &m.operations[i]
		before, after := o.number < numbers.first, o.number > numbers.last
		if !numbers.any {
			after = !open.start || m.nearerEnd(o.someEvent())
			before = !after || !open.end
		}
		switch {
		case o.fate != lost:
		case before && open.start:
			o.fate = early
		case after && open.end:
			o.fate = late
		}
	}
}

// nearerEnd reports whether an event exits in the later half of the window.
func (m *matcher) nearerEnd(event int32) bool {
	exit := m.survey.offsets[m.clockOf(event)].toFirst(m.Events[event].Exit)
	return m.to.Sub(exit) < exit.Sub(m.from)
}

// partnersRecordedAt says at which edges all the ranks of a channel were recording. For ranks with different clocks
// only a match shows that their windows overlap at all.
func (m *matcher) partnersRecordedAt(id int, operations []int32) edges {
	c := m.channels[id]
	if c.class == messages {
		sender, receiver := m.survey.rank(int(c.sender)), m.survey.rank(int(c.receiver))
		if sender == nil || receiver == nil {
			return edges{}
		}
		if a, b := sender.clock, receiver.clock; a != b && !m.linked[[2]int{min(a, b), max(a, b)}] {
			return edges{}
		}
		return m.recordedAt(sender.number).and(m.recordedAt(receiver.number))
	}
	recorded, members := edges{true, true}, map[int]bool{}
	for _, i := range operations {
		if rank := m.rankOf(m.operations[i].someEvent()); !members[rank] {
			members[rank] = true
			recorded = recorded.and(m.recordedAt(rank))
		}
	}
	switch {
	case m.numbers[id].any:
		return recorded
	case len(m.survey.clocks) > 1 && len(m.linked) == 0:
		return edges{}
	}
	return m.complete
}

func (w *window) recordedAt(number int) edges {
	rank := w.survey.rank(number)
	if w.without[rank.clock] {
		return edges{}
	}
	until := rank.until
	if w.survey.offsets != nil {
		until = w.survey.offsets[rank.clock].toFirst(until)
	}
	return edges{until > w.from, until >= w.to && !w.damaged[number]}
}

func (e edges) and(f edges) edges { return edges{e.start && f.start, e.end && f.end} }
