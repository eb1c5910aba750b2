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
	Other    Kind = iota
	Pause         // the spin-wait hint
	Syscall       // a system call
	Call          // a call of the address Target
	CallSlot      // a call of the address stored at Target
)

// Instruction is one decoded instruction.
type Instruction struct {
	Address uint64
	Target  uint64 // of a Call or CallSlot
	Length  uint8
	Kind    Kind
}

// End returns the address of the next instruction.
func (i Instruction) End() uint64 { return i.Address + uint64(i.Length) }

// DecodeAll decodes code that starts at the given address. It stops before the
// first bytes that are no instruction, since what follows them is a guess.
func DecodeAll(code []byte, address uint64) []Instruction {
	var all []Instruction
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
	// Padding lets both decoders read ahead without checking bounds.
	var padded [2 * maxLength]byte
	available := copy(padded[:maxLength], code)
	i := Instruction{Address: address}
	if length := lengthByRule(padded[:]); length > 0 {
		i.Length = uint8(length)
		return i, length <= available
	}
	decoded, err := x86asm.Decode(padded[:], 64)
	if err != nil || decoded.Op == 0 || decoded.Len > available {
		return i, false
	}
	i.Length = uint8(decoded.Len)
	switch decoded.Op {
	case x86asm.PAUSE:
		i.Kind = Pause
	case x86asm.SYSCALL:
		i.Kind = Syscall
	case x86asm.CALL:
		switch operand := decoded.Args[0].(type) {
		case x86asm.Rel:
			i.Kind, i.Target = Call, i.End()+uint64(operand)
		case x86asm.Mem:
			if operand.Base == x86asm.RIP && operand.Segment == 0 {
				// x86asm does not extend the displacement's sign.
				i.Kind, i.Target = CallSlot, i.End()+uint64(int32(operand.Disp))
			}
		}
	}
	return i, true
}
