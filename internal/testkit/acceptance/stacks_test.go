//go:build linux && amd64

package acceptance

import (
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/hpcimb/hpcimb/internal/system/perfevent"
	"github.com/hpcimb/hpcimb/internal/testkit/testenv"
)

const partialStack = "[partial stack]"

// stacksProgram names a file of testdata/stacks, for compile and source.
func stacksProgram(name string) string { return "../stacks/" + name }

// denseSampling returns the flags for many samples in a short time, if the machine allows that.
func denseSampling() []string {
	if perfevent.CheckNamed("page-faults") != nil {
		return nil
	}
	return []string{"--rate", "2000"}
}

// allStacks returns every context of every thread, without the loops.
func (w *workspace) allStacks(folder string) table {
	w.t.Helper()
	rows := w.export(folder, "--helpers", "--threshold", "0")
	for i := range rows {
		rows[i].path = slices.DeleteFunc(rows[i].path, func(frame string) bool {
			return strings.HasPrefix(frame, "loop ")
		})
	}
	return rows
}

// assertWhole requires that 99.9% of the CPU time has stacks that reach the root. In a
// short run one sample can be more than the rest, so one is forgiven.
func assertWhole(t *testing.T, rows table) {
	t.Helper()
	partial := rows.under(partialStack)
	assert.LessOrEqual(t, partial.cpu(), rows.cpu()/1000+perfevent.Tick().Seconds()*1.1, partial.paths())
}

func TestStacksReachTheRootThroughHardPlaces(t *testing.T) {
	t.Parallel()
	for _, compiler := range []string{"g++", "clang++ -fno-omit-frame-pointer"} {
		t.Run(compiler, func(t *testing.T) {
			w := newWorkspace(t)
			plugin := w.compile("gcc -shared -fPIC", stacksProgram("plugin.c"))
			program := w.compile(compiler, stacksProgram("passages.cpp"), "-ldl", "-Wl,-z,lazy")
			folder, _ := w.measure([]string{"env", "LD_BIND_NOT=1", program, plugin}, denseSampling()...)
			rows := w.allStacks(folder)
			assertWhole(t, rows)
			for _, path := range [][]string{
				{"main", "exceptions", "thrower", "_Unwind_"},
				{"main", "signals", "outer_handler", "inner_handler"},
				{"main", "vdso", "clock_gettime"},
				{"main", "lazy_binding"},
				{"main", "realigned"},
				{"main", "loading", "dlopen", "plugin_constructor"},
				{"main", "loading", "dlclose", "plugin_destructor"},
				{"exit", "at_exit"},
			} {
				assert.Greater(t, rows.under("_start").under(path...).cpu(), 0.015, path)
			}
			lazy := rows.under("lazy_binding").where(func(r row) bool {
				return passes(r.path, "ld-linux") || passes(r.path, "_dl_")
			})
			assert.Greater(t, lazy.cpu(), 0.015)
			assert.Greater(t, rows.where(func(r row) bool { return slices.Index(r.path, "coroutine") == 1 }).cpu(),
				0.05)
		})
	}
}

func TestStacksReachTheRootInLAMMPS(t *testing.T) {
	w := newWorkspace(t)
	testenv.Need(t, "lmp")
	folder, _ := w.measure(words(w.launch(openMPI, 2), "lmp", "-log", "none", "-var", "steps", 60, "-in",
		source("uneven.lmp")), denseSampling()...)
	rows := w.allStacks(folder)
	assertWhole(t, rows)
	assert.Greater(t, rows.under("Verlet::run", "PairLJCut::compute").cpu(), 0.05)
}

func TestStacksReachTheRootUnderEachMPI(t *testing.T) {
	for _, mpi := range []parallelRuntime{openMPI, mpich} {
		t.Run(mpi.name, func(t *testing.T) {
			w := newWorkspace(t)
			folder, _ := w.measure(words(w.launch(mpi, 2), w.compile(mpi.compiler, stacksProgram("exchange.c"))),
				denseSampling()...)
			rows := w.allStacks(folder)
			assertWhole(t, rows)
			assert.Greater(t, rows.under("_start", "main", "exchange", "MPI_").cpu(), 0.1)
		})
	}
}

// OpenBLAS's kernels have no unwind data. Prescott's run on any processor, and
// Haswell's keep a large buffer on the stack.
func TestStacksReachTheRootFromAssemblyKernels(t *testing.T) {
	t.Parallel()
	w := newWorkspace(t)
	cores := []string{"Prescott"}
	if cpu, _ := os.ReadFile("/proc/cpuinfo"); strings.Contains(string(cpu), " avx2") {
		cores = append(cores, "Haswell")
	}
	program := w.compile("gcc", stacksProgram("blas.c"), w.library("libopenblas.so.0"))
	for _, core := range cores {
		folder, _ := w.with("OPENBLAS_CORETYPE="+core, "OPENBLAS_NUM_THREADS=1").measure([]string{program})
		rows := w.allStacks(folder)
		for function, seconds := range map[string]float64{"multiply": 0.3, "apply": 0.15, "dot": 0.15, "update": 0.3} {
			assert.Greater(t, rows.under("_start", "main", function).cpu(), seconds*0.7, "%s with %s: %v", function,
				core, rows.paths())
		}
	}
}

func TestBlockedStacksAreRightOrPartial(t *testing.T) {
	// ROUTE_WAY, a function that it may have jumped through, and in_ROUTE. See blocked.c.
	right := regexp.MustCompile(`^[^;]+;[^;]+;(\w+)_(direct|tail|pointertail|pointer);(jump_\w+;)?in_(\w+);`)
	for _, compiler := range []string{"gcc", "clang"} {
		for _, flags := range []string{"-O0", "-O2 -fomit-frame-pointer", "-O2 -fno-omit-frame-pointer",
			"-O2 -fno-omit-frame-pointer -fno-plt -fcf-protection -fstack-clash-protection -fstack-protector-strong"} {
			t.Run(compiler+" "+flags, func(t *testing.T) {
				w := newWorkspace(t)
				library := w.compile(compiler+" "+flags, stacksProgram("blocked.c"), "-DLIBRARY", "-shared", "-fPIC")
				folder, _ := w.measure(
					[]string{w.compile(compiler+" "+flags, stacksProgram("blocked.c"), library, "-pthread")})
				var whole []string
				for _, path := range w.allStacks(folder).under("nanosleep]").paths() {
					assert.NotContains(t, path, "stale")
					if strings.HasPrefix(path, partialStack+";in_") {
						assert.Regexp(t, `;in_(alloca|aligned)`, path, "a frame of fixed size can always be left")
					} else if m := right.FindStringSubmatch(path); assert.NotNil(t, m, path) {
						assert.Equal(t, m[1], m[4], path)
						assert.True(t, strings.HasSuffix(m[2], "tail") || m[3] == "", path)
						assert.True(t, flags != "-O0" || strings.HasSuffix(m[2], "tail") == (m[3] != ""), path)
						whole = append(whole, m[1]+"_"+m[2])
					}
				}
				assert.GreaterOrEqual(t, len(whole), 16, whole)
				assert.Subset(t, whole,
					[]string{"alloca_direct", "library_direct", "small_tail", "large_pointer", "libc_pointertail"})
			})
		}
	}
}

func TestDeepRecursionKeepsBothEnds(t *testing.T) {
	w := newWorkspace(t)
	program := w.compile("gcc", stacksProgram("recursion.c"))
	folder, _ := w.measure([]string{program, "5000"})
	rows := w.allStacks(folder).under("_start", "main", "top", "ping", "pong", "bottom")
	assert.Greater(t, rows.cpu(), 0.1)
	assert.NotEmpty(t, rows.under("nanosleep]"))

	folder, _ = w.measure([]string{program, "50000"})
	assert.Greater(t, w.allStacks(folder).under(partialStack, "ping", "bottom").cpu(), 0.1)
	quality := w.report(folder).Quality
	assert.Positive(t, quality.Lost["too_deep"])
	assert.Less(t, quality.Unwound, 0.5)
}

func TestCorruptStacksAndTablesDoNoHarm(t *testing.T) {
	t.Parallel()
	w := newWorkspace(t)
	program := w.compile("gcc", stacksProgram("corrupt.c"))
	folder, o := w.measure([]string{program, "stacks"}, denseSampling()...)
	assert.Equal(t, "unharmed\n", o.stdout)
	rows := w.allStacks(folder)
	assert.Greater(t, rows.under(partialStack, "victim").cpu(), rows.cpu()/2)
	lost := w.report(folder).Quality.Lost
	assert.Positive(t, lost["bad_stack"]+lost["unknown_code"])

	folder, o = w.measure([]string{program, "tables"}, denseSampling()...)
	assert.Equal(t, "unharmed\n", o.stdout)
	assert.Positive(t, w.allStacks(folder).cpu())
}
