package x86

import (
	"bytes"
	"encoding/binary"
)

// The sizes of entries in a procedure linkage table. Each is aligned to at
// least the smaller.
const (
	ShortStub = 8
	LongStub  = 16
)

// Stub is code that has the shape of an entry in a procedure linkage table.
type Stub struct {
	Slot uint64 // it jumps to the address stored here
	Size uint64 // ShortStub or LongStub
}

// DecodeStub recognises a stub at the start of code, which is at the given
// address.
func DecodeStub(code []byte, address uint64) (Stub, bool) {
	rest := bytes.TrimPrefix(code, []byte{0xf3, 0x0f, 0x1e, 0xfa}) // ENDBR64
	rest = bytes.TrimPrefix(rest, []byte{0xf2})                    // BND
	rest, ok := bytes.CutPrefix(rest, []byte{0xff, 0x25})          // JMP *disp32(%rip)
	if !ok || len(rest) < 4 {
		return Stub{}, false
	}
	end := len(code) - len(rest) + 4
	stub := Stub{Slot: address + uint64(end) + uint64(int32(binary.LittleEndian.Uint32(rest))), Size: LongStub}
	if end < ShortStub && len(code) >= ShortStub && code[ShortStub-1] == 0x90 && code[end] != 0x68 {
		stub.Size = ShortStub // padded with a NOP, where a lazy stub has a PUSH
	}
	return stub, true
}
