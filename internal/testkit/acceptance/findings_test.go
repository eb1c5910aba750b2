//go:build linux && amd64

package acceptance

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hpcimb/hpcimb/blame"
)

func TestKindsOfFinding(t *testing.T) {
	for cause, want := range map[string]struct{ function, kind string }{
		"rotating": {"solve", blame.Imbalance}, "serial": {"prepare", blame.Serial}, "lock": {"tally", blame.Lock},
	} {
		t.Run(cause, func(t *testing.T) {
			w := newWorkspace(t)
			folder, _ := w.measure(words(w.compile(pthreads.compiler, "causes.c"), cause))
			top := topFinding(t, w.report(folder), want.function)
			assert.Equal(t, want.kind, top.Kind)
			if cause == "rotating" {
				assert.Equal(t, blame.Rotating, top.Trend)
			}
			assert.Equal(t, 3, w.try(hpcimb, "report", folder, "--fail-above", "5%").status)
			w.run(hpcimb, "report", folder, "--fail-above", "90%")
		})
	}
}

func TestAFindingNamesAndQuotesItsLoop(t *testing.T) {
	const loop = "for (int cell = 0;"
	w := newWorkspace(t)
	require.NoError(t, os.Mkdir(w.path("old"), 0o777))
	w.run("cp", source("causes.c"), source("burn.h"), "old")
	build := func(level string) { w.run("cc", level, "-g", "-pthread", w.path("old/causes.c"), "-o", "old/causes") }
	build("-O2")
	before, _, _ := strings.Cut(w.read("old/causes.c"), loop)
	folder, _ := w.measure(words(w.path("old/causes"), "loop"))

	checkQuoted := func(input string, flags ...string) {
		argv := words(input, flags)
		top := topFinding(t, w.report(input, flags...), "smooth")
		assert.True(t, passes(top.Path, "routine", "smooth", "loop at causes.c"), top.Path)
		assert.Equal(t, 1+strings.Count(before, "\n"), top.Line, argv)
		require.NotEmpty(t, top.Source, argv)
		assert.Contains(t, top.Source[0].Text, loop, argv)
	}
	checkUnnamed := func(code string) {
		r := w.report(folder)
		assert.Contains(t, warningsByCode(r.Warnings), code)
		require.NotEmpty(t, r.Findings)
		for _, f := range r.Findings {
			assert.False(t, passes(f.Path, "routine"), f.Path)
			assert.Empty(t, f.Source)
		}
	}
	checkQuoted(folder)
	w.run(hpcimb, "merge", folder, "-o", "db")

	w.run("cp", "-a", "old", "new")
	w = w.with("HPCIMB_CACHE=" + w.path("empty-cache"))
	build("-O1")
	checkUnnamed("stale_binary")

	require.NoError(t, os.RemoveAll(w.path("old")))
	checkUnnamed("missing_binary")
	checkQuoted(folder, "--path-map", w.path("old")+"=new")

	require.NoError(t, os.RemoveAll(w.path("new")))
	checkQuoted("db")
	checkQuoted("db", "--from", "1ms")
	assert.Empty(t, topFinding(t, w.report("db", "--no-source"), "smooth").Source)
	assert.Contains(t, w.run(hpcimb, "report", "db", "--no-traces").stderr, "--no-traces has no effect")
	assert.Contains(t, w.run(hpcimb, "report", "db", "--explain", "smooth").stdout, "work (no rule fits)")
}
