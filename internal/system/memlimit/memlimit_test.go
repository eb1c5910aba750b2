package memlimit

import (
	"math"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const megabyte = 1 << 20

func setLimit(t *testing.T, bytes int64) {
	before := limit
	limit = func() int64 { return bytes }
	t.Cleanup(func() { limit = before })
}

func TestWhatIsKeptCountsAndGarbageDoesNot(t *testing.T) {
	setLimit(t, 32*megabyte)
	var b Budget
	kept := make([][]byte, 1)
	for range 200 {
		require.NoError(t, b.Spend(1, megabyte))
		kept[0] = make([]byte, megabyte)
	}
	for b.Spend(1, megabyte) == nil && len(kept) < 200 {
		kept = append(kept, make([]byte, megabyte))
	}
	assert.InDelta(t, 32, len(kept), 9)
	require.ErrorIs(t, b.Spend(0, 0), ErrExceeded)
	require.ErrorIs(t, b.Err(), ErrExceeded)
	require.ErrorIs(t, Reserve(16, megabyte), ErrExceeded, "the limit is shared")
	require.NoError(t, Reserve(1, 100), "a small reader is not to blame")
	runtime.KeepAlive(kept)
}

func TestAProductCannotOverflow(t *testing.T) {
	assert.ErrorIs(t, Reserve(math.MaxInt, math.MaxInt), ErrExceeded)
}

func TestJSONCountsByItsValues(t *testing.T) {
	setLimit(t, 32*megabyte)
	var values []struct{ A int }
	require.NoError(t, new(Budget).Unmarshal([]byte(`[{"A":7}]`), &values))
	assert.Equal(t, 7, values[0].A)
	assert.ErrorIs(t, new(Budget).Unmarshal([]byte("["+strings.Repeat("{},", 1e5)+"{}]"), &values), ErrExceeded)
}
