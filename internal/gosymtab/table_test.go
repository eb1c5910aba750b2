//go:build linux && amd64

package gosymtab

import (
	"debug/elf"
	"os"
	"regexp"
	"runtime"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// own returns the tables of the test itself, which `go test` strips.
func own(t testing.TB) *Table {
	info, err := os.Stat("/proc/self/exe")
	require.NoError(t, err)
	file, err := elf.Open("/proc/self/exe")
	require.NoError(t, err)
	t.Cleanup(func() { _ = file.Close() })
	if file.Type != elf.ET_EXEC {
		t.Skip("the runtime's addresses are not the linker's")
	}
	table := Load(file, info.Size())
	require.NotNil(t, table)
	return table
}

func TestAgreesWithTheRuntime(t *testing.T) {
	table, inlined := own(t), 0
	for i := 0; i < table.Len(); i += 7 {
		f := table.Func(i)
		for address := f.Start; address < f.End; address += 61 {
			file, line := f.Line(address)
			if line == 0 {
				continue // padding
			}
			want, name := runtime.FuncForPC(uintptr(address)), f.Name()
			if call, ok := f.InlinedAt(address); ok {
				name, inlined = call.Name, inlined+1
			}
			wantFile, wantLine := want.FileLine(uintptr(address))
			require.Equal(t, []any{wantFile, wantLine, uint64(want.Entry())}, []any{file, line, f.Start})
			require.Equal(t, generic.ReplaceAllString(want.Name(), ""), generic.ReplaceAllString(name, ""))
		}
	}
	assert.Greater(t, inlined, 100)
}

var generic = regexp.MustCompile(`\[.*\]`)

func FuzzTable(f *testing.F) {
	f.Add([]byte("\x00\x00\x00\x00\x00\x00\x00\x00\x40\x00\x00\x00\x00\x00\x00\x00"), own(f).Func(100).record[:96],
		[]byte{0, 2, 9, 4, 200}, uint64(3))
	f.Fuzz(func(t *testing.T, index, records, rest []byte, address uint64) {
		table := &Table{read: func(_, _ uint64) []byte { return rest }, quantum: 1, index: index, records: records,
			names: rest, units: rest, files: rest, values: rest}
		if fn, ok := table.Find(address); ok {
			fn.Name()
			fn.StartLine()
			fn.Line(address)
			fn.FrameSize(address)
			fn.InlinedAt(address)
			assert.True(t, fn.Start <= address && address < fn.End)
		}
	})
}
