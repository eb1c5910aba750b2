package structure

import (
	"bytes"
	"os"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/hpcimb/hpcimb/cct"
	"github.com/hpcimb/hpcimb/internal/testkit/testenv"
)

// FuzzBinary goes below the resolver's guard, which would hide a panic.
func FuzzBinary(f *testing.F) {
	if runtime.GOOS != "linux" {
		f.Skip("the seed is built as an ELF file")
	}
	testenv.Need(f, "gcc")
	path := filepath.Join(f.TempDir(), "seed.so")
	testenv.Run(f, "testdata", "gcc", "-O2", "-shared", "-fPIC", "-nostdlib", "-Wl,-z,noseparate-code,-z,norelro",
		"second.c", "-o", path)
	seed, err := os.ReadFile(path)
	require.NoError(f, err)
	f.Add(seed)
	f.Fuzz(func(t *testing.T, data []byte) {
		b := &binaryFile{path: "seed.so", machine: otherMachine{}}
		if b.index(bytes.NewReader(data), int64(len(data))) != nil {
			return
		}
		for value := uint64(0x200); value < 0x400; value += 3 {
			if l := b.locate(cct.Address{Value: value, Return: value%2 == 0}); l != nil {
				require.NotEmpty(t, l.Frames[0].Name)
			}
		}
	})
}
