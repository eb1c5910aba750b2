package structure

import (
	"debug/elf"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hpcimb/hpcimb/cct"
	"github.com/hpcimb/hpcimb/internal/testkit/testenv"
)

// debugSource has a static function, on line 2, and a call inlined into it.
const debugSource = `static inline __attribute__((always_inline)) int cube(int n) { return n * n * n; }
static __attribute__((noinline)) int hidden(int n) { return cube(n); }
int shown(int n) { return hidden(n) + 1; }
`

// workshop is a folder in which lib.so is built, and its debug data moved about.
type workshop struct {
	t      *testing.T
	dir    string
	hidden uint64 // the address of that function
}

func newWorkshop(t *testing.T, flags string) *workshop {
	if runtime.GOOS != "linux" {
		t.Skip("the test binaries are ELF files")
	}
	w := &workshop{t: t, dir: t.TempDir()}
	require.NoError(t, os.WriteFile(w.path("lib.c"), []byte(debugSource), 0o600))
	w.run("gcc -O1 -g -fPIC -c lib.c "+flags, "gcc -shared -Wl,--build-id=0xabcdef01 lib.o -o lib.so "+flags)
	file, err := elf.Open(w.path("lib.so"))
	require.NoError(t, err)
	defer file.Close()
	symbols, err := file.Symbols()
	require.NoError(t, err)
	for _, s := range symbols {
		if s.Name == "hidden" {
			w.hidden = s.Value + s.Size/2
		}
	}
	return w
}

func (w *workshop) path(name string) string { return filepath.Join(w.dir, name) }

func (w *workshop) run(commands ...string) {
	w.t.Helper()
	for _, command := range commands {
		argv := strings.Fields(command)
		testenv.Need(w.t, argv[0])
		testenv.Run(w.t, w.dir, argv...)
	}
}

// resolve returns the frames and line in the middle of hidden, then the codes of
// the warnings.
func (w *workshop) resolve(o Options) string {
	r := NewResolver(o)
	l := r.Resolve(cct.Module{Path: w.path("lib.so")}, cct.Address{Value: w.hidden})
	var words []string
	for _, frame := range l.Frames {
		assert.Equal(w.t, w.path("lib.so"), frame.Module)
		name, _, _ := strings.Cut(frame.Name, "+")
		words = append(words, name)
	}
	if l.Position.File != "" {
		assert.Equal(w.t, w.path("lib.c"), l.Position.File)
		words = append(words, l.Position.String())
	}
	for _, warning := range r.Warnings() {
		words = append(words, warning.Code)
	}
	require.NoError(w.t, r.Close())
	return strings.Join(words, " ")
}

const fullyResolved = "hidden cube lib.c:1"

func TestFindingDebugData(t *testing.T) {
	const (
		keep   = "objcopy --only-keep-debug lib.so lib.dbg;"
		strip  = keep + "strip lib.so;"
		linked = strip + "objcopy --add-gnu-debuglink=lib.dbg lib.so;"
		dwz    = "cp lib.so twin; dwz -m common -M /nowhere/common lib.so twin;"
		noID   = "-Wl,--build-id=none"
		other  = "gcc -O1 -g -shared -fPIC -Wl,--build-id=0xabcdef02 lib.c -o "
	)
	for _, test := range []struct{ name, flags, script, want string }{
		{"in the binary", "", "", fullyResolved},
		{"stripped", "", strip, "lib.so"},
		{"link", "", linked, fullyResolved},
		{"link, in .debug", "", linked + "install -D lib.dbg .debug/lib.dbg; rm lib.dbg", fullyResolved},
		{"link, in a named folder", "", linked + "mv lib.dbg named", fullyResolved},
		{"link, without a build id", noID, linked, fullyResolved},
		{"link, behind a symbolic one", "",
			linked + "mkdir real; mv lib.so lib.dbg real; ln -s real/lib.so", fullyResolved},
		{"link to another build", "", strip + other + "lib.dbg; objcopy --add-gnu-debuglink=lib.dbg lib.so",
			"lib.so stale_debug_file"},
		{"link with a wrong CRC", noID, linked + "truncate -s +1 lib.dbg", "lib.so stale_debug_file"},
		{"link with a wrong CRC and the right id", "", linked + "truncate -s +1 lib.dbg", "hidden stale_debug_file"},
		{"link to a cut file", "", linked + "truncate -s 999 lib.dbg", "lib.so bad_debug_file"},
		{"build id", "", strip + "install -D lib.dbg named/.build-id/ab/cdef01.debug", fullyResolved},
		{"build id of another", "", strip + other + "x; install -D x named/.build-id/ab/cdef01.debug",
			"lib.so stale_debug_file"},
		{"unstripped copy", "", "cp lib.so named; strip lib.so", fullyResolved},
		{"dwz", "", dwz + "mv common named", fullyResolved},
		{"dwz, missing", "", dwz + "rm common", "missing_debug_file"},
		{"dwz of another", "", dwz + other + "common", "stale_debug_file"},
		{"dwo", "-gsplit-dwarf", "mv lib.dwo named", fullyResolved},
		{"dwo, missing", "-gsplit-dwarf", "rm lib.dwo", "hidden lib.c:1 missing_debug_file"},
		{"dwo of another", "-gsplit-dwarf", "gcc -g -gsplit-dwarf -Dcube=other -c lib.c",
			"hidden lib.c:1 stale_debug_file"},
	} {
		t.Run(test.name, func(t *testing.T) {
			t.Parallel()
			w := newWorkshop(t, test.flags)
			w.run(strings.FieldsFunc("mkdir named;"+test.script, func(r rune) bool { return r == ';' })...)
			got := w.resolve(Options{DebugDirs: []string{w.path("named")}})
			if strings.Contains(test.want, " ") || test.want == "lib.so" {
				assert.Equal(t, test.want, got)
			} else { // what dwz leaves in the binary is its own affair
				assert.Contains(t, got, test.want)
			}
		})
	}
}

func TestMovedBuild(t *testing.T) {
	w := newWorkshop(t, "-gsplit-dwarf")
	moved := t.TempDir()
	w.run("objcopy --only-keep-debug lib.so lib.dbg", "strip lib.so", "objcopy --add-gnu-debuglink=lib.dbg lib.so",
		"mv lib.so lib.dbg lib.dwo "+moved)
	assert.Equal(t, "lib.so missing_binary", w.resolve(Options{}))
	assert.Equal(t, fullyResolved, w.resolve(Options{PathMap: []PathMapping{{w.dir, moved}}}))
}

func TestMapPath(t *testing.T) {
	o := Options{PathMap: []PathMapping{{"/a/b/", "/first"}, {"/a", "/second"}, {"./rel", "/third"}}}
	for name, want := range map[string]string{"/a/b/c": "/first/c", "/a/b": "/first", "/a/bc": "/second/bc",
		"rel/x": "/third/x"} {
		assert.Equal(t, filepath.FromSlash(want), o.MapPath(name))
	}
	assert.Equal(t, "/ab", o.MapPath("/ab"))
	assert.Equal(t, filepath.FromSlash("/root/x"), Options{PathMap: []PathMapping{{"/", "/root"}}}.MapPath("/x"))
}

func TestBinaryThatShrinksWhileMapped(t *testing.T) {
	w := newWorkshop(t, "")
	r := NewResolver(Options{})
	defer r.Close()
	b := r.load(w.path("lib.so"))
	require.NoError(t, os.Truncate(w.path("lib.so"), 0))
	assert.Zero(t, b.debug().At(w.hidden))
	require.Len(t, r.Warnings(), 1)
	assert.Equal(t, "bad_debug_file", r.Warnings()[0].Code)
}

func TestPublicNamesWinOverADebugFile(t *testing.T) {
	w := newWorkshop(t, "")
	libc := strings.TrimSpace(testenv.Run(t, w.dir, "gcc", "-print-file-name=libc.so.6"))
	file, err := elf.Open(libc)
	require.NoError(t, err)
	defer file.Close()
	symbols, err := file.DynamicSymbols()
	require.NoError(t, err)
	r := NewResolver(Options{})
	defer r.Close()
	var got []string
	for _, s := range symbols {
		if s.Name == "pthread_join" || s.Name == "malloc" || s.Name == "poll" {
			got = append(got, r.Resolve(cct.Module{Path: libc}, cct.Address{Value: s.Value}).Frames[0].Name)
			assert.Equal(t, s.Name, got[len(got)-1])
		}
	}
	assert.NotEmpty(t, got)
}
