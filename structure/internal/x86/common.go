package x86

import "encoding/binary"

// shape describes an opcode that decodeCommon knows.
type shape struct {
	known, modRM bool
	stores       uint8 // a bit for each value of ModRM's reg field that writes the operand
	refused      uint8 // likewise, for those that are left to x86asm
	immediate    uint8
	kind         Kind
}

// shapes holds the one-byte opcodes, then those that follow 0F.
var shapes = func() (all [512]shape) {
	const always = 0xff
	set := func(s shape, opcodes ...int) {
		s.known = true
		for _, opcode := range opcodes {
			all[opcode] = s
		}
	}
	for row := 0; row < 0x40; row += 8 { // ADD to CMP
		set(shape{modRM: true, stores: always}, row, row+1)
		set(shape{modRM: true}, row+2, row+3)
		set(shape{immediate: 1}, row+4)
		set(shape{immediate: 4}, row+5)
	}
	for n := range 16 {
		set(shape{}, 0x50+n)                                      // PUSH, POP
		set(shape{immediate: 1, kind: Branch}, 0x70+n)            // Jcc
		set(shape{immediate: 4, kind: Branch}, 0x180+n)           // Jcc
		set(shape{modRM: true}, 0x140+n)                          // CMOVcc
		set(shape{modRM: true, stores: always}, 0x190+n)          // SETcc
		set(shape{immediate: uint8(1 + n/8*3)}, movImmediate-8+n) // MOV
	}
	set(shape{modRM: true}, 0x38, 0x39, 0x63, 0x84, 0x85, 0x8a, 0x8b, lea, 0x1af, 0x1b6, 0x1b7, 0x1be, 0x1bf)
	set(shape{modRM: true, stores: always}, 0x88, 0x89)
	set(shape{modRM: true, stores: 0x7f, immediate: 1}, 0x80, 0x83) // the last is CMP
	set(shape{modRM: true, stores: 0x7f, immediate: 4}, 0x81)
	set(shape{modRM: true, stores: always, refused: 0x40, immediate: 1}, 0xc0, 0xc1) // shifts
	set(shape{modRM: true, stores: always, refused: 0xfe, immediate: 1}, 0xc6)       // MOV
	set(shape{modRM: true, stores: always, refused: 0xfe, immediate: 4}, 0xc7)
	set(shape{modRM: true, kind: Work}, 0x110, 0x111, 0x128, 0x129) // MOVUPS, MOVAPS
	set(shape{}, 0x98, 0x99, 0xc9)
	set(shape{kind: Return}, 0xc3)
	set(shape{immediate: 4, kind: Call}, 0xe8)
	set(shape{immediate: 4, kind: Jump}, 0xe9)
	set(shape{immediate: 1, kind: Jump}, 0xeb)
	return all
}()

const lea, movImmediate = 0x8d, 0xb8

// decodeCommon decodes the plain integer instructions that make up most code,
// ten times faster than x86asm. The code must be padded to twice maxLength.
func decodeCommon(code []byte, address uint64) (Instruction, bool) {
	n, wide := 0, false
	if code[0]&0xf0 == 0x40 { // REX
		n, wide = 1, code[0]&8 != 0
	}
	opcode := int(code[n])
	if opcode == 0x0f {
		n++
		opcode = 0x100 + int(code[n])
	}
	n++
	s := shapes[opcode]
	i := Instruction{Address: address, Kind: s.kind}
	if s.modRM {
		modRM := code[n]
		reg, memory := uint8(1)<<(modRM>>3&7), modRM < 0xc0
		switch {
		case s.refused&reg != 0, opcode == lea && !memory:
			return i, false
		case s.stores&reg != 0 && memory:
			i.Kind = Work
		case opcode == lea && modRM&0xc7 == 5:
			i.Kind = LoadAddress
		}
		n += operandLength(code[n:])
	}
	n += int(s.immediate)
	if wide && opcode&^7 == movImmediate {
		n += 4
	}
	i.Length = uint8(n)
	switch i.Kind {
	case Branch, Jump, Call, LoadAddress:
		i.Target = i.End() + uint64(int8(code[n-1]))
		if s.immediate != 1 {
			i.Target = i.End() + uint64(int32(binary.LittleEndian.Uint32(code[n-4:])))
		}
	}
	return i, s.known
}
