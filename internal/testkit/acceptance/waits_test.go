//go:build linux && amd64

package acceptance

import (
	"bytes"
	"debug/elf"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hpcimb/hpcimb/internal/rules"
	"github.com/hpcimb/hpcimb/internal/testkit/testenv"
)

const modernCXX = "g++ -std=gnu++20 -pthread"

func waitsProgram(name string) string { return "../waits/" + name }

// measureWaits returns the database of a run.
func (w *workspace) measureWaits(command ...string) string {
	w.t.Helper()
	folder, _ := w.measure(command)
	w.run(hpcimb, "merge", folder, "-o", folder+".db")
	return folder + ".db"
}

func (w *workspace) explain(input, context string, flags ...string) []rules.Reason {
	w.t.Helper()
	var answer struct{ Reasons []rules.Reason }
	w.decode(&answer, "report", input, "--explain", context, flags)
	require.NotEmpty(w.t, answer.Reasons, context)
	return answer.Reasons
}

// assertMostly expects most of the time in each context to have one activity.
func (w *workspace) assertMostly(input, activity string, contexts ...string) {
	w.t.Helper()
	for _, context := range contexts {
		var all, fitting float64
		reasons := w.explain(input, context)
		for _, r := range reasons {
			all += r.Seconds
			if r.Activity == activity {
				fitting += r.Seconds
			}
		}
		assert.Greater(w.t, fitting, 0.6*all, "%s is not mostly %s: %+v", context, activity, reasons)
	}
}

// withoutLibcDebugData makes programs load a copy of libc to which no debug file belongs.
func (w *workspace) withoutLibcDebugData() *workspace {
	w.t.Helper()
	data, err := os.ReadFile(w.library("libc.so.6"))
	require.NoError(w.t, err)
	file, err := elf.NewFile(bytes.NewReader(data))
	require.NoError(w.t, err)
	for _, name := range []string{".note.gnu.build-id", ".gnu_debuglink"} {
		if s := file.Section(name); s != nil {
			data[s.Offset+s.Size-1]++ // in the id, or in the checksum
		}
	}
	return w.with("LD_LIBRARY_PATH=" + filepath.Dir(w.write("libc.so.6", string(data))))
}

func TestWaitsOfPOSIXThreads(t *testing.T) {
	w := newWorkspace(t)
	program := w.compile("gcc -pthread", waitsProgram("posix.c"))
	for _, w := range []*workspace{w, w.withoutLibcDebugData()} {
		db := w.measureWaits(program)
		w.assertMostly(db, "waiting:lock", "by_mutex", "by_reading", "by_writing", "by_spinlock")
		w.assertMostly(db, "waiting:thread", "by_semaphore", "by_condition", "by_pause")
		w.assertMostly(db, "waiting:team", "by_barrier", "by_join")
		w.assertMostly(db, "work", "free_cells")
		unlocking := w.export(db).under("by_contention", "pthread_mutex_unlock")
		assert.Less(t, unlocking.doing("work").wall(), 0.3*unlocking.wall())
	}
}

func TestWaitsOfStandardCXX(t *testing.T) {
	w := newWorkspace(t)
	db := w.measureWaits(w.compile(modernCXX, waitsProgram("standard.cpp")))
	w.assertMostly(db, "waiting:lock", "by_mutex", "by_reading")
	w.assertMostly(db, "waiting:thread", "by_semaphore", "by_atomic", "by_future", "by_condition")
	w.assertMostly(db, "waiting:team", "by_barrier", "by_latch", "by_join")
	w.assertMostly(db, "work", "core::refine")
}

func TestAFindingEndsInTheUsersCode(t *testing.T) {
	w := newWorkspace(t)
	top := topFinding(t, w.report(w.measureWaits(w.compile(modernCXX, waitsProgram("helpers.cpp")))), "order")
	assert.Equal(t, "helpers.cpp", filepath.Base(top.File))
	assert.False(t, passes(top.Path, "std::"), top.Path)
}

func TestWaitsOfRust(t *testing.T) {
	testenv.Need(t, "rustc")
	w := newWorkspace(t)
	w.run("rustc", "-O", "-g", source(waitsProgram("threads.rs")), "-o", "threads")
	db := w.measureWaits("./threads")
	w.assertMostly(db, "waiting:lock", "threads::by_mutex", "threads::by_reading")
	w.assertMostly(db, "waiting:thread", "threads::by_condition", "threads::by_channel", "threads::by_park")
	w.assertMostly(db, "waiting:team", "threads::by_barrier", "threads::by_join")
	assert.Equal(t, "threads.rs", filepath.Base(topFinding(t, w.report(db), "free_cells").File))
}

func TestWaitsOfOpenMP(t *testing.T) {
	for _, r := range []parallelRuntime{libgomp, libomp} {
		t.Run(r.name, func(t *testing.T) {
			w := newWorkspace(t).with("KMP_USE_YIELD=0")
			db := w.measureWaits(w.compile(r.compiler, waitsProgram("openmp.c")))
			w.assertMostly(db, "waiting:lock", "by_critical", "by_lock")
			w.assertMostly(db, "waiting:thread", "by_taskwait")
			w.assertMostly(db, "waiting:team", "by_barrier")
			w.assertMostly(db, "work", "task_in_barrier")
		})
	}
}

func TestWaitsOfTBB(t *testing.T) {
	w := newWorkspace(t)
	program := w.compile("g++", waitsProgram("tbb.cpp"), "-ltbb")
	w.run("objcopy", "--strip-debug", program, "bare") // its bodies then have no frames of their own
	for _, program := range []string{program, "./bare"} {
		db := w.measureWaits(program)
		w.assertMostly(db, "waiting:lock", "tbb::detail::r1::wait_on_address")
		rows := w.export(db)
		bodies := rows.under("start_for").where(func(r row) bool {
			return !passes(r.path, "yield") && !passes(r.path, "free_cells")
		})
		assert.Greater(t, bodies.doing("work").cpu(), 0.3, "of 0.48 s")
		sleeping := rows.under("libtbb", "[futex]")
		assert.Positive(t, sleeping.wall())
		assert.InDelta(t, sleeping.wall(), sleeping.doing("waiting").wall(), 1e-6)
	}
}

func TestWaitsOfOpenBLAS(t *testing.T) {
	w := newWorkspace(t).with("OPENBLAS_NUM_THREADS=2")
	rows := w.export(w.measureWaits(w.compile("gcc", waitsProgram("blas.c"), w.library("libopenblas.so.0"))))
	kernels := rows.under("dgemm_kernel")
	assert.Positive(t, kernels.wall())
	assert.Empty(t, kernels.doing("waiting"))
	assert.Empty(t, rows.under("sched_yield").doing("work"))
}

func TestWaitsOfAPythonPool(t *testing.T) {
	testenv.Need(t, "python3")
	w := newWorkspace(t)
	// past any wrapper script
	python := strings.TrimSpace(w.run("python3", "-c", "import sys; print(sys.executable)").stdout)
	report := w.report(w.measureWaits(python, source(waitsProgram("pool.py"))))
	assert.Greater(t, report.WasteSeconds, 0.15*report.ElapsedSeconds)
	require.NotEmpty(t, report.Findings)
	for _, f := range report.Findings {
		assert.False(t, slices.Contains(f.Path, "_PyEval_EvalFrameDefault"),
			"the interpreter is not the user's code: %v", f.Path)
	}
}

func TestASitesOwnRules(t *testing.T) {
	t.Parallel()
	w := newWorkspace(t)
	folder, _ := w.measure(words(w.compile("gcc -pthread", "uneven.c"), "fixed"))
	assert.Equal(t, "no rule fits", w.explain(folder, "solve")[0].Source)

	w.write("site.rules", "# Our solver only polls.\nwaiting:message name=solve\n")
	top := w.explain(folder, "solve", "--rules", "site.rules")[0]
	assert.Equal(t, "waiting:message", top.Activity)
	assert.Equal(t, "site.rules, line 2", top.Source)

	w.write("site.rules", "\n\nwaiting in=opnemp\n")
	o := w.try(hpcimb, "report", folder, "--rules", "site.rules")
	assert.NotZero(t, o.status)
	assert.Contains(t, o.stderr, `site.rules, line 3: "opnemp" is no library`)
}
