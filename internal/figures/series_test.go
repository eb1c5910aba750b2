package figures

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hpcimb/hpcimb/blame"
	"github.com/hpcimb/hpcimb/cct"
	"github.com/hpcimb/hpcimb/internal/query"
	"github.com/hpcimb/hpcimb/internal/rules"
	tp "github.com/hpcimb/hpcimb/internal/testkit/testprofile"
	"github.com/hpcimb/hpcimb/merge"
	"github.com/hpcimb/hpcimb/metrics"
	"github.com/hpcimb/hpcimb/plots"
)

func TestSeries(t *testing.T) {
	ranks := []*tp.Rank{tp.NewRank(0), tp.NewRank(1)}
	ranks[0].Process(0).Do(2000, "main;solve;kernel").Do(1000, "main;solve;blocked").Do(1000,
		"main;sync;waiting:collective")
	ranks[1].Process(0).Do(1000, "main;solve").Do(3000, "main;sync;waiting:collective")
	data := tp.Merge(t, merge.Options{}, ranks...)
	named, err := query.Everywhere(data.Tree(), "solve")
	require.NoError(t, err)
	solve := named[0]
	balanced := &blame.Report{Program: "app"}
	found := &blame.Report{Findings: []blame.Finding{{Path: []string{"main", "solve"}, Context: solve,
		Contexts: []cct.ContextID{solve}, WasteSeconds: 1}}}
	foreign := &blame.Report{Program: "app",
		Findings: []blame.Finding{{Path: []string{"f"}, Context: 99, Contexts: []cct.ContextID{99}}}}
	bare := &blame.Report{Program: "app", Findings: []blame.Finding{{}}}

	for _, c := range []struct {
		report               *blame.Report
		name, metric         string
		title, measure, unit string
		values               []float64
	}{
		{found, "", "", "^solve: balancing would save 1", "work time", "s", []float64{3, 1}},
		{found, "solve", "samples", "^solve: balancing", "samples", "", []float64{3000, 1000}},
		{found, "kernel", "cpu", "^kernel$", "CPU time", "s", []float64{2, 0}},
		{found, "sync", "", "^sync$", "wall time", "s", []float64{1, 3}},
		{found, "main", "waiting", "^main$", "waiting time", "s", []float64{1, 3}},
		{balanced, "", "", "^app$", "work time", "s", []float64{3, 1}},
		{foreign, "", "", "^app$", "work time", "s", []float64{3, 1}},
		{bare, "", "", "^app$", "work time", "s", []float64{3, 1}},
	} {
		s, err := series(t, data, c.report, c.name, c.metric)
		require.NoError(t, err)
		assert.Regexp(t, c.title, s.Title)
		assert.Equal(t, []any{c.measure, c.unit, data.Run().Workers}, []any{s.Metric, s.Unit, s.Workers})
		assert.InDeltaSlice(t, c.values, s.Values, 1e-9)
	}
	s, err := series(t, data, found, "kernel", "", "busy=cpu/wall")
	require.NoError(t, err)
	assert.Equal(t, []any{"busy = cpu/wall", "", data.Run().Workers[:1], []float64{1}},
		[]any{s.Metric, s.Unit, s.Workers, s.Values})
	assert.Contains(t, s.Subtitle, "without 1 worker")
	_, err = series(t, data, found, "kernel", "", "never=wall/waiting")
	assert.ErrorContains(t, err, "has no value on any worker")
	_, err = series(t, data, found, "", "flops")
	assert.EqualError(t, err, `there is no metric "flops"; choose one of wall, cpu, samples, work, blocked, waiting, `+
		"communication, overhead, startup, unclassified, paused, stopped")
	_, err = series(t, data, found, "solv", "")
	assert.ErrorContains(t, err, "did you mean solve")
}

func series(t *testing.T, data metrics.Data, report *blame.Report, name, metric string,
	definitions ...string) (plots.Series, error) {
	ruleSet, err := rules.New()
	require.NoError(t, err)
	s, err := query.SubjectOf(data.Tree(), ruleSet, report, name)
	if err != nil {
		return plots.Series{}, err
	}
	return seriesOf(data, s, metric, definitions...)
}
