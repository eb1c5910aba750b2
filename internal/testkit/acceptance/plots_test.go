//go:build linux && amd64

package acceptance

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestPlots(t *testing.T) {
	w := newWorkspace(t)
	w.run(hpcimb, "run", "--", w.compile(libgomp.compiler, "uneven.c"), "fixed")
	w.run(hpcimb, "merge", "uneven.measurement", "-o", "traced.hpcimb")
	w.run(hpcimb, "merge", "uneven.measurement", "--no-traces", "-o", "untraced.hpcimb")

	listed := w.run(hpcimb, "plot", "traced.hpcimb", "-o", "set/", "--format", "svg").stderr
	for name, text := range map[string]string{
		"finding-1-*-scatter": "balancing would save",
		"finding-1-*-heatmap": "% of each",
		"breakdown":           "waiting",
		"timeline":            "critical path",
		"concurrency":         "workers at work",
	} {
		if files := w.glob("set/" + name + ".svg"); assert.Len(t, files, 1, name) {
			assert.Contains(t, listed, files[0])
			assert.True(t, strings.Contains(w.read(files[0]), text), "%s lacks %q", name, text)
		}
	}

	for _, kind := range []string{"scatter", "sorted", "histogram", "breakdown", "timeline", "concurrency", "heatmap"} {
		w.run(hpcimb, "plot", "traced.hpcimb", "--kind", kind, "--context", "step/solve", "--workers", "1", "--from",
			"0.1", "--derive", "busy=work+overhead", "-o", "one", "--format", "pdf")
		assert.True(t, strings.HasPrefix(w.read("one/step-solve-busy-"+kind+".pdf"), "%PDF-"), kind)
	}
	w.run(hpcimb, "plot", "uneven.measurement", "--kind", "timeline")
	w.checkPNG("uneven-timeline.png")

	assert.Contains(t, w.run(hpcimb, "plot", "untraced.hpcimb", "-o", "few/", "--format", "pdf").stderr,
		"left out timeline, concurrency, heatmap: this result has no traces")
	assert.NotEmpty(t, w.glob("few/breakdown.pdf"))

	for want, args := range map[string][]string{
		"--kind heatmap needs traces": {"untraced.hpcimb", "--kind", "heatmap"},
		"traces hold no cpu":          {"traced.hpcimb", "--kind", "timeline", "--metric", "cpu"},
		"cannot be stacked":           {"traced.hpcimb", "--kind", "breakdown", "--derive", "share=cpu/wall"},
		"choose one of scatter":       {"traced.hpcimb", "--kind", "pie"},
		"choose one of wall":          {"traced.hpcimb", "--metric", "joy"},
		"did you mean solve":          {"traced.hpcimb", "--context", "solvr"},
	} {
		refused := w.try(words(hpcimb, "plot", args, "-o", "none/")...)
		assert.NotZero(t, refused.status, want)
		assert.Contains(t, refused.stderr, want)
	}
	assert.Empty(t, w.glob("none"))
}

func TestAFolderOfPlotsHasLoopsAndTasks(t *testing.T) {
	t.Parallel()
	w := newWorkspace(t).with("OMP_NUM_THREADS=2", "OMP_WAIT_POLICY=passive", "OMP_SCHEDULE=dynamic")
	program := w.compile(libgomp.compiler, "../openmp/examples/sparse-lu.c", "-DSIDE=16", "-lm")
	for way, want := range map[string]map[string]string{
		"loops":  {"chunks": "Chunks: loop at sparse-lu.c:", "iterations": "time per iteration"},
		"depend": {"tasks": "ready tasks", "steals": "The steal tree", "graph": "critical path"},
	} {
		measurement, _ := w.measure(words(program, way), "--trace", "loops,tasks")
		folder := t.TempDir()
		w.run(hpcimb, "plot", measurement, "--format", "svg", "-o", folder)
		for kind, text := range want {
			svg, err := os.ReadFile(filepath.Join(folder, kind+".svg"))
			require.NoError(t, err)
			assert.True(t, bytes.Contains(svg, []byte(text)), "%s lacks %q", kind, text)
		}
	}
}
