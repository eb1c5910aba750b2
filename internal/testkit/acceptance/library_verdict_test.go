//go:build linux && amd64

package acceptance

import (
	"encoding/json"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hpcimb/hpcimb/blame"
	"github.com/hpcimb/hpcimb/internal/pipeline"
	"github.com/hpcimb/hpcimb/merge"
	"github.com/hpcimb/hpcimb/sampler"
	"github.com/hpcimb/hpcimb/structure"
)

// verdictByLibrary does with a measurement what blame/example_test.go does, and requires
// the whole report to be the pipeline's, and what the command prints.
func (w *workspace) verdictByLibrary(folder string) *blame.Report {
	t := w.t
	measurement, err := sampler.Open(folder)
	require.NoError(t, err)
	resolver := structure.NewResolver(structure.Options{})
	defer resolver.Close()
	ruleSet, err := blame.NewRules()
	require.NoError(t, err)
	data, err := merge.Merge(t.Context(), measurement.Ranks,
		merge.Options{Classifier: ruleSet, Symbolizer: resolver, Threshold: merge.DefaultThreshold})
	require.NoError(t, err)
	defer data.Close()
	got, err := blame.Analyse(t.Context(), data, blame.Options{})
	require.NoError(t, err)

	result, err := pipeline.Open(t.Context(), []string{folder}, pipeline.Options{Threshold: merge.DefaultThreshold})
	require.NoError(t, err)
	defer result.Close()
	want, err := result.Report()
	require.NoError(t, err)
	require.Equal(t, want, got)

	text, err := json.Marshal(got)
	require.NoError(t, err)
	var stored blame.Report
	require.NoError(t, json.Unmarshal(text, &stored))
	printed := w.report(folder)
	require.Equal(t, printed.Findings, stored.Findings)
	require.Equal(t, printed.Warnings, stored.Warnings)
	return got
}

func TestALibraryCallerGetsTheCommandsVerdict(t *testing.T) {
	t.Run("every kind of record", func(t *testing.T) {
		r := newWorkspace(t).verdictByLibrary(filepath.Join(checkout, "testdata/formats/v1/everything.measurement"))
		assert.NotEmpty(t, r.Findings)
		assert.NotEmpty(t, r.Warnings)
	})
	t.Run("a traced loop", func(t *testing.T) {
		w := newWorkspace(t).with("OMP_NUM_THREADS=2", "OMP_SCHEDULE=static", "OMP_WAIT_POLICY=passive")
		folder, _, _ := w.traceLoops(w.compile(libgomp.compiler, unevenLoop), "heavy", 40, 15000)
		r := w.verdictByLibrary(w.path(folder))
		require.NotEmpty(t, r.Findings)
		assert.Contains(t, r.Findings[0].Advice, "OMP_SCHEDULE=")
		assert.NotEmpty(t, r.Findings[0].Source)
	})
}
