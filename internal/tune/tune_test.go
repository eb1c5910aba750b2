package tune

import (
	"context"
	"math"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hpcimb/hpcimb/internal/tune/search"
)

// bowl is least, at 1, for X=11, Y=32 and MODE=c. The next best setting takes 6% longer.
func bowl(s Setting) float64 {
	x, y := math.Abs(number(s, "X", 0)-11), math.Abs(math.Log2(number(s, "Y", 1)/32))
	return (1 + 0.06*x + 0.1*y) * map[string]float64{"": 1.2, "a": 1.3, "b": 1.15, "c": 1}[s["MODE"]]
}

func TestEachSearchFindsTheOptimum(t *testing.T) {
	const seeds = 20
	for strategy, runs := range map[search.Strategy]int{search.Exhaustive: 1000, search.Climbing: 250,
		search.Annealing: 250, search.NelderMead: 250} {
		found := 0
		for seed := range seeds {
			j := planned(t, seed, Budget{Runs: runs}, "X=1..16", "Y=2..256:x2", "MODE=a,b,c")
			j.Plan.Strategy = strategy
			r := (&model{seconds: bowl, noise: 0.02}).tune(t, j)
			require.Equal(t, Faster, r.Outcome, "%s, seed %d", strategy, seed)
			if bowl(r.Recommendation.Setting) == 1 {
				found++
			}
		}
		t.Logf("%s, within %d runs: the optimum in %d of %d searches", strategy, runs, found, seeds)
		assert.GreaterOrEqual(t, found, seeds*9/10, strategy)
	}
}

func TestAMillionValuesTakeFewRuns(t *testing.T) {
	valley := func(s Setting) float64 { return 1 + 0.2*math.Abs(math.Log2(number(s, "N", 1)/300)) }
	for _, strategy := range []search.Strategy{search.Auto, search.Annealing, search.NelderMead} {
		for seed := range 10 {
			j := planned(t, seed, Budget{Runs: 100}, "N=1..1000000")
			j.Plan.Strategy = strategy
			r := (&model{seconds: valley, noise: 0.01}).tune(t, j)
			require.Equal(t, Faster, r.Outcome)
			assert.Less(t, valley(r.Recommendation.Setting), 1.06, "%s, seed %d", strategy, seed)
		}
	}
}

func TestAFlatFunctionIsSeldomImproved(t *testing.T) {
	const seeds = 1000
	for _, runs := range []int{20, 100} {
		wrong := 0
		for seed := range seeds {
			m := &model{seconds: flat, noise: 0.05, rough: true}
			if m.tune(t, planned(t, seed, Budget{Runs: runs}, "A=x,y,z", "B=1..8")).Outcome == Faster {
				wrong++
			}
		}
		t.Logf("within %d runs: a false recommendation in %d of %d searches", runs, wrong, seeds)
		assert.LessOrEqual(t, wrong, seeds*3/100)
	}
}

func TestARealGainIsFoundWithoutIdleKnobs(t *testing.T) {
	const seeds = 200
	found, alone, covered := 0, 0, 0
	for seed := range seeds {
		r := (&model{seconds: onlyA, noise: 0.05, rough: true}).tune(t,
			planned(t, seed, Budget{Runs: 100}, "A=x,y,z", "B=1..8", "C=p,q"))
		if r.Outcome != Faster || r.Recommendation.Setting["A"] != "y" {
			continue
		}
		found++
		if len(r.Recommendation.Setting) == 1 {
			alone++
		}
		if g := r.Confirmation.Gain; g.Low < 1.0/3 && 1.0/3 < g.High {
			covered++
		}
	}
	t.Logf("of %d searches, %d found the gain, %d with no idle knob, and %d had it in the interval", seeds,
		found, alone, covered)
	assert.GreaterOrEqual(t, found, seeds*95/100)
	assert.GreaterOrEqual(t, alone, seeds*90/100)
	assert.GreaterOrEqual(t, covered, found*95/100)
}

func TestOutcomesWithoutAGain(t *testing.T) {
	failing := func(s Setting) float64 { return 1 - 2*float64(len(s)) }
	assert.Equal(t, NoGain,
		(&model{seconds: flat, noise: 0.005}).tune(t, planned(t, 1, Budget{Runs: 60}, "A=x,y")).Outcome)
	assert.Equal(t, Undecided,
		(&model{seconds: flat, noise: 0.2}).tune(t, planned(t, 1, Budget{Runs: 12}, "A=x,y")).Outcome)
	assert.Equal(t, Undecided, (&model{seconds: onlyA}).tune(t, planned(t, 1, Budget{Runs: 6}, "A=x,y")).Outcome)
	assert.Equal(t, AllFailed, (&model{seconds: failing}).tune(t, planned(t, 1, Budget{Runs: 60}, "A=x,y")).Outcome)
	assert.Equal(t, NoKnobs, (&model{seconds: flat}).tune(t, planned(t, 1, Budget{Runs: 60})).Outcome)
}

func troubled(s Setting) float64 {
	return map[string]float64{"": 1, "y": 0.7, "slow": 3, "bad": -1, "hang": math.Inf(1)}[s["A"]]
}

func TestBudgetsHold(t *testing.T) {
	for _, strategy := range search.Strategies() {
		for n := 1; n < 70; n++ {
			for _, budget := range []Budget{{Runs: n}, {Seconds: 0.7 * float64(n)}} {
				j, m := planned(t, n, budget, "A=hang,slow,bad,y", "B=1..100"), &model{seconds: troubled}
				j.Plan.Strategy = strategy
				r := m.tune(t, j)
				assert.Equal(t, m.runs, r.Spent.Runs)
				if budget.Runs > 0 {
					assert.LessOrEqual(t, m.runs, n)
				} else {
					assert.LessOrEqual(t, r.Spent.Seconds, budget.Seconds+1.001)
				}
			}
		}
	}
}

func TestFailuresAndHangsAreSkipped(t *testing.T) {
	j := planned(t, 1, Budget{Runs: 200}, "A=hang,bad,y", "B=p,q,r,s")
	r := (&model{seconds: troubled, noise: 0.01}).tune(t, j)
	assert.Equal(t, []string{"export A=y"}, r.Recommendation.Lines)
	counts := map[Status]int{}
	for _, run := range j.Runs {
		counts[run.Status]++
	}
	assert.Equal(t, 5, counts[Failed], "each once")
	assert.Equal(t, 2, counts[TimedOut], "the value is then given up")
	assert.Contains(t, r.Settings, Tried{Setting: Setting{"A": "bad"}, Status: Failed, ExitStatus: 3,
		Failure: "exit status 3", Output: []string{"no such block"}})
}

func TestAHangLeavesTimeToConfirm(t *testing.T) {
	quick := func(s Setting) float64 { return troubled(s) / 20 }
	r := (&model{seconds: quick, noise: 0.01}).tune(t, planned(t, 1, Budget{Seconds: 2}, "A=y,hang"))
	assert.Equal(t, Faster, r.Outcome)
	assert.Equal(t, TimedOut, r.Settings[2].Status)
}

func TestAWinnerThatFailsLaterGivesWay(t *testing.T) {
	runs := 0
	m := &model{noise: 0.01, seconds: func(s Setting) float64 {
		if s["A"] == "flaky" {
			runs++
			return map[bool]float64{true: 0.3, false: -1}[runs < 4]
		}
		return onlyA(s)
	}}
	assert.Equal(t, Setting{"A": "y"}, m.tune(t, planned(t, 1, Budget{Runs: 60}, "A=flaky,y")).Recommendation.Setting)
}

func TestAFailingBaselineIsAnError(t *testing.T) {
	_, err := (&model{seconds: func(Setting) float64 { return -1 }}).try(t.Context(), planned(t, 1, DefaultBudget()))
	assert.ErrorContains(t, err, "exit status 3")
	assert.ErrorContains(t, err, "no such block")
}

func TestASearchResumesFromAnyRun(t *testing.T) {
	for stop := 1; stop < 45; stop += 2 {
		path := filepath.Join(t.TempDir(), "app"+Suffix)
		j, err := Create(path, planned(t, stop, Budget{Runs: 60}, "A=x,y,z", "B=p,q").Plan)
		require.NoError(t, err)
		ctx, cancel := context.WithCancel(t.Context())
		r, err := (&model{seconds: onlyA, noise: 0.002, after: func(runs int) {
			if runs == stop {
				cancel()
			}
		}}).try(ctx, j)
		require.NoError(t, err)
		assert.Equal(t, ctx.Err() != nil, r.Interrupted)
		cancel()
		_, err = j.file.Write([]byte(`{"run":{"pha`))
		require.NoError(t, err)
		require.NoError(t, j.Close())

		for _, finished := range []bool{false, true} {
			before := j.Runs
			j, err = Resume(path)
			require.NoError(t, err)
			require.Equal(t, before, j.Runs)
			m := &model{seconds: onlyA, noise: 0.002}
			r = m.tune(t, j)
			require.NoError(t, j.Close())
			require.Equal(t, Faster, r.Outcome, stop)
			assert.Equal(t, Setting{"A": "y"}, r.Recommendation.Setting)
			assert.LessOrEqual(t, len(j.Runs), 60)
			assert.False(t, finished && m.runs > 0, "a finished search ran again")
		}
	}
}

func TestKnobsThatAllHelpAreAllKept(t *testing.T) {
	both := func(s Setting) float64 { return onlyA(s) * map[string]float64{"": 1, "p": 1.1, "q": 0.93}[s["B"]] }
	for seed := range 20 {
		r := (&model{seconds: both, noise: 0.015}).tune(t, planned(t, seed, Budget{Runs: 100}, "A=x,y", "B=p,q"))
		assert.Equal(t, []string{"export A=y", "export B=q"}, r.Recommendation.Lines)
	}
}

func TestALargerBudgetDecides(t *testing.T) {
	j := planned(t, 1, Budget{Runs: 3}, "A=x,y")
	require.Equal(t, Undecided, (&model{seconds: onlyA}).tune(t, j).Outcome)
	j.Extend(Budget{Runs: 20})
	assert.Equal(t, Faster, (&model{seconds: onlyA}).tune(t, j).Outcome)
}

func TestDefaultKnobsFitTheProgram(t *testing.T) {
	runtime := []string{"dynamic,1"}
	for code, c := range map[string]struct {
		use   openMP
		knobs []string
	}{
		"no_openmp":           {openMP{}, nil},
		"no_runtime_schedule": {openMP{used: true}, []string{bindVariable, waitVariable}},
		"shared_cpus": {openMP{used: true, schedules: runtime, crowded: true},
			[]string{scheduleVariable, waitVariable}},
		"openmp_unknown": {openMP{doubt: "it is hidden"}, []string{scheduleVariable, bindVariable, waitVariable}},
	} {
		j := planned(t, 1, DefaultBudget())
		r := (&model{seconds: flat, use: c.use}).tune(t, j)
		require.Len(t, r.Warnings, 1)
		assert.Equal(t, code, r.Warnings[0].Code)
		for _, name := range []string{scheduleVariable, bindVariable, waitVariable} {
			varied := slices.ContainsFunc(j.Runs, func(r Run) bool { return r.Setting[name] != "" })
			assert.Equal(t, slices.Contains(c.knobs, name), varied, "%s: %s", code, name)
		}
	}
}

func TestAHistoryOverwritesNothing(t *testing.T) {
	path := filepath.Join(t.TempDir(), "notes")
	require.NoError(t, os.WriteFile(path, []byte("mine\nunfinished"), 0o666))
	_, err := Create(path, &Plan{})
	assert.ErrorContains(t, err, "not overwritten")
	_, err = Resume(path)
	assert.ErrorContains(t, err, "line 1")
	data, _ := os.ReadFile(path)
	assert.Equal(t, "mine\nunfinished", string(data))
}

func FuzzHistory(f *testing.F) {
	const plan = `{"schema":1,"plan":{"command":["a","{A}"],"knobs":[{"name":"A","values":["x","y"]}],` +
		`"strategy":"auto","budget":{"runs":20}}}` + "\n"
	f.Add(plan)
	f.Add(plan + `{"run":{"phase":"confirm","setting":{"B":"1"},"status":"ok","seconds":1,"paired":true}}`)
	f.Add(plan + `{"run":{"phase":"search","setting":{"A":"y"},"status":"ok","seconds":1}}`)
	f.Add(`{"schema":1,"plan":{}}`)
	f.Fuzz(func(t *testing.T, text string) {
		if j, err := parseHistory([]byte(text)); err == nil && j.Plan.Budget.Runs > 0 && j.Plan.Budget.Runs < 1000 {
			j.file = nowhere{}
			m := &model{seconds: onlyA}
			_, _ = m.try(t.Context(), j)
			assert.LessOrEqual(t, m.runs, j.Plan.Budget.Runs)
		}
	})
}
