package blame_test

// Runs on both sides of a threshold. scripts/switch-off says which test needs which.

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hpcimb/hpcimb/blame"
	"github.com/hpcimb/hpcimb/internal/testkit/simulate"
	tp "github.com/hpcimb/hpcimb/internal/testkit/testprofile"
	"github.com/hpcimb/hpcimb/merge"
)

// oneStep returns ranks that work for some ticks each, and meet.
func oneStep(work ...int) []*tp.Rank {
	ranks, threads := job(len(work))
	inStep(threads, rankBarrier, func(w int) int { return work[w] })
	return ranks
}

func TestLessThanAHundredthOfTheRunIsNoFinding(t *testing.T) {
	r := verdictOn(t, profilesAlone, oneStep(100_000, 101_000)...)
	assert.InDelta(t, 0.5, r.WasteSeconds, 1e-6)
	assert.Empty(t, r.Findings)
	requireFindings(t, map[string]float64{"main;step;solve": 2},
		verdictOn(t, profilesAlone, oneStep(100_000, 104_000)...))
}

func TestAFewDozenSamplesAreTooFew(t *testing.T) {
	assert.True(t, verdictOn(t, profilesAlone, oneStep(45, 5)...).TooShort())
	assert.False(t, verdictOn(t, profilesAlone, oneStep(55, 5)...).TooShort())
}

func TestPausesMayDifferALittle(t *testing.T) {
	for pause, warned := range map[int]bool{200: false, 400: true} {
		ranks, threads := job(2)
		threads[0].Do(pause, "paused").Do(10_000, "main;solve")
		threads[1].Do(pause, rankBarrier).Do(10_000, "main;solve")
		assert.Equal(t, warned, messageOf(verdictOn(t, profilesAlone, ranks...), "uneven_pauses") != "", pause)
	}
}

func TestAnImbalanceRotatesIfTheLateWorkerChangesOften(t *testing.T) {
	trend := func(turns, stepsInTurn int) string {
		ranks, threads := job(2)
		for step := range turns * stepsInTurn {
			inStep(threads, rankBarrier, func(w int) int { return 100 + 300*((w+step/stepsInTurn)%2) })
		}
		r := verdictOn(t, merge.Options{}, ranks...)
		require.Len(t, r.Findings, 1)
		return r.Findings[0].Trend
	}
	assert.Equal(t, blame.Rotating, trend(6, 2))
	assert.Equal(t, blame.Drifting, trend(6, 4), "seldom")
	assert.Equal(t, blame.Drifting, trend(3, 1), "twice")
}

func TestFewSamplesOfASteadyImbalanceDoNotDrift(t *testing.T) {
	trends := map[string]int{}
	for seed := range uint64(200) {
		random := rand.New(rand.NewPCG(seed, 0))
		ranks, threads := job(2)
		for range 300 { // each sample is of another step, and some 25 in each third are in solve
			for w, share := range []float64{0.2, 0.05} {
				switch at := random.Float64(); {
				case at < share:
					threads[w].Do(1, "main;solve")
				case at < 0.2:
					threads[w].Do(1, "main;MPI_Recv;waiting:message")
				default:
					threads[w].Do(1, "main;update")
				}
			}
		}
		for _, f := range verdictOn(t, merge.Options{}, ranks...).Findings {
			trends[f.Trend]++
		}
	}
	assert.Greater(t, trends[blame.Steady], 150)
	assert.LessOrEqual(t, trends[blame.Drifting], 2)
}

func TestTooManyRolesAreNone(t *testing.T) {
	for codes, groups := range map[int]int{8: 8, 9: 0} {
		ranks, threads := job(2 * codes)
		for w, thread := range threads {
			thread.Do(1000, fmt.Sprint("main;code", w/2))
		}
		assert.Len(t, verdictOn(t, profilesAlone, ranks...).Groups, groups)
	}
}

// inShortSteps has one thread wait at each of 1024 samples, at random.
func inShortSteps(threads []*tp.Thread, wait string) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 1024 {
		early := random.IntN(len(threads))
		for w, thread := range threads {
			thread.Do(1, map[bool]string{true: wait, false: "main;step;relax"}[w == early])
		}
	}
}

func TestShortStepsAreUnresolvedEvenAfterLongOnes(t *testing.T) {
	ranks, threads := job(4)
	for step := range 8 {
		inStep(threads, rankBarrier, func(w int) int { return 31 + 96*((w+step)%4/3) })
	}
	inShortSteps(threads, rankBarrier)
	waste := map[string]float64{}
	for _, f := range verdictOn(t, merge.Options{}, ranks...).Findings {
		waste[f.Kind] += f.WasteSeconds
	}
	assert.InDeltaMapValues(t, map[string]float64{blame.Imbalance: 0.576, blame.Unresolved: 0.256}, waste, 0.02)
}

// delay puts a thread's samples off the tick.
func delay(thread *tp.Thread, by func(sample int) time.Duration) {
	for i := range len(thread.Trace) - 1 {
		thread.Trace[i].End = thread.Trace[i].End.Add(by(i))
	}
}

func TestShortStepsTellNothingUnlessRanksAreSampledTogether(t *testing.T) {
	for name, c := range map[string]struct {
		by       func(sample int) time.Duration
		together bool
	}{
		"nearly on the tick": {func(int) time.Duration { return tp.Period / 50 }, true},
		"on another tick":    {func(int) time.Duration { return tp.Period / 3 }, false},
		"on no tick":         {func(i int) time.Duration { return time.Duration(i%9-4) * tp.Period / 10 }, false},
	} {
		ranks, threads := job(4)
		inShortSteps(threads, rankBarrier)
		delay(threads[0], c.by)
		r := verdictOn(t, merge.Options{}, ranks...)
		assert.Equal(t, c.together, len(r.Findings) > 0, name)
		assert.Equal(t, c.together, messageOf(r, "unaligned_samples") == "", name)
	}
}

// onTwoHosts returns ranks that take turns at being late, the second with a clock that is some ticks ahead.
func onTwoHosts(steps, ahead int) []*tp.Rank {
	ranks := []*tp.Rank{tp.NewRank(0), tp.NewRank(1)}
	ranks[1].Host = "other"
	threads, random := []*tp.Thread{ranks[0].Process(0), ranks[1].Process(ahead)}, rand.New(rand.NewPCG(1, 2))
	for step := range steps {
		even := 10 + random.IntN(40)
		inStep(threads, rankBarrier, func(w int) int { return even + 20*((w+step)%2) })
	}
	return ranks
}

func TestAClockThatIsAheadIsSetByTheBarriers(t *testing.T) {
	requireFindings(t, map[string]float64{"main;step;solve": 0.6}, verdictOn(t, merge.Options{}, onTwoHosts(60, 90)...))
}

func TestErrorsAcrossHostsAddUpOverTheSteps(t *testing.T) {
	margin := func(steps, ahead int) float64 {
		return verdictOn(t, merge.Options{}, onTwoHosts(steps, ahead)...).WasteErrorSeconds
	}
	assert.InDelta(t, 2, margin(400, 0)/margin(100, 0), 0.1, "with one clock and tick, they partly cancel")
	assert.InDelta(t, 4, margin(400, 5)/margin(100, 5), 0.2)
}

func TestAGapThatIsLikeItsWindowsIsScaledFromThem(t *testing.T) {
	// Its samples would take the work that is done in turn for waste.
	assertRight(t, replayed(t, "chain-blocking", simulate.LongSteps, simulate.Windowed))
}

func TestTheErrorBarOfAReplayHoldsTheTruth(t *testing.T) {
	for _, name := range []string{"ring-rotating", "even", "even-halo"} {
		for _, under := range []simulate.Circumstances{simulate.Plain, simulate.Crowded} {
			s := replayed(t, name, simulate.LongSteps, under)
			assert.True(t, s.Covered, s.Summary)
		}
	}
}
