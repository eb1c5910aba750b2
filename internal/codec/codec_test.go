package codec_test

import (
	"math"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/hpcimb/hpcimb/cct"
	"github.com/hpcimb/hpcimb/internal/codec"
	"github.com/hpcimb/hpcimb/internal/testprofile"
	"github.com/hpcimb/hpcimb/metrics"
)

const period = 4 * time.Millisecond

var (
	keys = rapid.Custom(func(t *rapid.T) metrics.Key {
		return metrics.Key{Context: cct.ContextID(rapid.Uint32Max(math.MaxInt32-1).Draw(t, "context")),
			State: cct.State(rapid.IntRange(0, int(cct.NumStates)-1).Draw(t, "state"))}
	})
	wholePeriods = rapid.Map(rapid.Int64Range(0, 1000), func(n int64) int64 { return n * int64(period) })

	// Two small values, and their bytes as docs/formats.md specifies them.
	smallRow = metrics.Row{Width: 2, Keys: []metrics.Key{{Context: 1, State: cct.InIO}, {Context: 1}},
		Values: []int64{int64(3 * period), 3, 0, 1}}
	smallRowBytes   = []byte{2, 66, 1, 6, 0, 7, 3}
	smallTrace      = []cct.Span{{End: 100, Context: 1}, {End: 100 + cct.Time(period), Context: 2, State: cct.WaitTeam}}
	smallTraceBytes = []byte{2, 100, 32, 73, 2}
)

func TestTheBytesAreAsSpecified(t *testing.T) {
	assert.Equal(t, smallRowBytes, codec.AppendRow(nil, smallRow, period))
	assert.Equal(t, smallTraceBytes, codec.AppendTrace(nil, smallTrace, period))
}

func TestRowsRoundTrip(t *testing.T) {
	testprofile.Check(t, func(t *rapid.T) {
		row := metrics.Row{Width: rapid.IntRange(1, 5).Draw(t, "width"), Keys: []metrics.Key{}, Values: []int64{}}
		for _, key := range rapid.SliceOf(keys).Draw(t, "keys") {
			row.Add(key, rapid.SliceOfN(rapid.OneOf(wholePeriods, rapid.Int64Min(0)), row.Width, row.Width).Draw(t, "values")...)
		}
		got, err := codec.Row(codec.AppendRow(nil, row, period), row.Width, period)
		require.NoError(t, err)
		require.Equal(t, row, got)
	})
}

func TestTracesRoundTrip(t *testing.T) {
	testprofile.Check(t, func(t *rapid.T) {
		var spans []cct.Span
		at := cct.Time(rapid.Int64Range(-1<<62, 1<<62).Draw(t, "start"))
		for _, key := range rapid.SliceOfN(keys, 1, 50).Draw(t, "keys") {
			at += cct.Time(rapid.OneOf(wholePeriods, rapid.Int64Range(0, 1<<50)).Draw(t, "length"))
			spans = append(spans, cct.Span{End: at, Context: key.Context, State: key.State})
		}
		got, err := codec.Trace(codec.AppendTrace(nil, spans, period), math.MaxInt32, period)
		require.NoError(t, err)
		require.Equal(t, spans, got)
	})
}

func TestMalformedBytes(t *testing.T) {
	for name, data := range map[string][]byte{
		"nothing":        nil,
		"cut":            smallRowBytes[:6],
		"too long":       {0, 0},
		"a huge count":   {0xff, 0xff, 0xff, 0xff, 0x0f},
		"a huge context": {1, 0x80, 0x80, 0x80, 0x80, 0x80, 0x08, 0, 0},
		"a huge amount":  {1, 0, 0x80, 0x80, 0x80, 0x80, 0x80, 0x80, 0x80, 0x80, 0x40, 0},
	} {
		_, err := codec.Row(data, 2, period)
		assert.ErrorIs(t, err, codec.ErrMalformed, name)
	}
	for name, data := range map[string][]byte{
		"no spans":           {0, 0},
		"cut":                smallTraceBytes[:4],
		"too long":           {1, 0, 0, 0},
		"an unknown context": {1, 0, 3 << 5},
		"an unknown state":   {1, 0, 31},
		"too many spans":     codec.AppendTrace(nil, make([]cct.Span, codec.TraceBlock+1), period),
	} {
		_, err := codec.Trace(data, 3, period)
		assert.ErrorIs(t, err, codec.ErrMalformed, name)
	}
}

// FuzzDecode checks that whatever decodes is a value that can be encoded.
func FuzzDecode(f *testing.F) {
	f.Add(smallRowBytes)
	f.Add(smallTraceBytes)
	f.Fuzz(func(t *testing.T, data []byte) {
		if row, err := codec.Row(data, 2, period); err == nil {
			again, err := codec.Row(codec.AppendRow(nil, row, period), 2, period)
			require.NoError(t, err)
			require.Equal(t, row, again)
		}
		if spans, err := codec.Trace(data, 1000, period); err == nil {
			again, err := codec.Trace(codec.AppendTrace(nil, spans, period), 1000, period)
			require.NoError(t, err)
			require.Equal(t, spans, again)
		}
	})
}
