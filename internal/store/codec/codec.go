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

const (
	stateBits = 4
	stateMask = 1<<stateBits - 1
	_         = stateMask - (cct.NumStates - 1) // compiles only while every state fits

	maxWord = 5 // bytes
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

// wordSize returns the bytes that a word needs.
func wordSize(word uint64) int { return max(bits.Len64(word)+7, 8) / 8 }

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
