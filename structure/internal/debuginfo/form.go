package debuginfo

import "github.com/hpcimb/hpcimb/structure/internal/cursor"

// format is what the sizes of a unit's values depend on.
type format struct{ version, addressSize, offsetSize int }

// class says what the number of a value means.
type class uint8

const (
	absent class = iota
	opaque       // a block, signature or anything else that is only skipped
	constant
	address
	addressIndex
	inlineString // the offset of the text in the section being read
	stringOffset
	lineStringOffset
	altStringOffset
	stringIndex
	unitReference
	infoReference
	altReference
	listIndex
)

// value is an attribute that has not been looked up in other sections yet.
type value struct {
	n     uint64
	class class
}

// encoding is how a form is stored: a number of bytes, or one of these.
type encoding int8

const (
	asULEB encoding = -1 - iota
	asSLEB
	asText
	asBlock1
	asBlock2
	asBlock4
	asBlock
	asIndirect
	asImplicit
	asUnknown
)

// form returns how values of a DW_FORM are stored, and what they mean.
func (f format) form(code uint64) (encoding, class) {
	offset := encoding(f.offsetSize)
	switch code {
	case 0x01: // addr
		return encoding(f.addressSize), address
	case 0x03: // block2
		return asBlock2, opaque
	case 0x04: // block4
		return asBlock4, opaque
	case 0x05: // data2
		return 2, constant
	case 0x06: // data4
		return 4, constant
	case 0x07: // data8
		return 8, constant
	case 0x08: // string
		return asText, inlineString
	case 0x09, 0x18: // block, exprloc
		return asBlock, opaque
	case 0x0a: // block1
		return asBlock1, opaque
	case 0x0b, 0x0c: // data1, flag
		return 1, constant
	case 0x0d: // sdata
		return asSLEB, constant
	case 0x0e: // strp
		return offset, stringOffset
	case 0x0f: // udata
		return asULEB, constant
	case 0x10: // ref_addr
		if f.version == 2 {
			return encoding(f.addressSize), infoReference
		}
		return offset, infoReference
	case 0x11, 0x12, 0x13, 0x14: // ref1 to ref8
		return 1 << (code - 0x11), unitReference
	case 0x15: // ref_udata
		return asULEB, unitReference
	case 0x16: // indirect
		return asIndirect, opaque
	case 0x17: // sec_offset
		return offset, constant
	case 0x19: // flag_present
		return 0, opaque
	case 0x1a, 0x1f02: // strx, GNU_str_index
		return asULEB, stringIndex
	case 0x1b, 0x1f01: // addrx, GNU_addr_index
		return asULEB, addressIndex
	case 0x1c: // ref_sup4
		return 4, altReference
	case 0x1d, 0x1f21: // strp_sup, GNU_strp_alt
		return offset, altStringOffset
	case 0x1e: // data16
		return 16, opaque
	case 0x1f: // line_strp
		return offset, lineStringOffset
	case 0x20: // ref_sig8
		return 8, opaque
	case 0x21: // implicit_const
		return asImplicit, constant
	case 0x22, 0x23: // loclistx, rnglistx
		return asULEB, listIndex
	case 0x24: // ref_sup8
		return 8, altReference
	case 0x25, 0x26, 0x27, 0x28: // strx1 to strx4
		return encoding(code - 0x24), stringIndex
	case 0x29, 0x2a, 0x2b, 0x2c: // addrx1 to addrx4
		return encoding(code - 0x28), addressIndex
	case 0x1f20: // GNU_ref_alt
		return offset, altReference
	}
	return asUnknown, opaque
}

// read reads one value.
func (f *format) read(c *cursor.Cursor, s *spec) value {
	v := value{class: s.class}
	switch s.encoding {
	case asULEB:
		v.n = c.ULEB()
	case asSLEB:
		v.n = uint64(c.SLEB())
	case asText:
		v.n = uint64(c.Offset)
		c.Text()
	case asBlock1:
		c.Skip(c.Fixed(1))
	case asBlock2:
		c.Skip(c.Fixed(2))
	case asBlock4:
		c.Skip(c.Fixed(4))
	case asBlock:
		c.Skip(c.ULEB())
	case asImplicit:
		v.n = uint64(s.implicit)
	case asIndirect:
		var direct spec
		direct.encoding, direct.class = f.form(c.ULEB())
		if direct.encoding != asIndirect {
			return f.read(c, &direct)
		}
		c.Fail()
	case asUnknown:
		c.Fail()
	default:
		v.n = c.Fixed(int(s.encoding))
	}
	return v
}
