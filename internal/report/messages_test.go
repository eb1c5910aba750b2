package report_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hpcimb/hpcimb/blame"
	"github.com/hpcimb/hpcimb/internal/journal/waits"
	"github.com/hpcimb/hpcimb/internal/report"
)

// haloSummary is that of four ranks, of which the second is late.
func haloSummary() *waits.Summary {
	usage := func(calls, bytes int64, waited waits.Waits, transfer, startup float64) waits.Usage {
		return waits.Usage{Calls: calls, Bytes: bytes, Times: waits.Times{Seconds: waited.Sum() + transfer + startup,
			Waits: waited, Transfer: transfer, Startup: startup}}
	}
	site := func(function, caller string, line int, u waits.Usage) waits.Site {
		return waits.Site{Function: function, Caller: caller, File: "/src/ocean.c", Line: line,
			Path: []string{"main", caller}, Usage: u, Timed: true, MaxSeconds: 1.5 * u.Seconds,
			Heaviest: waits.Owner{Rank: 2, Host: "n1"}}
	}
	s := &waits.Summary{Usage: usage(32004, 96e6, waits.Waits{LateSender: 2, LateReceiver: 0.5, Collective: 1},
		0.25, 0.25),
		Sites: []waits.Site{
			site("MPI_Waitall", "swap_halos", 41,
				usage(8000, 0, waits.Waits{LateSender: 2, LateReceiver: 0.5}, 0.125, 0)),
			site("MPI_Allreduce", "residual", 77, usage(8000, 64000, waits.Waits{Collective: 1}, 0.0625, 0)),
			site("MPI_Init", "main", 9, usage(4, 0, waits.Waits{}, 0, 0.25)),
			site("MPI_Isend", "swap_halos", 39, usage(16000, 95936000, waits.Waits{}, 0.0625, 0)),
		},
		Communicators: []waits.CommunicatorUse{
			{Name: "MPI_COMM_WORLD", Size: 4, Members: []int{0, 1, 2, 3},
				Usage: usage(16004, 95936000, waits.Waits{LateSender: 2, LateReceiver: 0.5}, 0.1875, 0.25)},
			{Size: 2, Members: []int{1, 3}, FirstRank: 1,
				Usage: usage(4000, 32000, waits.Waits{Collective: 1}, 0.03125, 0)},
			{Size: 2, Members: []int{0, 2}, Usage: usage(4000, 32000, waits.Waits{}, 0.03125, 0)},
		},
		Pairs: []waits.Pair{{Rank: 2, AwaitedRank: 1, Seconds: 6, Waits: waits.Waits{LateSender: 4, LateReceiver: 2}},
			{Rank: 0, AwaitedRank: 1, Seconds: 4, Waits: waits.Waits{LateSender: 4}},
			{Rank: 3, AwaitedRank: 2, Seconds: 4, Waits: waits.Waits{Collective: 4}}},
		MostAwaited: &waits.Awaited{Rank: 1, Share: 10.0 / 14},
		Quality:     waits.Quality{Threads: 4, TimedCalls: 32004, TimedShare: 1}}
	s.Sites[1].Communicators, s.Sites[1].CommunicatorSize = 2, 2
	for _, i := range []int{2, 3} {
		s.Sites[i].Communicators, s.Sites[i].CommunicatorName, s.Sites[i].CommunicatorSize = 1, "MPI_COMM_WORLD", 4
	}
	for rank := range 4 {
		s.Ranks = append(s.Ranks, waits.RankUse{Owner: waits.Owner{Rank: rank, Host: "n1"},
			Usage: waits.Usage{Calls: 8001, Bytes: 24e6, Times: s.Times}})
	}
	return s
}

func messagesView(t *testing.T, s *waits.Summary, top int, format report.Format) string {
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
	s.Sites[1].Timed, s.Sites[1].Times = false, waits.Times{}
	s.NoCore, s.Seconds = 1, 5
	s.Quality = waits.Quality{Threads: 8, TimedCalls: 8000, UnmatchedCalls: 12, TimedShare: 0.25, SampledSeconds: 4.6,
		MissingRanks: 1, UnfinishedRanks: 2, DamagedRanks: 3, UnknownCalls: 4,
		UnknownCommunicators: 5, UnknownRequests: 6}
	checkGolden(t, "messages-partial", messagesView(t, s, 2, report.AsText))
}

func TestWorkersThatNeverCallMPIHaveNoTables(t *testing.T) {
	text := messagesView(t, &waits.Summary{Quality: waits.Quality{TimedShare: 1}}, 0, report.AsText)
	assert.Contains(t, text, "None of these workers has a recorded call of MPI.")
	assert.NotContains(t, text, "Every call")
}
