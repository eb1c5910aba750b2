package report_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hpcimb/hpcimb/blame"
	"github.com/hpcimb/hpcimb/cct"
	"github.com/hpcimb/hpcimb/internal/journal/values"
	"github.com/hpcimb/hpcimb/internal/report"
	"github.com/hpcimb/hpcimb/internal/report/caption"
)

func TestValuesOfAnySizeAndNameStayText(t *testing.T) {
	run := &cct.Run{Ranks: 2, Workers: []cct.Worker{{}, {Rank: 1}}}
	value := func(name string, totals ...values.Totals) *values.Value {
		return &values.Value{Name: name, Workers: run.Workers, Index: []int{0, 1}, Totals: totals}
	}
	once := func(v float64) values.Totals { return values.Totals{Records: 1, Min: v, Max: v, Sum: v, Last: v} }
	r := report.ValueRequest{Run: run, Statistic: "mean", Values: []*values.Value{
		value("=a|\x1b", once(1), once(3)), value("huge", once(-1e308), once(1e308)),
		value("nan", values.Totals{NotFinite: 2}, values.Totals{NotFinite: 1})}}
	for format, want := range map[report.Format][]string{
		report.AsCSV:      {`'=a|\x1b,2,2,0,1,2,3,1,1,0`, "huge,2,2,0,-1e+308,0,1e+308,1e+308,1,0", "nan,2,0,3,,,,,,"},
		report.AsMarkdown: {`| =a\|\\x1b | 2 | 2 |  | 1 | 2 | 3 | 1 | 1 |`},
		report.AsJSON:     {`"deviation": null`, `"heaviest": null`},
		report.AsText:     {"1.00e+308"},
	} {
		var out strings.Builder
		require.NoError(t, report.Values(&out, r, &blame.Report{}, format, report.Options{}))
		for _, text := range want {
			assert.Contains(t, out.String(), text)
		}
	}
}

func TestFollowingIsWordedByItsEvidence(t *testing.T) {
	f := blame.Follows{Value: "cells", Relation: blame.Proportional, SecondsPerUnit: 2.5e-10, Among: "ranks",
		Compared: 2, Tentative: true}
	assert.Equal(t, "time here is proportional to `cells`, at 0.250 ns a unit, as far as 2 ranks can show: "+
		"their one ratio could match by chance", caption.Following(&f))
	f = blame.Follows{Value: "cells", Relation: blame.GrowsWith, SecondsPerUnit: 1e-3, Among: "workers", Compared: 8,
		Steps: 20, Also: []string{"a", "b"}}
	assert.Equal(t, "time here grows with `cells`, by 1.00 ms for each further unit, across 8 workers and 20 steps; "+
		"it fits `a`, `b` as well", caption.Following(&f))
}

func TestJoinedStepsKeepTheirWasteAndOnlyACommonCulprit(t *testing.T) {
	r := &blame.Report{Method: "traces", Workers: 2, Steps: &blame.Steps{},
		Findings: []blame.Finding{{Path: []string{"solve"}, Frames: cct.Path{cct.ParseFrame("solve")}}}}
	for i, rank := range []int{0, 1, 1, 0, 1} {
		r.Steps.Ranges = append(r.Steps.Ranges,
			blame.StepRange{First: uint64(i + 1), Last: uint64(i + 1), FromSeconds: float64(i), Seconds: 1,
				WasteSeconds: 0.25, Heaviest: &blame.Heaviest{Rank: rank}, Finding: 1})
	}
	var out strings.Builder
	require.NoError(t, report.Steps(&out, r, &cct.Run{}, 3, report.AsCSV, report.Options{}))
	assert.Equal(t, "first,last,from_seconds,seconds,waste_seconds,heaviest_rank,heaviest_thread,cause\n"+
		"1,1,0,1,0.25,0,0,solve\n2,3,1,2,0.5,1,0,solve\n4,5,3,2,0.5,,,solve\n", out.String())
}
