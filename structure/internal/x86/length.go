package x86

// Opcode maps, numbered as in the VEX, EVEX and XOP prefixes.
const (
	map0F   = 1
	map0F38 = 2
	map0F3A = 3
	mapXOP8 = 8
	mapXOPA = 10
)

// lengthByRule returns the length and kind of a vector instruction or of one in
// the rows of the opcode space that processors keep adding to, and 0 for any
// other. The code must be padded to twice maxLength.
func lengthByRule(code []byte) (int, Kind) {
	n := 0
	for n < maxLength && isPrefix(code[n]) {
		n++
	}
	var opcodeMap byte
	kind := Work
	switch first, second := code[n], code[n+1]; {
	case first == 0xc5: // two-byte VEX
		opcodeMap, n = map0F, n+2
	case first == 0xc4, first == 0x8f && second&0x1f >= mapXOP8: // three-byte VEX, XOP
		opcodeMap, n = second&0x1f, n+3
	case first == 0x62: // EVEX
		opcodeMap, n = second&7, n+4
		if opcodeMap == 4 || opcodeMap == 7 {
			return 0, Other // APX, whose immediates follow other rules
		}
	case first == 0x0f && second == 0x38:
		opcodeMap, n = map0F38, n+2
	case first == 0x0f && second == 0x3a:
		opcodeMap, n = map0F3A, n+2
	case first == 0x0f && isGrowingRow(second):
		opcodeMap, n, kind = map0F, n+1, Other
		if second == 0x1f {
			kind = Padding
		}
	default:
		return 0, Other
	}
	opcode := code[n]
	if opcodeMap == map0F && opcode == 0x77 { // VZEROUPPER and VZEROALL
		return n + 1, Other
	}
	return n + 1 + operandLength(code[n+1:]) + immediateLength(opcodeMap, opcode), kind
}

func isPrefix(b byte) bool {
	switch b {
	case 0x26, 0x2e, 0x36, 0x3e, 0x64, 0x65, 0x66, 0x67, 0xf0, 0xf2, 0xf3:
		return true
	}
	return b&0xf0 == 0x40 // REX
}

// isGrowingRow reports whether an opcode after 0F stands for a group of system
// instructions, prefetches, hints such as ENDBR64, fences or RDPID.
func isGrowingRow(opcode byte) bool {
	return opcode == 0x01 || opcode == 0x0d || opcode&0xf8 == 0x18 || opcode == 0xae || opcode == 0xc7
}

// operandLength returns the length of a ModRM byte with its SIB byte and
// displacement.
func operandLength(code []byte) int {
	mode, base, length := code[0]>>6, code[0]&7, 1
	if mode != 3 && base == 4 {
		base, length = code[1]&7, 2
	}
	switch {
	case mode == 1:
		return length + 1
	case mode == 2, mode == 0 && base == 5:
		return length + 4
	}
	return length
}

func immediateLength(opcodeMap, opcode byte) int {
	switch opcodeMap {
	case map0F3A, mapXOP8:
		return 1
	case mapXOPA:
		return 4
	case map0F:
		switch opcode {
		case 0x70, 0x71, 0x72, 0x73, 0xc2, 0xc4, 0xc5, 0xc6:
			return 1
		}
	}
	return 0
}
