package report

import (
	"math"
	"strings"

	"github.com/hpcimb/hpcimb/internal/diff"
)

// diffRecords has a row for each figure, finding and loss. A loss goes from the ideal to the actual.
func diffRecords(c *diff.Comparison) *table {
	t := csvTable("section name status kind unit before after change change_error")
	add := func(words []string, values ...float64) {
		var row []tableCell
		for _, word := range words {
			row = append(row, textCell(word))
		}
		for _, value := range values {
			row = append(row, figureCell("", value))
		}
		t.Rows = append(t.Rows, row)
	}
	nothing := math.NaN()
	add([]string{"verdict", "", c.Verdict, "", ""}, nothing, nothing, nothing, nothing)
	for _, f := range pairedFigures(c) {
		add([]string{"figure", f.name, "", "", f.unit}, f.before, f.after, f.after-f.before, f.margin)
	}
	waste := func(w *diff.Waste) float64 {
		if w == nil {
			return nothing
		}
		return w.WasteSeconds
	}
	for _, f := range c.Findings {
		add([]string{"finding", strings.Join(f.Path, ";"), f.Status, f.Kind, "seconds"}, waste(f.Before),
			waste(f.After), f.ChangeSeconds, f.ChangeErrorSeconds)
	}
	for i := 0; c.Memory != nil && i < len(c.Memory.Contexts); i++ {
		m := c.Memory.Contexts[i]
		f := heapFigure("", m.Pair)
		add([]string{"memory", strings.Join(m.Path, ";"), "", "peak", f.unit}, f.before, f.after,
			f.after-f.before, f.margin)
	}
	if s := c.Scaling; s != nil {
		add([]string{"figure", "scaling efficiency", "", s.Expectation, "share"}, 1, s.Efficiency,
			s.Efficiency-1, nothing)
		for _, l := range s.Losses {
			add([]string{"scaling", strings.Join(l.Path, ";"), "", l.Kind, "seconds"}, l.ExpectedSeconds, l.Seconds,
				l.ExcessSeconds, l.ExcessErrorSeconds)
		}
	}
	return t
}
