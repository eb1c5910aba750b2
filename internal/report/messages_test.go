package report_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hpcimb/hpcimb/blame"
	"github.com/hpcimb/hpcimb/internal/journal/mpi"
	"github.com/hpcimb/hpcimb/internal/report"
)

// haloSummary is that of four ranks, of which the second is late.
func haloSummary() *mpi.Summary {
	usage := func(calls, bytes int64, waits mpi.Waits, transfer, startup float64) mpi.Usage {
		return mpi.Usage{Calls: calls, Bytes: bytes, Times: mpi.Times{Seconds: waits.Sum() + transfer + startup,
			Waits: waits, Transfer: transfer, Startup: startup}}
	}
	site := func(function, caller string, line int, u mpi.Usage) mpi.Site {
		return mpi.Site{Function: function, Caller: caller, File: "/src/ocean.c", Line: line,
			Path: []string{"main", caller}, Usage: u, Timed: true, MaxSeconds: 1.5 * u.Seconds,
			Heaviest: mpi.Owner{Rank: 2, Host: "n1"}}
	}
	s := &mpi.Summary{Usage: usage(32004, 96e6, mpi.Waits{LateSender: 2, LateReceiver: 0.5, Collective: 1}, 0.25, 0.25),
		Sites: []mpi.Site{
			site("MPI_Waitall", "swap_halos", 41,
				usage(8000, 0, mpi.Waits{LateSender: 2, LateReceiver: 0.5}, 0.125, 0)),
			site("MPI_Allreduce", "residual", 77, usage(8000, 64000, mpi.Waits{Collective: 1}, 0.0625, 0)),
			site("MPI_Init", "main", 9, usage(4, 0, mpi.Waits{}, 0, 0.25)),
			site("MPI_Isend", "swap_halos", 39, usage(16000, 95936000, mpi.Waits{}, 0.0625, 0)),
		},
		Communicators: []mpi.CommunicatorUse{
			{Name: "MPI_COMM_WORLD", Size: 4, Members: []int{0, 1, 2, 3},
				Usage: usage(16004, 95936000, mpi.Waits{LateSender: 2, LateReceiver: 0.5}, 0.1875, 0.25)},
			{Size: 2, Members: []int{1, 3}, FirstRank: 1,
				Usage: usage(4000, 32000, mpi.Waits{Collective: 1}, 0.03125, 0)},
			{Size: 2, Members: []int{0, 2}, Usage: usage(4000, 32000, mpi.Waits{}, 0.03125, 0)},
		},
		Pairs: []mpi.Pair{{Rank: 2, AwaitedRank: 1, Seconds: 6, Waits: mpi.Waits{LateSender: 4, LateReceiver: 2}},
			{Rank: 0, AwaitedRank: 1, Seconds: 4, Waits: mpi.Waits{LateSender: 4}},
			{Rank: 3, AwaitedRank: 2, Seconds: 4, Waits: mpi.Waits{Collective: 4}}},
		MostAwaited: &mpi.Awaited{Rank: 1, Share: 10.0 / 14},
		Quality:     mpi.Quality{Threads: 4, TimedCalls: 32004, TimedShare: 1}}
	s.Sites[1].Communicators, s.Sites[1].CommunicatorSize = 2, 2
	for _, i := range []int{2, 3} {
		s.Sites[i].Communicators, s.Sites[i].CommunicatorName, s.Sites[i].CommunicatorSize = 1, "MPI_COMM_WORLD", 4
	}
	for rank := range 4 {
		s.Ranks = append(s.Ranks, mpi.RankUse{Owner: mpi.Owner{Rank: rank, Host: "n1"},
			Usage: mpi.Usage{Calls: 8001, Bytes: 24e6, Times: s.Times}})
	}
	return s
}

func messagesView(t *testing.T, s *mpi.Summary, top int, format report.Format) string {
	verdict := &blame.Report{Program: "ocean", ElapsedSeconds: 10, ReplayedSeconds: 10, Ranks: 4, Workers: 4}
	var out strings.Builder
	require.NoError(t, report.Messages(&out, s, verdict, 4, top, format, report.Options{Width: 80}))
	return out.String()
}

func TestTheMessagesViewInEachFormat(t *testing.T) {
	for name, format := range map[string]report.Format{"text": report.AsText, "markdown": report.AsMarkdown,
		"csv": report.AsCSV} {
		checkGolden(t, "messages-"+name, messagesView(t, haloSummary(), 0, format))
	}
	checkGolden(t, "messages-json", messagesView(t, haloSummary(), 1, report.AsJSON))
}

func TestTheMessagesViewSaysWhatItLacks(t *testing.T) {
	s := haloSummary()
	s.Sites[0].File, s.Sites[0].Caller = "", "ns::swap<\x1b>"
	s.Sites[1].Timed, s.Sites[1].Times = false, mpi.Times{}
	s.NoCore, s.Seconds = 1, 5
	s.Quality = mpi.Quality{Threads: 8, TimedCalls: 8000, UnmatchedCalls: 12, TimedShare: 0.25, SampledSeconds: 4.6,
		MissingRanks: 1, UnfinishedRanks: 2, DamagedRanks: 3, UnknownCalls: 4,
		UnknownCommunicators: 5, UnknownRequests: 6}
	checkGolden(t, "messages-partial", messagesView(t, s, 2, report.AsText))
}

func TestWorkersThatNeverCallMPIHaveNoTables(t *testing.T) {
	text := messagesView(t, &mpi.Summary{Quality: mpi.Quality{TimedShare: 1}}, 0, report.AsText)
	assert.Contains(t, text, "None of these workers has a recorded call of MPI.")
	assert.NotContains(t, text, "Every call")
}
