//go:build linux && amd64

package acceptance

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hpcimb/hpcimb/blame"
)

func (w *workspace) valuesProgram(r parallelRuntime) string {
	return w.compile(r.compiler, "values.c", includeHeader())
}

func TestAFindingNamesItsValueAndStepsTheirTrend(t *testing.T) {
	// The shortest step is several times as long as a rank on a busy machine waits for a core.
	const stepCount, shortestStep = 16, 60 * time.Millisecond
	w := newWorkspace(t)
	folder, _ := w.measure(words(w.launch(openMPI, 2), w.valuesProgram(openMPI), "quadratic", "all", stepCount,
		shortestStep.Microseconds(), "sleep"))
	r := w.report(folder)
	require.NotEmpty(t, r.Findings)
	require.NotNil(t, r.Findings[0].Follows)
	assert.Equal(t, "cells", r.Findings[0].Follows.Value)
	assert.Greater(t, r.Steps.EndWasteSeconds, 2*r.Steps.StartWasteSeconds)
	assert.EqualValues(t, stepCount, r.Steps.Count)
	assert.Empty(t, r.Steps.Ranges)

	w.run(hpcimb, "merge", folder, "-o", "whole.hpcimb")
	for _, shard := range []string{"0", "1"} {
		w.run(hpcimb, "merge", folder, "--shard", shard+"/2", "-o", shard+".hpcimb-part")
	}
	w.run(hpcimb, "merge", "0.hpcimb-part", "1.hpcimb-part", "-o", "joined.hpcimb")
	view := func(input string, flags ...string) string {
		return w.run(words(hpcimb, "report", input, flags)...).stdout
	}
	assert.Equal(t, r.Findings[0].Follows, w.report("joined.hpcimb").Findings[0].Follows)
	assert.Equal(t, view("whole.hpcimb", "--view", "steps", "--format", "csv"),
		view("joined.hpcimb", "--view", "steps", "--format", "csv"))

	var steps blame.Steps
	w.decode(&steps, "report", "whole.hpcimb", "--view", "steps")
	assert.Len(t, steps.Ranges, stepCount)
	assert.InDelta(t, r.WasteSeconds, steps.WasteSeconds+steps.OutsideWasteSeconds, 1e-9)
	assert.Contains(t, view("whole.hpcimb", "--view", "values", "--format", "csv"),
		"\ncells,2,32,0,1000,1968.75,2937.5,968.75,0,0\n")
	assert.Contains(t, view("whole.hpcimb", "--view", "values", "--format", "csv", "--workers", "1"),
		"\ncells,1,16,0,1000,1000,1000,0,1,0\n")
	w.run(hpcimb, "plot", "whole.hpcimb", "--kind", "steps", "-o", "steps.svg")
	w.run(hpcimb, "plot", "whole.hpcimb", "--kind", "value", "--value", "cells", "-o", "against.svg")
	w.run(hpcimb, "plot", "whole.hpcimb", "--kind", "sorted", "--value", "spare", "-o", "spare.svg")
	assert.Contains(t, w.try(hpcimb, "plot", "whole.hpcimb", "--value", "cell").stderr,
		"choose one of cells, dt, id, spare")
}

func TestOneThreadOrAllMayMarkTheSteps(t *testing.T) {
	t.Parallel()
	w := newWorkspace(t).with("OMP_NUM_THREADS=2", "OMP_WAIT_POLICY=passive")
	program := w.valuesProgram(libgomp)
	for _, marker := range []string{"one", "all"} {
		folder, _ := w.measure(words(program, "steady", marker, 10, 5000))
		assert.EqualValues(t, 10, w.report(folder).Steps.Count, marker)
	}
}

func TestValuesStayBoundedAndSurviveAKill(t *testing.T) {
	t.Parallel()
	w := newWorkspace(t)
	program := w.valuesProgram(libgomp)
	csv := func(folder, name string) string {
		return w.run(hpcimb, "report", folder, "--view", "values", "--value", name, "--format", "csv").stdout
	}
	folder, _ := w.measure(words(program, "calls", 2_000_000))
	assert.True(t, strings.HasSuffix(csv(folder, "cells"), ",2000000,2,1,1000000.5,2000000,2000000,2000001000000\n"),
		csv(folder, "cells"))
	assert.EqualValues(t, 2_000_000, w.report(folder).Steps.Count)
	assert.Less(t, len(w.onlySamples(folder)), 100_000)

	folder, _ = w.measure(words(program, "names", 100_000))
	assert.Contains(t, w.run(hpcimb, "report", folder, "--view", "values").stdout, "too_many_values")

	w.try(hpcimb, "run", "-o", "killed", "--", program, "killed")
	assert.True(t, strings.HasSuffix(csv("killed", "cells"), ",3,0,7,7,7,7,21\n"))
	assert.EqualValues(t, 3, w.report("killed").Steps.Count)
}
