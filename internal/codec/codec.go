// Package codec turns rows and traces into bytes and back, for the database
// and for the merge's scratch file. docs/formats.md describes the encodings.
package codec

import (
	"encoding/binary"
	"errors"
	"math/bits"
	"time"

	"github.com/hpcimb/hpcimb/cct"
	"github.com/hpcimb/hpcimb/internal/wire"
	"github.com/hpcimb/hpcimb/metrics"
)

// TraceBlock is the most spans in one block of a trace. An analysis holds one
// block of every worker in memory: at 8,192 workers, 256 MiB.
const TraceBlock = 2048

const (
	stateBits = 5
	keys      = 1 << (32 + stateBits) // a packed context and state is below this
)

// ErrMalformed reports bytes that no encoder wrote.
var ErrMalformed = errors.New("malformed values")

func pack(context cct.ContextID, state cct.State) uint64 {
	return uint64(context)<<stateBits | uint64(state)
}

func unpack(key uint64) (cct.ContextID, cct.State) {
	return cct.ContextID(key >> stateBits), cct.State(key & (1<<stateBits - 1))
}

// appendAmount writes whole periods, which most times are, in a byte.
func appendAmount(to []byte, amount int64, period time.Duration) []byte {
	if periods := amount / int64(period); periods*int64(period) == amount {
		return binary.AppendUvarint(to, uint64(periods)<<1)
	}
	return binary.AppendUvarint(to, uint64(amount)<<1|1)
}

// readAmount returns a negative number for an amount that is too large.
func readAmount(f *wire.Fields, period time.Duration) int64 {
	value := f.Number()
	if value&1 != 0 {
		return int64(value >> 1)
	}
	high, low := bits.Mul64(value>>1, uint64(period))
	if high != 0 {
		return -1
	}
	return int64(low)
}

// AppendRow encodes a row whose keys may come in any order. Each metric's
// values stand together, which compresses well.
func AppendRow(to []byte, row metrics.Row, period time.Duration) []byte {
	to = binary.AppendUvarint(to, uint64(len(row.Keys)))
	var before uint64
	for _, key := range row.Keys {
		packed := pack(key.Context, key.State)
		to, before = binary.AppendUvarint(to, zigzag(int64(packed-before))), packed
	}
	for m := range row.Width {
		for i := m; i < len(row.Values); i += row.Width {
			to = appendAmount(to, row.Values[i], period)
		}
	}
	return to
}

func zigzag(n int64) uint64 { return uint64(n<<1 ^ n>>63) }

// Row decodes a row. The order and the contexts of its keys are not checked.
func Row(data []byte, width int, period time.Duration) (metrics.Row, error) {
	f := wire.NewFields(data)
	count := int(f.Below(uint64(len(data)/(width+1) + 1)))
	row := metrics.Row{Width: width, Keys: make([]metrics.Key, count), Values: make([]int64, count*width)}
	var packed uint64
	for i := range row.Keys {
		step := f.Number()
		if packed += step>>1 ^ -(step & 1); packed >= keys {
			return metrics.Row{}, ErrMalformed
		}
		row.Keys[i].Context, row.Keys[i].State = unpack(packed)
	}
	for m := range width {
		for i := m; i < len(row.Values); i += width {
			if row.Values[i] = readAmount(&f, period); row.Values[i] < 0 {
				return metrics.Row{}, ErrMalformed
			}
		}
	}
	if f.Bad() || f.More() {
		return metrics.Row{}, ErrMalformed
	}
	return row, nil
}

// AppendTrace encodes one block of a trace, which must not be empty.
func AppendTrace(to []byte, spans []cct.Span, period time.Duration) []byte {
	at := spans[0].End
	to = binary.AppendUvarint(binary.AppendUvarint(to, uint64(len(spans))), uint64(at))
	for _, span := range spans {
		to = binary.AppendUvarint(to, pack(span.Context, span.State))
	}
	for _, span := range spans[1:] {
		to, at = appendAmount(to, int64(span.End-at), period), span.End
	}
	return to
}

// Trace decodes one block of a trace, whose contexts must be below the given number.
func Trace(data []byte, contexts int, period time.Duration) ([]cct.Span, error) {
	f := wire.NewFields(data)
	spans := make([]cct.Span, f.Below(TraceBlock+1))
	at := cct.Time(f.Number())
	for i := range spans {
		span := &spans[i]
		span.Context, span.State = unpack(f.Below(keys))
		if int(span.Context) >= contexts || span.State >= cct.NumStates {
			return nil, ErrMalformed
		}
	}
	for i := range spans {
		if i > 0 {
			length := readAmount(&f, period)
			next := at + cct.Time(length)
			if length < 0 || next < at {
				return nil, ErrMalformed
			}
			at = next
		}
		spans[i].End = at
	}
	if f.Bad() || f.More() || len(spans) == 0 {
		return nil, ErrMalformed
	}
	return spans, nil
}
