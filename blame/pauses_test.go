package blame_test

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hpcimb/hpcimb/blame"
	"github.com/hpcimb/hpcimb/internal/testkit/testprofile"
	"github.com/hpcimb/hpcimb/merge"
)

func TestAPauseIsNeitherWorkNorWaiting(t *testing.T) {
	for _, o := range []merge.Options{{}, profilesAlone} {
		rank := testprofile.NewRank(0)
		rank.Process(0).Do(400_000, "paused").Do(3000, "main;solve").Do(1, "main;join"+forTeam)
		second := rank.Thread(399_000) // made during the pause
		second.Team = true
		second.Do(1000, "paused").Do(1000, "main;solve").Do(2001, "main;join"+forTeam)
		r := verdictOn(t, o, rank)
		requireFindings(t, map[string]float64{"main;solve": 1}, r)
		assert.InDelta(t, 3.001, r.ElapsedSeconds, 1e-6)
		assert.InDelta(t, 400, r.PausedSeconds, 1e-6)
		assert.InDelta(t, 1, r.Efficiency.Communication, 0.001)
		assert.Empty(t, r.OtherWaiting)
		assert.Empty(t, messageOf(r, "uneven_pauses"))
		assert.EqualValues(t, 6002, r.Quality.Samples)
	}
}

func TestUnevenPausesAreWarnedOf(t *testing.T) {
	ranks, threads := job(2)
	threads[0].Do(2000, "paused").Do(1000, "main;solve").Do(1, "main;MPI_Barrier"+forRanks)
	threads[1].Do(1000, "paused").Do(1000, "main;solve").Do(1001, "main;MPI_Barrier"+forRanks)
	r := verdictOn(t, merge.Options{}, ranks...)
	assert.Empty(t, r.Findings)
	assert.Contains(t, messageOf(r, "uneven_pauses"), "rank 0 paused the measurement for 1.00 s longer than rank 1")
}

func TestAStopIsElapsedTimeButChangesNoFinding(t *testing.T) {
	for _, o := range []merge.Options{{}, profilesAlone} {
		rank := testprofile.NewRank(0)
		rank.Process(0).Do(500, "main;solve").Do(50_000, "stopped").Do(2500, "main;solve").Do(1, "main;join"+forTeam)
		second := rank.Thread(0)
		second.Team = true
		second.Do(500, "main;solve").Do(50_000, "stopped").Do(500, "main;solve").Do(2001, "main;join"+forTeam)
		r := verdictOn(t, o, rank)
		requireFindings(t, map[string]float64{"main;solve": 1}, r)
		assert.InDelta(t, 53.001, r.ElapsedSeconds, 1e-6)
		assert.InDelta(t, 3.001, r.ReplayedSeconds, 1e-6)
		assert.InDelta(t, 0, r.PausedSeconds, 1e-9)
		assert.InDelta(t, 1, r.Efficiency.Communication, 0.001)
		assert.InDelta(t, 1, r.Efficiency.BetweenRanks, 0.001)
		require.Len(t, r.OtherWaiting, 1)
		assert.Equal(t, blame.Stopped, r.OtherWaiting[0].Kind)
		assert.InDelta(t, 50, r.OtherWaiting[0].Seconds, 1e-6)
		assert.Empty(t, messageOf(r, "uneven_pauses"))
	}
}

func TestWaitingForAStoppedRankIsNoImbalance(t *testing.T) {
	ranks, threads := job(2)
	threads[0].Do(500, "main;solve").Do(2000, "stopped").Do(500, "main;solve").Do(1, "main;MPI_Barrier"+forRanks)
	threads[1].Do(1000, "main;solve").Do(2001, "main;MPI_Barrier"+forRanks)
	r := verdictOn(t, merge.Options{}, ranks...)
	assert.Empty(t, r.Findings)
	assert.True(t, slices.ContainsFunc(r.OtherWaiting, func(w blame.Waiting) bool { return w.Kind == blame.Stopped }))
	assert.Empty(t, messageOf(r, "uneven_pauses"))
}
