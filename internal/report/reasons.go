package report

import (
	"fmt"
	"io"
	"strings"

	"github.com/hpcimb/hpcimb/internal/rules"
	"github.com/hpcimb/hpcimb/internal/textfmt"
)

// Reasons writes which rules classified a context's time.
func Reasons(w io.Writer, context string, reasons []rules.Reason, s Setting, format Format, o Options) error {
	switch format {
	case AsText:
		return reasonsText(w, context, reasons, o)
	case AsJSON:
		return writeJSON(w, struct {
			head
			Reasons []rules.Reason `json:"reasons"`
		}{s.head("explain"), append([]rules.Reason{}, reasons...)})
	}
	return reasonsTable(context, reasons).write(w, format, o)
}

func reasonsText(w io.Writer, context string, reasons []rules.Reason, o Options) error {
	p := newPage(o)
	p.paragraph("", "The mean worker's time in and below %s:", context)
	for _, r := range reasons {
		lead := fmt.Sprintf("%9s  ", textfmt.Seconds(r.Seconds))
		indent := strings.Repeat(" ", len(lead))
		p.blank()
		p.paragraph(lead, "%s (%s)", r.Activity, r.Source)
		if r.Rule != "" {
			p.command(indent, "rule", textfmt.Text(r.Rule))
		}
		if len(r.Example) > 0 {
			p.path(indent+"as in: ", r.Frames)
		}
	}
	_, err := io.WriteString(w, p.String())
	return err
}

// reasonsTable returns which rules classified a context's time.
func reasonsTable(context string, reasons []rules.Reason) *table {
	t := &table{Before: []string{"The mean worker's time in and below " + context + ":"},
		Columns: []tableColumn{{Title: "time", Field: "seconds"}, {Title: "activity", Field: "activity", Left: true},
			{Title: "source", Field: "source", Left: true}, {Title: "rule", Field: "rule", Left: true},
			{Title: "as in", Field: "example", Left: true}}}
	for _, r := range reasons {
		t.Rows = append(t.Rows, []tableCell{seconds(r.Seconds), textCell(r.Activity), textCell(r.Source),
			textCell(r.Rule), pathCell(r.Example)})
	}
	return t
}
