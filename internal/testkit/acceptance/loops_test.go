//go:build linux && amd64

package acceptance

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hpcimb/hpcimb/internal/journal/loops"
)

const (
	loopConstructs = "../openmp/loops_constructs.c"
	unevenLoop     = "../openmp/loops_uneven.c"
)

func (w *workspace) traceLoops(command ...any) (folder string, o outcome, r loops.Report) {
	w.t.Helper()
	folder, o = w.measure(words(command...), "--trace", "loops")
	w.decode(&r, "loops", folder)
	require.NotEmpty(w.t, r.Loops)
	return folder, o, r
}

func loopIn(t *testing.T, r loops.Report, function string) *loops.Loop {
	t.Helper()
	i := slices.IndexFunc(r.Loops, func(l *loops.Loop) bool {
		return l.Space != nil && strings.Contains(l.Name, " in "+function+" ")
	})
	require.GreaterOrEqual(t, i, 0, "no loop in %s", function)
	return r.Loops[i]
}

func TestLoopConstructsAreUnharmed(t *testing.T) {
	t.Parallel()
	for name, build := range map[string]func(w *workspace) []string{
		"gcc":   func(w *workspace) []string { return words(w.compile(libgomp.compiler, loopConstructs)) },
		"g++":   func(w *workspace) []string { return words(w.compile("g++ -fopenmp -x c++", loopConstructs)) },
		"clang": func(w *workspace) []string { return words(w.compile(libomp.compiler, loopConstructs)) },
		"gcc on libomp": func(w *workspace) []string {
			return words(w.compile(libomp.compiler, "../openmp/loops_host.c", "-Dmain=unused",
				w.compile(libgomp.compiler, loopConstructs, "-c")))
		},
		"dlopen": func(w *workspace) []string {
			return words(w.compile("gcc", "../openmp/loops_host.c", "-ldl"),
				w.compile(libgomp.compiler, loopConstructs, "-shared", "-fPIC", "-DLIBRARY"))
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorkspace(t).with("OMP_NUM_THREADS=2", "OMP_CANCELLATION=true", "OMP_WAIT_POLICY=passive",
				"OMP_SCHEDULE=guided,3")
			command := build(w)
			_, traced, r := w.traceLoops(command)
			assert.Equal(t, w.run(command...).stdout, traced.stdout)
			assert.Empty(t, r.Warnings)
			for function, want := range map[string][2]int64{"strided": {32, 8}, "descending": {100, 15},
				"huge": {100, 15}, "collapsed": {700, 78}, "ordered": {20, 10}} {
				l := loopIn(t, r, function)
				assert.Equal(t, want, [2]int64{int64(l.Iterations), l.ChunkCount}, function)
			}
			assert.Equal(t, "guided,3", loopIn(t, r, "at_runtime").Schedule.String())
			assert.True(t, loopIn(t, r, "doacross").Ordered)
			l, want := loopIn(t, r, "descending"), loops.Space{First: 100, Last: -98, Step: -2, Count: 100}
			if name == "clang" {
				want = loops.Space{Last: 99, Step: 1, Count: 100}
			}
			assert.Equal(t, want, *l.Space)
			assert.Equal(t, name == "clang" || name == "gcc on libomp", l.Runtime == "libomp")
		})
	}
	t.Run("gfortran", func(t *testing.T) {
		w := newWorkspace(t).with("OMP_NUM_THREADS=2", "OMP_WAIT_POLICY=passive")
		program := w.compile("gfortran -fopenmp", "../openmp/loops_constructs.f90")
		_, traced, r := w.traceLoops(program)
		assert.Equal(t, w.run(program).stdout, traced.stdout)
		assert.True(t, slices.ContainsFunc(r.Loops, func(l *loops.Loop) bool { return l.Iterations == 700 }))
	})
}

func TestLoopsNameTheHeavyIteration(t *testing.T) {
	for r, want := range map[parallelRuntime]int64{libgomp: 137, libomp: 37} {
		w := newWorkspace(t).with("OMP_NUM_THREADS=2", "OMP_SCHEDULE=dynamic")
		_, _, report := w.traceLoops(w.compile(r.compiler, unevenLoop), "heavy", 100, 3000)
		slowest := report.Loops[0].Slowest[0]
		assert.Equal(t, [2]int64{want, want}, [2]int64{slowest.First, slowest.Last}, r.name)
		assert.GreaterOrEqual(t, slowest.Seconds, 0.299)
	}
}

func TestAFindingQuotesTheBestSchedule(t *testing.T) {
	w := newWorkspace(t).with("OMP_NUM_THREADS=2", "OMP_SCHEDULE=static", "OMP_WAIT_POLICY=passive")
	folder, _, r := w.traceLoops(w.compile(libgomp.compiler, unevenLoop), "heavy", 40, 15000)
	require.NotNil(t, r.Loops[0].Best)
	w.run(hpcimb, "merge", folder, "-o", "db")
	assert.Contains(t, topFinding(t, w.report("db"), "sweep").Advice, "OMP_SCHEDULE="+r.Loops[0].Best.Schedule.String())
}

func TestInlineStaticLoopsGiveTimePerThread(t *testing.T) {
	t.Parallel()
	w := newWorkspace(t).with("OMP_NUM_THREADS=2")
	folder, _, r := w.traceLoops(w.compile(libgomp.compiler, unevenLoop, "-DSCHEDULE=static"), "rising")
	assert.Equal(t, loops.HiddenBounds, r.Loops[0].Bounds)
	assert.Len(t, r.Loops[0].Threads, 2)
	assert.Contains(t, w.run(hpcimb, "loops", folder).stdout, "schedule(runtime)")
}

func TestLoopsFoldWithExactCounts(t *testing.T) {
	t.Parallel()
	w := newWorkspace(t).with("OMP_NUM_THREADS=2", "OMP_SCHEDULE=dynamic", "OMP_WAIT_POLICY=passive")
	_, _, r := w.traceLoops(w.compile(libgomp.compiler, unevenLoop), "flat", 100_000, 0, 5)
	l := r.Loops[0]
	assert.Equal(t, []int64{5, 500_000}, []int64{l.Instances, l.ChunkCount})
	assert.Equal(t, "loops_folded", r.Warnings[0].Code)
}

func TestLoopsOfEachRank(t *testing.T) {
	w := newWorkspace(t).with("OMP_NUM_THREADS=2", "OMP_SCHEDULE=static", "OMP_WAIT_POLICY=passive")
	_, _, r := w.traceLoops(w.launch(openMPI, 2), w.compile(openMPI.compiler+" -fopenmp", unevenLoop),
		"heavy", 100, 3000)
	assert.Equal(t, 1, r.Loops[0].Rank)
	assert.True(t, slices.ContainsFunc(r.Loops, func(l *loops.Loop) bool { return l.Rank == 0 && l.Iterations == 100 }))
}

func TestLoopsAskForTheFlag(t *testing.T) {
	t.Parallel()
	w := newWorkspace(t)
	folder, _ := w.measure(words(w.compile(libgomp.compiler, unevenLoop), "flat"))
	o := w.try(hpcimb, "loops", folder)
	assert.Equal(t, 1, o.status)
	assert.Contains(t, o.stderr, "--trace loops")
}
