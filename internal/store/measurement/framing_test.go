package measurement

import (
	"encoding/hex"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hpcimb/hpcimb/internal/store/codec"
)

// twoChunks holds the records 1 and 2, and then 3. It also returns where the first chunk ends.
func twoChunks() (data []byte, boundary int) {
	var b Builder
	b.Record(1, "run", 300)
	b.Record(2)
	boundary = len(b.Flush())
	b.Record(3, true, []byte{1, 2})
	return b.Flush(), boundary
}

func kindsOf(data []byte) (kinds []Kind, err error) {
	file, err := openRecords(data)
	if err != nil {
		return nil, err
	}
	for kind, _, ok := file.next(); ok; kind, _, ok = file.next() {
		kinds = append(kinds, kind)
	}
	return kinds, file.err
}

func TestTheBytesAreAsSpecified(t *testing.T) {
	var b Builder
	b.Record(LossesRecord, 1, 300)
	assert.Equal(t, hex.EncodeToString([]byte("HPCIMB-M"))+"02000000"+"05000000"+"66a7fd25"+"080301ac02",
		hex.EncodeToString(b.Flush()))
}

func TestACutFileYieldsItsWholeChunks(t *testing.T) {
	data, boundary := twoChunks()
	for size := range len(data) + 1 {
		var want []Kind
		if size == len(data) {
			want = []Kind{1, 2, 3}
		} else if size >= boundary {
			want = []Kind{1, 2}
		}
		kinds, err := kindsOf(data[:size])
		assert.Equal(t, want, kinds, size)
		if size == headerSize || size == boundary || size == len(data) {
			assert.NoError(t, err, size)
		} else {
			assert.ErrorIs(t, err, codec.ErrCut, size)
		}
	}
}

func TestEveryFlippedBitIsFound(t *testing.T) {
	data, boundary := twoChunks()
	for bit := range 8 * len(data) {
		damaged := slices.Clone(data)
		damaged[bit/8] ^= 1 << (bit % 8)
		var want []Kind
		if bit/8 >= boundary {
			want = []Kind{1, 2}
		}
		kinds, err := kindsOf(damaged)
		assert.Error(t, err, bit)
		assert.Equal(t, want, kinds, bit)
	}
}

func TestZerosAfterACrashAreNoChunks(t *testing.T) {
	data, _ := twoChunks()
	kinds, err := kindsOf(append(data, make([]byte, 64)...))
	assert.Len(t, kinds, 3)
	assert.ErrorIs(t, err, codec.ErrCorrupt)
}

func FuzzRecords(f *testing.F) {
	file, _ := twoChunks()
	f.Add(file)
	f.Add([]byte{1, 2, 3, 4, 5, 0})
	f.Add([]byte{1, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 1})
	f.Fuzz(func(t *testing.T, data []byte) {
		var b Builder
		b.Records(data)
		for _, contents := range [][]byte{data, b.Flush()} {
			kinds, err := kindsOf(contents)
			require.LessOrEqual(t, 2*len(kinds), len(data))
			more, errMore := kindsOf(append(slices.Clone(contents), 0))
			if err == nil {
				require.Equal(t, kinds, more)
				require.ErrorIs(t, errMore, codec.ErrCut)
			}
		}
	})
}
