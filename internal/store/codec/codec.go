// Package codec has the encodings that hpcimb's files share: numbers and strings, rows,
// traces and trees. docs/formats.md describes them.
//
// A large merge passes billions of values through here. So the usual value sits
// in a word of fixed size, which takes no unpredictable branch to read or
// write, and only the others go to a tail of variable-length numbers.
package codec

import (
	"encoding/binary"
	"errors"
	"math"
	"math/bits"
	"slices"
	"time"

	"github.com/hpcimb/hpcimb/cct"
)

// ErrMalformed reports bytes that no encoder wrote.
var ErrMalformed = errors.New("malformed values")

// clock counts whole periods without dividing: a multiple of an odd number,
// times that number's inverse modulo 2^64, is the quotient, and nothing else
// gives so small a product.
type clock struct {
	period  uint64
	most    uint64 // periods that fit an int64
	inverse uint64 // of the period's odd part
	twos    int
}

func newClock(period time.Duration) clock {
	c := clock{period: uint64(period), most: math.MaxInt64 / uint64(period), twos: bits.TrailingZeros64(uint64(period))}
	odd := c.period >> c.twos
	c.inverse = odd
	for range 5 { // Newton's method doubles the three bits that are right at first
		c.inverse *= 2 - odd*c.inverse
	}
	return c
}

// periods returns more than c.most unless the amount is whole periods.
func (c *clock) periods(amount int64) uint64 {
	return bits.RotateLeft64(uint64(amount)*c.inverse, -c.twos)
}

func (c *clock) appendAmount(to []byte, amount int64) []byte {
	if n := c.periods(amount); n <= c.most {
		return binary.AppendUvarint(to, n<<1)
	}
	return binary.AppendUvarint(to, uint64(amount)<<1|1)
}

// amount returns a negative number for an amount that is too large.
func (c *clock) amount(f *Fields) int64 {
	switch value := f.Number(); {
	case value&1 != 0:
		return int64(value >> 1)
	case value>>1 <= c.most:
		return int64(value >> 1 * c.period)
	}
	return -1
}

// layout says how the words of one row, or one block of a trace, are packed.
type layout struct {
	size      int // of a word, in bytes
	stateBits int
}

const (
	// A state takes more than leastStateBits only beside one that needs more.
	leastStateBits, mostStateBits = 4, 8
	// maxWord is the bytes of a context, a state, and a span's flag and length at their widest.
	maxWord = 6
	// A layout's byte has the size in its sizeBits lowest, and above them the state's bits beyond the least.
	sizeBits = 3
)

// newLayout makes room for the given states, and for so many bits beside them. The states are all or-ed together.
func newLayout(states cct.State, otherBits int) layout {
	stateBits := max(bits.Len8(uint8(states)), leastStateBits)
	return layout{(stateBits + otherBits + 7) / 8, stateBits}
}

func (l layout) encode() byte { return byte((l.stateBits-leastStateBits)<<sizeBits | l.size) }

func decodeLayout(number uint64) (l layout, ok bool) {
	if number >= (mostStateBits-leastStateBits+1)<<sizeBits {
		return layout{}, false
	}
	l = layout{int(number) & (1<<sizeBits - 1), int(number)>>sizeBits + leastStateBits}
	return l, l.size > 0 && l.size <= maxWord
}

// masks selects a word from eight bytes, and a state from the bits that start with it.
func (l layout) masks() (word, state uint64) { return 1<<(8*l.size) - 1, 1<<l.stateBits - 1 }

// extend makes room for size bytes, and returns them with enough to spare for
// the last word to be written as eight bytes.
func extend(to []byte, size int) (longer, room []byte) {
	to = slices.Grow(to, size+8)
	return to[:len(to)+size], to[len(to) : len(to)+size+8]
}

// load reads the eight bytes at an offset, or as many as there are.
func load(data []byte, at int) uint64 {
	if at+8 <= len(data) {
		return binary.LittleEndian.Uint64(data[at : at+8])
	}
	var last [8]byte
	copy(last[:], data[at:])
	return binary.LittleEndian.Uint64(last[:])
}
