package testprofile

import (
	"math"
	"math/bits"

	"github.com/hpcimb/hpcimb/cct"
	"github.com/hpcimb/hpcimb/internal/journal"
)

// The entries of a journal of values, as package values numbers them.
const (
	valueName = iota + 1
	valueTotals
	valueBatch
	valueMark
)

// recordedValues is what a thread has recorded so far.
type recordedValues struct {
	now    cct.Time
	byName map[string]*valueSums
}

type valueSums struct {
	number, records      int
	min, max, sum, batch float64
}

// valueEntry appends to the thread's journal of values.
func (t *Thread) valueEntry(kind uint64, fields ...any) {
	for i, j := range t.Journals {
		if j.Stream == cct.ValueStream {
			t.Journals[i].Data = journal.Append(j.Data, kind, fields...)
			return
		}
	}
	t.Journals = append(t.Journals,
		cct.Journal{Stream: cct.ValueStream, Epoch: Epoch, Data: journal.Append(nil, kind, fields...)})
}

func (t *Thread) sinceLastEntry() int64 {
	before := max(t.values.now, Epoch)
	t.values.now = t.End
	return int64(t.End - before)
}

// Value records a finite value now, as hpcimb_value does. Each record is a batch of its own.
func (t *Thread) Value(name string, value float64) *Thread {
	float := func(v float64) uint64 { return bits.ReverseBytes64(math.Float64bits(v)) }
	if t.values.byName == nil {
		t.values.byName = map[string]*valueSums{}
	}
	y := t.values.byName[name]
	if y == nil {
		y = &valueSums{number: len(t.values.byName), min: value, max: value}
		t.values.byName[name] = y
		t.valueEntry(valueName, y.number, name)
	}
	t.valueEntry(valueBatch, y.number, t.sinceLastEntry(), min(y.records, 1), float(y.batch))
	y.records, y.min, y.max, y.sum, y.batch = y.records+1, min(y.min, value), max(y.max, value), y.sum+value, value
	t.valueEntry(valueTotals, y.number, y.records, 0, float(y.min), float(y.max), float(y.sum), float(value))
	return t
}

// Step marks the end of a step now, as hpcimb_step does.
func (t *Thread) Step() *Thread { return t.Steps(1) }

// Steps marks the end of several, as the agent does late in a long run.
func (t *Thread) Steps(count int) *Thread {
	t.valueEntry(valueMark, count, t.sinceLastEntry())
	return t
}
