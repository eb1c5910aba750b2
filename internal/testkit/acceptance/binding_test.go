//go:build linux && amd64

package acceptance

import (
	"debug/elf"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hpcimb/hpcimb/internal/testkit/testenv"
)

// agentVariants are the flags that choose the agent with the fewest wrappers, and that with all.
var agentVariants = [][]string{nil, {"--trace", "loops,tasks", "--memory"}}

// buildLibrary builds a file of testdata/hazards/binding into the workspace.
func (w *workspace) buildLibrary(name, file string, flags ...string) {
	w.t.Helper()
	w.run(words("gcc", "-O2", "-g", "-fPIC", "-shared", source("../hazards/binding/"+file), "-o", name, flags)...)
}

// assertAsAlone runs binding/host.c, and returns its measurement under the default agent.
func (w *workspace) assertAsAlone(steps, want string) (folder string) {
	w.t.Helper()
	command := words(w.compile("gcc", "../hazards/binding/host.c", "-ldl"), strings.Fields(steps))
	require.Equal(w.t, strings.Fields(want), strings.Fields(w.run(command...).stdout), "alone: %s", steps)
	for i, flags := range agentVariants {
		measured, o := w.measure(command, flags...)
		assert.Equal(w.t, strings.Fields(want), strings.Fields(o.stdout), "%s %v", steps, flags)
		if i == 0 {
			folder = measured
		}
	}
	return folder
}

// twoRuntimes makes two copies of libgomp, as Python's wheels do, and for each the extension A.so or B.so.
func (w *workspace) twoRuntimes(flags ...string) {
	w.t.Helper()
	runtime, err := os.ReadFile(w.library("libgomp.so.1"))
	require.NoError(w.t, err)
	object := w.compile("gcc -fPIC -fopenmp -c", "../hazards/binding/extension.c", flags...)
	for _, name := range []string{"A", "B"} {
		w.write("libgomp.so."+name, strings.ReplaceAll(string(runtime), "libgomp.so.1", "libgomp.so."+name))
		w.run(words("gcc", "-shared", flags, object, "./libgomp.so."+name, "-Wl,-rpath,$ORIGIN", "-o", name+".so")...)
	}
}

func TestCallsReachTheRuntimeThatTheyAreBoundTo(t *testing.T) {
	t.Parallel()
	testenv.Need(t, "gcc", "mold")
	for _, flags := range []string{"-Wl,-z,lazy", "-Wl,-z,now,--hash-style=sysv", "-fno-plt", "-fuse-ld=mold"} {
		for _, c := range []struct {
			steps   string
			calls   int
			wrapped bool
		}{
			{"n:./A.so g:./libgomp.so.B call", 1, true},
			{"l:./A.so g:./libgomp.so.B call", 1, true},
			{"l:./A.so call g:./libgomp.so.B call", 2, true},
			{"g:./libgomp.so.B l:./A.so call", 1, true},
			{"l:./A.so call l:./B.so call l:./A.so call", 3, true},
			{"l:./libgomp.so.A l:./libgomp.so.B l:./A.so call close l:./B.so call close l:./A.so call", 3, true},
			{"g:./libgomp.so.B nd:./A.so call", 1, true},
			{"g:./libgomp.so.B d:./A.so call", 1, true},
			{"g:./libgomp.so.B m:./A.so call", 1, false},
		} {
			t.Run(flags+"/"+strings.ReplaceAll(c.steps, "./", ""), func(t *testing.T) {
				t.Parallel()
				w := newWorkspace(t).with("OMP_WAIT_POLICY=passive")
				w.twoRuntimes(flags)
				folder := w.assertAsAlone(c.steps, strings.Repeat("3000 ", c.calls))
				if c.wrapped {
					work := w.export(folder, "--helpers").under("visit")
					assert.Greater(t, work.under("main", "sum").cpu(), 0.9*work.cpu(),
						"each thread's work hangs under the opener")
					assert.GreaterOrEqual(t, len(work.workers()), 2)
				}
			})
		}
	}
}

func TestWrappersAreNotSeenWhereThereIsNothingToWrap(t *testing.T) {
	t.Parallel()
	w := newWorkspace(t)
	w.buildLibrary("probe.so", "probe.c")
	w.assertAsAlone("n:./probe.so call", "0")
	w.run("gcc", "-O2", "-fPIC", "-fopenmp", "-c", source("../hazards/binding/extension.c"))
	w.run("gcc", "-shared", "extension.o", "-o", "unlinked.so")
	w.assertAsAlone("n:./unlinked.so", "refused")
}

func TestALibraryReachesItsOwnNamesakes(t *testing.T) {
	t.Parallel()
	w := newWorkspace(t)
	w.buildLibrary("namesakes.so", "namesakes.c", "-Wl,--version-script="+w.write("own.map", "OWN_1 { global: *; };"))
	w.assertAsAlone("l:./namesakes.so call", "1111")
	w.assertAsAlone("n:./namesakes.so call", "1111")
}

func TestALibraryMayUseLibcEarlyAndShareItsNames(t *testing.T) {
	t.Parallel()
	w := newWorkspace(t)
	w.buildLibrary("early.so", "early.c")
	w.assertAsAlone("nd:./early.so call", "1111")
	w.with("LD_PRELOAD="+w.path("early.so")).assertAsAlone("n:./early.so call", "1111")
}

func TestProgramsOfOtherLinkersAreWrappedByAgentsOfThose(t *testing.T) {
	t.Parallel()
	for _, linker := range []string{"gold", "mold"} {
		t.Run(linker, func(t *testing.T) {
			t.Parallel()
			testenv.Need(t, "ld."+linker)
			w := newWorkspace(t)
			compiler := w.write("cc", "#!/bin/sh\nexec gcc -fuse-ld="+linker+` "$@"`)
			w = w.with("HPCIMB_CC="+compiler, "HPCIMB_CACHE="+w.path("cache"), "OMP_WAIT_POLICY=passive")
			w.write("main.c", "int sum(void);\nint main(void) { return sum() != 3000; }")
			w.run(compiler, "-O2", "-g", "-fopenmp", "main.c", source("../hazards/binding/extension.c"),
				"-o", "program")
			folder, _ := w.measure([]string{"./program"})
			work := w.export(folder, "--helpers").under("visit")
			assert.Greater(t, work.under("main", "sum").cpu(), 0.9*work.cpu())
		})
	}
}

func TestDeeplyBoundLibrariesKeepTheirAlternateStack(t *testing.T) {
	t.Parallel()
	w := newWorkspace(t)
	w.buildLibrary("altstack.so", "altstack.c")
	w.assertAsAlone("nd:./altstack.so call", "0")
	w.assertAsAlone("d:./altstack.so call", "0")
}

func TestGoLibraryTakesItsSignals(t *testing.T) {
	t.Parallel()
	w := newWorkspace(t).with("CGO_ENABLED=1")
	w.run("go", "build", "-buildmode=c-shared", "-o", "go.so", source("../hazards/binding/library.go"))
	w.buildLibrary("altstack.so", "altstack.c")
	w.assertAsAlone("n:./go.so call", "20")
	w.assertAsAlone("n:./altstack.so n:./go.so call", "20")
}

// A call names the version of libc's function that it wants. It would pass a wrapper that lacks that version.
func TestAgentExportsWhatLibcDoesAndNoMore(t *testing.T) {
	t.Parallel()
	w := newWorkspace(t)
	_, o := w.measure([]string{"sh", "-c", `echo "$LD_PRELOAD"; ldd /bin/sh`}, agentVariants[1]...)
	exports := func(path string) map[string][]string {
		file, err := elf.Open(path)
		require.NoError(t, err)
		defer file.Close()
		symbols, err := file.DynamicSymbols()
		require.NoError(t, err)
		versions := map[string][]string{}
		for _, s := range symbols {
			if s.Section != elf.SHN_UNDEF && s.Section != elf.SHN_ABS && elf.ST_BIND(s.Info) != elf.STB_LOCAL {
				versions[s.Name] = append(versions[s.Name], s.Version)
			}
		}
		return versions
	}
	_, rest, _ := strings.Cut(o.stdout, "libc.so.6 => ")
	agent, libc := exports(strings.Fields(o.stdout)[0]), exports(strings.Fields(rest)[0])
	if libc["pthread_create"] == nil {
		t.Skip("this glibc is older than 2.34, and has some of the functions elsewhere")
	}
	delete(agent, "__gmon_start__")
	assert.Greater(t, len(agent), 50)
	for name, versions := range agent {
		assert.ElementsMatch(t, libc[name], versions, name)
	}
}
