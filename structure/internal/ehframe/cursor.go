package ehframe

import "bytes"

// Pointer encodings (DW_EH_PE_*). The low four bits give the form of the value,
// and the high four what it is relative to.
const (
	native  = 0x00
	uleb128 = 0x01
	udata2  = 0x02
	udata4  = 0x03
	udata8  = 0x04
	sleb128 = 0x09
	sdata2  = 0x0a
	sdata4  = 0x0b
	sdata8  = 0x0c

	absolute   = 0x00
	pcRelative = 0x10
)

// cursor reads a section in order. Once a read has failed, all give zero.
type cursor struct {
	Section
	offset int
	failed bool
}

func (c *cursor) take(n uint64) []byte {
	if c.failed || n > uint64(len(c.Data)-c.offset) {
		c.failed = true
		return nil
	}
	c.offset += int(n)
	return c.Data[c.offset-int(n) : c.offset]
}

// fixed reads an unsigned number of 1, 2, 4 or 8 bytes.
func (c *cursor) fixed(size int) uint64 {
	switch b := c.take(uint64(size)); len(b) {
	case 1:
		return uint64(b[0])
	case 2:
		return uint64(c.Order.Uint16(b))
	case 4:
		return uint64(c.Order.Uint32(b))
	case 8:
		return c.Order.Uint64(b)
	}
	return 0
}

func (c *cursor) byte() byte { return byte(c.fixed(1)) }

func (c *cursor) text() string {
	text, _, _ := bytes.Cut(c.Data[c.offset:], []byte{0})
	c.take(uint64(len(text)) + 1)
	return string(text)
}

func (c *cursor) leb128(signed bool) uint64 {
	var value uint64
	for shift := 0; shift < 64; shift += 7 {
		b := c.byte()
		value |= uint64(b&0x7f) << shift
		if b&0x80 == 0 {
			if signed && b&0x40 != 0 {
				value |= ^uint64(0) << (shift + 7)
			}
			return value
		}
	}
	c.failed = true
	return 0
}

// value reads a number in the form that an encoding gives, without its base.
func (c *cursor) value(encoding byte) uint64 {
	switch encoding & 0x0f {
	case native:
		return c.fixed(c.PointerSize)
	case uleb128:
		return c.leb128(false)
	case sleb128:
		return c.leb128(true)
	case udata2:
		return c.fixed(2)
	case udata4:
		return c.fixed(4)
	case sdata2:
		return uint64(int16(c.fixed(2)))
	case sdata4:
		return uint64(int32(c.fixed(4)))
	case udata8, sdata8:
		return c.fixed(8)
	}
	c.failed = true
	return 0
}

// pointer reads an address. Linkers use no other bases than these two for the
// addresses that this package needs.
func (c *cursor) pointer(encoding byte) uint64 {
	here := c.Address + uint64(c.offset)
	switch value := c.value(encoding); encoding & 0xf0 {
	case absolute:
		return value
	case pcRelative:
		return here + value
	}
	c.failed = true
	return 0
}
