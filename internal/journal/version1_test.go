package journal

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hpcimb/hpcimb/cct"
	"github.com/hpcimb/hpcimb/internal/store/codec"
)

// migrated takes the journals of one process.
func migrated(stream cct.Stream, old ...[]byte) (data [][]byte) {
	var journals []*cct.Journal
	for _, d := range old {
		journals = append(journals, &cct.Journal{Stream: stream, Data: d})
	}
	MigrateVersion1(journals)
	for _, j := range journals {
		data = append(data, j.Data)
	}
	return data
}

func TestEntriesOfVersion1KeepTheirFields(t *testing.T) {
	old := codec.Append(nil, 1, 500, 0b101, 7, 300, 2, 14, 13)
	assert.Equal(t, Append(Append(nil, 1, 500, 0b101, 7, 300), 2, 14, 13), migrated(cct.CounterStream, old)[0])
}

func TestDamageOfVersion1StaysDamage(t *testing.T) {
	sound := codec.Append(nil, 4, 1, 20)
	entries, whole := entriesOf(migrated(cct.ValueStream, codec.Append(slices.Clone(sound), 99, 4, 1, 20))[0])
	assert.Equal(t, []entry{{4, string(sound[1:])}}, entries, "an unknown kind")
	assert.False(t, whole)
	entries, _ = entriesOf(migrated(cct.ValueStream, codec.Append(slices.Clone(sound), 4, 1))[0])
	assert.Equal(t, []entry{{4, string(sound[1:])}, {4, "\x01"}}, entries, "a cut entry still lacks its field")
}

func TestALogOfTasksIsJoinedAcrossJournals(t *testing.T) {
	const far = 1 << 60 // which takes an entry beyond the short head
	log := codec.Append(nil, 0, 0, 0, 5, 300, 10, far, 1, far)
	framed := Append(Append(nil, 0, 0, 0, 5, 300), 10, far, 1, far)
	member := codec.Append(nil, taskLogPart, 9, 1, 0, log[:5])
	opener := codec.Append(nil, taskLogPart, 9, 1, 5, log[5:], taskLogEnd, 9, 1, 77, len(log))
	assert.Equal(t, [][]byte{
		Append(nil, taskLogPart, 9, 1, 0, framed),
		Append(Append(nil, taskLogPart, 9, 1, len(framed), ""), taskLogEnd, 9, 1, 77, len(framed)),
	}, migrated(cct.TaskStream, member, opener))
	assert.Equal(t, Append(Append(nil, taskLogPart, 9, 1, 0, ""), taskLogEnd, 9, 1, 77, 1),
		migrated(cct.TaskStream, opener)[0], "without its first part it is shorter than its end says")
}

func TestStoredJournalsSayWhichFormTheyHave(t *testing.T) {
	heap := cct.Heap{Process: 2, Program: "app", Ending: cct.Exited, Period: 512, PeakTime: 99,
		Uses: []cct.HeapUse{{Context: 4, Sums: [...]cct.Estimate{{Bytes: 9, Error: 1}, {Bytes: 5}, {Bytes: 3}}}}}
	var want cct.Journals
	AddHeap(&want, heap)
	oldHeap := codec.Append(nil, int(cct.MemoryStream), 2, 1, 0, codec.Append(nil, "app", 1, 512, 99, 9, 1, 5, 0, 3, 0))
	site := codec.Append(nil, 2, firstHeapSite, 4, "", 0, 0)
	present := codec.AppendJournals(nil, &want)
	for _, data := range [][]byte{slices.Concat([]byte{1}, oldHeap, site), present} {
		got, err := Decode(data, 5)
		require.NoError(t, err)
		assert.Equal(t, &want, got)
	}
	_, err := Decode(slices.Concat([]byte{2}, oldHeap, present[1:]), 5)
	assert.ErrorIs(t, err, codec.ErrMalformed, "both forms in one rank")
}

// Outside the logs of tasks and the heap, taking the sizes out again must give back what was there.
func FuzzMigrateVersion1(f *testing.F) {
	f.Add(uint8(cct.CounterStream), codec.Append(nil, 1, 500, 0b101, 7, 300, 2, 14, 13), []byte{9})
	f.Add(uint8(cct.RegionStream), codec.Append(nil, 1, 1, 0, "step", 2, 1, 4, 50), []byte{3, 0, 0})
	f.Add(uint8(cct.MemoryStream), codec.Append(nil, "app", 1, 512, 99, 9, 1, 5, 0, 3, 0), []byte{})
	f.Add(uint8(cct.TaskStream), codec.Append(nil, 0, 50, 1, 9, 0, 0, []byte{12, 1, 1, 1, 2}),
		codec.Append(nil, 1, 9, 0, 5, []byte{3, 0, 0}, 2, 9, 0, 50, 8, 3, 9, 0, 100, 1, 0))
	f.Fuzz(func(t *testing.T, stream uint8, first, second []byte) {
		data := migrated(cct.Stream(stream), first, second)
		require.LessOrEqual(t, len(data[0])+len(data[1]), 3*(len(first)+len(second)+1))
		if cct.Stream(stream) == cct.TaskStream || cct.Stream(stream) == cct.MemoryStream {
			return
		}
		entries, whole := entriesOf(data[0])
		rest := codec.NewFields(first)
		for _, e := range entries {
			require.Equal(t, e.kind, rest.Number())
			require.Equal(t, e.fields, string(rest.Rest()[:len(e.fields)]))
			rest.Skip(len(e.fields))
		}
		require.Equal(t, whole, !rest.More())
	})
}
