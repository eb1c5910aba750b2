package report

import (
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/hpcimb/hpcimb/blame"
	"github.com/hpcimb/hpcimb/internal/human"
)

const (
	notableIdleness = 0.01 // the least share of it that people are shown
	deepestShare    = 16   // levels of indentation
)

// Shift writes the tree of idleness, balance points and blame.
func Shift(w io.Writer, shares []blame.Share, o Options) error {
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
		p.line(fmt.Sprintf("%9s %9s %9s %9s %7s  %s%s", cellOf(s.IdleSeconds), cellOf(s.IdleErrorSeconds), cellOf(s.BlameSeconds),
			cellOf(s.OwnBlameSeconds), id, strings.Repeat(" ", min(s.Depth, deepestShare)), mark), s.Name)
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
	return fmt.Sprintf("Left out: %s with under 1%% of the idleness each; --format json lists all.", human.Count(contexts, "context"))
}

func cellOf(seconds float64) string {
	if seconds == 0 {
		return "."
	}
	return human.Seconds(seconds)
}

// Reasons writes which rules classified a context's time.
func Reasons(w io.Writer, context string, reasons []blame.Reason, o Options) error {
	p := newPage(o)
	p.paragraph("", "The mean worker's time in and below %s:", context)
	for _, r := range reasons {
		lead := fmt.Sprintf("%9s  ", human.Seconds(r.Seconds))
		indent := strings.Repeat(" ", len(lead))
		p.blank()
		p.paragraph(lead, "%s (%s)", r.Activity, r.Source)
		if r.Rule != "" {
			p.command(indent, "rule", human.Text(r.Rule))
		}
		if len(r.Example) > 0 {
			p.path(indent+"as in: ", r.Example)
		}
	}
	_, err := io.WriteString(w, p.String())
	return err
}
