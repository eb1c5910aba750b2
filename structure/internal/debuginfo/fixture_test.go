package debuginfo

import (
	"debug/elf"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/hpcimb/hpcimb/internal/testkit/testenv"
	"github.com/hpcimb/hpcimb/structure/internal/debugfile"
	"github.com/hpcimb/hpcimb/structure/internal/names"
)

var search = debugfile.Search{MapPath: func(path string) string { return path }}

// build runs command lines in a copy of testdata, and returns the path of the
// file "out" there.
func build(t testing.TB, commands ...string) string {
	t.Helper()
	needLinux(t)
	dir := t.TempDir()
	require.NoError(t, os.CopyFS(dir, os.DirFS("testdata")))
	run(t, dir, commands...)
	return filepath.Join(dir, "out")
}

func needLinux(t testing.TB) {
	if runtime.GOOS != "linux" || runtime.GOARCH != "amd64" {
		t.Skip("the test binaries are for Linux on x86-64")
	}
}

// installed returns the path of one of the system's libraries.
func installed(t testing.TB, name string) string {
	needLinux(t)
	testenv.Need(t, "gcc")
	return strings.TrimSpace(testenv.Run(t, "", "gcc", "-print-file-name="+name))
}

func run(t testing.TB, dir string, commands ...string) {
	t.Helper()
	for _, command := range commands {
		argv := strings.Fields(command)
		testenv.Need(t, argv[0])
		testenv.Run(t, dir, argv...)
	}
}

// open returns the debug data of a binary. Any problem with it fails the test.
func open(t testing.TB, path string) *Info {
	t.Helper()
	file, err := debugfile.Open(path)
	require.NoError(t, err)
	found, refused := search.Find(file, path, file.BuildID)
	require.Nil(t, refused)
	require.NotNil(t, found.File, "%s has no debug data", path)
	return New(found.File, path, search, &names.Memo{}, func(problem *debugfile.Error) { t.Error(problem) })
}

// sample returns random addresses in the .text of a binary, or all if it has
// no more than that.
func sample(t testing.TB, path string, count uint64) []uint64 {
	t.Helper()
	file, err := elf.Open(path)
	require.NoError(t, err)
	defer file.Close()
	text := file.Section(".text")
	var addresses []uint64
	for _, offset := range rand.New(rand.NewPCG(1, 2)).Perm(int(text.Size))[:min(count, text.Size)] {
		addresses = append(addresses, text.Addr+uint64(offset))
	}
	return addresses
}

// places returns what is known of each address.
func places(info *Info, addresses []uint64) []Place {
	var all []Place
	for _, pc := range addresses {
		all = append(all, info.At(pc))
	}
	return all
}
