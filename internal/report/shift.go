package report

import (
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/hpcimb/hpcimb/blame"
	"github.com/hpcimb/hpcimb/internal/textfmt"
)

const (
	notableIdleness = 0.01 // the least share of it that people are shown
	deepestShare    = 16   // levels of indentation
)

// Shift writes the tree of idleness, balance points and blame.
func Shift(w io.Writer, shares []blame.Share, s Setting, format Format, o Options) error {
	switch format {
	case AsText:
		return shiftText(w, shares, o)
	case AsJSON:
		return writeJSON(w, struct {
			head
			Rows []blame.Share `json:"rows"`
		}{s.head("blame"), shares})
	}
	return shiftTable(shares, format).write(w, format, o)
}

func shiftText(w io.Writer, shares []blame.Share, o Options) error {
	p := newPage(o)
	total, preface := shares[0].IdleSeconds, shiftPreface(shares[0])
	if total == 0 {
		_, err := io.WriteString(w, preface[0]+"\n")
		return err
	}
	p.strong(preface[0])
	p.paragraph("", "%s", preface[1])
	p.blank()
	p.line("", fmt.Sprintf("%9s %9s %9s %9s %7s  %s", "idle", "+-", "blame", "own", "id", "context"))
	hidden := 0
	for _, s := range shares {
		if s.IdleSeconds < notableIdleness*total {
			hidden++
			continue
		}
		mark := "  "
		if s.BalancePoint {
			mark = "* "
		}
		id := strconv.Itoa(int(s.Context))
		if s.Depth > 0 && s.Context == 0 { // an absence is no context
			id = "."
		}
		p.line(fmt.Sprintf("%9s %9s %9s %9s %7s  %s%s", cellOf(s.IdleSeconds), cellOf(s.IdleErrorSeconds),
			cellOf(s.BlameSeconds), cellOf(s.OwnBlameSeconds), id,
			strings.Repeat(" ", min(s.Depth, deepestShare)), mark), s.Name)
	}
	if hidden > 0 {
		p.blank()
		p.paragraph("", "%s", shiftOmission(hidden))
	}
	_, err := io.WriteString(w, p.String())
	return err
}

func shiftPreface(root blame.Share) []string {
	if root.IdleSeconds == 0 {
		return []string{"No worker was seen idle, so there is no blame to place."}
	}
	return []string{fmt.Sprintf("The mean worker is idle for %s.", withError(root.IdleSeconds, root.IdleErrorSeconds)),
		"Each wait is blamed on its balance point (*): the deepest caller that takes all workers the same time. " +
			"Idle and blame include what lies below."}
}

func shiftOmission(contexts int) string {
	return fmt.Sprintf("Left out: %s with under 1%% of the idleness each; --format json lists all.",
		textfmt.Count(contexts, "context"))
}

// shiftTable returns the tree of idleness and blame: all of it for CSV, and else what is notable.
func shiftTable(shares []blame.Share, format Format) *table {
	t := &table{Columns: []tableColumn{{Field: "depth"}, {Title: "idle", Field: "idle_seconds"},
		errorColumn("idle_error_seconds", shares[0].IdleErrorSeconds == 0), {Title: "blame", Field: "blame_seconds"},
		{Title: "own", Field: "own_blame_seconds"}, {Field: "balance_point"}, {Title: "id", Field: "context"},
		{Title: "context", Field: "name", Left: true}, {Field: "file"}, {Field: "line"}}}
	t.Before = shiftPreface(shares[0])
	hidden := 0
	for _, s := range shares {
		if format != AsCSV && (s.IdleSeconds < notableIdleness*shares[0].IdleSeconds || s.IdleSeconds == 0) {
			hidden++
			continue
		}
		id := whole(int(s.Context))
		name := tableCell{Text: s.Name, Lead: strings.Repeat(" ", 2*min(s.Depth, deepestShare))}
		if s.Depth > 0 && s.Context == 0 { // an absence is no context
			id = tableCell{}
		}
		if s.BalancePoint {
			name.Lead += "* "
		}
		t.Rows = append(t.Rows,
			[]tableCell{whole(s.Depth), seconds(s.IdleSeconds), seconds(s.IdleErrorSeconds), seconds(s.BlameSeconds),
				seconds(s.OwnBlameSeconds), textCell(strconv.FormatBool(s.BalancePoint)), id, name, textCell(s.File),
				lineOf(s.Line)})
	}
	if hidden > 0 && len(t.Rows) > 0 {
		t.After = []string{shiftOmission(hidden)}
	}
	return t
}
