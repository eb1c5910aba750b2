package ehframe

import "github.com/hpcimb/hpcimb/structure/internal/cursor"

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

// value reads a number in the form that an encoding gives, without its base.
func (s Section) value(c *cursor.Cursor, encoding byte) uint64 {
	switch encoding & 0x0f {
	case native:
		return c.Fixed(s.PointerSize)
	case uleb128:
		return c.ULEB()
	case sleb128:
		return uint64(c.SLEB())
	case udata2:
		return c.Fixed(2)
	case udata4:
		return c.Fixed(4)
	case sdata2:
		return uint64(int16(c.Fixed(2)))
	case sdata4:
		return uint64(int32(c.Fixed(4)))
	case udata8, sdata8:
		return c.Fixed(8)
	}
	c.Fail()
	return 0
}

// pointer reads an address. Linkers use no other bases than these two for the
// addresses that this package needs.
func (s Section) pointer(c *cursor.Cursor, encoding byte) uint64 {
	here := s.Address + uint64(c.Offset)
	switch value := s.value(c, encoding); encoding & 0xf0 {
	case absolute:
		return value
	case pcRelative:
		return here + value
	}
	c.Fail()
	return 0
}
