package wire_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/hpcimb/hpcimb/internal/store/codec"
	"github.com/hpcimb/hpcimb/internal/store/wire"
)

var regionJournal = codec.Append(nil, 1, 7, 0, "step", 2, 7, 1, 50, 1, 3, 7, "solve", 2, 3, 4, 30, 3, 0, 0, 0, 1, 2, 7,
	2, 90, 3, 5, 0, 0, 0)

func TestLaterTotalsOfRegionsReplaceEarlierOnes(t *testing.T) {
	r, whole := wire.ReadRegions(regionJournal)
	assert.True(t, whole)
	assert.Equal(t, []wire.RegionPath{{Parent: -1, Name: "step", Count: 2, Nanoseconds: 90},
		{Name: "solve", Count: 4, Nanoseconds: 30}}, r.Paths)
	assert.EqualValues(t, [4]int64{wire.StrayCalls: 5}, r.Faults)
	r, whole = wire.ReadRegions(regionJournal[:len(regionJournal)-1])
	assert.False(t, whole)
	assert.EqualValues(t, [4]int64{wire.OpenRegions: 1}, r.Faults)
}

func FuzzRegions(f *testing.F) {
	f.Add(regionJournal)
	f.Add(codec.Append(nil, 1, 1, 1, "its own parent"))
	f.Add(codec.Append(nil, 2, 0, 1, 1))
	f.Fuzz(func(t *testing.T, data []byte) {
		r, _ := wire.ReadRegions(data)
		again, whole := wire.ReadRegions(r.Journal())
		assert.True(t, whole)
		assert.Equal(t, r, again)
	})
}
