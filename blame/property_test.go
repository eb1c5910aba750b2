package blame_test

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/hpcimb/hpcimb/blame"
	"github.com/hpcimb/hpcimb/cct"
	"github.com/hpcimb/hpcimb/internal/rules"
	"github.com/hpcimb/hpcimb/internal/testkit/simulate"
	"github.com/hpcimb/hpcimb/internal/testkit/testprofile"
	"github.com/hpcimb/hpcimb/merge"
	"github.com/hpcimb/hpcimb/metrics"
)

// roundingSeconds allows for sums that are taken in another order.
const roundingSeconds = 1e-6

// drawRun draws a run of any model, also far from where verdicts are accurate.
func drawRun(t *rapid.T) *simulate.Run {
	var names []string
	for _, m := range simulate.Models() {
		names = append(names, m.Name)
	}
	return simulate.Setup{
		Model:       simulate.Named(rapid.SampledFrom(names).Draw(t, "model")),
		Workers:     rapid.SampledFrom([]int{4, 8, 24}).Draw(t, "workers"),
		Seed:        rapid.Uint64Range(0, 999).Draw(t, "seed"),
		Steps:       rapid.SampledFrom([]int{60, 200, 7, 1}).Draw(t, "steps"),
		StepSamples: rapid.SampledFrom([]float64{11.3, 2.6, 0.3, 31.7}).Draw(t, "samples"),
		Noise:       rapid.SampledFrom([]float64{0, 0.02, 0.3}).Draw(t, "noise"),
		Hosts:       rapid.IntRange(1, 4).Draw(t, "hosts"),
		Skew:        time.Duration(rapid.SampledFrom([]int{0, 1, 30}).Draw(t, "skew")) * time.Millisecond,
	}.Run()
}

func drawEvidence(t *rapid.T) simulate.Evidence {
	return rapid.SampledFrom([]simulate.Evidence{simulate.Traces, simulate.ProfilesAlone}).Draw(t, "evidence")
}

// drawRecorded draws a run that passes messages, in any circumstances.
func drawRecorded(t *rapid.T) *simulate.Run {
	setup := drawRun(t).Setup
	setup.Model = rapid.SampledFrom(append(simulate.MessageModels(), setup.Model)).Draw(t, "recorded model")
	setup.Workers, setup.Steps = min(setup.Workers, 8), min(setup.Steps, 30)
	setup = setup.Under(simulate.Circumstances(rapid.IntRange(0, 15).Draw(t, "circumstances")))
	setup.Steps = min(setup.Steps, 100)
	return setup.Run()
}

// forAnyData checks a property on simulated runs, and on threads that follow no program.
func forAnyData(t *testing.T, property func(*rapid.T, metrics.Data, blame.Options)) {
	ruleSet, err := rules.New()
	require.NoError(t, err)
	t.Run("simulated", func(t *testing.T) {
		testprofile.Check(t, func(t *rapid.T) {
			data, err := drawRun(t).Merge(ruleSet, drawEvidence(t))
			require.NoError(t, err)
			defer data.Close()
			property(t, data, drawNarrowing(t, data.Run(), ruleSet))
		})
	})
	t.Run("recorded", func(t *testing.T) {
		testprofile.Check(t, func(t *rapid.T) {
			data, err := drawRecorded(t).Merge(ruleSet, simulate.Events)
			require.NoError(t, err)
			defer data.Close()
			property(t, data, drawNarrowing(t, data.Run(), ruleSet))
		})
	})
	t.Run("arbitrary", func(t *testing.T) {
		testprofile.Check(t, func(t *rapid.T) {
			data := testprofile.Merge(t, merge.Options{}, testprofile.Job(t)...)
			property(t, data, drawNarrowing(t, data.Run(), ruleSet))
		})
	})
}

// drawNarrowing draws options that are valid for a run.
func drawNarrowing(t *rapid.T, run *cct.Run, ruleSet *rules.Rules) blame.Options {
	o := blame.Options{Rules: ruleSet}
	some := rapid.SliceOfNDistinct(rapid.IntRange(0, len(run.Workers)-1), 1, len(run.Workers), rapid.ID)
	switch narrowing := rapid.SampledFrom([]string{"none", "none", "time", "workers", "group"}).Draw(t, "narrowing"); {
	case narrowing == "time" && run.Traced:
		start, end := run.Interval()
		from := rapid.IntRange(0, 9).Draw(t, "from")
		tenth := end.Sub(start) / 10
		o.From, o.To = time.Duration(from)*tenth, time.Duration(rapid.IntRange(from+1, 10).Draw(t, "to"))*tenth
	case narrowing == "workers":
		o.Workers = some.Draw(t, "chosen")
	case narrowing == "group":
		o.Groups = []blame.Group{{Name: "some", Workers: some.Draw(t, "members")}}
	}
	return o
}

func TestBlameSumsToIdleness(t *testing.T) {
	forAnyData(t, func(t *rapid.T, data metrics.Data, o blame.Options) {
		shares, err := blame.Shift(context.Background(), data, o)
		require.NoError(t, err)
		require.InDelta(t, shares[0].IdleSeconds, shares[0].BlameSeconds, roundingSeconds)
		for i, s := range shares {
			own := s.OwnBlameSeconds
			for _, below := range shares[i+1:] {
				if below.Depth <= s.Depth {
					break
				}
				own += below.OwnBlameSeconds
			}
			require.GreaterOrEqual(t, s.OwnBlameSeconds, 0.0, s.Name)
			require.InDelta(t, s.BlameSeconds, own, roundingSeconds, s.Name)
		}
	})
}

func TestFindingsNeverExceedTheWaste(t *testing.T) {
	forAnyData(t, func(t *rapid.T, data metrics.Data, o blame.Options) {
		r, err := blame.Analyse(context.Background(), data, o)
		require.NoError(t, err)
		var sum float64
		for i, f := range r.Findings {
			sum += f.WasteSeconds
			require.Positive(t, f.WasteSeconds, f.Path)
			require.LessOrEqual(t, f.WasteSeconds, r.Findings[max(i-1, 0)].WasteSeconds, "the largest comes first")
			require.LessOrEqual(t, f.AloneSeconds, f.WasteSeconds+roundingSeconds, "curing only %v", f.Path)
			require.InDelta(t, f.WasteSeconds, f.BetweenRanksSeconds+f.WithinRankSeconds, roundingSeconds,
				"the split of %v", f.Path)
		}
		require.LessOrEqual(t, sum, r.WasteSeconds+roundingSeconds, "the sum of the findings")
		require.LessOrEqual(t, r.WasteSeconds, r.ElapsedSeconds+roundingSeconds, "the waste")
		require.InDelta(t, r.WasteSeconds, r.BetweenRanksSeconds+r.WithinRankSeconds, roundingSeconds,
			"the split of the waste")
	})
}

func TestReportsAreValidJSON(t *testing.T) {
	forAnyData(t, func(t *rapid.T, data metrics.Data, o blame.Options) {
		r, err := blame.Analyse(context.Background(), data, o)
		require.NoError(t, err)
		shares, err := blame.Shift(context.Background(), data, o)
		require.NoError(t, err)
		text, err := json.Marshal([]any{r, shares})
		require.NoError(t, err, "a number is NaN or infinite")
		require.NotRegexp(t, `NaN|[+-]Inf|:null|seconds":-`, string(text))
		e := r.Efficiency
		for _, share := range []float64{e.Parallel, e.LoadBalance, e.Communication, e.BetweenRanks, e.WithinRank} {
			require.InDelta(t, 0.5, share, 0.5+1e-9, "%+v", e)
		}
	})
}

// renumber gives a run's ranks, hosts and threads other numbers. First threads stay first.
func renumber(t *rapid.T, run *simulate.Run) {
	numbers := make([]int, len(run.Profiles))
	for i := range numbers {
		numbers[i] = i
	}
	ranks, names := rapid.Permutation(numbers).Draw(t, "ranks"), rapid.Permutation(numbers).Draw(t, "host names")
	reversed := rapid.Bool().Draw(t, "threads reversed")
	hosts := map[string]string{}
	for i, p := range run.Profiles {
		if hosts[p.Host] == "" {
			hosts[p.Host] = fmt.Sprint("host", names[len(hosts)])
		}
		p.Rank, p.Host = ranks[i], hosts[p.Host]
		if reversed {
			slices.Reverse(p.Threads[1:])
		}
	}
}

// figuresOf returns all that a report says without naming a worker.
func figuresOf(r *blame.Report) map[string]float64 {
	figures := map[string]float64{"elapsed": r.ElapsedSeconds, "waste": r.WasteSeconds, "error": r.WasteErrorSeconds,
		"within ranks": r.WithinRankSeconds, "load balance": r.Efficiency.LoadBalance,
		"parallel": r.Efficiency.Parallel, "groups": float64(len(r.Groups))}
	for _, f := range r.Findings {
		figures[f.Trend+" "+f.Kind+" "+strings.Join(f.Path, ";")] += f.WasteSeconds
	}
	for _, w := range r.OtherWaiting {
		figures[w.Kind+" "+strings.Join(w.Path, ";")] += w.Seconds
	}
	for _, w := range r.Warnings {
		figures[w.Code]++
	}
	return figures
}

func TestRenumberingChangesNothing(t *testing.T) {
	ruleSet, err := rules.New()
	require.NoError(t, err)
	testprofile.Check(t, func(t *rapid.T) {
		run, evidence := drawRun(t), drawEvidence(t)
		before, err := run.Analyse(evidence, blame.Options{Rules: ruleSet})
		require.NoError(t, err)
		renumber(t, run)
		after, err := run.Analyse(evidence, blame.Options{Rules: ruleSet})
		require.NoError(t, err)
		want, got := figuresOf(before), figuresOf(after)
		require.InDeltaMapValues(t, want, got, roundingSeconds, "%v\nbefore: %v\nafter:  %v", run.Setup, want, got)
	})
}
