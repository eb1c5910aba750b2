// Package perfring watches a tree of processes through Linux's perf events: samples
// of running threads, context switches, and the coming and going of code.
package perfring

import (
	"bytes"
	"encoding/binary"
)

// Kind is the type of a record, as the kernel numbers it.
type Kind uint32

// The kinds of record that are passed on.
const (
	Map    Kind = 1 // code was mapped
	Lost   Kind = 2
	Exec   Kind = 3
	Exit   Kind = 4
	Fork   Kind = 7 // of a thread or a process
	Sample Kind = 9
	Switch Kind = 14
)

// stackWords is how much of the top of the stack a sample holds: enough for the return address in a prologue.
const stackWords = 8

// Record is one event. Only the fields of its Kind are set.
type Record struct {
	Kind     Kind
	Time     int64 // in ns of the monotonic clock
	PID, TID int

	Parent         int    // Fork: the process that did it
	Count          uint64 // Lost
	Out, Preempted bool   // Switch

	Path                  string // Map
	Start, Length, Offset uint64

	Chain       []uint64 // Sample: the instruction, and the return addresses that frame pointers lead to
	BP, SP, R14 uint64
	Stack       []uint64 // the words from SP on
}

var order = binary.LittleEndian

// words reads 64-bit fields, and zeros past their end.
type words []byte

func (w *words) next() uint64 {
	if len(*w) < 8 {
		return 0
	}
	value := order.Uint64(*w)
	*w = (*w)[8:]
	return value
}

func (w *words) list(count uint64) []uint64 {
	values := make([]uint64, min(count, uint64(len(*w)/8)))
	for i := range values {
		values[i] = w.next()
	}
	return values
}

func (w *words) pair() (low, high int) {
	value := w.next()
	return int(uint32(value)), int(value >> 32)
}

// parse decodes a record with its header, and reports whether it is of interest.
func parse(data []byte) (Record, bool) {
	const headerSize, identitySize = 8, 16
	const execOrOut, preempted = 1 << 13, 1 << 14
	if len(data) < headerSize+identitySize {
		return Record{}, false
	}
	r, flags, body := Record{Kind: Kind(order.Uint32(data))}, order.Uint16(data[4:]), words(data[headerSize:])
	if r.Kind == Sample {
		r.parseSample(body)
		return r, len(r.Chain) > 0
	}
	identity := body[len(body)-identitySize:]
	r.PID, r.TID = identity.pair()
	r.Time = int64(identity.next())
	switch r.Kind {
	case Switch:
		r.Out, r.Preempted = flags&execOrOut != 0, flags&preempted != 0
	case Map:
		r.PID, r.TID = body.pair()
		r.Start, r.Length, r.Offset = body.next(), body.next(), body.next()
		path, _, _ := bytes.Cut(body, []byte{0})
		r.Path = string(path)
	case Fork, Exit:
		r.PID, r.Parent = body.pair()
		r.TID, _ = body.pair()
	case Lost:
		body.next()
		r.Count = body.next()
	case Exec: // or else only a new name
		return r, flags&execOrOut != 0
	default:
		return r, false
	}
	return r, true
}

func (r *Record) parseSample(body words) {
	r.PID, r.TID = body.pair()
	r.Time = int64(body.next())
	r.Chain = body.list(body.next())
	if len(r.Chain) > 0 {
		r.Chain = r.Chain[1:] // the mark of user mode
	}
	if body.next() != 0 {
		r.BP, r.SP, r.R14 = body.next(), body.next(), body.next()
	}
	r.Stack = body.list(body.next() / 8)
	r.Stack = r.Stack[:min(uint64(len(r.Stack)), body.next()/8)]
}
