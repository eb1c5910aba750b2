//go:build linux && amd64

package acceptance

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// planted returns a workspace with app.hpcimb, in which rank 10 of 12 solves for too long.
func planted(t *testing.T) *workspace {
	w := newWorkspace(t)
	w.plant(stackCounts.folded, "MPI_Barrier")
	w.run(hpcimb, "merge", "in", "-o", "app.hpcimb")
	return w
}

func TestGoToolPprofShowsTheSameTotals(t *testing.T) {
	t.Parallel()
	w := planted(t)
	w.run(hpcimb, "export", "app.hpcimb", "-o", "app.pprof")
	top := func(filter string) string {
		return w.run("go", "tool", "pprof", "-top", "-unit=s", "-tagfocus="+filter, "app.pprof").stdout
	}
	assert.Regexp(t, `(?s)of 624s total.* 22s .* solve`, top("rank=10"))
	assert.Contains(t, top("rank=0"), "accounting for 52s")
	assert.Contains(t, top("activity=waiting"), "accounting for 132s")
}

func TestExportsMergeBackToTheSameVerdict(t *testing.T) {
	t.Parallel()
	w := planted(t)
	want := w.report("app.hpcimb")
	for _, flags := range [][]string{{"app.pprof"}, {"app.tau"}, {"stacks/", "--format", "folded"}} {
		w.run(words(hpcimb, "export", "app.hpcimb", "-o", flags)...)
		back := flags[0][:5] + ".hpcimb"
		w.run(hpcimb, "merge", flags[0], "--rate", "1e6", "-o", back)
		got := w.report(back)
		assert.InDelta(t, want.WasteSeconds, got.WasteSeconds, 1e-6, flags)
		require.NotEmpty(t, got.Findings, flags)
		assert.Equal(t, want.Findings[0].Path, got.Findings[0].Path, flags)
		assert.Equal(t, want.Findings[0].Late, got.Findings[0].Late, flags)
	}
}

func TestExportOfAStretchHasWallTimeAlone(t *testing.T) {
	t.Parallel()
	w := newWorkspace(t)
	folder, _ := w.measure([]string{"sleep", "0.5"})
	stretch := []string{"--from", "100ms", "--to", "200ms"}
	assert.Regexp(t, `,0\.\d+,,\n$`, w.run(words(hpcimb, "export", folder, stretch)...).stdout)
	w.run(words(hpcimb, "export", folder, stretch, "-o", "part.trace.json")...)
	var file struct{ TraceEvents []struct{ Ts, Dur int } }
	require.NoError(t, json.Unmarshal([]byte(w.read("part.trace.json")), &file))
	first, last := 1<<30, 0
	for _, e := range file.TraceEvents {
		if e.Dur > 0 {
			first, last = min(first, e.Ts), max(last, e.Ts+e.Dur)
		}
	}
	assert.Equal(t, [2]int{100_000, 200_000}, [2]int{first, last})
}

func TestExportNarrowsAndRefuses(t *testing.T) {
	t.Parallel()
	w := planted(t)
	assert.Len(t, w.export("app.hpcimb", "--workers", "3,10").workers(), 2)
	assert.Contains(t, w.run(hpcimb, "export", "app.hpcimb", "--format", "dot", "--workers", "9-10").stdout,
		"wastes 6.00 s")
	for message, flags := range map[string][]string{
		"give --format":      {"-o", "app.json"},
		"is a folder":        {"--format", "tau"},
		"is not overwritten": {"--format", "tau", "-o", "in"},
		"has no traces":      {"-o", "app.trace.json"},
		"--helpers":          {"--helpers", "--workers", "0"},
	} {
		o := w.try(words(hpcimb, "export", "app.hpcimb", flags)...)
		assert.NotZero(t, o.status, flags)
		assert.Contains(t, o.stderr, message)
	}
	assert.Equal(t, []string{"app.hpcimb", "in"}, w.glob("*"))
}

func TestExportTakesSeveralInputs(t *testing.T) {
	t.Parallel()
	w := planted(t)
	w.run(hpcimb, "export", "app.hpcimb", "-o", "stacks/", "--format", "folded")
	csv := w.run(hpcimb, "export", "stacks/rank0.thread0.folded", "stacks/rank1.thread0.folded").stdout
	assert.Regexp(t, `(?s)\n0,0,.*\n1,0,`, csv)
}
