package x86

import (
	"encoding/hex"
	"runtime"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hpcimb/hpcimb/internal/testenv"
)

func parseHex(t testing.TB, text string) []byte {
	code, err := hex.DecodeString(strings.ReplaceAll(text, " ", ""))
	require.NoError(t, err)
	return code
}

// followed returns code and more after it, which a decoder might swallow.
func followed(code []byte) []byte { return append(code[:len(code):len(code)], 0xc3, 0xc3, 0xc3, 0xc3) }

func TestInstructionsThatX86asmGetsWrong(t *testing.T) {
	for name, text := range map[string]string{
		"vzeroupper": "c5 f8 77",
		"vzeroall":   "c5 fc 77",
		"endbr64":    "f3 0f 1e fa",
		"adcx":       "66 48 0f 38 f6 44 24 08",
		"rdpid":      "f3 0f c7 f8",
		"tpause":     "66 0f ae f1",
		"vfmaddsd":   "c4 e3 f9 6b 05 00 01 00 00 10",
		"vprotd":     "8f e8 78 c2 c1 07",
		"tileloadd":  "c4 e2 7b 4b 04 08",
		"vaddph":     "62 f5 7c 48 58 40 01",
	} {
		code := parseHex(t, text)
		got, ok := Decode(followed(code), 0)
		assert.True(t, ok, name)
		assert.Equal(t, Instruction{Length: uint8(len(code))}, got, name)
		_, ok = Decode(code[:len(code)-1], 0)
		assert.False(t, ok, "%s, cut short", name)
	}
}

func TestDecodeAllStopsAtGarbage(t *testing.T) {
	assert.Equal(t, []Instruction{{Address: 8, Length: 2, Kind: Pause}}, DecodeAll(parseHex(t, "f3 90 06 90"), 8))
}

func TestAgainstObjdump(t *testing.T) {
	if runtime.GOOS != "linux" || runtime.GOARCH != "amd64" {
		t.Skip("the system's libraries are not for Linux on x86-64")
	}
	testenv.Need(t, "gcc", "objdump")
	for _, library := range []string{"libc.so.6", "libm.so.6", "libgomp.so.1"} {
		path := strings.TrimSpace(testenv.Run(t, "", "gcc", "-print-file-name="+library))
		count := 0
		for line := range strings.Lines(testenv.Run(t, "", "objdump", "-d", "--insn-width=15", path)) {
			columns := strings.Split(line, "\t")
			if len(columns) != 3 {
				continue
			}
			address, err := strconv.ParseUint(strings.Trim(columns[0], " :"), 16, 64)
			require.NoError(t, err)
			code := parseHex(t, columns[1])
			if code[0] == 0x9b && len(code) > 1 { // objdump joins FWAIT to what follows
				code, address = code[1:], address+1
			}
			want := Instruction{Address: address, Length: uint8(len(code))}
			want.Kind, want.Target = kindInListing(t, columns[2])
			if got, ok := Decode(followed(code), address); !ok || got != want {
				t.Fatalf("%s: got %+v, %v for\n%s", library, got, ok, line)
			}
			count++
		}
		assert.Greater(t, count, 10_000, library)
		t.Logf("%s: %d instructions", library, count)
	}
}

func kindInListing(t *testing.T, text string) (Kind, uint64) {
	target := func(text string) uint64 {
		value, err := strconv.ParseUint(strings.Fields(text)[0], 16, 64)
		require.NoError(t, err)
		return value
	}
	_, operand, call := strings.Cut(text, "call ")
	_, slot, relative := strings.Cut(operand, "(%rip)        # ")
	switch {
	case strings.HasPrefix(text, "pause"):
		return Pause, 0
	case strings.HasPrefix(text, "syscall"):
		return Syscall, 0
	case relative:
		return CallSlot, target(slot)
	case call && !strings.HasPrefix(strings.TrimSpace(operand), "*"):
		return Call, target(operand)
	}
	return Other, 0
}

func FuzzDecode(f *testing.F) {
	f.Add(parseHex(f, "f3 0f 1e fa f2 ff 25 00 01 00 00 c5 f8 77 62 f5 7c 48 58 40 01 e8 00 00 00 00"))
	f.Fuzz(func(t *testing.T, code []byte) {
		var end uint64
		for _, i := range DecodeAll(code, 0) {
			require.Equal(t, end, i.Address)
			require.NotZero(t, i.Length)
			end = i.End()
		}
		require.LessOrEqual(t, end, uint64(len(code)))
		if stub, ok := DecodeStub(code, 0); ok {
			require.Contains(t, []uint64{ShortStub, LongStub}, stub.Size)
		}
	})
}
