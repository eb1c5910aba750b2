package report

import (
	"io"
	"math"
	"slices"
	"strings"

	"github.com/hpcimb/hpcimb/cct"
	"github.com/hpcimb/hpcimb/internal/query/derive"
	"github.com/hpcimb/hpcimb/internal/query/views"
	"github.com/hpcimb/hpcimb/internal/textfmt"
)

var viewNames = map[views.Key][2]string{views.TopDown: {"top-down"}, views.BottomUp: {"bottom-up"},
	views.ByFunction: {"flat", "function"}, views.ByFile: {"flat", "file"}, views.ByModule: {"flat", "module"}}

// Listing writes rows of the top-down, bottom-up or flat view.
func Listing(w io.Writer, l *views.Listing, s Setting, format Format, o Options) error {
	if format == AsJSON {
		return writeJSON(w, listingJSON(l, s))
	}
	o = newPage(o).Options
	if format == AsMarkdown {
		o.Width = 2 * usualWidth
	}
	v := &listing{Listing: l, Setting: s, root: &l.Lines[0], width: o.Width,
		selfFirst: l.Order == views.BySelf || l.Order == views.BySelfMax}
	t := &table{Before: []string{subject(s.Verdict, o), v.heading()}, After: append(v.notes(), s.warnings()...)}
	for _, line := range l.Lines {
		v.deepest = max(v.deepest, line.Depth)
	}
	fields := v.fields()
	for _, f := range fields {
		t.Columns = append(t.Columns, f.tableColumn)
	}
	for i := range l.Lines {
		if line := &l.Lines[i]; i > 0 || l.View == views.TopDown {
			row := make([]tableCell, len(fields))
			for c, f := range fields {
				if format == AsCSV && f.Field != "" || format != AsCSV && f.Title != "" {
					row[c] = f.cell(line)
				}
			}
			t.Rows = append(t.Rows, row)
		}
	}
	return t.write(w, format, o)
}

// listing lays a view out as a table.
type listing struct {
	*views.Listing
	Setting
	root           *views.Line
	width, deepest int
	selfFirst      bool // the exclusive values lead
}

type field struct {
	tableColumn
	cell func(*views.Line) tableCell
}

func (v *listing) heading() string {
	name := viewNames[v.View]
	text := strings.ToUpper(name[0][:1]) + name[0][1:] + " view"
	if name[1] != "" {
		text += " by " + name[1]
	}
	if v.HotPath {
		text = "Hot path of the " + name[0] + " view"
	}
	text += " of " + metricWords(v.Measure) + v.narrowing()
	if v.View != views.TopDown && v.Measure.Linear() {
		text += ": " + v.Measure.Unit.Format(float64(v.root.Inclusive.Mean)) + " on the mean worker"
	}
	return text + "."
}

func metricWords(m *derive.Metric) string {
	switch {
	case m.Formula != "":
		return m.Name + " = " + m.Formula
	case m.Unit == derive.Seconds:
		return m.Name + " time"
	}
	return m.Name
}

func (v *listing) fields() []field {
	inclusive := v.side("mean", "max", "inclusive", !v.selfFirst, func(l *views.Line) views.Value {
		return l.Inclusive
	})
	exclusive := v.side("self", "self-max", "exclusive", v.selfFirst, func(l *views.Line) views.Value {
		return l.Exclusive
	})
	if v.selfFirst { // for people; programs get one order
		people := slices.Concat(exclusive, inclusive)
		for i := range inclusive {
			inclusive[i].Title, exclusive[i].Title = "", ""
		}
		for _, f := range people {
			f.Field = ""
			exclusive = append(exclusive, f)
		}
	}
	return slices.Concat([]field{
		{tableColumn{Field: "key"}, func(l *views.Line) tableCell { return textCell(string(l.Key)) }},
		{tableColumn{Field: "parent"}, func(l *views.Line) tableCell { return textCell(string(l.Parent())) }},
		{tableColumn{Field: "depth"}, func(l *views.Line) tableCell { return whole(l.Depth) }},
		{tableColumn{Field: "name"}, func(l *views.Line) tableCell { return textCell(l.Name) }},
		{tableColumn{Field: "kind"}, func(l *views.Line) tableCell { return textCell(l.Kind) }},
	}, inclusive, exclusive, []field{
		{tableColumn{Title: "waste", Field: "waste_seconds"}, wasteCell},
		{tableColumn{Field: "own_waste_seconds"}, func(l *views.Line) tableCell { return seconds(l.OwnWaste) }},
		{tableColumn{Field: "waiting_share"}, func(l *views.Line) tableCell { return figureCell("", l.Waiting) }},
		{tableColumn{Title: "id", Field: "context"}, func(l *views.Line) tableCell { return whole(int(l.Context)) }},
		{tableColumn{Title: "name", Left: true, Wide: true}, v.name},
		{tableColumn{Field: "file"}, func(l *views.Line) tableCell { return textCell(l.File) }},
		{tableColumn{Field: "line"}, func(l *views.Line) tableCell { return lineOf(l.Line) }},
		{tableColumn{Field: "module"}, func(l *views.Line) tableCell { return textCell(l.Module) }},
		{tableColumn{Field: "children_omitted"}, func(l *views.Line) tableCell { return whole(l.Omitted) }},
		{tableColumn{Title: "source", Left: true, Spare: 4, Extra: true}, sourceCell},
	})
}

// side returns the fields of the inclusive or exclusive values. The leading side has more.
func (v *listing) side(mean, most, prefix string, leads bool, of func(*views.Line) views.Value) []field {
	unit, total := v.Measure.Unit, float64(v.root.Inclusive.Mean)
	share, who, spare := "", "", 1
	if leads {
		who, spare = workerTitle(v.Run), 0
		if v.Measure.Linear() && total > 0 {
			share = "%"
		}
	}
	if v.Measure.Uniform() || len(v.Run.Workers) == 1 {
		most, who = "", ""
	}
	heaviest := func(cell func(cct.Worker) tableCell) func(*views.Line) tableCell {
		return func(l *views.Line) tableCell {
			if of(l).Heaviest < 0 {
				return tableCell{}
			}
			return cell(v.Run.Workers[of(l).Heaviest])
		}
	}
	return []field{
		{tableColumn{Title: mean, Field: fieldName(prefix+"_mean", unit), Spare: spare}, func(l *views.Line) tableCell {
			return quantity(unit, float64(of(l).Mean))
		}},
		{tableColumn{Title: share, Spare: 2}, func(l *views.Line) tableCell {
			return textCell(textfmt.Percent(math.Round(float64(of(l).Mean)/total*1e12) / 1e12))
		}},
		{tableColumn{Title: most, Field: fieldName(prefix+"_max", unit), Spare: 3 * spare},
			func(l *views.Line) tableCell { return quantity(unit, float64(of(l).Max)) }},
		{tableColumn{Title: who}, heaviest(func(w cct.Worker) tableCell { return textCell(workerNumber(who, w)) })},
		{tableColumn{Field: prefix + "_heaviest_rank"},
			heaviest(func(w cct.Worker) tableCell { return whole(w.Rank) })},
		{tableColumn{Field: prefix + "_heaviest_thread"},
			heaviest(func(w cct.Worker) tableCell { return whole(w.Thread) })},
	}
}
