package debuginfo

import (
	"bytes"
	"encoding/binary"
)

// maxString bounds a name or path. Symbols of expression templates reach a few
// thousand bytes; longer ones are not demangled anyway.
const maxString = 1 << 16

// cursor reads a section. Reading past the end gives zeros and sets bad.
type cursor struct {
	data []byte
	at   int
	big  bool
	bad  bool
}

func (c *cursor) more() bool { return c.at < len(c.data) }

func (c *cursor) fail() { c.at, c.bad = len(c.data), true }

func (c *cursor) skip(n uint64) {
	if n > uint64(len(c.data)-c.at) {
		c.fail()
		return
	}
	c.at += int(n)
}

func (c *cursor) byte() byte {
	if c.at >= len(c.data) {
		c.bad = true
		return 0
	}
	c.at++
	return c.data[c.at-1]
}

// fixed reads a number of size bytes, of which the low eight count.
func (c *cursor) fixed(size int) uint64 {
	b := c.data[c.at:]
	if size > len(b) {
		c.fail()
		return 0
	}
	c.at += size
	if !c.big && len(b) >= 8 {
		return binary.LittleEndian.Uint64(b) & (1<<(8*uint(size)) - 1)
	}
	var n uint64
	for i := range size {
		if !c.big {
			i = size - 1 - i
		}
		n = n<<8 | uint64(b[i])
	}
	return n
}

func (c *cursor) uleb() uint64 {
	var n uint64
	for shift := uint(0); ; shift += 7 {
		b := c.byte()
		n |= uint64(b&0x7f) << shift
		if b < 0x80 {
			return n
		}
	}
}

func (c *cursor) sleb() int64 {
	start := c.at
	n := int64(c.uleb())
	unused := uint(max(64-7*(c.at-start), 0))
	return n << unused >> unused
}

// text reads a string up to its NUL. The result is part of the section.
func (c *cursor) text() []byte {
	b := c.data[c.at:]
	n := bytes.IndexByte(b, 0)
	if n < 0 {
		c.fail()
		return nil
	}
	c.at += n + 1
	return b[:min(n, maxString)]
}

// enter reads the length that starts a unit or table, and moves past it. It
// returns a cursor that ends with it, and the size of offsets there.
func (c *cursor) enter() (inner cursor, offsetSize int) {
	length, offsetSize := c.fixed(4), 4
	if length == 0xffffffff {
		length, offsetSize = c.fixed(8), 8
	}
	inner = *c
	c.skip(length)
	if c.bad {
		return *c, offsetSize
	}
	inner.data = c.data[:c.at]
	return inner, offsetSize
}
