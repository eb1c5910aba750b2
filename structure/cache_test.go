package structure

import (
	"debug/elf"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/hpcimb/hpcimb/cct"
	"github.com/hpcimb/hpcimb/internal/testkit/testprofile"
)

// spoil overwrites all the DWARF in a file, and keeps its size and time.
func (w *workshop) spoil(name string) {
	info, err := os.Stat(w.path(name))
	require.NoError(w.t, err)
	data, err := os.ReadFile(w.path(name))
	require.NoError(w.t, err)
	file, err := elf.Open(w.path(name))
	require.NoError(w.t, err)
	defer file.Close()
	for _, s := range file.Sections {
		if matched, _ := filepath.Match(".debug_*", s.Name); matched {
			for i := range s.FileSize {
				data[s.Offset+i] = 0xee
			}
		}
	}
	require.NoError(w.t, os.WriteFile(w.path(name), data, 0o600))
	require.NoError(w.t, os.Chtimes(w.path(name), info.ModTime(), info.ModTime()))
}

// everything resolves all the code of lib.so, as running and as return addresses.
func (w *workshop) everything(o Options) (all []*cct.Location, warnings []cct.Warning) {
	r := NewResolver(o)
	for value := w.hidden &^ 0xfff; value < w.hidden+0x100; value++ {
		for _, isReturn := range []bool{false, true} {
			all = append(all, r.Resolve(cct.Module{Path: w.path("lib.so")},
				cct.Address{Value: value, Return: isReturn}))
		}
	}
	require.NoError(w.t, r.Close())
	return all, r.Warnings()
}

func TestSecondRunReadsNoDebugData(t *testing.T) {
	for _, test := range []struct{ flags, file string }{{"", "lib.so"}, {"-Wl,--build-id=none", "lib.so"},
		{"", "lib.dbg"}} {
		w, o := newWorkshop(t, test.flags), Options{CacheDir: filepath.Join(t.TempDir(), "cache")}
		if test.file == "lib.dbg" {
			w.run("objcopy --only-keep-debug lib.so lib.dbg", "strip lib.so",
				"objcopy --add-gnu-debuglink=lib.dbg lib.so")
		}
		want, _ := w.everything(o)
		w.spoil(test.file)
		got, warnings := w.everything(o)
		assert.Equal(t, want, got)
		assert.Empty(t, warnings)
		assert.Equal(t, fullyResolved, w.resolve(o))
		assert.Regexp(t, `^hidden \w+_debug_file$`, w.resolve(Options{}), "without the cache, the damage is met")
	}
}

func TestCacheFollowsTheDebugData(t *testing.T) {
	w := newWorkshop(t, "-gsplit-dwarf")
	o := Options{CacheDir: t.TempDir(), DebugDirs: []string{w.path("named")}}
	w.run("mkdir named away", "cp lib.so lib.dwo away", "rm lib.dwo", "strip -g lib.so")
	assert.Equal(t, "hidden", w.resolve(o))
	w.run("mv away/lib.so named")
	for range 2 {
		assert.Equal(t, "hidden lib.c:1 missing_debug_file", w.resolve(o))
	}
	w.run("mv away/lib.dwo named")
	assert.Equal(t, fullyResolved, w.resolve(o))
}

func TestCacheNoticesMovedLines(t *testing.T) {
	w, o := newWorkshop(t, "-Wl,--build-id=none"), Options{CacheDir: t.TempDir()}
	assert.Equal(t, fullyResolved, w.resolve(o))
	require.NoError(t, os.WriteFile(w.path("lib.c"), []byte("\n"+debugSource), 0o600))
	w.run("gcc -O1 -g -fPIC -shared -Wl,--build-id=none lib.c -o lib.so")
	assert.Equal(t, "hidden cube lib.c:2", w.resolve(o))
}

func TestUnusableCacheIsIgnored(t *testing.T) {
	w, o := newWorkshop(t, ""), Options{CacheDir: t.TempDir()}
	assert.Equal(t, fullyResolved, w.resolve(Options{CacheDir: w.path("lib.c/cache")}))
	assert.Equal(t, fullyResolved, w.resolve(o))
	file := filepath.Join(o.CacheDir, "abcdef01.structure")
	whole, err := os.ReadFile(file)
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(file, whole[:len(whole)-9], 0o600))
	assert.Equal(t, fullyResolved, w.resolve(o))
	mended, err := os.ReadFile(file)
	require.NoError(t, err)
	assert.Equal(t, whole, mended)
}

func roundTrip[T any, P table[T]](t require.TestingT, want P) {
	var to coder
	want.code(&to)
	got, from := P(new(T)), &coder{reading: true, data: to.data}
	got.code(from)
	require.False(t, from.bad)
	require.Equal(t, want, got)
}

// The values are made by reflection, so a new field that is not stored shows here.
func TestEveryFieldIsCached(t *testing.T) {
	testprofile.Check(t, func(t *rapid.T) {
		h := rapid.Make[funcInfo]().Draw(t, "funcInfo")
		roundTrip(t, &h)
		n := rapid.Make[scopeTable]().Draw(t, "scopes")
		node, row := rapid.Make[scopeNode]().Draw(t, "node"), rapid.Make[scopeRow]().Draw(t, "row")
		n.Nodes, n.Rows = append(n.Nodes, node), append(n.Rows, row)
		for i := range n.Nodes {
			n.Nodes[i].Parent, n.Nodes[i].Frame.Kind, n.Nodes[i].Frame.Module = int32(i-1), cct.Loop, ""
			n.Nodes[i].Frame.Unnamed = false // like the module, it is set when the frame is used
		}
		for i := range n.Rows {
			n.Rows[i].Node = int32(i % len(n.Nodes))
		}
		roundTrip(t, &n)
	})
}

func FuzzCachedScopes(f *testing.F) {
	var seed coder
	(&scopeTable{Nodes: []scopeNode{{Parent: inFunction, Frame: cct.Frame{Kind: cct.Loop, Name: "loop"}}},
		Rows: []scopeRow{{Start: 16, Position: cct.Position{File: "a.c", Line: 3}}}}).code(&seed)
	f.Add(seed.data)
	f.Fuzz(func(t *testing.T, record []byte) {
		n, from := &scopeTable{}, &coder{reading: true, data: record}
		n.code(from)
		if !from.bad {
			roundTrip(t, n)
		}
	})
}
