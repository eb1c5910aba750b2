package waits

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestOnlyAProvisionalEntryThatComesLastHolds(t *testing.T) {
	entry := func(kind byte, fields ...byte) []byte {
		require.Less(t, len(fields), 15)
		return append([]byte{kind<<4 | byte(len(fields))}, fields...)
	}
	window := entry(entryWindow, 1, 10, 0)
	endsAt := func(time byte) []byte { return entry(entryProvisional, entry(entryWindowEnd, time)...) }
	for _, c := range []struct {
		name    string
		entries [][]byte
		to      int
	}{
		{"alone", [][]byte{endsAt(50)}, 50},
		{"renewed", [][]byte{endsAt(50), endsAt(70)}, 70},
		{"overtaken", [][]byte{endsAt(50), entry(entryWindowEnd, 30)}, 30},
		{"withdrawn", [][]byte{endsAt(50), entry(entryProvisional)}, 11},
		{"within another", [][]byte{entry(entryProvisional, endsAt(50)...)}, 11},
	} {
		thread, whole := Decode(storedJournal(slices.Concat(window, slices.Concat(c.entries...))))
		assert.True(t, whole, c.name)
		require.Len(t, thread.Windows, 1, c.name)
		assert.EqualValues(t, c.to, thread.Windows[0].To-storedEpoch, c.name)
	}
}
