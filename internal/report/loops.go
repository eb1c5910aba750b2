package report

import (
	"cmp"
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/hpcimb/hpcimb/internal/journal/loops"
	"github.com/hpcimb/hpcimb/internal/textfmt"
)

// Loops writes the first `top` loops, or all for 0. JSON and CSV always have all.
func Loops(w io.Writer, r *loops.Report, format Format, top int, o Options) error {
	shown := r.Loops
	if top > 0 && format != AsCSV {
		shown = shown[:min(len(shown), top)]
	}
	switch format {
	case AsJSON:
		return writeJSON(w, struct {
			head
			Loops []*loops.Loop `json:"loops"`
		}{newHead("", r.Program, r.Warnings), r.Loops})
	case AsCSV, AsMarkdown:
		return loopTable(r, shown).write(w, format, o)
	}
	p := newPage(o)
	p.strong(loopVerdict(r))
	for i, l := range shown {
		p.blank()
		p.loop(i+1, l, hasRanks(r))
	}
	if len(shown) < len(r.Loops) {
		p.blank()
		p.paragraph("", "%s", loopsLeft(r, shown))
	}
	p.warnings(r.Warnings)
	_, err := io.WriteString(w, p.String())
	return err
}

func hasRanks(r *loops.Report) bool {
	return slices.ContainsFunc(r.Loops, func(l *loops.Loop) bool { return l.Rank != 0 })
}

func loopsLeft(r *loops.Report, shown []*loops.Loop) string {
	return fmt.Sprintf("%d more, losing at most %s each: see --top 0.", len(r.Loops)-len(shown),
		textfmt.Seconds(r.Loops[len(shown)].Loss()))
}

// loopVerdict is about the worst loop that loses a share worth the name.
func loopVerdict(r *loops.Report) string {
	const notable = 0.05
	i := slices.IndexFunc(r.Loops, func(l *loops.Loop) bool { return l.Best != nil || l.Loss() > notable*l.Seconds })
	if len(r.Loops) == 0 {
		return "No loop ran for long enough to show."
	} else if i < 0 || r.Loops[i].Loss() < notable*r.Loops[0].Loss() {
		return "The loops that matter lose under " + textfmt.Percent(notable) +
			" of their time to waiting and scheduling."
	}
	l, lead := r.Loops[i], "The"
	if hasRanks(r) {
		lead = fmt.Sprintf("On rank %d, the", l.Rank)
	}
	what := "loop"
	if l.Bounds == loops.HiddenBounds && l.Space == nil {
		what = "code"
	}
	text := fmt.Sprintf("%s %s at %s loses %s of its %s.", lead, what, l.Place(), textfmt.Seconds(l.Loss()),
		textfmt.Seconds(l.Seconds))
	switch {
	case l.Best != nil:
		text += fmt.Sprintf(" Under schedule(%v) it would take %s.", l.Best.Schedule, predicted(*l.Best, "roughly "))
	case len(l.WhatIf) > 0:
		text += " No other schedule would cure that."
	case l.Bounds == loops.HiddenBounds:
		text += " Evenly shared, it would take " + textfmt.Seconds(l.Seconds-l.WasteSeconds) + "."
	}
	return text
}

func predicted(p loops.Prediction, guess string) string {
	if p.Interpolated {
		return guess + textfmt.Seconds(p.Seconds)
	}
	return textfmt.Seconds(p.Seconds)
}

func (p *page) loop(number int, l *loops.Loop, ranks bool) {
	lead, name := fmt.Sprintf("%d. ", number), l.Name
	indent := strings.Repeat(" ", len(lead))
	if ranks {
		name = fmt.Sprintf("rank %d: %s", l.Rank, name)
	}
	p.heading(lead, name, l.Place())
	p.path(indent, l.Frames)
	p.paragraph(indent, "%s", loopShape(l))
	time := fmt.Sprintf("takes %s, of which %s is waste", textfmt.Seconds(l.Seconds), textfmt.Seconds(l.WasteSeconds))
	if l.Bounds != loops.HiddenBounds {
		time += " and " + textfmt.Seconds(l.OverheadSeconds) + " scheduling"
	}
	p.paragraph(indent, "%s", time)
	p.paragraph(indent, "%s", loopThreads(l))
	for _, d := range l.Diagnoses {
		p.paragraph(indent, "%s", d.Text)
	}
	if l.Best != nil {
		p.paragraph(indent, "try: %s", l.Change().Proposal())
	} else if len(l.WhatIf) > 0 {
		p.paragraph(indent, "No other schedule is predicted to be clearly faster.")
	}
	p.inset(indent, slowestTable(l))
	p.inset(indent, whatIfTable(l))
	if len(l.Slowest) > 0 && len(l.Notes) > 0 {
		p.blank()
	}
	for _, note := range l.Notes {
		p.paragraph(indent, "note: %s", note)
	}
}

// inset writes a table, indented, unless it is empty.
func (p *page) inset(indent string, t *table) {
	if len(t.Rows) == 0 {
		return
	}
	inner := &page{Options: p.Options}
	inner.Width -= len(indent)
	inner.table(t)
	p.blank()
	for line := range strings.Lines(inner.String()) {
		p.WriteString(strings.TrimRight(indent+line, " \n") + "\n")
	}
}

func loopSchedule(l *loops.Loop) string {
	switch {
	case l.Bounds == loops.HiddenBounds && l.Space == nil:
		return "static or none"
	case l.AtRuntime:
		return fmt.Sprintf("runtime = %v", l.Schedule)
	}
	return l.Schedule.String()
}

func loopShape(l *loops.Loop) string {
	parts := []string{"schedule " + loopSchedule(l) + " on " + l.Runtime}
	if s := l.Space; s != nil {
		space := loops.Iterations(s.First, s.Last)
		if s.Step != 1 {
			space += fmt.Sprintf(" by %d", s.Step)
		}
		if l.Iterations != s.Count*uint64(l.Instances) && !l.Cancelled {
			space += " at most"
		}
		parts = append(parts, space)
	}
	parts = append(parts, textfmt.Count(int(l.Instances), "instance"))
	if l.Bounds != loops.HiddenBounds {
		parts = append(parts, textfmt.Count(int(l.ChunkCount), "chunk"))
	}
	return strings.Join(append(parts, textfmt.Count(l.Team, "thread")), "; ")
}

// loopThreads lists the busiest threads and the least busy.
func loopThreads(l *loops.Loop) string {
	const ends = 3
	threads := slices.SortedStableFunc(slices.Values(l.Threads), func(a, b loops.Thread) int {
		return cmp.Compare(b.Seconds, a.Seconds)
	})
	var parts []string
	for _, t := range threads {
		parts = append(parts, fmt.Sprintf("thread %d works %s", t.Thread, textfmt.Seconds(t.Seconds)))
	}
	if len(parts) > 2*ends+1 {
		parts = slices.Replace(parts, ends, len(parts)-ends, fmt.Sprintf("%d more", len(parts)-2*ends))
	}
	return strings.Join(parts, ", ")
}

func slowestTable(l *loops.Loop) *table {
	const shown = 3
	t := &table{Columns: []tableColumn{{Title: "slowest chunks", Left: true}, {Title: "time"}, {Title: "thread"},
		{Title: "CPU", Spare: 2}, {Title: "start", Spare: 1}}}
	for _, c := range l.Slowest[:min(len(l.Slowest), shown)] {
		t.Rows = append(t.Rows,
			[]tableCell{textCell(loops.Iterations(c.First, c.Last)), textCell(textfmt.Seconds(c.Seconds)),
				textCell(strconv.Itoa(c.Thread)), textCell(strconv.Itoa(c.CPU)),
				textCell(textfmt.Seconds(c.StartSeconds))})
	}
	return t
}

// whatIfTable has the plain schedules, the recorded and the best one, and those that were asked for.
func whatIfTable(l *loops.Loop) *table {
	t := &table{Columns: []tableColumn{{Title: "predicted", Left: true}}}
	row := map[loops.Schedule]int{}
	for _, p := range l.WhatIf {
		s := p.Schedule
		if p.Threads == l.Team &&
			(s.Chunk <= 1 || p.Asked || s == l.Schedule || l.Best != nil && s == l.Best.Schedule) {
			cell := textCell(s.String())
			if s == l.Schedule {
				cell.Note = " (recorded)"
			}
			row[s], t.Rows = len(t.Rows), append(t.Rows, []tableCell{cell})
		}
	}
	for i, p := range l.WhatIf {
		if i == 0 || p.Threads != l.WhatIf[i-1].Threads {
			t.Columns = append(t.Columns, tableColumn{Title: textfmt.Count(p.Threads, "thread")})
		}
		if at, ok := row[p.Schedule]; ok {
			t.Rows[at] = append(t.Rows[at], textCell(predicted(p, "~")))
			if p.Interpolated {
				t.After = []string{"~ interpolated within recorded chunks"}
			}
		}
	}
	return t
}

func loopTable(r *loops.Report, shown []*loops.Loop) *table {
	t := &table{Before: []string{loopVerdict(r)}, Columns: []tableColumn{
		{Title: "rank", Field: "rank"}, {Title: "function", Field: "name", Left: true}, {Title: "loop", Left: true},
		{Field: "file"}, {Field: "line"},
		{Title: "schedule", Field: "schedule", Left: true}, {Field: "bounds"}, {Title: "instances", Field: "instances"},
		{Field: "iterations"}, {Field: "chunks"},
		{Title: "time", Field: "seconds"}, {Title: "waste", Field: "waste_seconds"},
		{Title: "scheduling", Field: "overhead_seconds"},
		{Title: "best", Field: "best_schedule", Left: true}, {Title: "would take", Field: "best_seconds"},
		{Field: "diagnoses"}, {Field: "context"}, {Field: "path"}}}
	for _, l := range shown {
		best, would, kinds := textCell(""), figureCell("", math.NaN()), []string{}
		if l.Best != nil {
			best, would = textCell(l.Best.Schedule.String()), figureCell(predicted(*l.Best, "roughly "), l.Best.Seconds)
		}
		for _, d := range l.Diagnoses {
			kinds, t.After = append(kinds, d.Kind), append(t.After, l.Place()+": "+d.Text)
		}
		for _, note := range l.Notes {
			t.After = append(t.After, l.Place()+": "+note)
		}
		t.Rows = append(t.Rows, []tableCell{whole(l.Rank), textCell(l.Name), textCell(l.Place()), textCell(l.File),
			lineOf(l.Line), textCell(loopSchedule(l)), textCell(string(l.Bounds)), whole(l.Instances),
			textCell(strconv.FormatUint(l.Iterations, 10)), whole(l.ChunkCount), duration(l.Seconds),
			duration(l.WasteSeconds), duration(l.OverheadSeconds), best, would, textCell(strings.Join(kinds, " ")),
			whole(int(l.Context)), pathCell(l.Path)})
	}
	if len(shown) < len(r.Loops) {
		t.After = append(t.After, loopsLeft(r, shown))
	}
	t.After = append(t.After, warningLines(r.Warnings)...)
	return t
}
