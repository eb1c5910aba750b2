//go:build linux && amd64

package acceptance

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/pprof/profile"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hpcimb/hpcimb/internal/system/perfevent"
)

func goWorkspace(t *testing.T) *workspace {
	t.Helper()
	if err := perfevent.Probe(perfevent.Clock); err != nil {
		t.Skip(err)
	}
	return newWorkspace(t).with("GOMAXPROCS=2")
}

// workBelow returns the seconds of work on the paths that pass some functions.
func (w *workspace) workBelow(folder string, names ...string) float64 {
	return w.export(folder).under(names...).doing("work").wall()
}

func TestGoFanOutIsBlamedOnTheHeavyGoroutine(t *testing.T) {
	for _, flags := range [][]string{nil, {"-ldflags=-s -w"}} {
		w := goWorkspace(t)
		folder, o := w.measure(words(w.buildGo("fanout", flags...), 4, 40, 4))
		var truth selfTiming
		w.lastLine(o, &truth)
		report := w.report(folder)
		assert.Equal(t, 2, report.Workers)
		assert.Greater(t, report.Quality.Unwound, 0.95)
		checkWaste(t, truth, report)
		assert.Equal(t, "main.go", filepath.Base(topFinding(t, report, "main.heavy").File))
		assert.Positive(t, w.workBelow(folder, "main.heavy", "main.churn", "main.mix"),
			"an inlined call in a frameless leaf")
	}
}

func TestGoBalancedFanOutHasLittleWaste(t *testing.T) {
	w := goWorkspace(t)
	folder, o := w.measure(words(w.buildGo("fanout"), 1, 150, 2))
	var truth selfTiming
	w.lastLine(o, &truth)
	assert.Less(t, w.report(folder).WasteSeconds, truth.Waste+0.1*truth.Elapsed)
}

func TestGoSlotsFollowTheProgramsOwnSetting(t *testing.T) {
	t.Parallel()
	w := goWorkspace(t)
	folder, _ := w.measure(words(w.buildGo("fanout", "-ldflags=-s -w"), 1, 80, 1, 1))
	assert.Equal(t, 1, w.report(folder).Workers)
}

func TestCgoProgramIsUnharmed(t *testing.T) {
	w := goWorkspace(t)
	program := w.buildGo("cgo")
	assert.Equal(t, w.try(program, "fail"), w.try(hpcimb, "run", "-q", "--", program, "fail"))

	folder, o := w.measure(words(program))
	var cpu, profiled float64
	w.lastLine(o, &cpu)
	own, err := profile.Parse(strings.NewReader(w.read("cpu.pprof")))
	require.NoError(t, err)
	for _, s := range own.Sample {
		profiled += float64(s.Value[1]) / 1e9
	}
	assert.InEpsilon(t, cpu, profiled, 0.3)
	assert.Greater(t, w.workBelow(folder, "main.viaC", "grind"), cpu/2)
}

func TestGoProgramsBehindOtherCommands(t *testing.T) {
	t.Parallel()
	w := goWorkspace(t)
	program := w.buildGo("fanout")
	script := w.write("job.sh", "#!/bin/sh\nexec "+program+" \"$@\"\n")
	for _, command := range [][]string{{"--", "go", "run", goSource("fanout")}, {"--", "env", "A=b", program},
		{"--go", "--", script}} {
		folder := "through-" + filepath.Base(command[len(command)-1])
		w.run(words(hpcimb, "run", "-q", "-o", folder, command, 4, 40, 1)...)
		assert.Positive(t, w.workBelow(folder, "main.heavy"), command)
		assert.False(t, slices.ContainsFunc(w.export(folder), func(r row) bool { return passes(r.path, "cmd/") }),
			"the toolchain is measured")
	}
	assert.Contains(t, w.run(hpcimb, "run", "-q", "--", script, "1", "1", "1").stderr, "hpcimb run --go")
}

func TestGoUnderALauncher(t *testing.T) {
	t.Parallel()
	w := goWorkspace(t).with("GOMAXPROCS=1")
	program := words(w.buildGo("fanout"), 1, 40, 1)
	w.run(words(w.launch(mpich, 2), hpcimb, "run", "-o", "ranks", "--", program)...)
	assert.Equal(t, 2, w.report("ranks").Workers)
	o := w.try(words(hpcimb, "run", "--", w.launch(mpich, 2), program)...)
	assert.Equal(t, 1, o.status)
	assert.Contains(t, o.stderr, "put hpcimb after the launcher")
}

func TestGoIsRefusedWithoutPerfEvents(t *testing.T) {
	t.Parallel()
	w := newWorkspace(t)
	o := w.try(w.compile("gcc", "../go/no_perf.c"), hpcimb, "run", "--", w.buildGo("fanout"))
	assert.Equal(t, 1, o.status)
	assert.Empty(t, o.stdout, "the program was started")
	assert.Regexp(t, `forbidden.*sysctl.*hpcimb merge trace.out`, o.stderr)
	assert.Empty(t, w.glob("*"))
}
