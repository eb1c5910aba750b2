package regions

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/hpcimb/hpcimb/internal/journal"
	"github.com/hpcimb/hpcimb/internal/testkit/testprofile"
)

var sample = slices.Concat(
	journal.Append(nil, entryPath, 7, 0, "step"),
	journal.Append(nil, entryTotals, 7, 1, 50),
	journal.Append(nil, entryPath, 3, 7, "solve"),
	journal.Append(nil, entryTotals, 3, 4, 30),
	journal.Append(nil, entryFaults, 0, 0, 0, 1),
	journal.Append(nil, entryTotals, 7, 2, 90),
	journal.Append(nil, entryFaults, 5, 0, 0, 0))

func TestLaterTotalsReplaceEarlierOnes(t *testing.T) {
	r, whole := decode(sample)
	assert.True(t, whole)
	assert.Equal(t, []path{{parent: -1, name: "step", count: 2, nanoseconds: 90},
		{name: "solve", count: 4, nanoseconds: 30}}, r.paths)
	assert.EqualValues(t, [4]int64{strayCalls: 5}, r.faults)
	r, whole = decode(sample[:len(sample)-1])
	assert.False(t, whole)
	assert.EqualValues(t, [4]int64{openRegions: 1}, r.faults)
}

func FuzzCompact(f *testing.F) {
	f.Add(sample)
	f.Add(journal.Append(nil, entryPath, 1, 1, "its own parent"))
	f.Add(journal.Append(nil, entryTotals, 0, 1, 1))
	f.Fuzz(func(t *testing.T, data []byte) {
		r, whole := decode(data)
		again, wholeAgain := decode(Compact(data))
		assert.Equal(t, r, again)
		assert.Equal(t, whole, wholeAgain)
		again, wholeAgain = decode(r.encode())
		assert.True(t, wholeAgain)
		assert.Equal(t, r, again)
	})
}

func TestWhatALaterReleaseAddsIsPassedOver(t *testing.T) {
	assert.Equal(t, Compact(sample), Compact(testprofile.Extended(sample)))
}
