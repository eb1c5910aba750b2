package report_test

import (
	"encoding/csv"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hpcimb/hpcimb/blame"
	"github.com/hpcimb/hpcimb/cct"
	"github.com/hpcimb/hpcimb/internal/diff"
	"github.com/hpcimb/hpcimb/internal/query/derive"
	"github.com/hpcimb/hpcimb/internal/query/views"
	"github.com/hpcimb/hpcimb/internal/report"
	tp "github.com/hpcimb/hpcimb/internal/testkit/testprofile"
	"github.com/hpcimb/hpcimb/merge"
)

const formulaName = "=SUM(A1)|<b>*x*\x1b"

// viewModel has four ranks, a deep stack, a long name and one full of markup.
func viewModel(t *testing.T) (*views.Model, report.Setting) {
	long := "ocean::detail::Grid<" + strings.Repeat("std::vector<double>, ", 200) + "int>::sweep"
	var ranks []*tp.Rank
	for i := range 4 {
		r := tp.NewRank(i)
		r.Process(0).Do(1000*(i+1), "main;step;flux").Do(500, "main;step;"+long).Do(200+i, "main;"+formulaName).
			Do(300, "main;"+strings.Repeat("down;up;", 7)+"leaf").Do(1, "main;tiny").Do(3010-1001*i,
			"main;step;sync;waiting:collective")
		ranks = append(ranks, r)
	}
	data := tp.Merge(t, merge.Options{}, ranks...)
	flux := cct.ContextID(0)
	for _, f := range tp.Frames("main;step;flux") {
		flux = data.Tree().Child(flux, f)
	}
	verdict := &blame.Report{Program: "ocean", Ranks: 4, Workers: 4, ElapsedSeconds: 5.011, ReplayedSeconds: 5.011,
		WasteSeconds: 1.5, Findings: []blame.Finding{{WasteSeconds: 1.5, Contexts: []cct.ContextID{flux}}},
		Warnings: []cct.Warning{{Code: "oversubscribed"}}}
	set, err := derive.New(data.Run(), "ratio=work/waiting")
	require.NoError(t, err)
	m, err := views.New(data, views.Options{Verdict: verdict, Metrics: set})
	require.NoError(t, err)
	return m, report.Setting{Verdict: verdict}
}

func listed(t *testing.T, r views.Request, format report.Format, width int) string {
	m, s := viewModel(t)
	l, err := m.List(r)
	require.NoError(t, err)
	var out strings.Builder
	require.NoError(t, report.Listing(&out, l, s, format, report.Options{Width: width}))
	return out.String()
}

func TestListings(t *testing.T) {
	flat := views.Request{View: views.ByFunction, Metric: "wall", Order: views.BySelf, Depth: 1, Top: 5}
	for name, got := range map[string]string{
		"top-down": listed(t, views.Request{View: views.TopDown, Metric: "wall", Top: 30, Least: 0.005},
			report.AsText, 80),
		"bottom-up": listed(t, views.Request{View: views.BottomUp, Metric: "work", Order: views.BySelf, Depth: 2,
			Top: 6}, report.AsText, 0),
		"ratio":         listed(t, views.Request{View: views.TopDown, Metric: "ratio", Top: 3}, report.AsText, 0),
		"flat-markdown": listed(t, flat, report.AsMarkdown, 0),
		"hot-path-json": listed(t, views.Request{View: views.TopDown, Metric: "ratio", HotPath: true, Depth: 1},
			report.AsJSON, 0),
		"hot-path-csv": listed(t,
			views.Request{View: views.TopDown, Metric: "wall", Order: views.ByWaste, HotPath: true}, report.AsCSV, 0),
	} {
		checkGolden(t, "view-"+name, got)
	}
	records, err := csv.NewReader(strings.NewReader(listed(t, flat, report.AsCSV, 0))).ReadAll()
	require.NoError(t, err)
	assert.Equal(t, `'=SUM(A1)|<b>*x*\x1b`, records[5][3])
}

func TestListingsFitTheTerminal(t *testing.T) {
	for _, width := range []int{50, 60, 80, 132} {
		for _, view := range []views.Key{views.TopDown, views.BottomUp, views.ByModule} {
			for line := range strings.SplitSeq(listed(t, views.Request{View: view, Metric: "wall"},
				report.AsText, width), "\n") {
				require.LessOrEqual(t, utf8.RuneCountInString(line), width, line)
				require.NotContains(t, line, "\x1b")
			}
		}
	}
}

func TestWorkersKeepsBothEnds(t *testing.T) {
	m, s := viewModel(t)
	sheet, err := m.WorkerTable([]string{"ratio"}, "work")
	require.NoError(t, err)
	var out strings.Builder
	for _, format := range []report.Format{report.AsText, report.AsCSV, report.AsJSON} {
		require.NoError(t, report.Workers(&out, sheet, 2, s, format, report.Options{}))
	}
	checkGolden(t, "view-workers", out.String())
}

func TestVerdictAsATable(t *testing.T) {
	var out strings.Builder
	for _, format := range []report.Format{report.AsMarkdown, report.AsCSV} {
		require.NoError(t, report.Verdict(&out, everyKind(), format, report.Options{}))
	}
	checkGolden(t, "verdict-tables", out.String())
}

func TestAnInputWithoutWaitingClaimsNoAbsence(t *testing.T) {
	for _, code := range []string{"cpu_only", "no_order"} {
		r := everyKind()
		r.Warnings = []cct.Warning{{Code: code}}
		got := text(t, r, report.Options{})
		assert.NotContains(t, got, "not started yet")
		assert.Contains(t, got, "the input does not show where thread 1 of every rank waits for it")
	}
}

func TestTimersHaveNoErrorBars(t *testing.T) {
	r := everyKind()
	r.Quality.Timed = true
	var out strings.Builder
	require.NoError(t, report.Verdict(&out, r, report.AsMarkdown, report.Options{}))
	timed := diff.Run{Timed: true, ElapsedSeconds: 2, WasteSeconds: 1, Workers: 2}
	c := &diff.Comparison{Before: timed, After: timed, Elapsed: diff.Level, Waste: diff.Level,
		Findings: []diff.Change{{Place: diff.Place{Path: []string{"main"}}}}}
	require.NoError(t, report.Diff(&out, c, report.AsMarkdown, report.Options{}))
	assert.NotContains(t, strings.ReplaceAll(out.String(), `\`, ""), "+-")
}
