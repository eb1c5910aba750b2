package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/hpcimb/hpcimb/internal/query/views"
	"github.com/hpcimb/hpcimb/internal/textfmt"
)

// notes say how to read a listing, and what it lacks.
func (v *listing) notes() []string {
	some := func(is func(views.Line) bool) bool { return slices.ContainsFunc(v.Lines[1:], is) }
	legend := "Mean and max are over the workers and include callees; self does not."
	if v.Measure.Uniform() {
		legend = "Mean is the formula's value with callees; self is without them."
	}
	if v.View == views.BottomUp {
		legend += " A caller (<) shows the part of the function above that it leads to."
	}
	legend += " Waste is what balancing would save, by the findings at (*) or below a row."
	if v.View == views.TopDown && len(v.Focus) == 0 {
		legend = strings.TrimSuffix(legend, ".") + "; the first has the verdict's total."
	}
	if some(func(l views.Line) bool { return l.Waiting >= mostlyWaiting }) {
		legend += " A row that mostly (waits) is a symptom, not a cause."
	}
	if some(func(l views.Line) bool { return l.Inclusive.Mean.Absent() || l.Exclusive.Mean.Absent() }) {
		legend += " A dash is no value, as after a division by zero."
	}
	notes := []string{legend}
	own := v.root.Exclusive.Mean
	if v.View != views.TopDown && v.Measure.Linear() && own > 0 && own >= v.root.Inclusive.Mean/200 {
		notes = append(notes, v.Measure.Unit.Format(float64(own))+" lies in no row.")
	}
	if len(v.Lines) == 1 && v.View != views.TopDown {
		notes = []string{"No row has a notable value."}
	}
	if omission := v.omission(); omission != "" {
		notes = append(notes, omission)
	}
	next := "Give an id to --focus, or to `hpcimb plot --context`"
	if some(func(l views.Line) bool { return l.Paths > 1 }) {
		next += "; it stands for a row's heaviest path only"
	}
	next += "."
	if !v.Internals {
		next += " --internals unfolds runtimes and recursion."
	}
	return append(notes, next)
}

func (v *listing) omission() string {
	if v.HotPath {
		followed := metricWords(v.Measure)
		if v.Order == views.ByWaste {
			followed = "waste"
		} else if v.ByWall {
			followed = "wall time"
		}
		hint := "Without --hot-path the others show too."
		if v.Order != views.ByWaste {
			hint = "With --sort waste it leads to the findings."
		}
		return "The path follows " + followed + " until no row has half of the one above, or to --depth. " + hint
	}
	smaller, deeper := 0, 0
	for _, l := range v.Lines {
		if v.Depth > 0 && l.Depth == v.Depth {
			deeper += l.Omitted
		} else {
			smaller += l.Omitted
		}
	}
	var parts []string
	if smaller > 0 {
		which := textfmt.Count(smaller, "smaller row")
		if v.ByWall {
			which = textfmt.Count(smaller, "row") + " with less wall time"
		}
		if v.View == views.TopDown || v.View == views.BottomUp {
			which += " and all below"
		}
		parts = append(parts, fmt.Sprintf("%s (--top %d shows more, --top 0 all)", which, 2*max(v.Top, len(v.Lines)-1)))
	}
	switch {
	case deeper == 0:
	case v.View == views.ByFile || v.View == views.ByModule:
		parts = append(parts, "the functions of each (--depth 2)")
	default:
		parts = append(parts,
			fmt.Sprintf("the levels beyond %d (--depth %d shows more, --depth 0 all)", v.Depth, 2*v.Depth))
	}
	if len(parts) == 0 {
		return ""
	}
	lead := "Left out: "
	if slices.ContainsFunc(v.Lines[1:], v.hidesRows) {
		lead = "Left out (+): "
	}
	return lead + strings.Join(parts, "; ") + "."
}
