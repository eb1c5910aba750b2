package blame_test

// Exact answers on runs that are written out tick by tick.

import (
	"context"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hpcimb/hpcimb/blame"
	"github.com/hpcimb/hpcimb/cct"
	tp "github.com/hpcimb/hpcimb/internal/testkit/testprofile"
	"github.com/hpcimb/hpcimb/merge"
)

const (
	forRanks = ";waiting:collective"
	forTeam  = ";waiting:team"
	forLock  = ";waiting:lock"
)

// job returns ranks of one thread each.
func job(size int) (ranks []*tp.Rank, threads []*tp.Thread) {
	for number := range size {
		ranks = append(ranks, tp.NewRank(number))
		threads = append(threads, ranks[number].Process(0))
	}
	return ranks, threads
}

// pair returns a rank of two threads.
func pair() (rank *tp.Rank, first, second *tp.Thread) {
	rank = tp.NewRank(0)
	return rank, rank.Process(0), rank.Thread(0)
}

func verdictOn(t *testing.T, o merge.Options, ranks ...*tp.Rank) *blame.Report {
	t.Helper()
	report, err := blame.Analyse(context.Background(), tp.Merge(t, o, ranks...), blame.Options{})
	require.NoError(t, err)
	return report
}

var profilesAlone = merge.Options{NoTraces: true}

// requireFindings expects the waste of each finding, or of each of its parts, by its path.
func requireFindings(t *testing.T, want map[string]float64, r *blame.Report) {
	t.Helper()
	got := map[string]float64{}
	for _, f := range r.Findings {
		got[strings.Join(f.Path, ";")] = f.WasteSeconds
		for _, p := range f.Parts {
			got[strings.Join(p.Path, ";")] = p.WasteSeconds
		}
	}
	require.InDeltaMapValues(t, want, got, 0.002, "%v", got)
}

func messageOf(r *blame.Report, code string) string {
	for _, w := range r.Warnings {
		if w.Code == code {
			return w.Message
		}
	}
	return ""
}

func TestWasteIsMaximumMinusMean(t *testing.T) {
	ranks, threads := job(3)
	for i, work := range []int{1000, 4000, 1000} {
		threads[i].Do(work, "main;solve").Do(4001-work, "main;MPI_Barrier"+forRanks)
	}
	r := verdictOn(t, profilesAlone, ranks...)
	requireFindings(t, map[string]float64{"main;solve": 2}, r)
	assert.InDelta(t, 2, r.WasteSeconds, 1e-6)
	assert.InDelta(t, 0.5, r.Efficiency.LoadBalance, 1e-6)
	f := r.Findings[0]
	assert.Equal(t, []string{blame.Imbalance, "rank 1", "ranks 0 and 2"}, []string{f.Kind, f.Late, f.Waiters})
	assert.Equal(t, [][]string{{"main", "MPI_Barrier"}}, f.WaitsIn)
}

func TestAWorkerThatNeverEnteredCountsAsZero(t *testing.T) {
	ranks, threads := job(4)
	threads[0].Do(3000, "main;solve").Do(1000, "main;save")
	for _, thread := range threads[1:] {
		thread.Do(3000, "main;solve").Do(1000, "main;MPI_Barrier"+forRanks)
	}
	r := verdictOn(t, profilesAlone, ranks...)
	requireFindings(t, map[string]float64{"main;save": 0.75}, r)
	assert.InDelta(t, 0.25, r.Findings[0].MeanSeconds, 1e-6)
	assert.Equal(t, blame.Serial, r.Findings[0].Kind)
}

func TestACallersEvenWorkDoesNotHideAClearCause(t *testing.T) {
	rank, first, second := pair()
	first.Do(500, "main;a;solve").Do(100, "main;a;release").Do(500, "main;b;solve").Do(300, "main;b;sort")
	second.Do(500, "main;a;solve").Do(500, "main;b;solve").Do(400, "main;barrier"+forTeam)
	requireFindings(t, map[string]float64{"main;a;release": 0.05, "main;b;sort": 0.15},
		verdictOn(t, profilesAlone, rank))
}

func TestLateRanksAreToldFromTheOtherRanksAndNotFromTheirThreads(t *testing.T) {
	ranks, threads := job(4)
	for i, work := range []int{8000, 7000, 5000, 5000} {
		threads[i].Do(work, "main;solve").Do(8001-work, "main;MPI_Barrier"+forRanks)
		ranks[i].Thread(0).Do(work-2000, "main;solve").Do(10001-work, "main;barrier"+forTeam)
	}
	r := verdictOn(t, profilesAlone, ranks...)
	require.Len(t, r.Findings, 1)
	assert.Equal(t, "rank 0 thread 0", r.Findings[0].Late)
}

func TestSerialCodeIsNotSharedOutAmongTheBusiestRanks(t *testing.T) {
	ranks, threads := job(8)
	for i, thread := range threads {
		solve, mix := 300+200*max(min(3-i, 1), 0), 22*max(1-i, 0)
		thread.Do(solve, "main;solve").Do(501-solve, "main;MPI_Barrier"+forRanks)
		thread.Do(mix+1, "main;output;"+[]string{"mix", "MPI_Bcast" + forRanks}[min(i, 1)])
		thread.Do(23-mix, "main;output;MPI_Bcast"+forRanks)
	}
	r := verdictOn(t, profilesAlone, ranks...)
	require.Len(t, r.Findings, 2)
	assert.Equal(t, []string{blame.Serial, "rank 0"}, []string{r.Findings[1].Kind, r.Findings[1].Late})
}

func TestEachBalancePointHasItsOwnHeaviestWorker(t *testing.T) {
	ranks, threads := job(2)
	threads[0].Do(3000, "main;fluid;flux").Do(1000, "main;solid;stress").Do(1000, "main;solid;MPI_Barrier"+forRanks)
	threads[1].Do(1000, "main;fluid;flux").Do(2000, "main;fluid;MPI_Barrier"+forRanks).Do(2000, "main;solid;stress")
	requireFindings(t, map[string]float64{"main;fluid;flux": 1, "main;solid;stress": 0.5},
		verdictOn(t, profilesAlone, ranks...))

	shares, err := blame.Shift(context.Background(), tp.Merge(t, profilesAlone, ranks...), blame.Options{})
	require.NoError(t, err)
	points := map[string]float64{}
	for _, s := range shares {
		if s.BalancePoint {
			points[s.Name] = s.OwnBlameSeconds
		}
	}
	assert.InDeltaMapValues(t, map[string]float64{"fluid": 1, "solid": 0.5}, points, 1e-6)
}

func TestWasteIsHandedDownByExcessAndNotToChildrenThatCancel(t *testing.T) {
	ranks, threads := job(2)
	threads[0].Do(4000, "main;a").Do(2000, "main;b").Do(3000, "main;even;left").Do(1000, "main;even;right")
	threads[1].Do(1000, "main;a").Do(1000, "main;b").Do(1000, "main;even;left").Do(3000, "main;even;right").
		Do(4000, "main;MPI_Barrier"+forRanks)
	requireFindings(t, map[string]float64{"main;a": 1.5, "main;b": 0.5}, verdictOn(t, profilesAlone, ranks...))
}

func TestAFunctionThatGrowsWithAllItCallsIsOneCause(t *testing.T) {
	verdict := func(caller, wait string, light ...int) *blame.Report {
		ranks, threads := job(2)
		waited := 0
		for i, callee := range []string{";a", ";b", ";c"} {
			threads[0].Do(4000, caller+callee)
			threads[1].Do(light[i], caller+callee)
			waited += 4000 - light[i]
		}
		threads[0].Do(5000, "main;even")
		threads[1].Do(waited, wait+";MPI_Barrier"+forRanks).Do(5000, "main;even")
		return verdictOn(t, profilesAlone, ranks...)
	}
	requireFindings(t, map[string]float64{"main;f": 3}, verdict("main;f", "main", 2000, 2000, 2000))
	requireFindings(t, map[string]float64{"main;f;a": 1.5, "main;f;b": 1.25, "main;f;c": 0.5},
		verdict("main;f", "main", 1000, 1500, 3000))
	requireFindings(t, map[string]float64{"main;step;a": 1, "main;step;b": 1, "main;step;c": 1},
		verdict("main;step", "main;step", 2000, 2000, 2000))
	requireFindings(t, map[string]float64{"main;a": 1, "main;b": 1, "main;c": 1},
		verdict("main", "main", 2000, 2000, 2000))
}

func TestAGoProgramStartsAtItsOwnFunctions(t *testing.T) {
	rank, first, second := pair()
	first.Do(3000, "runtime.goexit;runtime.main;main.main;main.work;runtime.memmove")
	second.Do(1000, "runtime.goexit;main.main.gowrap1;main.work;runtime.memmove").Do(2000,
		"runtime.mcall;runtime.schedule"+forTeam)
	requireFindings(t, map[string]float64{"main.main;main.work": 1}, verdictOn(t, profilesAlone, rank))
}

func TestAdviceOnALockFitsAnInputThatCanHaveNoTraces(t *testing.T) {
	rank, first, second := pair()
	rank.Warnings = []cct.Warning{{Code: "no_order", Message: "folded stacks do not tell the order of events"}}
	first.Do(1000, "main;add").Do(1000, "main;add;lock"+forLock)
	second.Do(1000, "main;add;lock"+forLock).Do(1000, "main;add")
	r := verdictOn(t, profilesAlone, rank)
	require.NotEmpty(t, r.Findings)
	assert.Contains(t, r.Findings[0].Advice, "measure with `hpcimb run`")
}

func TestAFirstThreadThatJoinsInIsComparedWithTheOthers(t *testing.T) {
	rank, first, second := pair()
	first.Do(3000, "_start;main;body;solve")
	second.Do(1000, "start_thread;body;solve").Do(2000, "start_thread;body;pthread_barrier_wait"+forTeam)
	r := verdictOn(t, profilesAlone, rank)
	requireFindings(t, map[string]float64{"main;body;solve": 1}, r)
	assert.Equal(t, blame.Imbalance, r.Findings[0].Kind)
	assert.Len(t, r.Findings[0].Contexts, 2)
}

func TestKindsAndTrendsOfSteps(t *testing.T) {
	for name, c := range map[string]struct {
		work        func(thread, step int) int
		kind, trend string
	}{
		"steady":   {func(thread, _ int) int { return 10 + 30*thread }, blame.Imbalance, blame.Steady},
		"growing":  {func(thread, step int) int { return 10 + 5*step*thread }, blame.Imbalance, blame.Drifting},
		"rotating": {func(thread, step int) int { return 10 + 30*((thread+step)%2) }, blame.Imbalance, blame.Rotating},
		"single":   {func(thread, step int) int { return 30 * ((thread + step) % 2) }, blame.Serial, blame.Rotating},
	} {
		rank, first, second := pair()
		for step := range 12 {
			for i, thread := range []*tp.Thread{first, second} {
				own, longest := c.work(i, step), max(c.work(0, step), c.work(1, step))
				thread.Do(10, "main;update")
				if own > 0 {
					thread.Do(own, "main;solve")
				}
				thread.Do(longest-own+1, "main;pthread_barrier_wait"+forTeam)
			}
		}
		r := verdictOn(t, merge.Options{}, rank)
		require.Len(t, r.Findings, 1, name)
		f := r.Findings[0]
		assert.Equal(t, []string{"main;solve", c.kind, c.trend},
			[]string{strings.Join(f.Path, ";"), f.Kind, f.Trend}, name)
	}
}

func TestAMasterWaitsLessOnceItsWorkersAreBalanced(t *testing.T) {
	ranks, threads := job(3)
	threads[0].Do(4000, "main;deal;MPI_Recv;waiting:message")
	threads[1].Do(4000, "main;serve;solve")
	threads[2].Do(2000, "main;serve;solve").Do(2000, "main;serve;MPI_Recv;waiting:message")
	r, err := blame.Analyse(context.Background(), tp.Merge(t, profilesAlone, ranks...),
		blame.Options{Groups: []blame.Group{{Workers: []int{0}}}})
	require.NoError(t, err)
	requireFindings(t, map[string]float64{"main;serve;solve": 1}, r)
	require.Len(t, r.OtherWaiting, 1)
	assert.InDelta(t, 1, r.OtherWaiting[0].Seconds, 1e-6, "one worker of three waits for 3 s")
}

// The difference in forces passes for noise, and its own wait is far too brief to even it out.
func TestABriefWaitMakesNoBalancePointOfUnevenCode(t *testing.T) {
	ranks, threads := job(32)
	for i, thread := range threads {
		work := 2000
		if i == 5 {
			work = 2300
		}
		thread.Do(work, "main;forces").Do(1, "main;forces;MPI_Barrier"+forRanks).Do(2301-work,
			"main;MPI_Barrier"+forRanks).Do(2000, "main;solve")
	}
	requireFindings(t, map[string]float64{"main;forces": 300 * 31.0 / 32 * tp.Period.Seconds()},
		verdictOn(t, profilesAlone, ranks...))
}

func TestEndingALittleEarlyIsNoWaitForAFinding(t *testing.T) {
	waitsIn := func(overhead int) [][]string {
		ranks, threads := job(2)
		threads[0].Do(3000, "main;solve")
		threads[1].Do(1000, "main;solve").Do(overhead, "main;"+cct.InRuntime.String())
		r := verdictOn(t, profilesAlone, ranks...)
		require.NotEmpty(t, r.Findings)
		return r.Findings[0].WaitsIn
	}
	assert.Empty(t, waitsIn(1980))
	assert.Equal(t, [][]string{{"[not started or already finished]"}}, waitsIn(20))
}

func TestWasteAmongThreadsDoesNotCountAgainBetweenRanks(t *testing.T) {
	ranks, first := job(2)
	first[0].Do(50, "main;solve").Do(951, "main;MPI_Barrier"+forRanks)
	first[1].Do(1000, "main;solve").Do(1, "main;MPI_Barrier"+forRanks)
	for r, work := range []int{1000, 50} {
		second := ranks[r].Thread(0)
		second.Team = true
		second.Do(work, "main;solve").Do(1001-work, "main;join"+forTeam)
	}
	r := verdictOn(t, merge.Options{}, ranks...)
	assert.InDelta(t, 0.475, r.WasteSeconds, 1e-6)
	assert.Zero(t, r.BetweenRanksSeconds)
}
