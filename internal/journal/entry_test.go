package journal

import (
	"bytes"
	"encoding/hex"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hpcimb/hpcimb/internal/store/codec"
)

type entry struct {
	kind   uint64
	fields string
}

func entriesOf(data []byte) (entries []entry, whole bool) {
	whole = Read(data, func(kind uint64, f *codec.Fields) bool {
		entries = append(entries, entry{kind, string(f.Rest())})
		return true
	})
	return entries, whole
}

func TestTheBytesAreAsSpecified(t *testing.T) {
	zeros := func(count int) codec.Raw { return make([]byte, count) }
	for head, data := range map[string][]byte{
		"2301ac02":   Append(nil, 2, 1, 300),
		"ee":         Append(nil, 14, zeros(14)),
		"1f0f":       Append(nil, 1, zeros(15)),
		"f00f":       Append(nil, 15),
		"ffc801ac02": Append(nil, 200, zeros(300)),
	} {
		assert.Equal(t, head, hex.EncodeToString(bytes.TrimRight(data, "\x00")))
	}
}

func TestACutJournalYieldsItsWholeEntries(t *testing.T) {
	all := []entry{{0, ""}, {3, "short"}, {200, "long enough for a size of its own"}}
	var data []byte
	ends := []int{0}
	for _, e := range all {
		data = Append(data, e.kind, codec.Raw(e.fields))
		ends = append(ends, len(data))
	}
	for size := range len(data) + 1 {
		entries, whole := entriesOf(data[:size])
		next, _ := slices.BinarySearch(ends, size+1)
		assert.True(t, slices.Equal(all[:next-1], entries), size)
		assert.Equal(t, slices.Contains(ends, size), whole, size)
	}
}

func TestReadingStopsAtNonsenseAndPassesOverWhatIsUnread(t *testing.T) {
	const refused = 2
	for name, c := range map[string]struct {
		second []byte
		want   []uint64
		whole  bool
	}{
		"further fields":  {Append(nil, 1, 8, "new"), []uint64{7, 8, 9}, true},
		"a missing field": {Append(nil, 1), []uint64{7, 0}, false},
		"a refusal":       {Append(nil, refused, 8), []uint64{7, 8}, false},
	} {
		var got []uint64
		whole := Read(slices.Concat(Append(nil, 1, 7), c.second, Append(nil, 1, 9)),
			func(kind uint64, f *codec.Fields) bool {
				got = append(got, f.Number())
				return kind != refused
			})
		assert.Equal(t, c.want, got, name)
		assert.Equal(t, c.whole, whole, name)
	}
}

func FuzzRead(f *testing.F) {
	f.Add(Append(Append(nil, 2, 1, 300), 99, "long enough for a size of its own"))
	f.Add([]byte{0xff, 1, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 1})
	f.Fuzz(func(t *testing.T, data []byte) {
		entries, _ := entriesOf(data)
		var written []byte
		for _, e := range entries {
			written = Append(written, e.kind, codec.Raw(e.fields))
		}
		require.LessOrEqual(t, len(written), len(data))
		again, whole := entriesOf(written)
		require.True(t, whole)
		require.Equal(t, entries, again)
	})
}
