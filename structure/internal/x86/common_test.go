package x86

import (
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/arch/x86/x86asm"
)

func TestCommonInstructionsAgreeWithX86asm(t *testing.T) {
	const address = 0x1000
	for _, prefix := range []string{"", "\x0f", "\x41", "\x41\x0f", "\x48", "\x4f", "\x4f\x0f"} {
		for rest := range 1 << 16 {
			code := make([]byte, 2*maxLength)
			copy(code, append([]byte(prefix), byte(rest>>8), byte(rest), 0x85, 2, 3, 0x84, 5))
			got, ok := decodeCommon(code, address)
			if !ok {
				continue
			}
			decoded, err := x86asm.Decode(code, 64)
			want := Instruction{Address: address, Length: uint8(decoded.Len)}
			want.Kind, want.Target = classify(&decoded, want.End())
			if err != nil || got != want {
				require.Failf(t, "decoders differ", "% x: got %+v, want %+v (%v)", code[:8], got, want, err)
			}
		}
	}
}
