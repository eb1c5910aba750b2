//go:build linux && amd64

package acceptance

import (
	"encoding/csv"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hpcimb/hpcimb/internal/journal/waits"
)

func TestTheMessagesViewSaysWhoWaitsForWhom(t *testing.T) {
	withBothMPIs(t, func(t *testing.T, w *workspace, r parallelRuntime) {
		input := w.measureWaits(words(w.launch(r, 2), w.compile(r.compiler, "mpi/late.c"))...)
		var s waits.Summary
		w.decode(&s, "report", input, "--view", "messages")
		const steps, nap = 5, 0.06 // as in late.c
		for caller, want := range map[string]struct {
			function string
			bytes    int64
			part     func(waits.Site) float64
		}{
			"late_sender":   {"MPI_Recv", 4 * steps, func(s waits.Site) float64 { return s.LateSender }},
			"late_receiver": {"MPI_Ssend", 4 * steps, func(s waits.Site) float64 { return s.LateReceiver }},
			"late_member":   {"MPI_Barrier", 0, func(s waits.Site) float64 { return s.Collective }},
		} {
			at := slices.IndexFunc(s.Sites, func(s waits.Site) bool {
				return s.Caller == caller && s.Function == want.function
			})
			require.GreaterOrEqual(t, at, 0, caller)
			site := s.Sites[at]
			assert.Equal(t, []any{want.bytes, 0, "MPI_COMM_WORLD", true},
				[]any{site.Bytes, site.Heaviest.Rank, site.CommunicatorName, strings.HasSuffix(site.File, "late.c")},
				caller)
			assert.Greater(t, 2*want.part(site), steps*nap/2, "%s: the mean of two ranks", caller)
		}
		assert.Equal(t, []int{0, 1}, []int{s.Pairs[0].Rank, s.Pairs[0].AwaitedRank})
		assert.Equal(t, waits.Quality{Threads: 2, TimedCalls: 2 * (2 + 3*steps), TimedShare: 1}, s.Quality)

		as := func(format string, flags ...string) string {
			return w.with("COLUMNS=80").run(words(hpcimb, "report", input, "--view", "messages", "--format", format,
				flags)...).stdout
		}
		var answer map[string]any
		w.decode(&answer, "report", input, "--view", "messages")
		checkJSON(t, "messages: ", "", answer)
		assert.Contains(t, as("text", "--workers", "0"), "Rank 0 spends")
		assert.Contains(t, as("markdown"), "| rank | waits for |")
		records, err := csv.NewReader(strings.NewReader(as("csv"))).ReadAll()
		require.NoError(t, err)
		assert.Len(t, records, 2+len(s.Sites)+len(s.Communicators)+len(s.Ranks)+len(s.Pairs))
	})
}

func TestEveryKindOfMPICallFindsItsPartners(t *testing.T) {
	withBothMPIs(t, func(t *testing.T, w *workspace, r parallelRuntime) {
		var s waits.Summary
		folder, _ := w.measure(w.scenes(r))
		w.decode(&s, "report", folder, "--view", "messages")
		assert.Zero(t, s.Quality.UnmatchedCalls)
		for _, site := range s.Sites {
			assert.True(t, site.Timed, "%s in %s", site.Function, site.Caller)
		}
	})
}

func TestTheMessagesViewNeedsRecordedCalls(t *testing.T) {
	t.Parallel()
	w := newWorkspace(t)
	o := w.try(words(twoRanks(w), "--view", "messages")...)
	assert.Equal(t, []any{1, ""}, []any{o.status, o.stdout})
	assert.Contains(t, o.stderr, "no recorded MPI calls; measure an MPI program with `hpcimb run`")
}
