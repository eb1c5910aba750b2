// Package cursor reads the numbers and strings of DWARF, in debug data and in unwind tables.
package cursor

import (
	"bytes"
	"encoding/binary"
)

// maxString bounds a name or path. Symbols of expression templates reach a few
// thousand bytes; longer ones are not demangled anyway.
const maxString = 1 << 16

// Cursor reads a section in order. Reading past the end gives zeros and sets Bad.
type Cursor struct {
	Data      []byte
	Offset    int // of the next byte in Data
	BigEndian bool
	Bad       bool
}

// More reports whether any bytes are left.
func (c *Cursor) More() bool { return c.Offset < len(c.Data) }

// Fail marks the data as damaged, and moves to its end.
func (c *Cursor) Fail() { c.Offset, c.Bad = len(c.Data), true }

// Skip moves past n bytes.
func (c *Cursor) Skip(n uint64) {
	if n > uint64(len(c.Data)-c.Offset) {
		c.Fail()
		return
	}
	c.Offset += int(n)
}

// Byte reads one byte.
func (c *Cursor) Byte() byte {
	if c.Offset >= len(c.Data) {
		c.Bad = true
		return 0
	}
	c.Offset++
	return c.Data[c.Offset-1]
}

// Fixed reads a number of size bytes, of which the low eight count.
func (c *Cursor) Fixed(size int) uint64 {
	b := c.Data[c.Offset:]
	if size > len(b) {
		c.Fail()
		return 0
	}
	c.Offset += size
	if !c.BigEndian && len(b) >= 8 {
		return binary.LittleEndian.Uint64(b) & (1<<(8*uint(size)) - 1)
	}
	var n uint64
	for i := range size {
		if !c.BigEndian {
			i = size - 1 - i
		}
		n = n<<8 | uint64(b[i])
	}
	return n
}

// ULEB reads an unsigned LEB128 number, of which the low 64 bits count.
func (c *Cursor) ULEB() uint64 {
	var n uint64
	for shift := uint(0); ; shift += 7 {
		b := c.Byte()
		n |= uint64(b&0x7f) << shift
		if b < 0x80 {
			return n
		}
	}
}

// SLEB reads a signed LEB128 number.
func (c *Cursor) SLEB() int64 {
	start := c.Offset
	n := int64(c.ULEB())
	unused := uint(max(64-7*(c.Offset-start), 0))
	return n << unused >> unused
}

// Text reads a string up to its NUL. The result is part of the section.
func (c *Cursor) Text() []byte {
	b := c.Data[c.Offset:]
	n := bytes.IndexByte(b, 0)
	if n < 0 {
		c.Fail()
		return nil
	}
	c.Offset += n + 1
	return b[:min(n, maxString)]
}

// Enter reads the length that starts a unit or table, and moves past it. It
// returns a cursor that ends with it, and the size of offsets there.
func (c *Cursor) Enter() (inner Cursor, offsetSize int) {
	length, offsetSize := c.Fixed(4), 4
	if length == 0xffffffff {
		length, offsetSize = c.Fixed(8), 8
	}
	inner = *c
	c.Skip(length)
	if c.Bad {
		return *c, offsetSize
	}
	inner.Data = c.Data[:c.Offset]
	return inner, offsetSize
}
