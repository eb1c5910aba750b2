package report

import (
	"fmt"
	"io"

	"github.com/hpcimb/hpcimb/blame"
	"github.com/hpcimb/hpcimb/internal/journal/tasks"
	"github.com/hpcimb/hpcimb/internal/journal/tasks/replay"
	"github.com/hpcimb/hpcimb/internal/textfmt"
)

// worthACutoff is the share of the elapsed time that a cutoff must save to be advised.
const worthACutoff = 0.01

// Tasks writes what the tasks did, the answer first, and last the what-if of the rank
// that a describes. Each table has at most `top` rows. CSV has the sites alone.
func Tasks(w io.Writer, a *tasks.Analysis, whatIf replay.WhatIf, format Format, top int, o Options) error {
	switch format {
	case AsJSON:
		return writeJSON(w, struct {
			Schema int `json:"schema"`
			*tasks.Analysis
			WhatIf replay.WhatIf `json:"what_if"`
		}{blame.Schema, a, whatIf})
	case AsDot:
		return tasksDot(w, a)
	case AsCSV:
		return taskSites(a).write(w, format, o)
	}
	tables := []*table{taskTime(a)}
	for _, t := range []*table{taskRanks(a), criticalPath(a), taskSites(a), taskTree(a), largestSteals(a),
		stealsByIteration(a)} {
		if len(t.Rows) > top {
			t.After = append([]string{fmt.Sprintf("And %s; --top shows more.",
				textfmt.Count(len(t.Rows)-top, "further row"))}, t.After...)
			t.Rows = t.Rows[:top]
		}
		if len(t.Rows) > 0 {
			tables = append(tables, t)
		}
	}
	return writeTables(w, append(tables, replayTable(whatIf)), format, o)
}

func taskShare(part, whole float64) string {
	if whole <= 0 {
		return "-"
	}
	return textfmt.Percent(part / whole)
}

func taskTime(a *tasks.Analysis) *table {
	t := &table{Before: []string{starvation(a)}, Columns: []tableColumn{{Title: "Workers' time", Left: true},
		{Title: "Sum"}, {Title: "Share"}, {Title: "Meaning", Left: true, Wide: true}}}
	t.Before = append(t.Before, warningLines(a.Warnings)...)
	add := func(name string, seconds float64, meaning string) {
		t.Rows = append(t.Rows, []tableCell{textCell(name), duration(seconds),
			textCell(taskShare(seconds, a.Capacity())), textCell(meaning)})
	}
	add("Work", a.Work, "in the program's code")
	add("Scheduler delay", a.Delay, "not in it, though a task was ready")
	add("No work", a.NoWork, "nothing was ready")
	atLeast, atMost := "", ""
	if a.Capped {
		atLeast, atMost = "at least ", "at most "
	}
	t.After = []string{fmt.Sprintf(
		"%s ran on %s of %s in %s. The span, the longest chain of work, is %s%s, so the parallelism is %s%s.",
		textfmt.Count(int(a.Tasks), "task"), textfmt.Count(a.Workers, "worker"), a.Runtime, textfmt.Seconds(a.Elapsed),
		atLeast, textfmt.Seconds(a.Span), atMost, textfmt.Decimal(a.Parallelism, 1))}
	return t
}

// starvation answers the command's question, and says what to do.
func starvation(a *tasks.Analysis) string {
	site, advice := bestCutoff(a), ""
	if site != nil {
		advice = fmt.Sprintf(" The tasks of %s are too small: give them a cutoff.", textfmt.Text(site.Site))
	}
	switch a.Verdict {
	case tasks.Scheduler:
		if site == nil {
			advice = " The tasks are not small, so check that each thread has a CPU of its own, " +
				"and try OMP_WAIT_POLICY=active."
		}
		return fmt.Sprintf("The scheduler starves the workers: for %s of their time, "+
			"tasks were ready but not running.%s", taskShare(a.Delay, a.Capacity()), advice)
	case tasks.Program:
		if site == nil && len(a.CriticalPath) > 0 && !a.Capped {
			advice = fmt.Sprintf(" Shorten the critical path or split it into more tasks, "+
				"starting with its largest part: %s.", textfmt.Text(a.CriticalPath[0].Site))
		}
		return fmt.Sprintf("The program starves the workers: for %s of their time, no task was ready.%s",
			taskShare(a.NoWork, a.Capacity()), advice)
	default:
		return fmt.Sprintf("Neither the program nor the scheduler starves the workers: "+
			"they work for %s of their time.%s", taskShare(a.Work, a.Capacity()), advice)
	}
}

func worthCutting(a *tasks.Analysis, s tasks.SiteSummary) bool {
	return s.Cutoff != nil && s.Cutoff.Saving >= worthACutoff*a.Elapsed
}

func bestCutoff(a *tasks.Analysis) (best *tasks.SiteSummary) {
	for i, s := range a.Sites {
		if worthCutting(a, s) && (best == nil || s.Cutoff.Saving > best.Cutoff.Saving) {
			best = &a.Sites[i]
		}
	}
	return best
}
