//go:build linux && amd64

package acceptance

// The program here counts its work in CPU time, so the right answers hold on a busy machine.

import (
	"encoding/csv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hpcimb/hpcimb/blame"
)

func TestARotatingImbalanceInStepsShorterThanASample(t *testing.T) {
	withBothMPIs(t, func(t *testing.T, w *workspace, r parallelRuntime) {
		const unit, steps = 0.0003, 1200
		report := w.report(w.measureWaits(words(w.launch(r, 2), w.compile(r.compiler, "mpi/halo.c"),
			"0.0003", "1200")...))
		require.Equal(t, blame.ByReplay, report.Method)
		assert.InEpsilon(t, unit*steps, report.WasteSeconds, 0.25)
		require.NotEmpty(t, report.Findings)
		top := report.Findings[0]
		assert.True(t, passes(top.Path, "main", "refine"), "%v", top.Path)
		assert.Equal(t, blame.Rotating, top.Trend)
		assert.Zero(t, report.Quality.Replay.Unmatched)
		assert.Less(t, report.Quality.Replay.MismatchSeconds, 0.01*report.ElapsedSeconds)
	})
}

func TestRanksThatShareCoresAndWhatIf(t *testing.T) {
	const unit, steps, ranks = 0.01, 24, 4
	w, r := newWorkspace(t), mpiRuntimes[0]
	input := w.measureWaits(words(w.launch(r, ranks), w.compile(r.compiler, "mpi/halo.c"), "0.01", "24")...)
	report, waste := w.report(input), unit*steps*(2-2.0/ranks)
	assert.InEpsilon(t, waste, report.WasteSeconds, 0.25)
	assert.LessOrEqual(t, report.ReplayedSeconds, report.ElapsedSeconds)

	saving := func(flags ...string) float64 {
		var answer map[string]any
		w.decode(&answer, "whatif", input, flags)
		checkJSON(t, "whatif: ", "", answer)
		return answer["saving_seconds"].(float64)
	}
	assert.InEpsilon(t, waste, saving("--balance", "refine"), 0.35)
	assert.InDelta(t, 0, saving("--balance", "advance"), waste/3)
	assert.InEpsilon(t, unit*steps, saving("--speed", "advance=2", "--network", "ideal"), 0.35)

	rows, err := csv.NewReader(strings.NewReader(w.run(hpcimb, "whatif", input, "--format", "csv").stdout)).ReadAll()
	require.NoError(t, err)
	assert.ElementsMatch(t, []string{"refine", "advance"}, []string{rows[1][0], rows[2][0]})

	for flags, want := range map[string]struct {
		status int
		text   string
	}{
		"--speed refine":   {2, "as in solve=2"},
		"--speed refine=0": {2, "as in solve=2"},
		"--network fast":   {2, "ideal"},
		"--balance refin":  {1, "did you mean refine"},
	} {
		o := w.try(words(hpcimb, "whatif", input, strings.Fields(flags))...)
		assert.Equal(t, want.status, o.status, flags)
		assert.Contains(t, o.stderr, want.text, flags)
	}
}

func TestThreadsAndProcessesThatShareCores(t *testing.T) {
	const threads, unit, steps = 3, 0.01, 12
	openMPI := mpiRuntimes[0]
	for name, c := range map[string]struct {
		compiler, how string
		ranks         int
	}{
		"libgomp":    {"gcc", "regions", 1},
		"libomp":     {"clang", "barriers", 1},
		"semaphores": {"gcc", "semaphores", 1},
		"pool":       {"gcc", "pool", 1},
		"children":   {"gcc", "children", 1},
		"hybrid":     {openMPI.compiler + " -DWITH_MPI", "regions", 2},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newWorkspace(t)
			command := words(w.compile(c.compiler, "teams.c", "-fopenmp"), c.how, threads, "0.01", steps)
			if c.ranks > 1 {
				command = words(w.launch(openMPI, c.ranks), command)
			}
			input := w.measureWaits(command...)
			report, workers := w.report(input), threads*c.ranks
			require.Equal(t, []any{blame.ByReplay, workers}, []any{report.Method, report.Workers})
			waste := 2 * unit * steps * (1 - 1/float64(workers))
			assert.InEpsilon(t, waste, report.WasteSeconds, 0.3)
			require.NotEmpty(t, report.Findings)
			assert.True(t, passes(report.Findings[0].Path, "step"), "%v", report.Findings[0].Path)

			var answer struct {
				Saving float64 `json:"saving_seconds"`
			}
			w.decode(&answer, "whatif", input, "--balance", "step")
			assert.InEpsilon(t, waste, answer.Saving, 0.4)
		})
	}
}
