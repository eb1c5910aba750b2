//go:build linux && amd64

package acceptance

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hpcimb/hpcimb/internal/journal/tasks"
)

const taskGraphs = "../openmp/tasks_graphs.c"

// traceTasks returns the folder, the analysis, and what the program printed.
func (w *workspace) traceTasks(command ...string) (folder string, a tasks.Analysis, o outcome) {
	w.t.Helper()
	folder, o = w.measure(command, "--trace", "tasks")
	w.decode(&a, "tasks", folder)
	return folder, a, o
}

func onBothRuntimes(t *testing.T, test func(t *testing.T, w *workspace, program string)) {
	for _, r := range []parallelRuntime{libgomp, libomp} {
		t.Run(r.name, func(t *testing.T) {
			w := newWorkspace(t).with("OMP_NUM_THREADS=2")
			test(t, w, w.compile(r.compiler, taskGraphs))
		})
	}
}

func TestTaskGraphsHaveTheirKnownWorkAndSpan(t *testing.T) {
	onBothRuntimes(t, func(t *testing.T, w *workspace, program string) {
		for _, graph := range []string{"fork-join", "chain", "wavefront", "groups"} {
			_, a, o := w.traceTasks(program, graph)
			var want tasks.Totals
			w.lastLine(o, &want)
			assert.Equal(t, want.Tasks, a.Tasks, graph)
			// Time lost to other processes between the program's own readings can only add.
			assert.InDelta(t, 1.2, a.Work/want.Work, 0.21, graph)
			assert.InDelta(t, 1.2, a.Span/want.Span, 0.21, graph)
			assert.InEpsilon(t, 2*a.Elapsed, a.Capacity(), 1e-6, graph)
		}
	})
}

func TestSmallTasksAreContracted(t *testing.T) {
	t.Parallel()
	onBothRuntimes(t, func(t *testing.T, w *workspace, program string) {
		folder, a, _ := w.traceTasks(program, "fib", "27")
		assert.EqualValues(t, 635620, a.Tasks)
		assert.False(t, a.Capped)
		require.Len(t, a.Sites, 2)
		assert.NotNil(t, a.Sites[0].Cutoff)
		assert.Contains(t, a.Sites[0].File, "tasks_graphs.c")
		assert.Less(t, len(w.onlySamples(folder)), 1<<20)
		rows := w.export(folder)
		assert.Greater(t, rows.under("main").cpu(), 0.8*rows.cpu(), "stacks unwind through the wrappers")
	})
}

func TestAFlatProducerIsFoldedIntoTotals(t *testing.T) {
	t.Parallel()
	w := newWorkspace(t).with("OMP_NUM_THREADS=1")
	_, a, _ := w.traceTasks(w.compile(libgomp.compiler, taskGraphs), "flat", "600000")
	assert.EqualValues(t, 600000, a.Tasks)
	assert.True(t, a.Capped)
	assert.Equal(t, "tasks_folded", a.Warnings[0].Code)
}

func TestTaskConstructsGiveTheSameResults(t *testing.T) {
	t.Parallel()
	for compiler, file := range map[string]string{"gcc": "c", "g++ -x c++": "c", "clang": "c",
		"clang -x c++ -fno-exceptions": "c", "gfortran": "f90"} {
		t.Run(compiler, func(t *testing.T) {
			w := newWorkspace(t).with("OMP_CANCELLATION=true", "OMP_MAX_ACTIVE_LEVELS=2", "OMP_MAX_TASK_PRIORITY=3",
				"OMP_WAIT_POLICY=passive")
			program := w.compile(compiler+" -fopenmp", "../openmp/tasks_constructs."+file)
			for _, threads := range []string{"1", "3"} {
				w := w.with("OMP_NUM_THREADS=" + threads)
				_, a, o := w.traceTasks(program)
				assert.Equal(t, w.run(program).stdout, o.stdout)
				assert.Equal(t, file == "c", a.Untraced > 0)
				for _, warning := range a.Warnings {
					assert.NotContains(t, warning.Message, "damaged")
				}
			}
		})
	}
}

func TestTasksUnderMPI(t *testing.T) {
	w := newWorkspace(t).with("OMP_NUM_THREADS=2")
	folder, a, _ := w.traceTasks(words(w.launch(openMPI, 2),
		w.compile(openMPI.compiler+" -fopenmp", taskGraphs), "chain")...)
	assert.EqualValues(t, 60, a.Tasks)
	assert.Len(t, a.Ranks, 2)
	assert.Contains(t, w.run(hpcimb, "tasks", folder, "--ranks", "1").stdout, "30 tasks ran")
	assert.Contains(t, w.run(hpcimb, "tasks", folder, "--format", "dot").stdout, "dependence × 29")
}

func TestAbsentTasksAreExplained(t *testing.T) {
	t.Parallel()
	w := newWorkspace(t).with("OMP_NUM_THREADS=2")
	command := []string{w.compile(libomp.compiler, taskGraphs), "chain"}
	explanation := func(w *workspace, flags ...string) string {
		folder, _ := w.measure(command, flags...)
		o := w.try(hpcimb, "tasks", folder)
		assert.Equal(t, 1, o.status)
		return o.stderr
	}
	assert.Contains(t, explanation(w), "--trace tasks")
	assert.Contains(t, explanation(w.with("OMP_TOOL=disabled"), "--trace", "tasks"), "OMP_TOOL")
}

func TestTasksGiveWayToTheUsersOMPTTool(t *testing.T) {
	t.Parallel()
	w := newWorkspace(t).with("OMP_NUM_THREADS=2")
	program, tool := w.compile(libomp.compiler, taskGraphs), w.compile("gcc -shared -fPIC", "../openmp/tasks_tool.c")
	folder, o := w.with("OMP_TOOL_LIBRARIES="+tool).measure([]string{program, "chain"}, "--trace", "tasks")
	assert.Contains(t, o.stdout, "the user's tool runs")
	assert.Contains(t, w.try(hpcimb, "tasks", folder).stderr, "another tool")
}
