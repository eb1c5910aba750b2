// Package x86 splits x86-64 machine code into instructions.
//
// It wraps x86asm, which cannot be trusted alone with modern code: it swallows
// the byte after VZEROUPPER, takes ENDBR64, ADCX and RDPID for one-byte
// instructions, and rejects FMA4 and AMX. All of these lie in regular parts of
// the opcode space where nothing changes the flow of control, so there only the
// length is worked out, by rule, and x86asm decodes the rest.
package x86

import "golang.org/x/arch/x86/x86asm"

// maxLength is the processor's limit on the length of an instruction.
const maxLength = 15

// Kind is what an instruction does, as far as profiling cares.
type Kind uint8

// The kinds of instruction.
const (
	Other        Kind = iota
	Pause             // the spin-wait hint
	Syscall           // a system call
	Call              // a call of the address Target
	CallSlot          // a call of the address stored at Target
	CallComputed      // any other call
	Jump              // a jump to Target
	JumpSlot          // a jump to the address stored at Target
	JumpComputed      // any other jump
	Branch            // a conditional jump to Target
	Return            // a return to the caller
	Trap              // control does not pass it
	Padding           // a NOP
	LoadAddress       // puts Target, relative to the instruction, in a register
	Work              // stores to memory, or uses a vector register
)

// Instruction is one decoded instruction.
type Instruction struct {
	Address uint64
	Target  uint64 // for the kinds that name it
	Length  uint8
	Kind    Kind
}

// End returns the address of the next instruction.
func (i Instruction) End() uint64 { return i.Address + uint64(i.Length) }

// DecodeAll decodes code that starts at the given address. It stops before the
// first bytes that are no instruction, since what follows them is a guess.
func DecodeAll(code []byte, address uint64) []Instruction {
	const usualLength = 4
	all := make([]Instruction, 0, len(code)/usualLength)
	for {
		i, ok := Decode(code, address)
		if !ok {
			return all
		}
		all = append(all, i)
		code, address = code[i.Length:], i.End()
	}
}

// Decode decodes the first instruction of code, which is at the given address.
// It fails unless code starts with a whole instruction.
func Decode(code []byte, address uint64) (Instruction, bool) {
	// Padding lets the decoders read ahead without checking bounds.
	var padded [2 * maxLength]byte
	available := copy(padded[:maxLength], code)
	if i, ok := decodeCommon(padded[:], address); ok {
		return i, int(i.Length) <= available
	}
	i := Instruction{Address: address}
	if length, kind := lengthByRule(padded[:]); length > 0 {
		i.Length, i.Kind = uint8(length), kind
		return i, length <= available
	}
	decoded, err := x86asm.Decode(padded[:], 64)
	if err != nil || decoded.Op == 0 || decoded.Len > available {
		return i, false
	}
	i.Length = uint8(decoded.Len)
	i.Kind, i.Target = classify(&decoded, i.End())
	return i, true
}

// classify returns the kind and target of an instruction that ends at end.
func classify(d *x86asm.Inst, end uint64) (Kind, uint64) {
	switch d.Op {
	case x86asm.PAUSE:
		return Pause, 0
	case x86asm.SYSCALL:
		return Syscall, 0
	case x86asm.RET, x86asm.LRET:
		return Return, 0
	case x86asm.UD1, x86asm.UD2, x86asm.HLT:
		return Trap, 0
	case x86asm.NOP:
		return Padding, 0
	case x86asm.CALL:
		return transfer(d.Args[0], end, Call, CallSlot, CallComputed)
	case x86asm.JMP:
		return transfer(d.Args[0], end, Jump, JumpSlot, JumpComputed)
	case x86asm.LEA:
		if target, ok := relative(d.Args[1], end); ok {
			return LoadAddress, target
		}
	case x86asm.CMP, x86asm.TEST, x86asm.PUSH:
		return Other, 0
	}
	switch first := d.Args[0].(type) {
	case x86asm.Rel:
		return Branch, end + uint64(first)
	case x86asm.Mem:
		return Work, 0
	case x86asm.Reg:
		if x86asm.X0 <= first && first <= x86asm.X15 {
			return Work, 0
		}
	}
	return Other, 0
}

// transfer tells the three forms of a call or jump apart.
func transfer(operand x86asm.Arg, end uint64, direct, slot, computed Kind) (Kind, uint64) {
	if offset, ok := operand.(x86asm.Rel); ok {
		return direct, end + uint64(offset)
	}
	if target, ok := relative(operand, end); ok {
		return slot, target
	}
	return computed, 0
}

// relative returns the address of an operand that is relative to end.
func relative(operand x86asm.Arg, end uint64) (uint64, bool) {
	m, ok := operand.(x86asm.Mem)
	// x86asm does not extend the displacement's sign.
	return end + uint64(int32(m.Disp)), ok && m.Base == x86asm.RIP && m.Segment == 0
}
