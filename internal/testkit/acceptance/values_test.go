//go:build linux && amd64

package acceptance

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hpcimb/hpcimb/blame"
	"github.com/hpcimb/hpcimb/cct"
)

func (w *workspace) valuesProgram(r parallelRuntime) string {
	return w.compile(r.compiler, "values.c", "-I", filepath.Join(checkout, "internal", "header"))
}

func TestAFindingNamesItsValueAndStepsTheirTrend(t *testing.T) {
	w := newWorkspace(t)
	folder, _ := w.measure(words(w.launch(openMPI, 2), w.valuesProgram(openMPI), "growing", "all", 40, 12000))
	r := w.report(folder)
	require.NotEmpty(t, r.Findings)
	crowded := slices.ContainsFunc(r.Warnings, func(w cct.Warning) bool { return w.Code == "oversubscribed" })
	if f := r.Findings[0].Follows; f != nil || !crowded { // on a busy machine, time need follow nothing
		require.NotNil(t, f)
		assert.Equal(t, "cells", f.Value)
	}
	assert.True(t, crowded || r.Steps.EndWasteSeconds > 2*r.Steps.StartWasteSeconds)
	assert.EqualValues(t, 40, r.Steps.Count)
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
	require.NoError(t, json.Unmarshal([]byte(view("whole.hpcimb", "--view", "steps", "--format", "json")), &steps))
	assert.Len(t, steps.Ranges, 40)
	assert.InDelta(t, r.WasteSeconds, steps.WasteSeconds+steps.OutsideWasteSeconds, 1e-9)
	assert.Contains(t, view("whole.hpcimb", "--view", "values", "--format", "csv"),
		"\ncells,2,80,0,1000,1975,2950,975,0,0\n")
	assert.Contains(t, view("whole.hpcimb", "--view", "values", "--format", "csv", "--workers", "1"),
		"\ncells,1,40,0,1000,1000,1000,0,1,0\n")
	w.run(hpcimb, "plot", "whole.hpcimb", "--kind", "steps", "-o", "steps.svg")
	w.run(hpcimb, "plot", "whole.hpcimb", "--kind", "value", "--value", "cells", "-o", "against.svg")
	w.run(hpcimb, "plot", "whole.hpcimb", "--kind", "sorted", "--value", "spare", "-o", "spare.svg")
	assert.Contains(t, w.try(hpcimb, "plot", "whole.hpcimb", "--value", "cell").stderr,
		"choose one of cells, dt, id, spare")
}

func TestOneThreadOrAllMayMarkTheSteps(t *testing.T) {
	w := newWorkspace(t).with("OMP_NUM_THREADS=2", "OMP_WAIT_POLICY=passive")
	program := w.valuesProgram(libgomp)
	for _, marker := range []string{"one", "all"} {
		folder, _ := w.measure(words(program, "steady", marker, 10, 5000))
		assert.EqualValues(t, 10, w.report(folder).Steps.Count, marker)
	}
}

func TestValuesStayBoundedAndSurviveAKill(t *testing.T) {
	w := newWorkspace(t)
	program := w.valuesProgram(libgomp)
	csv := func(folder, name string) string {
		return w.run(hpcimb, "report", folder, "--view", "values", "--value", name, "--format", "csv").stdout
	}
	folder, _ := w.measure(words(program, "calls", 2_000_000))
	assert.True(t, strings.HasSuffix(csv(folder, "cells"), ",2000000,2,1,1000000.5,2000000,2000000,2000001000000\n"),
		csv(folder, "cells"))
	assert.EqualValues(t, 2_000_000, w.report(folder).Steps.Count)
	for _, file := range w.glob(filepath.Join(folder, "*.samples")) {
		info, err := os.Stat(w.path(file))
		require.NoError(t, err)
		assert.Less(t, info.Size(), int64(100_000))
	}

	folder, _ = w.measure(words(program, "names", 100_000))
	assert.Contains(t, w.run(hpcimb, "report", folder, "--view", "values").stdout, "too_many_values")

	w.try(hpcimb, "run", "-o", "killed", "--", program, "killed")
	assert.True(t, strings.HasSuffix(csv("killed", "cells"), ",3,0,7,7,7,7,21\n"))
	assert.EqualValues(t, 3, w.report("killed").Steps.Count)
}
