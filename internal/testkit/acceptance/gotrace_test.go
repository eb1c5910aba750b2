//go:build linux && amd64

package acceptance

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hpcimb/hpcimb/blame"
	"github.com/hpcimb/hpcimb/internal/testkit/testenv"
)

func TestGoExecutionTraces(t *testing.T) {
	w := newWorkspace(t).with("GOMAXPROCS=2")
	testenv.Run(t, checkout, "go", "build", "-buildvcs=false", "-o", w.path("program"), source("gotrace/main.go"))

	var truth selfTiming
	w.lastLine(w.run("./program", "heavy", "2", "1", "cpu"), &truth)
	w.run(hpcimb, "merge", "trace.out", "-o", "db")
	report := w.report("db")
	assert.Equal(t, 2, report.Workers)
	assert.InDelta(t, 3.0/8, report.WasteSeconds/truth.Elapsed, 0.25) // one goroutine has four times the other's work
	top := topFinding(t, report, "main.task")
	require.NotEmpty(t, top.WaitsIn)
	assert.True(t, passes(top.WaitsIn[0], "WaitGroup"), top.WaitsIn)
	w.run(hpcimb, "plot", "db", "-o", "plot.svg")
	w.run(hpcimb, "diff", "db", "trace.out")

	w.run("./program", "lock", "8", "1")
	report = w.report("trace.out")
	assert.Equal(t, 2, report.Workers)
	assert.True(t, slices.ContainsFunc(report.Findings, func(f blame.Finding) bool { return f.Kind == "lock" }))

	whole := w.read("trace.out")
	o := w.try(hpcimb, "report", w.write("cut.out", whole[:len(whole)/2]))
	assert.NotZero(t, o.status)
	assert.Contains(t, o.stderr, "cut.out: it is cut short")
}
