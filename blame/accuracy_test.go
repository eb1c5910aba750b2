package blame_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hpcimb/hpcimb/blame"
	"github.com/hpcimb/hpcimb/cct"
	"github.com/hpcimb/hpcimb/internal/rules"
	"github.com/hpcimb/hpcimb/internal/testkit/simulate"
)

// The targets, as shares of the runs at each size. scripts/bench-accuracy measures
// the same on more seeds, and repeats any run that a failure names.
const (
	rightTarget   = 0.95
	coveredTarget = 0.90
	alarmTarget   = 0.01
)

// simulated is a run of a model, with the verdict on it.
type simulated struct {
	*simulate.Run
	simulate.Score
	report *blame.Report
}

func analyseSimulated(t *testing.T, setup simulate.Setup, evidence simulate.Evidence, o blame.Options) simulated {
	t.Helper()
	var err error
	o.Rules, err = rules.New()
	require.NoError(t, err)
	run := setup.Run()
	report, err := run.Analyse(evidence, o)
	require.NoError(t, err, setup)
	return simulated{run, run.Score(report), report}
}

// eachTrial checks the verdicts from traces on some models, for seeds from 1.
func eachTrial(t *testing.T, models []*simulate.Model, workers int, pace simulate.Pace, seeds uint64,
	check func(simulated)) {
	t.Helper()
	require.NotEmpty(t, models)
	for _, model := range models {
		for seed := range seeds {
			check(analyseSimulated(t, simulate.Trial(model, workers, pace, seed+1), simulate.Traces, blame.Options{}))
		}
	}
}

// eachSmallTrial checks a few runs of long steps, on one host and on several.
func eachSmallTrial(t *testing.T, models []*simulate.Model, check func(simulated)) {
	t.Helper()
	t.Parallel()
	eachTrial(t, models, 4, simulate.LongSteps, 3, check)
	eachTrial(t, models, 64, simulate.LongSteps, 2, check)
}

func modelsThat(keep func(*simulate.Model) bool) []*simulate.Model {
	return slices.DeleteFunc(simulate.Models(), func(m *simulate.Model) bool { return !keep(m) })
}

func modelsNamed(names ...string) []*simulate.Model {
	return modelsThat(func(m *simulate.Model) bool { return slices.Contains(names, m.Name) })
}

// findingOn returns the largest finding on a function.
func (s simulated) findingOn(t *testing.T, function string) (blame.Finding, bool) {
	t.Helper()
	i := slices.IndexFunc(s.report.Findings, func(f blame.Finding) bool { return slices.Contains(f.Path, function) })
	if !assert.NotEqual(t, -1, i, "no finding on %s: %s", function, s.Summary) {
		return blame.Finding{}, false
	}
	return s.report.Findings[i], true
}

func (s simulated) warns(code string) bool {
	return slices.ContainsFunc(s.report.Warnings, func(w cct.Warning) bool { return w.Code == code })
}

// knownMiss names the runs that miss the target of 5%, for the reasons that docs/method.md
// gives: a delay that only balancing would expose, and near-ties on dozens of hosts.
// They are held to the error measured for them, so that it cannot grow.
func knownMiss(model string, workers int) bool {
	return model == "halo-hidden" || workers == 1024 && (model == "ramp" || model == "hybrid-within")
}

func TestAccuracyWithLongSteps(t *testing.T) {
	for workers, seeds := range map[int]uint64{4: 10, 64: 4, 1024: 1} {
		t.Run(fmt.Sprint(workers), func(t *testing.T) {
			t.Parallel()
			var uneven, balanced simulate.Tally
			var far, wrong, uncovered, alarms []string
			note := func(list *[]string, missed bool, s simulated) {
				if missed {
					*list = append(*list, s.Summary)
				}
			}
			eachTrial(t, simulate.Models(), workers, simulate.LongSteps, seeds, func(s simulated) {
				if s.Balanced {
					balanced.Add(s.Score)
					note(&alarms, s.Outcome != simulate.None, s)
					return
				}
				uneven.Add(s.Score)
				if knownMiss(s.Model.Name, workers) {
					assert.InEpsilon(t, s.Truth.WasteSeconds, s.report.WasteSeconds, 0.08, s.Summary)
				} else {
					note(&far, !s.Close(), s)
				}
				note(&wrong, s.Outcome != simulate.Right, s)
				note(&uncovered, !s.Covered, s)
			})
			lines := func(list []string) string { return strings.Join(list, "\n") }
			assert.Zero(t, len(far), "the waste is off by more than 5%%:\n%s", lines(far))
			assert.GreaterOrEqual(t, uneven.Share(uneven.Outcomes[simulate.Right]), rightTarget,
				"the top finding is not right:\n%s", lines(wrong))
			assert.GreaterOrEqual(t, uneven.Share(uneven.Covered), coveredTarget, "the error bar misses the truth:\n%s",
				lines(uncovered))
			assert.LessOrEqual(t, balanced.Share(balanced.WithFinding()), alarmTarget,
				"a balanced run has a finding:\n%s", lines(alarms))
		})
	}
}

func TestShortStepsAreRightOrUnresolved(t *testing.T) {
	for _, c := range []struct {
		workers int
		seeds   uint64
		models  []*simulate.Model
	}{
		{4, 3, simulate.Models()},
		{64, 1, simulate.Models()},
		{1024, 1, modelsNamed("fixed", "rotating", "even-exchange")},
	} {
		t.Run(fmt.Sprint(c.workers), func(t *testing.T) {
			t.Parallel()
			eachTrial(t, c.models, c.workers, simulate.ShortSteps, c.seeds, func(s simulated) {
				assert.NotEqual(t, simulate.Wrong.String(), s.Outcome.String(), s.Summary)
			})
		})
	}
}

func TestRotationWithinASampleIsUnresolved(t *testing.T) {
	setup := simulate.Setup{Model: simulate.Named("rotating"), Workers: 4, Seed: 1, Steps: 3000, StepSamples: 0.3,
		Noise: 0.01, Hosts: 1}
	s := analyseSimulated(t, setup, simulate.Traces, blame.Options{})
	require.Equal(t, simulate.Unresolved, s.Outcome, s.Summary)
	assert.Equal(t, s.report.WasteSeconds, s.report.UnplacedSeconds, "it lies somewhere in main")
}

func TestProfilesAloneMissOnlyWhatMoves(t *testing.T) {
	for name, want := range map[string]simulate.Outcome{"fixed": simulate.Right, "offset": simulate.Right,
		"serial": simulate.Right, "hybrid-within": simulate.Right, "rotating": simulate.None, "even": simulate.None} {
		s := analyseSimulated(t, simulate.Trial(simulate.Named(name), 4, simulate.LongSteps, 1), simulate.ProfilesAlone,
			blame.Options{})
		assert.Equal(t, "profiles", s.report.Method)
		assert.Equal(t, want, s.Outcome, s.Summary)
	}
}

func TestSimulatedKindsAndTrends(t *testing.T) {
	eachSmallTrial(t, modelsThat(func(m *simulate.Model) bool { return m.Cause != "" }), func(s simulated) {
		f, ok := s.findingOn(t, s.Model.Cause)
		if !ok {
			return
		}
		assert.Equal(t, s.Model.Kind, f.Kind, s.Summary)
		if s.Model.Trend != "" {
			assert.Equal(t, s.Model.Trend, f.Trend, s.Summary)
		}
		assert.NotEmpty(t, f.Advice, s.Summary)
		for _, code := range []string{"slow_host", "slow_worker", "few_samples", "oversubscribed"} {
			assert.False(t, s.warns(code), s.Summary)
		}
	})
}

func TestSimulatedCulpritIsHeaviest(t *testing.T) {
	eachSmallTrial(t, modelsNamed("fixed", "offset", "growing", "halo"), func(s simulated) {
		if f, ok := s.findingOn(t, s.Model.Cause); ok && assert.NotEmpty(t, f.Heaviest, s.Summary) {
			assert.Equal(t, s.Truth.Culprit, f.Heaviest[0].Rank, s.Summary)
		}
	})
}

func TestSimulatedLockIsNotTheWaiters(t *testing.T) {
	eachSmallTrial(t, modelsNamed("lock-holder"), func(s simulated) {
		if f, ok := s.findingOn(t, "rebuild"); ok && assert.NotEmpty(t, f.WaitsIn, s.Summary) {
			assert.Contains(t, f.WaitsIn[0], "lookup", s.Summary)
			assert.Greater(t, f.WasteSeconds, 0.9*s.Truth.WasteSeconds, s.Summary)
		}
	})
}

func TestSimulatedDependencyNamesTheCodeWaitedFor(t *testing.T) {
	eachSmallTrial(t, modelsThat(func(m *simulate.Model) bool { return m.Awaited != "" }), func(s simulated) {
		if assert.NotEmpty(t, s.report.OtherWaiting, s.Summary) {
			assert.Equal(t, blame.Dependency, s.report.OtherWaiting[0].Kind, s.Summary)
			assert.Contains(t, s.report.OtherWaiting[0].Path, s.Model.Awaited, s.Summary)
		}
		assert.False(t, s.warns("unaligned_samples"), s.Summary)
	})
}

func TestSimulatedCommunicationAndStartupAreOtherWaiting(t *testing.T) {
	eachSmallTrial(t, modelsNamed("even-exchange"), func(s simulated) {
		seconds := map[string]float64{}
		for _, w := range s.report.OtherWaiting {
			seconds[w.Kind] += w.Seconds
		}
		assert.InDelta(t, 0.2, seconds[blame.Communication]/s.Truth.ElapsedSeconds, 0.03, "%v: %s", seconds, s.Summary)
		assert.InDelta(t, 0.1, seconds[blame.Startup], 0.04, "%v: %s", seconds, s.Summary)
	})
}

func TestSimulatedSlownessIsNamed(t *testing.T) {
	eachSmallTrial(t, modelsThat(func(m *simulate.Model) bool { return m.Warning != "" }), func(s simulated) {
		assert.True(t, s.warns(s.Model.Warning), s.Summary)
	})
}

func TestSimulatedRolesAreFound(t *testing.T) {
	eachSmallTrial(t, simulate.Models(), func(s simulated) {
		var want, sizes []int
		switch strings.TrimPrefix(s.Model.Name, "even-") {
		case "master":
			want = []int{1, s.Workers - 1}
		case "coupled":
			want = []int{s.Workers / 2, s.Workers / 2}
		}
		for _, g := range s.report.Groups {
			sizes = append(sizes, g.Workers)
		}
		assert.ElementsMatch(t, want, sizes, s.Summary)
	})
}

func TestSimulatedGroupsAreTakenAsGiven(t *testing.T) {
	// The first quarter has more to do, but no more than each other.
	setup := simulate.Trial(simulate.Named("block"), 8, simulate.LongSteps, 1)
	s := analyseSimulated(t, setup, simulate.Traces,
		blame.Options{Groups: []blame.Group{{Name: "heavy", Workers: []int{0, 1}}}})
	require.Len(t, s.report.Groups, 2, s.Summary)
	assert.Less(t, s.report.WasteSeconds, 0.1*s.Truth.WasteSeconds, s.Summary)

	setup = simulate.Trial(simulate.Named("coupled"), 8, simulate.LongSteps, 1)
	s = analyseSimulated(t, setup, simulate.Traces, blame.Options{Groups: []blame.Group{
		{Name: "sea", Workers: []int{0, 1, 2, 3}}, {Name: "air", Workers: []int{4, 5, 6, 7}}}})
	require.Equal(t, simulate.Right, s.Outcome, s.Summary)
	assert.Equal(t, "sea", s.report.Findings[0].Group)
	assert.True(t, s.Close(), s.Summary)
}

func TestSimulatedSplitBetweenAndWithinRanks(t *testing.T) {
	eachSmallTrial(t, modelsNamed("hybrid-between", "hybrid-within", "hybrid-both", "fixed",
		"pthreads"), func(s simulated) {
		slack := simulate.Tolerance * s.Truth.WasteSeconds
		assert.InDelta(t, s.Truth.WithinRankSeconds, s.report.WithinRankSeconds, slack, "within: %s", s.Summary)
		assert.InDelta(t, s.Truth.WasteSeconds-s.Truth.WithinRankSeconds, s.report.BetweenRanksSeconds, slack,
			"between: %s", s.Summary)
		if s.Model.Lesser == "" {
			return
		}
		if f, ok := s.findingOn(t, s.Model.Cause); ok {
			assert.Greater(t, f.BetweenRanksSeconds, 0.9*f.WasteSeconds, s.Summary)
		}
		if f, ok := s.findingOn(t, s.Model.Lesser); ok {
			assert.Greater(t, f.WithinRankSeconds, 0.9*f.WasteSeconds, s.Summary)
		}
	})
}

func TestSimulatedRunNarrowed(t *testing.T) {
	setup := simulate.Setup{Model: simulate.Named("growing"), Workers: 8, Seed: 1, Steps: 100,
		StepSamples: 20, Hosts: 1}
	whole := analyseSimulated(t, setup, simulate.Traces, blame.Options{})
	middle := simulate.Period * 1200
	early := analyseSimulated(t, setup, simulate.Traces, blame.Options{To: middle}).report
	late := analyseSimulated(t, setup, simulate.Traces, blame.Options{From: middle}).report
	assert.InEpsilon(t, whole.Truth.WasteSeconds, early.WasteSeconds+late.WasteSeconds, simulate.Tolerance)
	assert.Less(t, early.WasteSeconds/early.ElapsedSeconds, late.WasteSeconds/late.ElapsedSeconds/1.5)

	innocent := slices.Delete([]int{0, 1, 2, 3, 4, 5, 6, 7}, whole.Truth.Culprit, whole.Truth.Culprit+1)
	s := analyseSimulated(t, setup, simulate.Traces, blame.Options{Workers: innocent})
	assert.Equal(t, 7, s.report.Workers)
	assert.Empty(t, s.report.Findings, s.Summary)
}

func TestSimulatedRunTooShortToJudge(t *testing.T) {
	setup := simulate.Setup{Model: simulate.Named("pthreads"), Workers: 4, Seed: 1, Steps: 1, StepSamples: 4}
	s := analyseSimulated(t, setup, simulate.Traces, blame.Options{})
	assert.True(t, s.warns("few_samples"), s.Summary)
	assert.Empty(t, s.report.Findings, s.Summary)
}
