package report_test

import (
	"flag"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hpcimb/hpcimb/blame"
	"github.com/hpcimb/hpcimb/cct"
	"github.com/hpcimb/hpcimb/internal/report"
	"github.com/hpcimb/hpcimb/internal/rules"
)

var update = flag.Bool("update", false, "rewrite the golden files")

func checkGolden(t *testing.T, name, got string) {
	t.Helper()
	path := filepath.Join("testdata", name+".golden")
	if *update {
		require.NoError(t, os.WriteFile(path, []byte(got), 0o666))
	}
	want, err := os.ReadFile(path)
	require.NoError(t, err)
	assert.Equal(t, string(want), got)
}

func names(path string) []string { return strings.Split(path, ";") }

// everyKind is the verdict on a hybrid run with a finding of each wording.
func everyKind() *blame.Report {
	r := &blame.Report{Program: "ocean", ElapsedSeconds: 20, ReplayedSeconds: 20, Ranks: 4, Workers: 8,
		Method: "traces", WasteSeconds: 10.5, WasteErrorSeconds: 0.2, BetweenRanksSeconds: 3, WithinRankSeconds: 7.5,
		Efficiency: blame.Efficiency{Parallel: 0.4, LoadBalance: 0.5, Communication: 0.8, BetweenRanks: 0.8,
			WithinRank: 0.5, Error: 0.01},
		OtherWaiting: []blame.Waiting{{Kind: blame.Dependency, Path: names("main;sweep"), Seconds: 1,
			ErrorSeconds: 0.1}},
		Quality:  blame.Quality{Samples: 40000, Unwound: 0.999, RateHz: 250, ExcludedThreads: 4},
		Warnings: []cct.Warning{{Code: "oversubscribed", Message: "8 workers share 4 cores on n1"}},
		Findings: []blame.Finding{
			{Kind: blame.Imbalance, Trend: blame.Steady, Path: names("main;step;flux;loop at flux.c:9"),
				File: "/src/flux.c", Line: 9, HotLine: 30, Source: []blame.SourceLine{{Line: 9,
					Text: "\tfor (i = 0; i < n; i++) {"}, {Line: 30, Text: "\t\tf[i] = g(i);"}},
				Late: "ranks 0-2", Waiters: "rank 3", WaitsIn: [][]string{names("main;step;MPI_Allreduce")},
				BetweenRanksSeconds: 3},
			{Kind: blame.Serial, Path: names("main;load"), Late: "thread 0 of every rank",
				Waiters: "thread 1 of every rank", WaitsIn: [][]string{{"[no thread]"}}, WithinRankSeconds: 2.5},
			{Kind: blame.Serial, Trend: blame.Rotating, Path: names("main;remesh"),
				WaitsIn: [][]string{names("main;GOMP_barrier")}, WithinRankSeconds: 2},
			{Kind: blame.Imbalance, Trend: blame.Rotating, Path: names("main;move"),
				WaitsIn: [][]string{{"[idle thread]"}}, WithinRankSeconds: 1.5},
			{Kind: blame.Lock, Path: names("main;tally"), WaitsIn: [][]string{names("main;pthread_mutex_lock")},
				WithinRankSeconds: 1},
			{Kind: blame.Unresolved, Path: names("main;step"), WithinRankSeconds: 0.5},
		}}
	for i := range r.Findings {
		f := &r.Findings[i]
		f.WasteSeconds = f.BetweenRanksSeconds + f.WithinRankSeconds
		f.AloneSeconds, f.WasteErrorSeconds, f.MeanSeconds, f.Context = f.WasteSeconds, 0.1, 2.5, cct.ContextID(10+i)
		f.Heaviest, f.Advice = []blame.Load{{Seconds: f.MeanSeconds + f.WasteSeconds}}, "a cure for "+f.Kind
	}
	r.Findings[0].AloneSeconds = 1
	r.EachPath(func(names []string, frames *cct.Path) { *frames = cct.ParsePath(names) })
	return r
}

func text(t *testing.T, r *blame.Report, o report.Options) string {
	t.Helper()
	var out strings.Builder
	o.Input = "ocean.hpcimb"
	require.NoError(t, report.Text(&out, r, o))
	return out.String()
}

func TestText(t *testing.T) { checkGolden(t, "text", text(t, everyKind(), report.Options{})) }

func TestTextFitsNarrowTerminals(t *testing.T) {
	for _, width := range []int{40, 50, 72, 80} {
		for line := range strings.SplitSeq(text(t, everyKind(), report.Options{Width: width}), "\n") {
			if !strings.Contains(line, "hpcimb plot") {
				assert.LessOrEqual(t, len(line), width, line)
			}
		}
	}
}

func TestTextClaimsNoMoreThanItsEvidence(t *testing.T) {
	r := everyKind()
	stretch := text(t, r, report.Options{Stretch: true})
	assert.Contains(t, stretch, "the first 20.0 s")
	assert.Contains(t, stretch, "% of this stretch")
	assert.Contains(t, stretch, "the whole run has 40,000 samples")

	r.Method, r.Findings = "profiles", nil
	assert.NotContains(t, text(t, r, report.Options{}), "would not cure")

	r.Workers, r.Ranks = 1, 1
	assert.Contains(t, text(t, r, report.Options{Chosen: true}), "Only one worker was chosen")
}

func TestShift(t *testing.T) {
	var out strings.Builder
	require.NoError(t, report.Shift(&out, []blame.Share{
		{Name: "[program]", IdleSeconds: 2, IdleErrorSeconds: 0.1, BlameSeconds: 2, OwnBlameSeconds: 0.5,
			BalancePoint: true},
		{Name: "main", Depth: 1, Context: 3, IdleSeconds: 1.5, IdleErrorSeconds: 0.1, BlameSeconds: 1.5,
			OwnBlameSeconds: 1.5, BalancePoint: true},
		{Name: "MPI_Barrier", Depth: 2, Context: 9, IdleSeconds: 1.499, IdleErrorSeconds: 0.1},
		{Name: "MPI_Bcast", Depth: 2, Context: 7, IdleSeconds: 0.001},
		{Name: "[no thread]", Depth: 1, IdleSeconds: 0.5, IdleErrorSeconds: 0.05},
	}, report.Setting{}, report.AsText, report.Options{}))
	checkGolden(t, "blame", out.String())
}

func TestReasons(t *testing.T) {
	var out strings.Builder
	require.NoError(t, report.Reasons(&out, "solve", []rules.Reason{
		{Activity: "work", Seconds: 2, Source: "no rule fits", Example: names("solve;solve.c:9"),
			Frames: cct.ParsePath(names("solve;solve.c:9"))},
		{Activity: "waiting:team", Seconds: 0.5, Source: "site.rules, line 3", Rule: "waiting:team under=meet",
			Example: names("solve;meet"), Frames: cct.ParsePath(names("solve;meet"))},
	}, report.Setting{}, report.AsText, report.Options{}))
	checkGolden(t, "explain", out.String())
}

func TestTextSaysWhatItCannotTell(t *testing.T) {
	r := everyKind()
	r.Ranks, r.WasteSeconds, r.Findings, r.Efficiency.Parallel = 1, 0.1, nil, 0.99
	r.CannotTell, r.UnknownSeconds = true, 7
	r.Unknown = []blame.Unknown{
		{Reason: "sleep", Seconds: 6, Frames: cct.ParsePath(names("main;meet;usleep")), Advice: "this"},
		{Reason: "shared_cores", Seconds: 1, Advice: "that"},
	}
	got := text(t, r, report.Options{})
	for _, claim := range []string{"No imbalance", "would not cure", "99%", "communication"} {
		assert.NotContains(t, got, claim)
	}
	r.WasteSeconds, r.UnplacedSeconds, r.Findings = 5, 2.5, everyKind().Findings[1:2]
	checkGolden(t, "cannot-tell", got+"\n"+text(t, r, report.Options{Brief: true}))
}

func TestTextListsTheFunctionsOfOneCause(t *testing.T) {
	r := everyKind()
	r.Findings = r.Findings[:1]
	f := &r.Findings[0]
	f.Cause, f.AloneSeconds = blame.MoreOfEverything, f.WasteSeconds
	for i, path := range []string{"main;step;flux;loop at flux.c:9", "main;pack", "main;step;flux;loop at flux.c:40"} {
		f.Parts = append(f.Parts, blame.Part{Frames: cct.ParsePath(names(path)), File: "/src/flux.c", Line: 9 + 50*i,
			WasteSeconds: 1.5 - 0.5*float64(i)})
	}
	checkGolden(t, "parts", text(t, r, report.Options{Brief: true}))
}
