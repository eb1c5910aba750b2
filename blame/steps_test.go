package blame_test

import (
	"context"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/hpcimb/hpcimb/blame"
	tp "github.com/hpcimb/hpcimb/internal/testkit/testprofile"
	"github.com/hpcimb/hpcimb/merge"
)

// inStep has threads work for some ticks each, and meet.
func inStep(threads []*tp.Thread, wait string, work func(worker int) int) {
	var loads []int
	for w := range threads {
		loads = append(loads, work(w))
	}
	for w, thread := range threads {
		thread.Do(loads[w], "main;step;solve").Do(slices.Max(loads)-loads[w]+1, wait)
	}
}

const rankBarrier, teamBarrier = "main;step;MPI_Barrier" + forRanks, "main;step;barrier" + forTeam

// marked returns two ranks that mark each step after its barrier.
func marked(steps int, work func(worker, step int) int) []*tp.Rank {
	ranks, threads := job(2)
	for step := range steps {
		inStep(threads, rankBarrier, func(w int) int { return work(w, step) })
		for _, thread := range threads {
			thread.Step()
		}
	}
	return ranks
}

func growingOnRankOne(worker, step int) int { return 20 + worker%2*2*step }

func TestEachStepHasItsOwnWaste(t *testing.T) {
	r := verdictOn(t, merge.Options{}, marked(40, growingOnRankOne)...)
	require.Len(t, r.Steps.Ranges, 40)
	for i, s := range r.Steps.Ranges {
		assert.EqualValues(t, i+1, s.First)
		assert.InDelta(t, float64(21+2*i)/1000, s.Seconds, 1e-9)
		assert.InDelta(t, float64(i)/1000, s.WasteSeconds, 1e-5, "step %d", i+1)
		if i > 0 {
			assert.Equal(t, &blame.Heaviest{Rank: 1, Host: "node"}, s.Heaviest)
			assert.Equal(t, 1, s.Finding)
		}
	}
	assert.Equal(t, blame.Growing, r.Steps.Trend)
	assert.Equal(t, blame.Drifting, r.Findings[0].Trend)
	assert.InDelta(t, 0.002, r.Steps.StartWasteSeconds, 1e-5)
	assert.InDelta(t, 0.038, r.Steps.EndWasteSeconds, 1e-5)
}

func TestTrendsOfSteps(t *testing.T) {
	for want, work := range map[string]func(worker, step int) int{
		blame.Shrinking: func(w, step int) int { return growingOnRankOne(w, 40-step) },
		blame.Steady:    func(w, step int) int { return 20 + (w+step)%2*(10+step*7919%23) },
	} {
		assert.Equal(t, want, verdictOn(t, merge.Options{}, marked(40, work)...).Steps.Trend)
	}
	assert.Empty(t, verdictOn(t, merge.Options{},
		marked(5, func(w, step int) int { return 100 + 50*w*step })...).Steps.Trend, "too few to tell")
}

func TestAWorkerThatIsNeverSeenWaitingIsSteadilyLate(t *testing.T) {
	ranks, threads := job(2)
	threads[0].Do(900, "main;solve").Do(1, rankBarrier)
	for range 30 {
		threads[1].Do(10, "main;solve").Do(20, rankBarrier)
	}
	assert.Equal(t, blame.Steady, verdictOn(t, merge.Options{}, ranks...).Findings[0].Trend)
}

func TestTheStepsAddUpToTheWaste(t *testing.T) {
	tp.Check(t, func(t *rapid.T) {
		size, team := rapid.IntRange(1, 3).Draw(t, "ranks"), rapid.IntRange(1, 3).Draw(t, "threads")
		ranks, threads := job(size)
		for _, rank := range ranks {
			for range team - 1 {
				threads = append(threads, rank.Thread(0))
				threads[len(threads)-1].Team = true
			}
		}
		steps := rapid.IntRange(1, 12).Draw(t, "steps")
		for range steps {
			loads := rapid.SliceOfN(rapid.IntRange(1, 60), len(threads), len(threads)).Draw(t, "loads")
			for w, thread := range threads {
				wait := map[bool]string{true: rankBarrier, false: teamBarrier}[w < size && size > 1]
				thread.Do(loads[w], "main;step;solve").Do(slices.Max(loads)-loads[w]+1, wait)
				if w < size {
					thread.Step()
				}
			}
		}
		r, err := blame.Analyse(context.Background(), tp.Merge(t, merge.Options{}, ranks...), blame.Options{})
		require.NoError(t, err)
		var sum float64
		for _, s := range r.Steps.Ranges {
			sum += s.WasteSeconds
		}
		assert.EqualValues(t, steps, r.Steps.Count)
		assert.InDelta(t, r.WasteSeconds, sum, 1e-6)
	})
}

func TestWasteAfterTheLastMarkIsOutside(t *testing.T) {
	ranks, threads := job(2)
	for range 10 {
		inStep(threads, rankBarrier, func(w int) int { return 20 + 20*w })
		threads[0].Step()
		threads[1].Step()
	}
	threads[0].Do(600, "main;write").Do(1, rankBarrier)
	threads[1].Do(601, rankBarrier)
	s := verdictOn(t, merge.Options{}, ranks...).Steps
	assert.InDelta(t, 0.1, s.WasteSeconds, 1e-4)
	assert.InDelta(t, 0.3, s.OutsideWasteSeconds, 1e-4)
}

func TestAnyThreadsMayMarkTheSteps(t *testing.T) {
	for name, marks := range map[string]func(thread, step int) bool{
		"one":     func(thread, _ int) bool { return thread == 1 },
		"all":     func(int, int) bool { return true },
		"in turn": func(thread, step int) bool { return thread == min(step%3, 1) },
	} {
		rank, first, second := pair()
		for step := range 30 {
			inStep([]*tp.Thread{first, second}, teamBarrier, func(w int) int { return 20 + 20*w })
			for w, thread := range []*tp.Thread{first, second} {
				if marks(w, step) {
					thread.Step()
				}
			}
		}
		s := verdictOn(t, merge.Options{}, rank).Steps
		assert.EqualValues(t, 30, s.Count, name)
		assert.InDelta(t, 0.01, s.MeanWasteSeconds, 1e-4, name)
	}
}

func TestShortStepsArePooledIntoFewRanges(t *testing.T) {
	ranks, threads := job(2)
	for range 3000 {
		inStep(threads, rankBarrier, func(w int) int { return 2 + 4*w })
		threads[0].Steps(1000)
		threads[1].Steps(1000)
	}
	r := verdictOn(t, merge.Options{}, ranks...)
	assert.True(t, r.Steps.Pooled)
	assert.EqualValues(t, 3_000_000, r.Steps.Count)
	assert.LessOrEqual(t, len(r.Steps.Ranges), 1026)
	assert.InDelta(t, 2e-6, r.Steps.MeanWasteSeconds, 1e-8)
}

func TestPausedStepsMakeNoTrend(t *testing.T) {
	ranks, threads := job(2)
	for step := range 40 {
		if step >= 10 {
			inStep(threads, rankBarrier, func(w int) int { return 20 + 20*w })
		}
		for _, thread := range threads {
			if step < 10 {
				thread.Do(41, "paused")
			}
			thread.Step()
		}
	}
	s := verdictOn(t, merge.Options{}, ranks...).Steps
	assert.Equal(t, blame.Steady, s.Trend)
	assert.True(t, s.Ranges[9].Paused)
	assert.False(t, s.Ranges[10].Paused)
}

func TestRanksWithOtherNumbersOfStepsAreWarnedOf(t *testing.T) {
	ranks, threads := job(3)
	for step := range 20 {
		inStep(threads, rankBarrier, func(w int) int { return 20 + 20*w })
		for _, thread := range threads[step%2:] {
			thread.Step()
		}
	}
	r := verdictOn(t, merge.Options{}, ranks...)
	assert.EqualValues(t, 20, r.Steps.Count)
	assert.Contains(t, messageOf(r, "uneven_steps"), "10 on rank 0")
}

func TestStepsOfAStretchAndWithoutTraces(t *testing.T) {
	ranks := marked(20, func(w, _ int) int { return 29 + 20*w })
	r, err := blame.Analyse(context.Background(), tp.Merge(t, merge.Options{}, ranks...),
		blame.Options{From: 225 * time.Millisecond, To: 525 * time.Millisecond})
	require.NoError(t, err)
	assert.Equal(t, "6 5", fmt.Sprint(r.Steps.Ranges[0].First, r.Steps.Count))
	assert.InDelta(t, 0.05, r.Steps.WasteSeconds, 0.002)

	r = verdictOn(t, profilesAlone, ranks...)
	assert.EqualValues(t, 20, r.Steps.Count)
	assert.Empty(t, r.Steps.Trend)
	assert.Equal(t, r.WasteSeconds, r.Steps.OutsideWasteSeconds)
}

func TestSomeChangesOfStepsAreNoTrend(t *testing.T) {
	for name, excess := range map[string]func(step int) (even, extra int){
		"small beside the waste": func(step int) (int, int) { return 10, 400 + step },
		"small beside the step":  func(step int) (int, int) { return 2000, step },
		"within the scatter":     func(step int) (int, int) { return 10, 2*step + step%2*100 },
		"a beat with the tick":   func(step int) (int, int) { return 20 - step/20*2, step / 20 * 2 },
	} {
		r := verdictOn(t, merge.Options{}, marked(40, func(w, step int) int {
			even, extra := excess(step)
			return even + w*extra
		})...)
		assert.Equal(t, blame.Steady, r.Steps.Trend, name)
	}
}

func TestALeadOfOneSampleNamesNobody(t *testing.T) {
	r := verdictOn(t, merge.Options{}, marked(2, func(w, step int) int { return 100 + w*(1+50*step) })...)
	assert.Nil(t, r.Steps.Ranges[0].Heaviest)
	assert.NotNil(t, r.Steps.Ranges[1].Heaviest)
}
