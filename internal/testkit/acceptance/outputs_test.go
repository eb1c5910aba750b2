//go:build linux && amd64

package acceptance

import (
	"encoding/json"
	"image/png"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func (w *workspace) checkPNG(name string) {
	w.t.Helper()
	picture, err := png.Decode(strings.NewReader(w.read(name)))
	require.NoError(w.t, err)
	assert.Greater(w.t, picture.Bounds().Dx(), 500)
}

func TestFromAMeasurementToEveryOutput(t *testing.T) {
	w := newWorkspace(t)
	w.run(hpcimb, "run", "--", w.compile(libgomp.compiler, "uneven.c"), "fixed")
	assert.Contains(t, w.run(hpcimb, "merge").stderr, "using uneven.measurement")
	w = w.with("PATH=") // what follows needs no other program

	text := w.run(hpcimb, "report")
	assert.Contains(t, text.stderr, "using uneven.hpcimb")
	assert.Contains(t, text.stdout, "Balancing would save")
	assert.Contains(t, text.stdout, "assemble")
	assert.NotContains(t, text.stdout, "\x1b", "colour is for terminals")

	var fields map[string]any
	require.NoError(t, json.Unmarshal([]byte(w.run(hpcimb, "report", "--format", "json").stdout), &fields))
	for _, name := range []string{"schema", "elapsed_seconds", "workers", "waste_seconds", "waste_error_seconds",
		"efficiency", "findings", "other_waiting", "quality", "warnings"} {
		assert.NotNil(t, fields[name], name)
	}

	rows := w.export("uneven.hpcimb")
	assert.Equal(t, w.export("uneven.measurement"), rows)
	assert.InEpsilon(t, 0.54, rows.under("main", "step", "assemble").doing("work").cpu(), 0.3)
	assert.InEpsilon(t, rows.wall(), w.export("uneven.measurement", "--threshold", "50%").wall(), 1e-9,
		"the filter keeps totals")

	for _, name := range []string{"top.png", "top.svg", "top.pdf"} {
		w.run(hpcimb, "plot", "-o", name)
	}
	w.checkPNG("top.png")
	assert.Contains(t, w.read("top.svg"), "assemble")
	assert.True(t, strings.HasPrefix(w.read("top.pdf"), "%PDF-"))
	w.run(hpcimb, "plot", "--context", "step/solve", "-o", "named.svg")
	assert.Contains(t, w.read("named.svg"), "solve")
}

func TestDemo(t *testing.T) {
	w := newWorkspace(t)
	assert.Contains(t, w.run(hpcimb, "demo").stdout, "pair_energies")
	topFinding(t, w.report("hpcimb-demo/galaxy.hpcimb"), "pair_energies")
	pictures := w.glob("hpcimb-demo/*.png")
	assert.NotEmpty(t, pictures)
	for _, name := range pictures {
		w.checkPNG(name)
	}
}
