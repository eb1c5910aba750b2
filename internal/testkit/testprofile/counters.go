package testprofile

import (
	"maps"
	"slices"

	"github.com/hpcimb/hpcimb/cct"
	"github.com/hpcimb/hpcimb/internal/store/codec"
)

// CounterEntry appends numbers to the thread's journal of counters, whose clock starts at [Epoch].
func (t *Thread) CounterEntry(numbers ...any) *Thread {
	if len(t.Journals) == 0 {
		t.Journals = []cct.Journal{{Stream: cct.CounterStream, Epoch: Epoch}}
	}
	t.Journals[0].Data = codec.Append(t.Journals[0].Data, numbers...)
	return t
}

// Reading records the process's values at a tick, by the numbers that docs/formats.md gives their sources.
func (t *Thread) Reading(tick int, values map[int]int) *Thread {
	present, numbers := 0, []any{}
	for _, source := range slices.Sorted(maps.Keys(values)) {
		present, numbers = present|1<<source, append(numbers, values[source])
	}
	return t.CounterEntry(1, tick*int(Period.Microseconds()), present).CounterEntry(numbers...)
}

// Stay records that the thread ran for some ticks since its last stay, and ended on a CPU of a NUMA node.
func (t *Thread) Stay(ticks, busy, cpu, node, migrations int) *Thread {
	tick := int(Period.Microseconds())
	return t.CounterEntry(4, ticks*tick, busy*tick, cpu+1, node+1, migrations)
}
