package readkit_test

import (
	"context"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hpcimb/hpcimb/blame"
	"github.com/hpcimb/hpcimb/cct"
	"github.com/hpcimb/hpcimb/internal/input/readkit"
	"github.com/hpcimb/hpcimb/internal/report"
	"github.com/hpcimb/hpcimb/internal/rules"
	"github.com/hpcimb/hpcimb/merge"
)

func TestAVerdictOnTimersClaimsNoSamples(t *testing.T) {
	var sources []merge.Source
	for rank, work := range []int64{30, 10} {
		b := readkit.NewBuilder(rank, cct.Exact)
		main := b.Child(0, b.Frame(readkit.Function("main")))
		b.Thread(0).AddIn(cct.Working, b.Child(main, b.Frame(readkit.Function("solve"))), work)
		b.Thread(0).AddIn(cct.WaitCollective, b.Child(main, b.Frame(readkit.Function("MPI_Barrier"))), 30-work)
		sources = append(sources, readkit.Source(b.Finish))
	}
	ruleSet, err := rules.New()
	require.NoError(t, err)
	merged, err := merge.Merge(t.Context(), sources, merge.Options{Classifier: ruleSet})
	require.NoError(t, err)
	defer merged.Close()
	r, err := blame.Analyse(context.Background(), merged, blame.Options{})
	require.NoError(t, err)
	require.Len(t, r.Findings, 1)
	assert.InDelta(t, 10e-9, r.WasteSeconds, 1e-15)
	assert.Zero(t, r.WasteErrorSeconds+r.Findings[0].WasteErrorSeconds+r.Quality.RateHz)

	var text strings.Builder
	require.NoError(t, report.Text(&text, r, report.Options{}))
	assert.NotRegexp(t, `\+-|Hz|samples`, text.String())
}
