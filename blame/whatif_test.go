package blame_test

import (
	"context"
	"fmt"
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hpcimb/hpcimb/blame"
	"github.com/hpcimb/hpcimb/cct"
	"github.com/hpcimb/hpcimb/internal/testkit/simulate"
	tp "github.com/hpcimb/hpcimb/internal/testkit/testprofile"
	"github.com/hpcimb/hpcimb/merge"
	"github.com/hpcimb/hpcimb/metrics"
)

func contextsOf(data metrics.Data, name string) (contexts []cct.ContextID) {
	for id := range cct.ContextID(data.Tree().Len()) {
		if data.Tree().Frame(id).Name == name {
			contexts = append(contexts, id)
		}
	}
	return contexts
}

func whatIf(t *testing.T, data metrics.Data, o blame.Options, c simulate.Change) *blame.Prediction {
	t.Helper()
	change := blame.Change{IdealNetwork: c.IdealNetwork}
	if c.Balance != "" {
		change.Edits = append(change.Edits, blame.Edit{Contexts: contextsOf(data, c.Balance), Balance: true, Factor: 1})
	}
	if c.Speed != "" {
		change.Edits = append(change.Edits, blame.Edit{Contexts: contextsOf(data, c.Speed), Factor: c.Factor})
	}
	p, err := blame.WhatIf(context.Background(), data, o, change, 0)
	require.NoError(t, err)
	return p
}

func TestPredictionsHoldAgainstChangedModels(t *testing.T) {
	changes := []simulate.Change{
		{Balance: "assemble"}, {Balance: "solve"}, {Speed: "assemble", Factor: 2}, {Speed: "solve", Factor: 3},
		{Speed: "assemble", Factor: 0.5}, {IdealNetwork: true},
		{Balance: "assemble", Speed: "step", Factor: 2, IdealNetwork: true},
	}
	for evidence, names := range map[simulate.Evidence][]string{
		simulate.Events: {"fixed", "ramp", "offset", "exchange-rotating", "halo-hidden", "ring-random", "pipeline",
			"overlap-rendezvous", "hybrid-both", "growing-windowed", "chain-sendrecv"},
		simulate.Traces: {"fixed", "rotating", "exchange", "pipeline", "pthreads",
			"openmp-rotating", "hybrid-both"},
		simulate.ProfilesAlone: {"fixed", "offset", "pthreads", "hybrid-within"},
	} {
		for _, name := range names {
			t.Run(fmt.Sprint(evidence, "/", name), func(t *testing.T) {
				t.Parallel()
				run := simulate.Trial(simulate.Named(name), 8, simulate.LongSteps, 1).Run()
				data, o := merged(t, run, evidence)
				for _, c := range changes {
					truth, p := run.Saving(c), whatIf(t, data, o, c)
					assert.InDelta(t, truth, p.SavingSeconds,
						0.08*math.Abs(truth)+0.015*run.Truth.ElapsedSeconds, "%+v", c)
					assert.InDelta(t, truth, p.SavingSeconds, p.ErrorSeconds+0.02*run.Truth.ElapsedSeconds, "%+v", c)
				}
			})
		}
	}
}

func TestCuringOneCauseSavesOnlyUntilAnotherWorkerIsLast(t *testing.T) {
	ranks, threads := job(4)
	threads[0].Do(40000, "main;first").Do(1, "main;MPI_Barrier"+forRanks)
	threads[1].Do(10000, "main;first").Do(25000, "main;second").Do(5001, "main;MPI_Barrier"+forRanks)
	for _, thread := range threads[2:] {
		thread.Do(10000, "main;first").Do(30001, "main;MPI_Barrier"+forRanks)
	}
	data := tp.Merge(t, profilesAlone, ranks...)
	assert.InDelta(t, 10,
		whatIf(t, data, blame.Options{}, simulate.Change{Speed: "first", Factor: 2}).SavingSeconds, 1e-3)
	// Rank 1 would get more of it.
	assert.InDelta(t, -2.5, whatIf(t, data, blame.Options{}, simulate.Change{Balance: "first"}).SavingSeconds, 1e-3)
}

func TestTheRankingGoesByThePathAndNotByTheHeat(t *testing.T) {
	ranks, threads := job(8)
	for range 10 {
		threads[0].Do(500, "main;save").Do(200, "main;solve").Do(1, "main;MPI_Barrier"+forRanks)
		for _, thread := range threads[1:] {
			thread.Do(200, "main;solve").Do(501, "main;MPI_Barrier"+forRanks)
		}
	}
	p := whatIf(t, tp.Merge(t, merge.Options{}, ranks...), blame.Options{}, simulate.Change{})
	require.Len(t, p.Ranking, 2)
	first, second := p.Ranking[0], p.Ranking[1]
	assert.Equal(t, [][]string{{"main", "save"}, {"main", "solve"}},
		[][]string{first.Path.Names(), second.Path.Names()})
	assert.InDeltaSlice(t, []float64{2.5, 5, 0.625, 1, 2, 2}, []float64{first.SavingSeconds, first.CriticalSeconds,
		first.MeanSeconds, second.SavingSeconds, second.CriticalSeconds, second.MeanSeconds}, 0.01)
}

func TestASenselessEditIsRefused(t *testing.T) {
	ranks, threads := job(1)
	threads[0].Do(100, "main;solve")
	data := tp.Merge(t, merge.Options{}, ranks...)
	for _, e := range []blame.Edit{{Factor: 2}, {Contexts: []cct.ContextID{1}},
		{Contexts: []cct.ContextID{99}, Factor: 2}, {Contexts: []cct.ContextID{1}, Factor: math.NaN()}} {
		_, err := blame.WhatIf(context.Background(), data, blame.Options{}, blame.Change{Edits: []blame.Edit{e}}, 0)
		assert.ErrorContains(t, err, "an edit needs", e)
	}
	slower := blame.Edit{Contexts: []cct.ContextID{1}, Factor: 0.01}
	_, err := blame.WhatIf(t.Context(), data, blame.Options{}, blame.Change{Edits: []blame.Edit{slower, slower}}, 0)
	assert.ErrorContains(t, err, "10000 times as slow")
}
