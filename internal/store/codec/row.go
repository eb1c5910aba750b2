package codec

import (
	"encoding/binary"
	"math"
	"math/bits"
	"slices"
	"time"

	"github.com/hpcimb/hpcimb/cct"
	"github.com/hpcimb/hpcimb/metrics"
)

// An entry's form says how its wall time, CPU time and samples are stored. A
// smaller one is itself a number of samples, each a whole period on the CPU.
const (
	formSamples = 253 + iota // likewise, with the number in the tail
	formBusy                 // samples and wall time; the CPU time is the same
	formAny                  // samples, wall time and CPU time

	baseWidth = cct.Samples + 1
)

// AppendRow encodes a row whose keys may come in any order.
func AppendRow(to []byte, row metrics.Row, period time.Duration) []byte {
	to = binary.AppendUvarint(to, uint64(len(row.Keys)))
	if len(row.Keys) == 0 {
		return to
	}
	c, plain := newClock(period), 0
	to = appendKeys(to, row.Keys)
	if row.Width >= baseWidth {
		to, plain = appendBase(to, row, &c), baseWidth
	}
	for m := plain; m < row.Width; m++ {
		for i := m; i < len(row.Values); i += row.Width {
			to = c.appendAmount(to, row.Values[i])
		}
	}
	return to
}

func zigzag(from, to cct.ContextID) uint64 {
	step := int32(to - from)
	return uint64(uint32(step<<1 ^ step>>31))
}

func appendKeys(to []byte, keys []metrics.Key) []byte {
	var steps uint64
	var states cct.State
	before := keys[0].Context
	for _, key := range keys {
		steps, states = steps|zigzag(before, key.Context), states|key.State
		before = key.Context
	}
	l := newLayout(states, bits.Len64(steps))
	before = keys[0].Context
	to, words := extend(append(binary.AppendUvarint(to, uint64(before)), l.encode()), l.size*len(keys))
	for i, key := range keys {
		word := zigzag(before, key.Context)<<(l.stateBits&63) | uint64(key.State)
		binary.LittleEndian.PutUint64(words[i*l.size:i*l.size+8], word)
		before = key.Context
	}
	return to
}

func appendBase(to []byte, row metrics.Row, c *clock) []byte {
	forms := len(to)
	to, _ = extend(to, len(row.Keys))
	for i := range row.Keys {
		v := (*[baseWidth]int64)(row.Values[i*row.Width:])
		wall, cpu, samples := v[cct.Wall], v[cct.CPU], uint64(v[cct.Samples])
		regular := cpu == wall && samples <= c.most && samples*c.period == uint64(wall)
		if regular && samples < formSamples {
			to[forms+i] = byte(samples)
			continue
		}
		to = binary.AppendUvarint(to, samples)
		switch {
		case regular:
			to[forms+i] = formSamples
		case cpu == wall:
			to[forms+i] = formBusy
			to = c.appendAmount(to, wall)
		default:
			to[forms+i] = formAny
			to = c.appendAmount(c.appendAmount(to, wall), cpu)
		}
	}
	return to
}

// Row decodes a row. The order, contexts and states of its keys are not checked.
func Row(data []byte, width int, period time.Duration) (metrics.Row, error) {
	row := metrics.Row{Width: width, Keys: []metrics.Key{}, Values: []int64{}}
	if err := ExtendRow(&row, data, period); err != nil {
		return metrics.Row{}, err
	}
	return row, nil
}

// RowLen returns the number of entries that decoding would give, if it succeeds.
func RowLen(data []byte, width int) int {
	f := NewFields(data)
	return int(f.Below(uint64(len(data)/(2+max(width-baseWidth, 0)) + 1)))
}

// ExtendRow is like [Row], but appends to a row, whose memory it reuses. After
// an error the row holds nonsense.
func ExtendRow(row *metrics.Row, data []byte, period time.Duration) error {
	count, f := RowLen(data, row.Width), NewFields(data)
	if f.Number() != uint64(count) || f.Bad() || count == 0 && f.More() {
		return ErrMalformed
	}
	if count == 0 {
		return nil
	}
	first := cct.ContextID(f.Below(math.MaxUint32 + 1))
	l, ok := decodeLayout(f.Number())
	data = f.Rest()
	if !ok || len(data) < (l.size+1)*count {
		return ErrMalformed
	}
	had, width := len(row.Keys), row.Width
	row.Keys = slices.Grow(row.Keys, count)[:had+count]
	row.Values = slices.Grow(row.Values, count*width)[:(had+count)*width]
	readKeys(row.Keys[had:], data, first, l)
	if !readValues(row.Values[had*width:], width, data[l.size*count:], newClock(period)) {
		return ErrMalformed
	}
	return nil
}

func readKeys(keys []metrics.Key, words []byte, context cct.ContextID, l layout) {
	mask, stateMask := l.masks()
	for i := range keys {
		word := load(words, i*l.size) & mask
		step := cct.ContextID(word >> (l.stateBits & 63))
		context += step>>1 ^ -(step & 1)
		keys[i] = metrics.Key{Context: context, State: cct.State(word & stateMask)}
	}
}

func readValues(values []int64, width int, data []byte, c clock) (ok bool) {
	var forms []byte
	plain := 0
	if width >= baseWidth {
		forms, plain = data[:len(values)/width], baseWidth
	}
	tail := NewFields(data[len(forms):])
	for i, form := range forms {
		v := (*[baseWidth]int64)(values[i*width:])
		if n := uint64(form); form < formSamples && n <= c.most {
			v[cct.Wall], v[cct.CPU], v[cct.Samples] = int64(n*c.period), int64(n*c.period), int64(n)
		} else if !readBase(v, form, &tail, &c) {
			return false
		}
	}
	for m := plain; m < width; m++ {
		for i := m; i < len(values); i += width {
			values[i] = c.amount(&tail)
			if values[i] < 0 {
				return false
			}
		}
	}
	return !tail.Bad() && !tail.More()
}

func readBase(v *[baseWidth]int64, form byte, tail *Fields, c *clock) (ok bool) {
	samples := tail.Number()
	wall, cpu := int64(-1), int64(-1)
	switch {
	case form == formSamples && samples <= c.most:
		wall, cpu = int64(samples*c.period), int64(samples*c.period)
	case form == formBusy:
		wall = c.amount(tail)
		cpu = wall
	case form == formAny:
		wall, cpu = c.amount(tail), c.amount(tail)
	}
	v[cct.Wall], v[cct.CPU], v[cct.Samples] = wall, cpu, int64(samples)
	return wall|cpu|int64(samples) >= 0
}
