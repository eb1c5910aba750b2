package simulate

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hpcimb/hpcimb/blame"
	"github.com/hpcimb/hpcimb/cct"
	"github.com/hpcimb/hpcimb/internal/rules"
	"github.com/hpcimb/hpcimb/internal/testkit/testprofile"
)

func TestTruthAgreesWithArithmetic(t *testing.T) {
	const workers, steps, stepSamples = 16, 200, 10
	const unit = stepSamples * float64(Period) / 1e9 / unitsPerStep * (1 + stepJitter/2)
	// The units that a step wastes, in all and within ranks.
	for name, units := range map[string][2]float64{
		"fixed": {2 * 15. / 16}, "rotating": {2 * 15. / 16}, "offset": {2 * 15. / 16}, "serial-io": {2 * 15. / 16},
		"eighth": {2 * 7. / 8}, "block": {1.5}, "ramp": {1.5}, "exchange": {2 * 15. / 16}, "halo": {2 * 15. / 16},
		"halo-hidden": {2*15./16 - 0.1}, "master": {2 * 14. / 15}, "coupled": {2 * 7. / 8}, "slow-host": {1},
		"pthreads": {2 * 15. / 16, 2 * 15. / 16}, "hybrid-between": {1}, "hybrid-within": {2 * 7. / 8, 2 * 7. / 8},
		"hybrid-both": {1.5 + 1.5*7/8, 1.5 * 7 / 8}, "lock-contended": {3 * 7. / 8, 3 * 7. / 8},
		"even": {}, "even-offset": {}, "even-master": {}, "even-coupled": {}, "pipeline": {},
	} {
		truth := Setup{Model: Named(name), Workers: workers, Steps: steps, StepSamples: stepSamples,
			Hosts: 2}.Run().Truth
		assert.InDelta(t, units[0], truth.WasteSeconds/steps/unit, 0.02, name)
		assert.InDelta(t, units[1], truth.WithinRankSeconds/steps/unit, 0.02, name)
	}
}

func TestBalancedTrialsWasteLittle(t *testing.T) {
	for _, model := range Models() {
		for _, workers := range []int{4, 64, 1024} {
			run := Trial(model, workers, LongSteps, 1).Run()
			if share := run.Truth.WasteSeconds / run.Truth.ElapsedSeconds; model.Balanced() {
				assert.Positive(t, share, run.Setup)
				assert.Less(t, share, 0.005, run.Setup)
			} else {
				assert.Greater(t, share, 0.05, run.Setup)
			}
		}
	}
}

func TestSeedDecidesTheRun(t *testing.T) {
	model := Named("hybrid-both")
	run := Trial(model, 16, LongSteps, 1).Run()
	assert.Equal(t, run.Profiles, Trial(model, 16, LongSteps, 1).Run().Profiles)
	assert.NotEqual(t, run.Truth, Trial(model, 16, LongSteps, 2).Run().Truth)
}

func TestRunsMergeAndClassifyAsIntended(t *testing.T) {
	ruleSet, err := rules.New()
	require.NoError(t, err)
	// The first name that a stack contains decides.
	states := []struct {
		name  string
		state cct.State
	}{
		{"MPI_Init", cct.Starting}, {"MPI_Finalize", cct.WaitCollective}, {"MPI_Barrier", cct.WaitCollective},
		{"MPI_Allreduce", cct.WaitCollective}, {"MPI_Isend", cct.Communicating}, {"MPI_", cct.WaitMessage},
		{"mutex", cct.WaitLock}, {"[futex]", cct.WaitTeam}, {"[write]", cct.InIO}, {"", cct.Working},
	}
	for _, model := range Models() {
		for _, evidence := range []Evidence{Traces, ProfilesAlone} {
			run := Trial(model, 16, LongSteps, 1).Run()
			data, err := run.Merge(ruleSet, evidence)
			require.NoError(t, err, run.Setup)
			require.NoError(t, data.Run().Validate(), run.Setup)
			assert.Len(t, data.Run().Workers, 16, run.Setup)
			for _, row := range testprofile.Rows(t, data) {
				for _, key := range row.Keys {
					stack, i := testprofile.Stack(data.Tree(), key.Context), 0
					for !strings.Contains(stack, states[i].name) {
						i++
					}
					require.Equal(t, states[i].state, key.State, "%v: %s", run.Setup, stack)
				}
			}
			require.NoError(t, data.Close())
		}
	}
}

func TestThreadRecordsWhatTheAgentWould(t *testing.T) {
	const ms = time.Millisecond
	s := newStacks()
	brief, long, asleep := s.at("main;brief"), s.at("main;long"), s.at("main;[futex]")
	th := &thread{recording: true, tick: 3 * ms}
	th.begin(1 * ms)
	th.spend(1*ms, brief)  // before the tick at 3
	th.spend(6*ms, long)   // over those at 3 and 7
	th.spend(5*ms, asleep) // over that at 11
	th.spend(3*ms, brief)  // over that at 15
	record := th.finish()
	assert.Equal(t, []cct.Span{{End: cct.Time(7 * ms), Context: long.node},
		{End: cct.Time(11 * ms), Context: asleep.node}, {End: cct.Time(16 * ms), Context: brief.node}}, record.Trace)
	assert.Equal(t, []cct.ContextID{long.node, asleep.node, brief.node}, record.Nodes)
	assert.Equal(t, []int64{6e6, 6e6, 2, 5e6, 0, 1, 4e6, 4e6, 1}, record.Costs)
}

func TestTicksAgreeOnlyWithinAHost(t *testing.T) {
	run := Setup{Model: Named("even"), Workers: 4, Seed: 1, Steps: 10, StepSamples: 10, Hosts: 2,
		Skew: 30 * time.Millisecond}.Run()
	apart := func(a, b int) time.Duration {
		d := run.Profiles[a].Threads[0].Trace[0].End.Sub(run.Profiles[b].Threads[0].Trace[0].End).Abs() % Period
		return min(d, Period-d)
	}
	assert.LessOrEqual(t, apart(0, 1), tickJitter)
	assert.LessOrEqual(t, apart(2, 3), tickJitter)
	assert.Greater(t, apart(1, 2), 10*tickJitter)
}

func TestScore(t *testing.T) {
	run := Trial(Named("fixed"), 4, LongSteps, 1).Run()
	waste := run.Truth.WasteSeconds
	finding := func(kind, path string, share float64) blame.Finding {
		return blame.Finding{Kind: kind, Path: strings.Split(path, ";"), WasteSeconds: share * waste}
	}
	for _, c := range []struct {
		want     Outcome
		findings []blame.Finding
	}{
		{None, nil},
		{Right, []blame.Finding{finding(blame.Imbalance, "main;step;assemble", 0.9),
			finding(blame.Imbalance, "main;step;solve", 0.1)}},
		{Wrong, []blame.Finding{finding(blame.Imbalance, "main;step;assemble", 0.6),
			finding(blame.Imbalance, "main;step;solve", 0.4)}},
		{Wrong, []blame.Finding{finding(blame.Imbalance, "main;step", 0.1)}},
		{Unresolved, []blame.Finding{finding(blame.Unresolved, "main;step", 1)}},
		{Wrong, []blame.Finding{finding(blame.Unresolved, "main;step;solve", 1)}},
	} {
		score := run.Score(&blame.Report{Findings: c.findings})
		assert.Equal(t, c.want, score.Outcome, score.Summary)
	}

	var tally Tally
	tally.Add(run.Score(&blame.Report{WasteSeconds: 1.04 * waste, WasteErrorSeconds: 0.03 * waste}))
	tally.Add(run.Score(&blame.Report{WasteSeconds: 0.9 * waste, WasteErrorSeconds: 0.2 * waste}))
	assert.Equal(t, [4]int{2, 1, 1, 0}, [4]int{tally.Runs, tally.Close, tally.Covered, tally.WithFinding()})
	assert.InDelta(t, -0.1, tally.Worst, 1e-9)
	assert.InDelta(t, -0.03, tally.Bias(), 1e-9)
	assert.InDelta(t, 0.07, tally.Median(), 1e-9)
}

func BenchmarkRun(b *testing.B) {
	setup := Trial(Named("rotating"), 1024, LongSteps, 1)
	for b.Loop() {
		setup.Run()
	}
}

func TestTimeWithoutACoreHasItsOwnSpan(t *testing.T) {
	const ms = time.Millisecond
	work := newStacks().at("main;work")
	th := &thread{recording: true, tick: 4 * ms}
	th.begin(0)
	th.spend(5*ms, work) // over the tick at 4
	th.queue(11 * ms)
	th.spend(2*ms, work) // over that at 12
	th.queue(14 * ms)    // too brief
	th.spend(3*ms, work) // over that at 16
	assert.Equal(t, []cct.Span{{End: cct.Time(4 * ms), Context: work.node},
		{End: cct.Time(10 * ms), Context: work.node, NoCore: true}, {End: cct.Time(17 * ms), Context: work.node}},
		th.finish().Trace)
}
