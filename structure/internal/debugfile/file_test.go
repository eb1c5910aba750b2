package debugfile

import (
	"os"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/hpcimb/hpcimb/internal/testkit/testenv"
)

func FuzzFile(f *testing.F) {
	if runtime.GOOS != "linux" {
		f.Skip("the seeds are built as ELF files")
	}
	testenv.Need(f, "gcc", "objcopy")
	dir := f.TempDir()
	require.NoError(f, os.WriteFile(filepath.Join(dir, "a.c"),
		[]byte("int f(int a, int b, int c, int d) { return a; }"), 0o600))
	testenv.Run(f, dir, "gcc", "-g", "-shared", "-nostdlib", "-Wl,--build-id", "a.c", "-o", "a.so")
	for _, method := range []string{"none", "zlib", "zlib-gnu", "zstd"} {
		testenv.Run(f, dir, "objcopy", "--only-keep-debug", "--add-gnu-debuglink=a.c",
			"--compress-debug-sections="+method, "a.so", "seed")
		seed, err := os.ReadFile(filepath.Join(dir, "seed"))
		require.NoError(f, err)
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		file := &File{data: data}
		if file.parse() != nil {
			return
		}
		for name := range file.sections {
			section, err := file.Section(name)
			require.LessOrEqual(t, len(section), maxExpansion*len(data))
			if err != nil {
				require.NotContains(t, err.Error(), "runtime error")
			}
		}
	})
}
