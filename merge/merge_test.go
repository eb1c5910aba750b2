package merge_test

import (
	"bytes"
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/hpcimb/hpcimb/blame"
	"github.com/hpcimb/hpcimb/cct"
	"github.com/hpcimb/hpcimb/internal/store/codec"
	"github.com/hpcimb/hpcimb/internal/store/db"
	tp "github.com/hpcimb/hpcimb/internal/testkit/testprofile"
	"github.com/hpcimb/hpcimb/merge"
	"github.com/hpcimb/hpcimb/metrics"
)

type ticks = map[string]int

var thresholds = rapid.SampledFrom([]float64{0, merge.DefaultThreshold, 0.001, 0.01, 0.2, 1})

func single(number int, steps ...tp.Step) *tp.Rank {
	r := tp.NewRank(number)
	r.Process(0).Play(steps)
	return r
}

func working(number int) *tp.Rank { return single(number, tp.Step{Ticks: 100, Stack: "main"}) }

// reference merges single-threaded ranks in the plainest way.
func reference(lives [][]tp.Step, threshold float64) []ticks {
	inclusive, kept := ticks{}, map[string]bool{"": true}
	for _, steps := range lives {
		own := ticks{}
		for _, s := range steps {
			for stack := s.Stack; stack != ""; stack = caller(stack) {
				own[stack] += s.Ticks
			}
			own[""] += s.Ticks
		}
		for stack, n := range own {
			inclusive[stack] += n
			kept[stack] = kept[stack] || 100*n >= own[""]
		}
	}
	workers := make([]ticks, len(lives))
	for i, steps := range lives {
		workers[i] = ticks{}
		for _, s := range steps {
			stack := s.Stack
			for !kept[stack] && float64(inclusive[stack]) < threshold*float64(inclusive[""]) {
				stack = caller(stack)
			}
			workers[i][stack] += s.Ticks
		}
	}
	return workers
}

func caller(stack string) string { return stack[:max(strings.LastIndexByte(stack, ';'), 0)] }

func TestAgreesWithASerialReference(t *testing.T) {
	tp.Check(t, func(t *rapid.T) {
		lives := rapid.SliceOfN(tp.Steps(), 1, 9).Draw(t, "lives")
		ranks := make([]*tp.Rank, len(lives))
		for i, steps := range lives {
			ranks[i] = single(i, steps...)
		}
		o := merge.Options{Threshold: thresholds.Draw(t, "threshold"), Jobs: rapid.IntRange(1, 8).Draw(t, "jobs")}
		result := tp.Merge(t, o, rapid.Permutation(ranks).Draw(t, "order")...)
		want := reference(lives, o.Threshold)
		require.Equal(t, want, tp.Ticks(t, result))
		for w := range lives {
			traced, at := ticks{}, tp.Epoch
			for _, span := range tp.Trace(t, result, w) {
				traced[tp.Stack(result.Tree(), span.Context)] += int(span.End.Sub(at) / tp.Period)
				at = span.End
			}
			require.Equal(t, want[w], traced)
		}
	})
}

func database(t tp.T, data metrics.Data, jobs int) []byte {
	var out bytes.Buffer
	require.NoError(t, db.Write(context.Background(), &out, db.Contents{Data: data, Report: &blame.Report{}}, jobs))
	return out.Bytes()
}

func TestDatabaseIsTheSameForAnyJobsAndOrder(t *testing.T) {
	tp.Check(t, func(t *rapid.T) {
		ranks, o := tp.Job(t), merge.Options{Threshold: thresholds.Draw(t, "threshold"), Jobs: 1}
		want := database(t, tp.Merge(t, o, ranks...), 1)
		o.Jobs = rapid.IntRange(2, 5).Draw(t, "jobs")
		require.Equal(t, want, database(t, tp.Merge(t, o, rapid.Permutation(ranks).Draw(t, "order")...), o.Jobs))
	})
}

func totals(t tp.T, data metrics.Data) (all [][cct.NumStates][3]int64) {
	for _, row := range tp.Rows(t, data) {
		var sums [cct.NumStates][3]int64
		for i, key := range row.Keys {
			for m, value := range row.At(i) {
				sums[key.State][m] += value
			}
		}
		all = append(all, sums)
	}
	return all
}

func TestFilterKeepsEachWorkersTotalInEachState(t *testing.T) {
	tp.Check(t, func(t *rapid.T) {
		ranks := tp.Job(t)
		whole := tp.Merge(t, merge.Options{}, ranks...)
		filtered := tp.Merge(t, merge.Options{Threshold: rapid.Float64Range(0, 1).Draw(t, "threshold")}, ranks...)
		require.Equal(t, totals(t, whole), totals(t, filtered))
		require.Zero(t, whole.Run().Quality.DroppedContexts)
		require.Equal(t, whole.Tree().Len(), filtered.Tree().Len()+filtered.Run().Quality.DroppedContexts)
	})
}

func TestOnePercentOfOneWorkerIsKept(t *testing.T) {
	ranks := []*tp.Rank{tp.NewRank(0)}
	ranks[0].Process(0).Do(10, "main;serial").Do(9, "main;trifle").Do(981, "main")
	for number := 1; number < 2000; number++ {
		ranks = append(ranks, single(number, tp.Step{Ticks: 1000, Stack: "main"}))
	}
	result := tp.Merge(t, merge.Options{Threshold: merge.DefaultThreshold}, ranks...)
	assert.Equal(t, ticks{"main;serial": 10, "main": 990}, tp.Ticks(t, result)[0])
	assert.Equal(t, 1, result.Run().Quality.DroppedContexts)
}

func TestAnyMetricKeepsAContext(t *testing.T) {
	r := tp.NewRank(0)
	r.Metrics = append(r.Metrics, cct.Metric{Name: "misses", Unit: cct.Count})
	thread := r.Process(0).Do(1000, "main").Do(1, "main;trifle").Do(1, "main;scatter")
	thread.Costs[len(thread.Costs)-1] = 1000
	assert.Equal(t, []ticks{{"main": 1001, "main;scatter": 1}},
		tp.Ticks(t, tp.Merge(t, merge.Options{Threshold: 0.1}, r)))
}

func TestRunDescribesTheRanks(t *testing.T) {
	ranks := []*tp.Rank{working(0), tp.NewRank(1)}
	thread := ranks[1].Process(5).Do(7, cct.PartialStack+";f").Do(93, "main")
	thread.CPUs, thread.Queued = "0-3", 12
	ranks[0].Lost, ranks[1].Lost = map[string]int64{"bad_stack": 1}, map[string]int64{"bad_stack": 7}
	var done atomic.Int64
	run := tp.Merge(t, merge.Options{Progress: func() { done.Add(1) }}, ranks...).Run()
	assert.Equal(t, cct.Worker{Rank: 1, Host: "node", CPUs: "0-3", Start: tp.At(5), End: tp.At(105), Queued: 12},
		run.Workers[1])
	assert.Equal(t, cct.Quality{Samples: 200, Partial: 7, Lost: map[string]int64{"bad_stack": 8}}, run.Quality)
	assert.Equal(t, []cct.Warning{}, run.Warnings)
	assert.True(t, run.Traced)
	assert.EqualValues(t, 2, done.Load())
}

func TestTracesAreKeptOnlyIfAllRanksHaveThem(t *testing.T) {
	untraced := working(1)
	untraced.Traced = false
	for _, result := range []*merge.Result{
		tp.Merge(t, merge.Options{}, working(0), untraced),
		tp.Merge(t, merge.Options{NoTraces: true}, working(0)),
	} {
		assert.False(t, result.Run().Traced)
		assert.Empty(t, tp.Trace(t, result, 0))
	}
}

func TestWarnsOfMissingRanks(t *testing.T) {
	first := working(0)
	first.Ranks = 6
	run := tp.Merge(t, merge.Options{}, first, tp.NewRank(1), working(2), working(3), working(4)).Run()
	assert.Equal(t, 6, run.Ranks)
	require.Len(t, run.Warnings, 1)
	assert.Equal(t, "missing_ranks", run.Warnings[0].Code)
	assert.Contains(t, run.Warnings[0].Message, "no data for ranks 1 and 5 of 6")
}

func TestWarnsOfTruncationButNotOfAWrappers(t *testing.T) {
	killed, wrapped := tp.NewRank(0), tp.NewRank(1)
	killed.Process(0).Do(100, "main").Cut = "it was killed"
	wrapped.Process(0).Do(100, "sh;waiting:thread").Cut = "it left through _exit"
	wrapped.Process(0).Do(100, "main")
	assert.Equal(t, []cct.Warning{{Code: "truncated", Message: "the measurement of rank 0 ends early: it was killed"}},
		tp.Merge(t, merge.Options{}, killed, wrapped).Run().Warnings)
}

type sourceFunc func() (*cct.Profile, error)

func (f sourceFunc) Load() (*cct.Profile, error) { return f() }

func TestRefusals(t *testing.T) {
	slower, wider, invalid := working(1), tp.NewRank(1), working(1)
	slower.Period *= 2
	wider.Metrics = append(wider.Metrics, cct.Metric{Name: "misses", Unit: cct.Count})
	wider.Process(0).Do(1, "main")
	invalid.Nodes[1].Parent = 1
	for _, c := range []struct {
		want  string
		ranks []*tp.Rank
	}{
		{"at least one source", nil},
		{"holds no thread", []*tp.Rank{tp.NewRank(0)}},
		{"two inputs claim to be rank 3", []*tp.Rank{working(3), working(3)}},
		{"ranks 0 and 1 differ", []*tp.Rank{working(0), slower}},
		{"ranks 0 and 1 differ", []*tp.Rank{wider, working(0), working(2)}},
		{"rank 1 is invalid", []*tp.Rank{working(0), invalid}},
	} {
		for jobs := 1; jobs <= 3; jobs++ {
			sources, o := tp.Inputs(merge.Options{Jobs: jobs}, c.ranks...)
			_, err := merge.Merge(t.Context(), sources, o)
			assert.ErrorContains(t, err, c.want)
		}
	}

	sources, o := tp.Inputs(merge.Options{}, working(0))
	unreadable := errors.New("unreadable")
	_, err := merge.Merge(t.Context(),
		append(sources, sourceFunc(func() (*cct.Profile, error) { return nil, unreadable })), o)
	assert.ErrorIs(t, err, unreadable)
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	_, err = merge.Merge(ctx, sources, o)
	assert.ErrorIs(t, err, context.Canceled)
}

func TestThreadsMayShareOneArrayOfCosts(t *testing.T) {
	r := tp.NewRank(0)
	r.Process(0).Do(100, "main;waiting:thread")
	r.Thread(0).Do(40, "first")
	r.Thread(0).Do(100, "beside")
	r.Thread(40).Do(60, "second")
	p, err := r.Load()
	require.NoError(t, err)
	shared := make([]int64, 0, 100)
	for i := range p.Threads {
		shared = append(shared, p.Threads[i].Costs...)
		p.Threads[i].Costs = shared[3*i:]
	}
	_, o := tp.Inputs(merge.Options{})
	result, err := merge.Merge(t.Context(),
		[]merge.Source{sourceFunc(func() (*cct.Profile, error) { return p, nil })}, o)
	require.NoError(t, err)
	defer result.Close()
	assert.Equal(t, []ticks{{"first": 40, "second": 60}, {"beside": 100}}, tp.Ticks(t, result))
}

func TestSpillingToAFileChangesNothing(t *testing.T) {
	var ranks []*tp.Rank
	for number := range 4 {
		ranks = append(ranks, tp.NewRank(number))
		thread := ranks[number].Process(0)
		for range codec.TraceBlock + 1 {
			thread.Do(1+number, "main;a").Do(2, "main;b")
		}
	}
	absent := filepath.Join(t.TempDir(), "absent")
	inMemory := tp.Merge(t, merge.Options{Scratch: absent}, ranks...)
	require.Len(t, tp.Trace(t, inMemory, 3), 2*codec.TraceBlock+2)

	for _, limit := range []int{0, 40_000} {
		sources, o := tp.Inputs(merge.Options{Jobs: 3, Scratch: absent}, ranks...)
		_, err := merge.Spilling(t.Context(), sources, o, limit)
		require.ErrorContains(t, err, "cannot write a scratch file")

		o.Scratch = t.TempDir()
		spilled, err := merge.Spilling(t.Context(), sources, o, limit)
		require.NoError(t, err)
		assert.Equal(t, database(t, inMemory, 1), database(t, spilled, 2))
		require.NoError(t, spilled.Close())
		left, err := os.ReadDir(o.Scratch)
		require.NoError(t, err)
		assert.Empty(t, left)
	}
}
