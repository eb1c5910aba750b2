//go:build linux && amd64

package acceptance

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hpcimb/hpcimb/internal/testkit/testenv"
)

// Two threads take turns at being 20 ms late, and the other sleeps meanwhile, so their totals are equal.
func TestPerfTimestampsShowARotatingImbalance(t *testing.T) {
	t.Parallel()
	const steps, step = 40, 40
	var text strings.Builder
	for ms := range steps * step {
		for thread := range 2 {
			function := "solve"
			if ms%step >= step/2 {
				function = "assemble"
				if ms/step%2 != thread {
					continue
				}
			}
			fmt.Fprintf(&text,
				"app %d %.6f: 1000000 cpu-clock:\n\t 1 %s+0x1 (/app)\n\t 2 start_thread+0x1 (/lib/libc.so.6)\n\n",
				70+thread, 9+float64(ms)/1000, function)
		}
	}
	w := newWorkspace(t)
	report := w.report(w.write("perf.txt", text.String()))
	assert.InEpsilon(t, 0.4, report.WasteSeconds, 0.05)
	require.NotEmpty(t, report.Findings)
	assert.True(t, passes(report.Findings[0].Path, "assemble"))
	assert.Equal(t, "rotating", report.Findings[0].Trend)
}

func TestWhatPerfScriptPrints(t *testing.T) {
	testenv.Need(t, "perf")
	if o := newWorkspace(t).try("perf", "record", "-o", "perf.data", "-N", "-e", "cpu-clock", "true"); o.status != 0 {
		t.Skipf("perf may not record here: %s", o.stderr)
	}
	for _, r := range []parallelRuntime{pthreads, libgomp, openMPI} {
		t.Run(r.name, func(t *testing.T) {
			w := newWorkspace(t).with("DEBUGINFOD_URLS=")
			w.run(words("perf", "record", "-o", "perf.data", "-N", "-e", "cpu-clock", "-F", 199, "--call-graph",
				"dwarf", "--switch-events", w.launch(r, 2), w.compile(r.compiler, "uneven.c"), "fixed")...)
			for _, options := range [][]string{{}, {"--header", "--ns", "--show-switch-events", "-F", "+pid"}} {
				report := w.report(w.write("perf.txt",
					w.run(words("perf", "script", "-i", "perf.data", "--no-inline", options)...).stdout))
				assert.Equal(t, 2, report.Workers)
				topFinding(t, report, "assemble")
			}
			assert.Contains(t, w.try(hpcimb, "report", "perf.data").stderr, "perf script")
		})
	}
}
