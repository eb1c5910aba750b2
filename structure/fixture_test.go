package structure_test

import (
	"debug/elf"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/hpcimb/hpcimb/cct"
	"github.com/hpcimb/hpcimb/internal/testkit/testenv"
	"github.com/hpcimb/hpcimb/structure"
)

// fixture is a freshly built binary. What it knows comes from debug/elf and
// objdump, not from the code under test.
type fixture struct {
	t        testing.TB
	built    string     // the file that the compiler wrote
	module   cct.Module // the file that is resolved: built, or a copy
	symbols  []elf.Symbol
	resolver *structure.Resolver
}

// build runs a compiler in testdata to make a binary of the given base name.
func build(t testing.TB, name string, argv ...string) *fixture {
	t.Helper()
	if runtime.GOOS != "linux" || runtime.GOARCH != "amd64" {
		t.Skip("the test binaries are for Linux on x86-64")
	}
	testenv.Need(t, argv[0])
	path := filepath.Join(t.TempDir(), name)
	testenv.Run(t, "testdata", append(argv, "-o", path)...)
	file, err := elf.Open(path)
	require.NoError(t, err)
	defer file.Close()
	symbols, err := file.Symbols()
	require.NoError(t, err)
	return &fixture{t: t, built: path, module: cct.Module{Path: path}, symbols: symbols, resolver: newResolver(t)}
}

func buildLibrary(t testing.TB, flags ...string) *fixture {
	t.Helper()
	return build(t, "libfoo.so.1",
		append([]string{"gcc", "-O2", "-shared", "-fPIC", "first.c", "second.c", "shapes.s"}, flags...)...)
}

func newResolver(t testing.TB) *structure.Resolver {
	r := structure.NewResolver(structure.Options{})
	t.Cleanup(func() { require.NoError(t, r.Close()) })
	return r
}

func (f *fixture) contents() []byte {
	data, err := os.ReadFile(f.module.Path)
	require.NoError(f.t, err)
	return data
}

// withContents returns a fixture for another file of the same base name.
func (f *fixture) withContents(data []byte) *fixture {
	g := *f
	g.module.Path = filepath.Join(f.t.TempDir(), filepath.Base(f.built))
	require.NoError(f.t, os.WriteFile(g.module.Path, data, 0o600))
	return &g
}

func (f *fixture) stripped() *fixture {
	testenv.Need(f.t, "strip")
	g := f.withContents(f.contents())
	testenv.Run(f.t, "", "strip", g.module.Path)
	return g
}

func (f *fixture) withoutSections() *fixture {
	data := f.contents()
	shoff, shnumAndShstrndx := data[0x28:0x30], data[0x3c:0x40]
	if elf.Class(data[elf.EI_CLASS]) == elf.ELFCLASS32 {
		shoff, shnumAndShstrndx = data[0x20:0x24], data[0x30:0x34]
	}
	clear(shoff)
	clear(shnumAndShstrndx)
	return f.withContents(data)
}

// addresses returns those of the functions whose whole names match a pattern.
func (f *fixture) addresses(pattern string) []uint64 {
	re := regexp.MustCompile("^(" + pattern + ")$")
	var found []uint64
	for _, s := range f.symbols {
		if elf.ST_TYPE(s.Info) == elf.STT_FUNC && s.Section != elf.SHN_UNDEF && re.MatchString(s.Name) {
			found = append(found, s.Value)
		}
	}
	return found
}

func (f *fixture) address(pattern string) uint64 {
	f.t.Helper()
	found := f.addresses(pattern)
	require.Len(f.t, found, 1, pattern)
	return found[0]
}

func (f *fixture) at(address uint64) *cct.Location {
	return f.resolver.Resolve(f.module, cct.Address{Value: address})
}

func (f *fixture) frame(pattern string) cct.Frame {
	f.t.Helper()
	return f.at(f.address(pattern)).Frames[0]
}

// firstCall returns the return address of the first call in a function, and
// the target if the call is direct.
func (f *fixture) firstCall(function string) (after cct.Address, target uint64) {
	f.t.Helper()
	testenv.Need(f.t, "objdump")
	listing := testenv.Run(f.t, "", "objdump", "--disassemble="+function, "--no-show-raw-insn", f.built)
	match := regexp.MustCompile(`call +(\S+).*\n *([0-9a-f]+):`).FindStringSubmatch(listing)
	require.NotNil(f.t, match, listing)
	value, err := strconv.ParseUint(match[2], 16, 64)
	require.NoError(f.t, err)
	if !strings.HasPrefix(match[1], "*") {
		target, err = strconv.ParseUint(match[1], 16, 64)
		require.NoError(f.t, err)
	}
	return cct.Address{Value: value, Return: true}, target
}

func (f *fixture) callee(function string) *cct.Frame {
	f.t.Helper()
	after, _ := f.firstCall(function)
	return f.resolver.Resolve(f.module, after).Callee
}

// unnamed is the name of code without a symbol.
func (f *fixture) unnamed(address uint64) string {
	return filepath.Base(f.module.Path) + "+0x" + strconv.FormatUint(address, 16)
}
