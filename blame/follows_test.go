package blame_test

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hpcimb/hpcimb/blame"
	"github.com/hpcimb/hpcimb/cct"
	tp "github.com/hpcimb/hpcimb/internal/testkit/testprofile"
	"github.com/hpcimb/hpcimb/merge"
)

type byWorkerAndStep func(worker, step int) float64

func fixed(amounts ...float64) byWorkerAndStep {
	return func(worker, _ int) float64 { return amounts[worker] }
}

// recording returns ranks that work for some ticks in each of 30 steps, and record values in the first of them.
func recording(size, recorded int, work byWorkerAndStep, values map[string]byWorkerAndStep) []*tp.Rank {
	ranks, threads := job(size)
	for step := range 30 {
		for w := 0; w < size && step < recorded; w++ {
			for name, value := range values {
				threads[w].Value(name, value(w, step))
			}
		}
		inStep(threads, rankBarrier, func(w int) int { return int(work(w, step)) })
		for _, thread := range threads {
			thread.Step()
		}
	}
	return ranks
}

func followed(t *testing.T, o merge.Options, ranks []*tp.Rank) *blame.Follows {
	t.Helper()
	r := verdictOn(t, o, ranks...)
	require.NotEmpty(t, r.Findings)
	assert.Equal(t, r.Findings[0].Follows != nil && r.Findings[0].Follows.Relation == blame.Proportional,
		r.Findings[0].Advice[:9] == "balance `")
	return r.Findings[0].Follows
}

func TestTimeIsProportionalToTheRightValue(t *testing.T) {
	values := map[string]byWorkerAndStep{"cells": fixed(300, 600, 900, 1200), "bytes": fixed(2400, 4800, 7200, 9600),
		"rank": fixed(1, 2, 3, 4), "dt": fixed(0.1, 0.1, 0.1, 0.1), "inverse": fixed(12, 6, 4, 3),
		"square": fixed(1, 4, 9, 16)}
	for recorded, cost := range map[int]float64{1: 3e-3, 30: 1e-4} {
		for _, o := range []merge.Options{{}, profilesAlone} {
			f := followed(t, o, recording(4, recorded, fixed(30, 60, 90, 120), values))
			require.NotNil(t, f)
			assert.InEpsilon(t, cost, f.SecondsPerUnit, 1e-9)
			f.SecondsPerUnit, f.SecondsPerUnitError = 0, 0
			assert.Equal(t, blame.Follows{Value: "cells", Relation: blame.Proportional, Metric: "wall",
				Statistic: "sum", Among: "workers", Compared: 4, Also: []string{"bytes"}}, *f)
		}
	}
}

func TestDecoysAreNotFollowed(t *testing.T) {
	for name, c := range map[string]struct {
		size        int
		work, value byWorkerAndStep
	}{
		"the rank":          {3, fixed(1, 40, 80), fixed(0, 1, 2)},
		"the rank from one": {2, fixed(30, 60), fixed(1, 2)},
		"a constant":        {2, fixed(30, 60), fixed(5, 5)},
		"an inverse":        {2, fixed(30, 60), fixed(60, 30)},
		"mere correlation":  {2, fixed(30, 90), fixed(100, 200)},
		"a fixed cost":      {3, fixed(60, 90, 120), fixed(10, 20, 30)},
		"a flag":            {4, fixed(1, 1, 1, 60), fixed(0, 0, 0, 7)},
		"negative":          {2, fixed(30, 60), fixed(-30, -60)},
		"right but for one": {4, fixed(30, 60, 30, 120), fixed(30, 60, 30, 70)},
		"right only on average": {2, fixed(30, 60), func(w, step int) float64 {
			return float64((w + 1) * (10 + 20*(step%2)))
		}},
		"the step, in a rotation": {2, func(w, step int) float64 {
			return float64(20 + 40*((w+step)%2))
		}, func(_, step int) float64 { return float64(step) }},
		"another rotation": {3, func(w, step int) float64 { return float64(20 + 40*((w+step)%3/2)) },
			func(w, step int) float64 { return float64(20 + 40*((w+step+1)%3/2)) }},
		"what grows on all ranks too": {2, func(w, step int) float64 {
			return float64(20 + 2*step + 15*w)
		}, func(_, step int) float64 { return float64(28 + 2*step) }},
	} {
		assert.Nil(t, followed(t, merge.Options{},
			recording(c.size, 30, c.work, map[string]byWorkerAndStep{"v": c.value})), name)
	}
}

func TestTwoRanksAreTentativeUnlessTheStepsAgree(t *testing.T) {
	f := followed(t, merge.Options{},
		recording(2, 30, fixed(30, 90), map[string]byWorkerAndStep{"cells": fixed(100, 300)}))
	require.NotNil(t, f)
	assert.True(t, f.Tentative)
	for name, work := range map[string]byWorkerAndStep{
		"growing":  func(w, step int) float64 { return float64(20 + 3*w*step) },
		"rotating": func(w, step int) float64 { return float64(20 + 40*((w+step)%2)) },
	} {
		f = followed(t, merge.Options{}, recording(2, 30, work, map[string]byWorkerAndStep{"cells": work}))
		require.NotNil(t, f, name)
		assert.Equal(t, "proportional false 29", fmt.Sprint(f.Relation, " ", f.Tentative, f.Steps), name)
		assert.InEpsilon(t, 1e-3, f.SecondsPerUnit, 0.03, name)
	}
}

func TestAFixedCostOnlyGrows(t *testing.T) {
	f := followed(t, merge.Options{},
		recording(5, 30, fixed(60, 70, 80, 90, 120), map[string]byWorkerAndStep{"cells": fixed(10, 20, 30, 40, 70)}))
	require.NotNil(t, f)
	assert.Equal(t, blame.GrowsWith, f.Relation)
	assert.InEpsilon(t, 1e-3, f.SecondsPerUnit, 1e-9)
}

func TestAValueThatIsRecordedUnevenlyOftenGoesByItsMean(t *testing.T) {
	ranks, threads := job(3)
	for w, thread := range threads {
		for range 5 - w {
			thread.Value("cells", float64(100+100*w))
		}
	}
	inStep(threads, rankBarrier, func(w int) int { return 1000 + 1000*w })
	f := followed(t, merge.Options{}, ranks)
	require.NotNil(t, f)
	assert.Equal(t, "mean", f.Statistic)
	assert.InEpsilon(t, 0.01, f.SecondsPerUnit, 1e-9)

	ranks, threads = job(3)
	threads[0].Value("cells", 100)
	threads[2].Value("cells", 300)
	inStep(threads, rankBarrier, func(w int) int { return 1000 + 1000*w })
	assert.Nil(t, followed(t, merge.Options{}, ranks), "rank 1 has time, and no value")
}

func TestAValueOfAThreadedRank(t *testing.T) {
	ranks, threads := job(3)
	for r, rank := range ranks {
		work := 500 + 500*r
		threads[r].Value("cells", float64(work)).Do(work, "main;solve").Do(1501-work, rankBarrier)
		second := rank.Thread(0)
		second.Team = true
		second.Do(work, "main;solve").Do(1501-work, teamBarrier)
	}
	f := followed(t, merge.Options{}, ranks)
	require.NotNil(t, f)
	assert.Equal(t, "ranks 3", fmt.Sprint(f.Among, " ", f.Compared))
	assert.InEpsilon(t, 2e-3, f.SecondsPerUnit, 1e-9)
}

func TestWorkersThatShareCoresAreComparedByCPUTime(t *testing.T) {
	ranks, threads := job(3)
	inStep(threads, rankBarrier, func(w int) int { return []int{2000, 3000, 3500}[w] })
	for w, thread := range threads {
		thread.Value("cells", float64(100+100*w)).Costs[cct.CPU] = int64(w+1) * 1e9
		thread.Queued = time.Second / 2
	}
	f := followed(t, merge.Options{}, ranks)
	require.NotNil(t, f)
	assert.Equal(t, "cpu", f.Metric)
	assert.InEpsilon(t, 0.01, f.SecondsPerUnit, 1e-9)
}

// BenchmarkValuesAndSteps gives what they add to the verdict on a large job.
func BenchmarkValuesAndSteps(b *testing.B) {
	for _, marking := range []bool{false, true} {
		ranks, threads := job(8192)
		for range 100 {
			for w := 0; marking && w < len(threads); w++ {
				threads[w].Value("cells", float64(10+w%7)).Value("dt", 0.1)
			}
			for w, thread := range threads {
				thread.Do(10+w%7, "main;solve").Do(7-w%7, rankBarrier)
				if marking {
					thread.Step()
				}
			}
		}
		data := tp.Merge(b, merge.Options{}, ranks...)
		b.Run(fmt.Sprint("marking=", marking), func(b *testing.B) {
			for b.Loop() {
				r, err := blame.Analyse(context.Background(), data, blame.Options{})
				require.NoError(b, err)
				require.Equal(b, marking, r.Findings[0].Follows != nil)
			}
		})
	}
}
