package waits

import (
	"encoding/json"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hpcimb/hpcimb/internal/rules"
)

func (j *job) summary(t *testing.T, workers []int) *Summary {
	ruleSet, err := rules.New()
	require.NoError(t, err)
	s, err := Summarise(j, ruleSet, workers)
	require.NoError(t, err)
	return s
}

func (s *Summary) siteOf(t *testing.T, function string) Site {
	at := slices.IndexFunc(s.Sites, func(site Site) bool { return site.Function == function })
	require.GreaterOrEqual(t, at, 0, function)
	return s.Sites[at]
}

func sumOfParts(t Times) float64 {
	return t.Sum() + t.Transfer + t.NoCore + t.File + t.Startup + t.Unmatched
}

// everyPart has two ranks that spend some whole seconds in each way.
func everyPart() *job {
	const s = time.Second
	j := newJob(2)
	a, b := j.ranks[0], j.ranks[1]
	for _, r := range j.ranks {
		r.call("Init", 0, 1*s, r.collective(Collective, 2, -1))
	}
	a.call("Recv", 1*s, 4*s, a.message(Receive, 1, 100))
	b.call("Bsend", 3*s, 3*s, b.message(BufferedSend, 0, 100))
	a.call("Ssend", 4*s, 7*s, a.message(SynchronousSend, 1, 1000))
	start, finish := b.split(b.message(Receive, 0, 1000))
	b.call("Irecv", 7*s, 7*s, start)
	b.call("Wait", 7*s, 8*s, finish).NoCore = 1 * s
	a.call("Barrier", 12*s, 12*s, a.collective(AllToAll, 2, -1))
	b.call("Barrier", 8*s, 12*s, b.collective(AllToAll, 2, -1))
	a.call("File_write", 12*s, 17*s, Operation{Kind: FileAccess, Started: true, Finished: true, Bytes: 7})
	b.call("Probe", 12*s, 18*s, b.message(Probe, 0, 0))
	return j
}

func TestTheTimeInMPIIsSplitByWhatItWasFor(t *testing.T) {
	s := everyPart().summary(t, nil)
	assert.Equal(t, Usage{Calls: 11, Bytes: 2239, Times: Times{Seconds: 12,
		Waits: Waits{LateSender: 1, LateReceiver: 1.5, Collective: 2}, Transfer: 0.5, NoCore: 0.5, File: 2.5,
		Startup: 1, Unmatched: 3}}, s.Usage)
	assert.Equal(t, Site{Function: "MPI_Recv", Caller: "step", File: "/src/app.c", Line: int(FunctionNamed("Recv")),
		Path: []string{"main", "step"}, Communicators: 1, CommunicatorName: "MPI_COMM_WORLD", CommunicatorSize: 2,
		Usage: Usage{1, 100, Times{Seconds: 1.5, Waits: Waits{LateSender: 1}, Transfer: 0.5}}, Timed: true,
		MaxSeconds: 3, Heaviest: Owner{0, "host"}}, s.siteOf(t, "MPI_Recv"))
	assert.Equal(t, "MPI_Probe", s.Sites[0].Function)
	assert.Zero(t, s.siteOf(t, "MPI_Wait").Communicators)
	assert.Equal(t, []Pair{{0, 1, 5, Waits{LateSender: 2, LateReceiver: 3}}, {1, 0, 4, Waits{Collective: 4}}}, s.Pairs)
	assert.Equal(t, &Awaited{1, 5.0 / 9}, s.MostAwaited)
	require.Len(t, s.Communicators, 1)
	assert.Equal(t, []int{0, 1}, s.Communicators[0].Members)
	assert.InDelta(t, s.Seconds-s.File, s.Communicators[0].Seconds, 1e-9)
	assert.Equal(t, Quality{Threads: 2, TimedCalls: 11, UnmatchedCalls: 1, TimedShare: 1}, s.Quality)
}

func TestChosenWorkersStillWaitForTheOthers(t *testing.T) {
	s := everyPart().summary(t, []int{1})
	assert.Equal(t, []Pair{{1, 0, 4, Waits{Collective: 4}}}, s.Pairs)
	require.Len(t, s.Ranks, 1)
	assert.Equal(t, RankUse{Owner{1, "host"}, s.Usage}, s.Ranks[0])
	assert.EqualValues(t, 6, s.Calls)
}

func TestWindowsGiveExactCountsAndScaledTimes(t *testing.T) {
	whole, part := ring(4).summary(t, nil), ring(4).recordEvery(every40).summary(t, nil)
	assert.Equal(t, []int64{whole.Calls, whole.Bytes}, []int64{part.Calls, part.Bytes})
	assert.InDelta(t, 0.3, part.Quality.TimedShare, 0.05)
	assert.InDelta(t, 1, part.Quality.SampledSeconds, 1e-9)
	assert.InEpsilon(t, whole.Seconds, part.Seconds, 0.03)
	assert.InEpsilon(t, whole.LateSender, part.LateSender, 0.05)
	assert.InEpsilon(t, whole.Pairs[0].Seconds, part.Pairs[0].Seconds, 0.05)
	assert.Equal(t, 1, part.MostAwaited.Rank)
	assert.Equal(t, whole.siteOf(t, "MPI_Barrier"), part.siteOf(t, "MPI_Barrier"), "it was called once, and timed")
}

func TestASeriesOfPollsIsNotScaledByItsLength(t *testing.T) {
	j := newJob(1)
	j.ranks[0].call("Barrier", 0, ms, j.ranks[0].collective(AllToAll, 1, -1))
	j.ranks[0].call("Iprobe", 1*ms, 5*ms)
	thread := j.ranks[0].record(j.ranks[0].threads[0])
	thread.Totals[1].Calls = 1000
	j.ranks[0].damage = func([]byte) []byte { return Encode(thread, jobEpoch) }
	s := j.summary(t, nil)
	assert.EqualValues(t, 1001, s.Calls)
	assert.InDelta(t, 0.005, s.Seconds, 1e-9)
	assert.InDelta(t, 1, s.Quality.TimedShare, 0)
}

func TestASummarySaysWhichRanksItLacks(t *testing.T) {
	j := ring(5)
	j.ranks[1].missing, j.ranks[2].killed = true, true
	j.ranks[3].damage = func(data []byte) []byte { return append(data, 0xff) }
	q := j.summary(t, nil).Quality
	assert.Equal(t, []int{1, 1, 1}, []int{q.MissingRanks, q.UnfinishedRanks, q.DamagedRanks})
	assert.Positive(t, q.UnmatchedCalls)
}

func TestWithoutCallsThereIsNoSummary(t *testing.T) {
	for want, thread := range map[error]Thread{ErrNoCalls: {},
		ErrNotUnderstood: {NotUnderstood: NotUnderstood{Calls: 9}}} {
		j := newJob(1)
		j.ranks[0].damage = func([]byte) []byte { return Encode(thread, jobEpoch) }
		_, err := Summarise(j, nil, nil)
		assert.Equal(t, want, err)
	}
}

func TestThePartsOfAnySummaryAddUp(t *testing.T) {
	ruleSet, err := rules.New()
	require.NoError(t, err)
	for seed := range uint64(100) {
		s, err := summarise(nonsense(seed), ruleSet, nil, limits{window: 40, total: 100 + 1000*int(seed%2), lane: 2})
		require.NoError(t, err)
		var ranks, pairs float64
		for _, r := range s.Ranks {
			ranks += r.Seconds
		}
		for _, p := range s.Pairs {
			pairs += p.Seconds
		}
		assert.InDelta(t, s.Seconds, sumOfParts(s.Times), 1e-9)
		assert.InDelta(t, s.Seconds*float64(len(s.Ranks)), ranks, 1e-9)
		assert.InDelta(t, s.Sum()*float64(len(s.Ranks)), pairs, 1e-9)
		_, err = json.Marshal(s)
		assert.NoError(t, err, "all is finite")
	}
}

func TestACallWithoutOperationsIsTimedOnTheCommunicatorOfItsTotal(t *testing.T) {
	j := newJob(1)
	j.ranks[0].call("Comm_free", 0, ms)
	thread := j.ranks[0].record(j.ranks[0].threads[0])
	thread.Totals[0].Communicator = worldID
	j.ranks[0].damage = func([]byte) []byte { return Encode(thread, jobEpoch) }
	s := j.summary(t, nil)
	require.Len(t, s.Sites, 1)
	assert.Equal(t, Usage{Calls: 1, Times: Times{Seconds: 0.001, Transfer: 0.001}}, s.Sites[0].Usage)
}

func TestTheLongFirstWindowDoesNotStandForTheWholeRun(t *testing.T) {
	m := model{ranks: 2, steps: 4000, reduceEvery: 1,
		work: func(rank, step int) time.Duration { return 200*us + time.Duration((1-rank)*step)*us/20 }}
	part := m.job().recordEvery(func(int) time.Duration { return 100 * ms })
	for _, r := range part.ranks {
		r.recorded = slices.Delete(r.recorded, 1, 3)
		r.recorded[0][1] = 250 * ms
	}
	assert.InEpsilon(t, m.job().summary(t, nil).Collective, part.summary(t, nil).Collective, 0.1)
}
