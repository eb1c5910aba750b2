package derive

import (
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hpcimb/hpcimb/cct"
	"github.com/hpcimb/hpcimb/metrics"
)

// example has three workers, of which the last did nothing.
func example() (*cct.Run, *metrics.Table) {
	run := &cct.Run{Metrics: append(cct.BaseMetrics(),
		cct.Metric{Name: "cache", Unit: cct.Count}, cct.Metric{Name: "cache-misses", Unit: cct.Count},
		cct.Metric{Name: "in", Unit: cct.Bytes})}
	table := metrics.NewTable(3, len(run.Metrics))
	copy(table.At(0, cct.Working), []int64{3e9, 2e9, 30, 100, 10, 4000})
	copy(table.At(0, cct.InIO), []int64{1e9})
	copy(table.At(1, cct.Working), []int64{1e9, 1e9, 10, 50, 25, 1000})
	copy(table.At(1, cct.WaitTeam), []int64{1e9})
	return run, table
}

func TestFormulas(t *testing.T) {
	run, table := example()
	const none = -99
	for formula, want := range map[string]struct {
		unit   Unit
		linear bool
		values []float64
	}{
		"wall-cpu":              {Seconds, true, []float64{2, 1, 0}},
		"-(offcpu * 2) / 4":     {Seconds, true, []float64{-1, -0.5, 0}},
		"work + 2*waiting":      {Seconds, true, []float64{4, 3, 0}},
		"blocked":               {Seconds, true, []float64{1, 0, 0}},
		"wall - 1":              {Seconds, false, []float64{3, 1, -1}},
		"cpu/wall":              {Number, false, []float64{0.5, 0.5, none}},
		"(cpu/wall)^0":          {Number, false, []float64{1, 1, none}},
		"cache-misses/cache":    {Number, false, []float64{0.1, 0.5, none}},
		"cache-misses-cache":    {Count, true, []float64{-90, -25, 0}},
		"in/wall*cpu":           {Bytes, false, []float64{2000, 500, none}},
		"in+wall":               {Number, true, []float64{4004, 1002, 0}},
		"(wall**2)^0.5":         {Seconds, false, []float64{4, 2, 0}},
		"max(wall)-mean(wall)":  {Seconds, false, []float64{2, 2, 2}},
		"max(wall)-wall":        {Seconds, false, []float64{0, 2, 4}},
		"sum(cpu)+min(wall)":    {Seconds, false, []float64{3, 3, 3}},
		"mean(cpu/wall)":        {Number, false, []float64{0.5, 0.5, 0.5}},
		"stddev(wall)^2":        {Number, false, []float64{8. / 3, 8. / 3, 8. / 3}},
		"cv(wall)/stddev(wall)": {Number, false, []float64{0.5, 0.5, 0.5}},
		"cv(overhead)":          {Number, false, []float64{none, none, none}},
	} {
		set, err := New(run, "offcpu=wall-cpu", " x = "+formula)
		require.NoError(t, err, formula)
		m, err := set.Named("x")
		require.NoError(t, err)
		values := m.Values(table)
		for w, v := range values {
			if math.IsNaN(v) {
				values[w] = none
			}
		}
		assert.InDeltaSlice(t, want.values, values, 1e-12, formula)
		assert.Equal(t, []any{want.unit, want.linear}, []any{m.Unit, m.Linear()}, formula)
	}
}

func TestErrorsPointAtTheFault(t *testing.T) {
	run, _ := example()
	for definition, want := range map[string]string{
		"x=wall-cpus": "\n  x=wall-cpus\n         ^",
		"x=flops": `no metric "flops"; choose one of wall, cpu, samples, cache, cache-misses, in,` +
			` work, blocked`,
		"x=wall-":          "ends too soon\n  x=wall-\n         ^",
		"x=wall cpu":       "\n  x=wall cpu\n         ^",
		"x=wall>cpu":       "no arithmetic",
		`x="wall"`:         "no arithmetic",
		"x=1+median(wall)": "choose one of cv, max, mean, min, stddev, sum\n  x=1+median(wall)\n      ^",
		"x=max(wall,cpu)":  "has one argument",
		"x=3":              "uses no metric",
		"x=x":              `no metric "x"`,
		"cpu=wall":         "already",
		"wall-cpu":         "is no definition",
		"a b=wall":         "is no definition",
	} {
		_, err := New(run, definition)
		assert.ErrorContains(t, err, want, definition)
	}
}

func TestFormat(t *testing.T) {
	assert.Equal(t, []string{"1.50 ms", "-2.00 s", "512 B", "1.00 MB", "12,345", "1.50", "-"},
		[]string{Seconds.Format(0.0015), Seconds.Format(-2),
			Bytes.Format(512), Bytes.Format(999_999), Count.Format(12345), Count.Format(1.5),
			Number.Format(math.NaN())})
}

func FuzzDefinition(f *testing.F) {
	for _, seed := range []string{"x=wall-cpu", "é=max(in)/0", "x=sum(wall, #)", "x=wall.a()", "x=let a=1; a",
		"x=wall|max()", "x=1e999*wall", "x=\x1b\xff"} {
		f.Add(seed)
	}
	run, table := example()
	f.Fuzz(func(t *testing.T, definition string) {
		if set, err := New(run, definition); err == nil {
			for _, v := range set.list[len(set.list)-1].Values(table) {
				require.False(t, math.IsInf(v, 0))
			}
		}
	})
}
