package x86

import (
	"encoding/hex"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hpcimb/hpcimb/internal/testkit/testenv"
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
		assert.Equal(t, len(code), int(got.Length), name)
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
	var paths []string
	for _, library := range []string{"libc.so.6", "libm.so.6", "libgomp.so.1"} {
		paths = append(paths, strings.TrimSpace(testenv.Run(t, "", "gcc", "-print-file-name="+library)))
	}
	for _, compiler := range [][]string{{"gcc", "nests.c"}, {"clang", "nests.c"}, {"g++", "nests.cpp"},
		{"gfortran", "nests.f90"}} {
		testenv.Need(t, compiler[0])
		paths = append(paths, filepath.Join(t.TempDir(), compiler[0]+".so"))
		testenv.Run(t, "../../testdata/loops",
			append(compiler, "-O3", "-march=native", "-shared", "-fPIC", "-o", paths[len(paths)-1])...)
	}
	// Large libraries take too long for every run.
	for _, library := range append(paths, filepath.SplitList(os.Getenv("HPCIMB_TEST_BINARIES"))...) {
		count := 0
		for line := range strings.Lines(testenv.Run(t, "", "objdump", "-d", "--insn-width=15", library)) {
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
			got, ok := Decode(followed(code), address)
			if got.Kind == Work || got.Kind == Padding {
				got.Kind = Other
			}
			if !ok || got != want {
				t.Fatalf("%s: got %+v, %v for\n%s", library, got, ok, line)
			}
			count++
		}
		assert.Greater(t, count, 100, library)
		t.Logf("%s: %d instructions", library, count)
	}
}

func kindInListing(t *testing.T, text string) (Kind, uint64) {
	target := func(text string) uint64 {
		value, err := strconv.ParseUint(strings.Fields(text)[0], 16, 64)
		require.NoError(t, err)
		return value
	}
	for _, prefix := range []string{"data16 ", "data16 ", "rex.W ", "notrack ", "bnd ", "repz ", "addr32 "} {
		text = strings.TrimPrefix(text, prefix)
	}
	name, operand, _ := strings.Cut(strings.TrimSpace(text), " ")
	_, slot, relative := strings.Cut(operand, "        # ")
	forms, transfers := map[string][3]Kind{"call": {Call, CallSlot, CallComputed},
		"jmp": {Jump, JumpSlot, JumpComputed}}[name]
	switch {
	case transfers && relative:
		return forms[1], target(slot)
	case transfers && strings.HasPrefix(strings.TrimSpace(operand), "*"):
		return forms[2], 0
	case transfers:
		return forms[0], target(operand)
	case name[0] == 'j', name == "xbegin", strings.HasPrefix(name, "loop"):
		return Branch, target(operand)
	case name == "lea" && relative:
		return LoadAddress, target(slot)
	}
	return map[string]Kind{"pause": Pause, "syscall": Syscall, "ret": Return, "ud2": Trap, "hlt": Trap}[name], 0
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
