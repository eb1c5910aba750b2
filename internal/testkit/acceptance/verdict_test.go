//go:build linux && amd64

package acceptance

import (
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hpcimb/hpcimb/blame"
	"github.com/hpcimb/hpcimb/internal/testkit/testenv"
)

// selfTiming is what a program found out about its own imbalance.
type selfTiming struct {
	Elapsed float64 `json:"elapsed_seconds"`
	Waste   float64 `json:"waste_seconds"`
}

// checkWaste allows for the few samples of a short run, and for the report's own error.
func checkWaste(t *testing.T, truth selfTiming, report *blame.Report) {
	t.Helper()
	assert.InDelta(t, truth.Waste, report.WasteSeconds,
		max(0.3*truth.Waste, 0.1*truth.Elapsed)+report.WasteErrorSeconds)
}

// topFinding expects the first finding to be in a function, and returns it.
func topFinding(t *testing.T, report *blame.Report, function string) blame.Finding {
	t.Helper()
	require.NotEmpty(t, report.Findings)
	top := report.Findings[0]
	assert.True(t, passes(top.Path, function), "%v is blamed, not %s", top.Path, function)
	require.NotEmpty(t, top.Heaviest)
	return top
}

func TestVerdictsOnEachRuntime(t *testing.T) {
	for _, r := range []parallelRuntime{pthreads, libgomp, libomp, openMPI, mpich} {
		measure := func(t *testing.T, shape string) (truth selfTiming, report *blame.Report) {
			// On a busy machine, a thread that yields as it spins gets too little CPU time to be sampled.
			w := newWorkspace(t).with("KMP_USE_YIELD=0")
			folder, o := w.measure(words(w.launch(r, 2), w.compile(r.compiler, "uneven.c"), shape))
			w.lastLine(o, &truth)
			w.run(hpcimb, "merge", folder, "-o", "db")
			report = w.report("db")
			assert.Equal(t, 2, report.Workers)
			assert.Greater(t, report.Quality.Unwound, 0.95)
			return truth, report
		}
		t.Run(r.name+"/fixed", func(t *testing.T) {
			truth, report := measure(t, "fixed")
			checkWaste(t, truth, report)
			top := topFinding(t, report, "assemble")
			assert.Equal(t, blame.Imbalance, top.Kind)
			require.NotEmpty(t, top.WaitsIn)
			if r.launcher != "" {
				assert.Equal(t, 1, top.Heaviest[0].Rank)
				assert.Contains(t, top.WaitsIn[0], "MPI_Barrier")
			}
		})
		t.Run(r.name+"/balanced", func(t *testing.T) {
			truth, report := measure(t, "balanced")
			// A busy machine makes real imbalance, which may be reported, but no more.
			assert.Less(t, report.WasteSeconds, truth.Waste+0.1*truth.Elapsed+report.WasteErrorSeconds)
			for _, f := range report.Findings {
				assert.Less(t, f.WasteSeconds, truth.Waste+0.1*truth.Elapsed, f.Path)
			}
		})
	}
}

func TestStdThreads(t *testing.T) {
	w := newWorkspace(t)
	folder, _ := w.measure(words(w.compile("g++ -pthread", "threads.cpp")))
	report := w.report(folder)
	assert.Equal(t, 2, report.Workers, "a thread that only joins is no worker")
	topFinding(t, report, "mesh::Patch<double>::refine")
}

func TestFortran(t *testing.T) {
	for _, r := range []parallelRuntime{
		{"libgomp", "gfortran -fopenmp", ""},
		{"openmpi", "mpif90.openmpi -DUSE_MPI", openMPI.launcher},
		{"mpich", "mpif90.mpich -DUSE_MPI", mpich.launcher},
	} {
		t.Run(r.name, func(t *testing.T) {
			w := newWorkspace(t)
			folder, _ := w.measure(words(w.launch(r, 2), w.compile(r.compiler, "relax.F90", "-fno-inline")))
			top := topFinding(t, w.report(folder), "grid::relax")
			assert.Zero(t, top.Heaviest[0].Rank)
			assert.Zero(t, top.Heaviest[0].Thread)
			if r.launcher != "" {
				require.NotEmpty(t, top.WaitsIn)
				assert.Contains(t, top.WaitsIn[0], "MPI_Barrier")
			}
		})
	}
}

func TestMPIWithOpenMP(t *testing.T) {
	for _, r := range mpiRuntimes {
		t.Run(r.name, func(t *testing.T) {
			w := newWorkspace(t)
			folder, _ := w.measure(words(w.launch(r, 2), w.compile(r.compiler+" -fopenmp", "hybrid.c")))
			assert.Equal(t, []string{"0.0", "0.1", "1.0", "1.1"}, w.export(folder).under("main", "flux").workers())
			top := topFinding(t, w.report(folder), "flux")
			assert.Equal(t, 1, top.Heaviest[0].Rank)
			assert.Equal(t, 1, top.Heaviest[0].Thread)
		})
	}
}

func TestLAMMPSAgreesWithItsOwnTimingTable(t *testing.T) {
	testenv.Need(t, "lmp")
	w := newWorkspace(t).with("OMP_NUM_THREADS=1")
	folder, o := w.measure(words(w.launch(openMPI, 2), "lmp", "-in", source("uneven.lmp"), "-log", "none",
		"-var", "steps", 300))
	loop := regexp.MustCompile(`Loop time of (\S+)`).FindStringSubmatch(o.stdout)
	sections := regexp.MustCompile(`(?m)^(?:Pair|Neigh|Modify) +\|[^|]+\|([^|]+)\|([^|]+)\|`).
		FindAllStringSubmatch(o.stdout, -1)
	require.NotNil(t, loop, o.stdout)
	require.Len(t, sections, 3, o.stdout)
	truth := selfTiming{Elapsed: w.number(loop[1])}
	for _, meanAndMax := range sections {
		truth.Waste += w.number(meanAndMax[2]) - w.number(meanAndMax[1])
	}
	report := w.report(folder)
	checkWaste(t, truth, report)
	assert.GreaterOrEqual(t, report.Quality.Unwound, 0.995)
	assert.Zero(t, topFinding(t, report, "PairLJCut::compute").Heaviest[0].Rank)
}
