package testprofile

import (
	"maps"
	"slices"

	"github.com/hpcimb/hpcimb/cct"
	"github.com/hpcimb/hpcimb/internal/journal"
)

// Some entries of a journal of counters.
const (
	readingEntry = 1
	placeEntry   = 4
)

// CounterEntry appends an entry to the thread's journal of counters, whose clock starts at [Epoch].
func (t *Thread) CounterEntry(kind uint64, numbers ...any) *Thread {
	if len(t.Journals) == 0 {
		t.Journals = []cct.Journal{{Stream: cct.CounterStream, Epoch: Epoch}}
	}
	t.Journals[0].Data = journal.Append(t.Journals[0].Data, kind, numbers...)
	return t
}

// Reading records the process's values at a tick, by the numbers that package counters gives their sources.
func (t *Thread) Reading(tick int, values map[int]int) *Thread {
	present, numbers := 0, []any{}
	for _, source := range slices.Sorted(maps.Keys(values)) {
		present, numbers = present|1<<source, append(numbers, values[source])
	}
	return t.CounterEntry(readingEntry, append([]any{tick * int(Period.Microseconds()), present}, numbers...)...)
}

// Ran records that the thread ran for some ticks since the last such record, and ended on a CPU of a NUMA node.
func (t *Thread) Ran(ticks, busy, cpu, node, migrations int) *Thread {
	tick := int(Period.Microseconds())
	return t.CounterEntry(placeEntry, ticks*tick, busy*tick, cpu+1, node+1, migrations)
}
