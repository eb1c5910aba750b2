package viewer

import (
	"bytes"
	"context"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/hpcimb/hpcimb/blame"
)

func withSteps(t *testing.T) *Viewer {
	v := example(t, true)
	steps := &blame.Steps{Count: 20, MeanSeconds: 0.1, Trend: blame.Growing, StartWasteSeconds: 0.002,
		EndWasteSeconds: 0.031}
	for step := range uint64(20) {
		steps.Ranges = append(steps.Ranges, blame.StepRange{First: step + 1, Last: step + 1, Seconds: 0.1,
			WasteSeconds: float64(step) / 600, Finding: 1})
	}
	v.whole.report.Steps = steps
	v.whole.report.Findings[0].Follows = &blame.Follows{Value: hostile, Relation: blame.Proportional,
		SecondsPerUnit: 1e-6, Among: "ranks", Compared: 4}
	return v
}

func (u user) tourSteps() {
	u.sees("#pane-verdict", "waste grows from 2.00 ms a step")
	u.sees("#pane-verdict", "time here is proportional to `"+hostile)
	u.clicks("#tab-steps")
	u.sees("#pane-steps .legend", "what balancing would save")
	u.clicks("#pane-steps [data-action=in]")
	u.until(`location.hash.includes("stepSpan=") && !document.querySelector("img")`)
}

func browseSteps(browser context.Context, t *testing.T) {
	t.Run("steps, served", func(t *testing.T) { visit(browser, t, serve(t, withSteps(t)).URL()).tourSteps() })
	t.Run("steps, offline", func(t *testing.T) {
		var file bytes.Buffer
		_, err := withSteps(t).WriteFile(t.Context(), &file)
		require.NoError(t, err)
		path := filepath.Join(t.TempDir(), "a.html")
		require.NoError(t, os.WriteFile(path, file.Bytes(), 0o666))
		visit(browser, t, "file://"+path).tourSteps()
	})
}
