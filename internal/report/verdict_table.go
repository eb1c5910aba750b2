package report

import (
	"math"
	"strconv"
	"strings"

	"github.com/hpcimb/hpcimb/blame"
	"github.com/hpcimb/hpcimb/cct"
	"github.com/hpcimb/hpcimb/internal/human"
)

// paragraphs returns what write puts on a page, unwrapped.
func paragraphs(o Options, write func(*page)) []string {
	o.Width, o.Colour = math.MaxInt32, false
	p := newPage(o)
	write(p)
	var lines []string
	for line := range strings.Lines(p.String()) {
		if line = strings.Join(strings.Fields(line), " "); line != "" {
			lines = append(lines, line)
		}
	}
	return lines
}

func seconds(value float64) Cell { return Figure(cellOf(value), value) }

func whole(n int) Cell { return Figure(strconv.Itoa(n), float64(n)) }

// lineOf is a cell for a line number that may be unknown.
func lineOf(line int) Cell {
	if line == 0 {
		return Cell{}
	}
	return whole(line)
}

// errorColumn is kept from people if the figures are exact.
func errorColumn(field string, exact bool) Column {
	if exact {
		return Column{Field: field}
	}
	return Column{Title: "+-", Field: field}
}

// VerdictTable returns the verdict with a row for each finding. For CSV, which
// has no paragraphs, the total and the other waiting are rows too.
func VerdictTable(r *blame.Report, format Format, o Options) *Table {
	t := &Table{Columns: []Column{{Field: "section"}, {Title: "saving", Field: "seconds"}, errorColumn("error_seconds", r.Quality.Timed),
		{Title: "code", Field: "name", Left: true}, {Title: "source", Left: true}, {Field: "file"}, {Field: "line"},
		{Title: "kind", Left: true}, {Field: "kind"}, {Field: "trend"}, {Field: "group"}, {Title: "late", Field: "late", Left: true},
		{Field: "mean_seconds"}, {Field: "max_seconds"}, {Field: "alone_seconds"}, {Title: "others wait", Field: "waits", Left: true},
		{Title: "id", Field: "context"}, {Field: "path"}, {Field: "advice"}}}
	brief := func(section string, value, margin float64, kind string, path []string) {
		if format == AsCSV {
			row := make([]Cell, len(t.Columns))
			row[0], row[1], row[2], row[8], row[17] = Words(section), seconds(value), seconds(margin), Words(kind), Words(strings.Join(path, " > "))
			t.Rows = append(t.Rows, row)
		}
	}
	brief("elapsed", r.ElapsedSeconds, math.NaN(), "", nil)
	if !r.TooShort() {
		brief("waste", r.WasteSeconds, r.WasteErrorSeconds, "", nil)
	}
	for _, f := range r.Findings {
		heaviest, waits, path := math.NaN(), "", strings.Join(f.Path, " > ")
		if len(f.Heaviest) > 0 {
			heaviest = f.Heaviest[0].Seconds
		}
		if len(f.WaitsIn) > 0 {
			waits = place(r.Warnings, f.WaitsIn[0])
		}
		t.Rows = append(t.Rows, []Cell{Words("finding"), seconds(f.WasteSeconds), seconds(f.WasteErrorSeconds),
			Words(title(f.Path)), Words(cct.Position{File: f.File, Line: f.Line}.String()), Words(f.File), lineOf(f.Line),
			Words(Nature(f, IsHybrid(r))), Words(f.Kind), Words(f.Trend), Words(f.Group), Words(f.Late),
			seconds(f.MeanSeconds), seconds(heaviest), seconds(f.AloneSeconds), Words(waits), whole(int(f.Context)), Words(path), Words(f.Advice)})
		if f.Follows != nil {
			t.After = append(t.After, "In "+human.Shorten(title(f.Path), 160)+", "+Following(f.Follows)+".")
		}
		t.After = append(t.After, "For "+human.Shorten(title(f.Path), 160)+" (id "+strconv.Itoa(int(f.Context))+"), try: "+f.Advice)
	}
	for _, w := range r.OtherWaiting {
		brief("other_waiting", w.Seconds, w.ErrorSeconds, w.Kind, w.Path)
	}
	t.Before = append([]string{subject(r, o)}, paragraphs(o, func(p *page) { p.verdict(r) })...)
	t.After = append(t.After, paragraphs(o, func(p *page) {
		p.groups(r.Groups)
		p.otherWaiting(r)
		p.figures(r)
		p.warnings(r.Warnings)
	})...)
	return t
}

// ShiftTable returns the tree of idleness and blame: all of it for CSV, and else as [Shift] does.
func ShiftTable(shares []blame.Share, format Format) *Table {
	t := &Table{Columns: []Column{{Field: "depth"}, {Title: "idle", Field: "idle_seconds"}, errorColumn("idle_error_seconds", shares[0].IdleErrorSeconds == 0),
		{Title: "blame", Field: "blame_seconds"}, {Title: "own", Field: "own_blame_seconds"}, {Field: "balance_point"},
		{Title: "id", Field: "context"}, {Title: "context", Field: "name", Left: true}, {Field: "file"}, {Field: "line"}}}
	t.Before = shiftPreface(shares[0])
	hidden := 0
	for _, s := range shares {
		if format != AsCSV && (s.IdleSeconds < notableIdleness*shares[0].IdleSeconds || s.IdleSeconds == 0) {
			hidden++
			continue
		}
		id, name := whole(int(s.Context)), Cell{Text: s.Name, Lead: strings.Repeat(" ", 2*min(s.Depth, deepestShare))}
		if s.Depth > 0 && s.Context == 0 { // an absence is no context
			id = Cell{}
		}
		if s.BalancePoint {
			name.Lead += "* "
		}
		t.Rows = append(t.Rows, []Cell{whole(s.Depth), seconds(s.IdleSeconds), seconds(s.IdleErrorSeconds), seconds(s.BlameSeconds),
			seconds(s.OwnBlameSeconds), Words(strconv.FormatBool(s.BalancePoint)), id, name, Words(s.File), lineOf(s.Line)})
	}
	if hidden > 0 && len(t.Rows) > 0 {
		t.After = []string{shiftOmission(hidden)}
	}
	return t
}

// ReasonsTable returns which rules classified a context's time.
func ReasonsTable(context string, reasons []blame.Reason) *Table {
	t := &Table{Before: []string{"The mean worker's time in and below " + context + ":"},
		Columns: []Column{{Title: "time", Field: "seconds"}, {Title: "activity", Field: "activity", Left: true},
			{Title: "source", Field: "source", Left: true}, {Title: "rule", Field: "rule", Left: true}, {Title: "as in", Field: "example", Left: true}}}
	for _, r := range reasons {
		t.Rows = append(t.Rows, []Cell{seconds(r.Seconds), Words(r.Activity), Words(r.Source), Words(r.Rule), Words(strings.Join(r.Example, " > "))})
	}
	return t
}
