package blame_test

import (
	"context"
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/hpcimb/hpcimb/blame"
	"github.com/hpcimb/hpcimb/cct"
	"github.com/hpcimb/hpcimb/internal/rules"
	"github.com/hpcimb/hpcimb/internal/testkit/simulate"
	"github.com/hpcimb/hpcimb/metrics"
)

// merged returns a simulated run, and the options to analyse it with.
func merged(t testing.TB, run *simulate.Run, evidence simulate.Evidence) (metrics.Data, blame.Options) {
	t.Helper()
	ruleSet, err := rules.New()
	require.NoError(t, err)
	data, err := run.Merge(ruleSet, evidence)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, data.Close()) })
	return data, blame.Options{Rules: ruleSet}
}

func requireSameForJobs(t require.TestingT, data metrics.Data, o blame.Options, jobs int) {
	results := func(jobs int) []any {
		o.Jobs = jobs
		report, err := blame.Analyse(context.Background(), data, o)
		require.NoError(t, err)
		shares, err := blame.Shift(context.Background(), data, o)
		require.NoError(t, err)
		return []any{report, shares}
	}
	require.Equal(t, results(1), results(jobs))
}

func TestJobsChangeNoBit(t *testing.T) {
	forAnyData(t, func(t *rapid.T, data metrics.Data, o blame.Options) {
		requireSameForJobs(t, data, o, rapid.IntRange(0, 20).Draw(t, "jobs"))
	})
	// These have several ranks in a band, and several tiles.
	for _, model := range modelsNamed("rotating", "hybrid-both", "coupled", "pipeline") {
		data, o := merged(t, simulate.Trial(model, 256, simulate.LongSteps, 1).Run(), simulate.Traces)
		requireSameForJobs(t, data, o, 3)
	}
}

func TestProgressRisesInSmallStepsToOne(t *testing.T) {
	for _, evidence := range []simulate.Evidence{simulate.Traces, simulate.ProfilesAlone} {
		for _, model := range modelsNamed("fixed", "rotating", "coupled") {
			data, o := merged(t, simulate.Trial(model, 256, simulate.LongSteps, 1).Run(), evidence)
			shares := []float64{0}
			o.Progress = func(done float64) { shares = append(shares, done) }
			_, err := blame.Analyse(context.Background(), data, o)
			require.NoError(t, err)
			assert.True(t, slices.IsSorted(shares), model.Name)
			assert.Equal(t, 1.0, shares[len(shares)-1], model.Name)
			for i := range shares[1:] {
				require.Less(t, shares[i+1]-shares[i], 0.3, "%s from %v", model.Name, evidence)
			}
		}
	}
}

// damaged cannot read the rows, or else the traces, of workers 5 and up.
type damaged struct {
	metrics.Data
	rows bool
}

func (d damaged) Row(worker int) (metrics.Row, error) {
	if d.rows && worker >= 5 {
		return metrics.Row{}, fmt.Errorf("worker %d is damaged", worker)
	}
	return d.Data.Row(worker)
}

func (d damaged) Trace(worker, block int) ([]cct.Span, error) {
	if !d.rows && worker >= 5 && block > 0 {
		return nil, fmt.Errorf("worker %d is damaged", worker)
	}
	return d.Data.Trace(worker, block)
}

func TestTheFirstErrorEndsAllJobs(t *testing.T) {
	setup := simulate.Setup{Model: simulate.Named("fixed"), Workers: 16, Seed: 1, Steps: 3000, StepSamples: 5, Hosts: 1}
	data, o := merged(t, setup.Run(), simulate.Traces)
	for o.Jobs = 1; o.Jobs <= 7; o.Jobs++ {
		_, err := blame.Analyse(context.Background(), damaged{data, true}, o)
		require.EqualError(t, err, "worker 5 is damaged")
		_, err = blame.Analyse(context.Background(), damaged{data, false}, o)
		require.ErrorContains(t, err, "is damaged")
	}
}
