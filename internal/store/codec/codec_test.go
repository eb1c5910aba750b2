package codec_test

import (
	"math"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/hpcimb/hpcimb/cct"
	"github.com/hpcimb/hpcimb/internal/store/codec"
	"github.com/hpcimb/hpcimb/internal/testkit/testprofile"
	"github.com/hpcimb/hpcimb/metrics"
)

const period = 4 * time.Millisecond

var (
	keys = rapid.Custom(func(t *rapid.T) metrics.Key {
		return metrics.Key{Context: cct.ContextID(rapid.Uint32Max(math.MaxInt32-1).Draw(t, "context")),
			State: cct.State(rapid.IntRange(0, int(cct.NumStates)-1).Draw(t, "state"))}
	})
	periods = rapid.OneOf(rapid.Just(period),
		rapid.Map(rapid.Int64Min(1), func(n int64) time.Duration { return time.Duration(n) }))
	wholePeriods = rapid.Map(rapid.Int64Range(0, 1000), func(n int64) int64 { return n * int64(period) })

	// Two small values, and their bytes as docs/formats.md specifies them.
	smallRow = metrics.Row{Width: 4,
		Keys: []metrics.Key{{Context: 7, State: cct.InIO}, {Context: 6}, {Context: 8}, {Context: 8}},
		Values: []int64{int64(3 * period), 0, 1, 0, int64(2 * period), int64(2 * period), 2, 5, 9, 9, 1, 0,
			int64(300 * period), int64(300 * period), 300, 0}}
	smallRowBytes = []byte{4, 7, 1, 0x01, 0x10, 0x40, 0x00, 255, 2, 254, 253, 1, 6, 0, 1, 19, 0xac, 2, 0, 11, 0, 0}
	smallTrace    = []cct.Span{{End: 100, Context: 1}, {End: 100 + cct.Time(period), Context: 2, State: cct.WaitTeam},
		{End: 105 + cct.Time(period)}}
	smallTraceBytes = []byte{3, 100, 2, 0x80, 0, 0x49, 1, 0, 0, 11}
)

func TestTheBytesAreAsSpecified(t *testing.T) {
	assert.Equal(t, smallRowBytes, codec.AppendRow(nil, smallRow, period))
	assert.Equal(t, smallTraceBytes, codec.AppendTrace(nil, smallTrace, period))
}

func TestRowsRoundTrip(t *testing.T) {
	testprofile.Check(t, func(t *rapid.T) {
		period := periods.Draw(t, "period")
		row := metrics.Row{Width: rapid.IntRange(1, 5).Draw(t, "width"), Keys: []metrics.Key{}, Values: []int64{}}
		for _, key := range rapid.SliceOf(keys).Draw(t, "keys") {
			values := rapid.SliceOfN(rapid.OneOf(wholePeriods, rapid.Int64Min(0)), row.Width, row.Width).Draw(t,
				"values")
			copy(values, []int64{values[0], values[0], values[0] / int64(period)}[:rapid.IntRange(1, 3).Draw(t,
				"predictable")])
			row.Add(key, values...)
		}
		got, err := codec.Row(codec.AppendRow(nil, row, period), row.Width, period)
		require.NoError(t, err)
		require.Equal(t, row, got)
	})
}

func TestTracesRoundTrip(t *testing.T) {
	testprofile.Check(t, func(t *rapid.T) {
		period := periods.Draw(t, "period")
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
		"a huge context": {1, 0x80, 0x80, 0x80, 0x80, 0x80, 0x08, 1, 0, 0, 0},
		"a huge amount":  {1, 0, 1, 0, 0, 0x80, 0x80, 0x80, 0x80, 0x80, 0x80, 0x80, 0x80, 0x40},
	} {
		_, err := codec.Row(data, 4, period)
		assert.ErrorIs(t, err, codec.ErrMalformed, name)
	}
	for name, data := range map[string][]byte{
		"no spans":           {0, 0},
		"cut":                smallTraceBytes[:4],
		"too long":           {1, 0, 1, 0, 0},
		"an unknown context": {1, 0, 2, 0x80, 1},
		"an unknown state":   codec.AppendTrace(nil, []cct.Span{{State: cct.NumStates}}, period),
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
		if row, err := codec.Row(data, 4, period); err == nil {
			again, err := codec.Row(codec.AppendRow(nil, row, period), 4, period)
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

func BenchmarkRow(b *testing.B) {
	random, row := rand.New(rand.NewPCG(1, 1)), metrics.Row{Width: 3}
	for range 20000 {
		n := 1 + int64(10*random.ExpFloat64())
		row.Add(metrics.Key{Context: cct.ContextID(random.IntN(100000))}, n*int64(period), n*int64(period), n)
	}
	data := codec.AppendRow(nil, row, period)
	each(b, "encode", len(row.Keys), func() { data = codec.AppendRow(data[:0], row, period) })
	each(b, "decode", len(row.Keys), func() { _, _ = codec.Row(data, 3, period) })
	each(b, "decode and sort", len(row.Keys), func() {
		row.Keys, row.Values = row.Keys[:0], row.Values[:0]
		_ = codec.ExtendRow(&row, data, period)
		row.Sort()
	})
}

func BenchmarkTrace(b *testing.B) {
	random, spans := rand.New(rand.NewPCG(1, 1)), make([]cct.Span, codec.TraceBlock)
	for i := 1; i < len(spans); i++ {
		spans[i] = cct.Span{End: spans[i-1].End.Add(period * time.Duration(1+random.ExpFloat64())),
			Context: cct.ContextID(random.IntN(100000))}
	}
	data := codec.AppendTrace(nil, spans, period)
	each(b, "encode", len(spans), func() { data = codec.AppendTrace(data[:0], spans, period) })
	each(b, "decode", len(spans), func() { _, _ = codec.Trace(data, 100000, period) })
}

func each(b *testing.B, name string, entries int, work func()) {
	b.Run(name, func(b *testing.B) {
		for b.Loop() {
			work()
		}
		b.ReportMetric(float64(b.Elapsed())/float64(b.N*entries), "ns/entry")
	})
}
