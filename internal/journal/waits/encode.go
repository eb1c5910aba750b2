package waits

import (
	"encoding/binary"

	"github.com/hpcimb/hpcimb/cct"
	"github.com/hpcimb/hpcimb/internal/journal"
	"github.com/hpcimb/hpcimb/internal/store/codec"
)

// Encode returns the journal of a thread, to the nanosecond. Its times must be in order, and none may precede the
// epoch. A last window whose To is 0 ends the thread, whatever Ended says.
func Encode(t Thread, epoch cct.Time) (data []byte) {
	ended := t.Ended
	for _, w := range t.Windows {
		const unit = 1
		start := max(w.From, epoch)
		data = journal.Append(data, entryWindow, unit, uint64(start-epoch), w.From == 0)
		e := windowEncoder{now: start}
		for _, c := range w.Calls {
			e.addCall(c)
		}
		data = journal.Append(data, entryCalls, len(w.Calls), codec.Raw(e.data))
		if w.To == 0 {
			ended = true
		} else {
			data = journal.Append(data, entryWindowEnd, uint64(w.To-epoch))
		}
	}
	for _, s := range t.Totals {
		data = journal.Append(data, entryTotal, uint64(s.Function), s.Site, s.Communicator, s.Calls, s.Bytes)
	}
	for _, c := range t.Communicators {
		data = journal.Append(data, entryCommunicator, c.ID, c.Size, c.Rank, c.Name)
	}
	if n := t.NotUnderstood; n != (NotUnderstood{}) {
		data = journal.Append(data, entryNotUnderstood, n.Calls, n.Communicators, n.Requests)
	}
	if ended {
		data = journal.Append(data, entryEnd)
	}
	return data
}

type windowEncoder struct {
	data                      []byte
	now                       cct.Time
	request                   uint64
	callSlots, operationSlots slotWriter
}

// slotWriter gives a slot to each key, while there are any.
type slotWriter struct {
	slotTable
	indices map[slot]int
}

func (w *slotWriter) choose(key slot) *slot {
	index, known := w.indices[key]
	switch {
	case known:
	case len(w.slots) == maxSlots:
		index = w.used
	default:
		if w.indices == nil {
			w.indices = map[slot]int{}
		}
		index = len(w.slots)
		w.indices[key] = index
		w.slots = append(w.slots, w.lastUsed())
	}
	w.used = index
	return &w.slots[index]
}

// append writes how the chosen slot's prediction differs from the fields.
func (w *slotWriter) append(to []byte, fields slot) []byte {
	predicted := &w.slots[w.used]
	if *predicted == fields {
		return binary.AppendUvarint(to, uint64(w.used)<<1)
	}
	to = binary.AppendUvarint(to, uint64(w.used)<<1|1)
	mask := len(to)
	to = append(to, 0)
	for i := range fields {
		if difference := int64(fields[i] - predicted[i]); difference != 0 {
			to[mask] |= 1 << i
			to = binary.AppendVarint(to, difference)
		}
	}
	*predicted = fields
	return to
}

func (e *windowEncoder) addCall(c Call) {
	fields := slot{fieldFunction: uint64(c.Function), fieldSite: c.Site, fieldOperations: uint64(len(c.Operations))}
	s := e.callSlots.choose(fields)
	s[fieldNoCoreBefore], s[fieldNoCore] = 0, 0
	fields[fieldNoCoreBefore], fields[fieldNoCore] = uint64(c.NoCoreBefore), uint64(c.NoCore)
	e.data = e.callSlots.append(e.data, fields)
	e.data = binary.AppendUvarint(e.data, uint64(c.Entry-e.now))
	e.data = binary.AppendUvarint(e.data, uint64(c.Exit-c.Entry))
	e.now = c.Exit
	for _, o := range c.Operations {
		e.addOperation(o)
	}
}

func (e *windowEncoder) addOperation(o Operation) {
	fields := slot{
		fieldForm: uint64(o.Kind) * formKind, fieldCommunicator: o.Communicator, fieldPeer: uint64(o.Peer),
		fieldMembers: uint64(o.Members), fieldTag: uint64(o.Tag),
	}
	if o.Started {
		fields[fieldForm] |= formStarted
	}
	if o.Finished {
		fields[fieldForm] |= formFinished
	}
	e.operationSlots.choose(fields)[fieldNumber]++
	fields[fieldNumber], fields[fieldBytes] = o.Number, uint64(o.Bytes)
	if o.Started != o.Finished {
		fields[fieldRequest] = o.Request - e.request
	}
	if o.Started && !o.Finished {
		e.request = o.Request
	}
	e.data = e.operationSlots.append(e.data, fields)
}
