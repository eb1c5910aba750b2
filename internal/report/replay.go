package report

import (
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/hpcimb/hpcimb/internal/journal/tasks/replay"
	"github.com/hpcimb/hpcimb/internal/textfmt"
)

func replayTable(w replay.WhatIf) *table {
	title := fmt.Sprintf("What if: the %s on %s, simulated", textfmt.Seconds(w.Recorded.Seconds()),
		textfmt.Count(w.RecordedWorkers, "thread"))
	if w.TaskCost > 0 {
		title += fmt.Sprintf(" with a cost of %s a task", textfmt.Seconds(w.TaskCost.Seconds()))
	}
	t := &table{
		Before: []string{title + ":"},
		Columns: []tableColumn{{Title: "Threads"}, {Title: "Greedy"}, {Title: "Stealing"}, {Title: "Bounds"},
			{Title: "Strict replay", Spare: 1}, {Title: "Relaxed replay", Spare: 2}},
		After: replayNotes(w),
	}
	seconds := func(d time.Duration) string { return textfmt.Seconds(d.Seconds()) }
	for _, p := range w.Predictions {
		mark := ""
		if p.Hopeful {
			mark = "~"
		}
		row := []tableCell{textCell(strconv.Itoa(p.Workers)), textCell(mark + seconds(p.Greedy)),
			textCell(mark + seconds(p.Stealing)), textCell(seconds(p.Least) + " to " + seconds(p.Most)),
			textCell("-"), textCell("-")}
		if p.Workers <= w.RecordedWorkers { // the recorded schedule has no use for more
			row[4], row[5] = textCell(seconds(p.Strict)), textCell(seconds(p.Relaxed))
		}
		t.Rows = append(t.Rows, row)
	}
	return t
}

func replayNotes(w replay.WhatIf) (notes []string) {
	const notable = 0.1 // the error that the predictions are meant to stay within
	if slices.ContainsFunc(w.Predictions, func(p replay.Prediction) bool { return p.Hopeful }) {
		notes = append(notes,
			"~ is the best case: it takes contracted subtrees to split as well as their work and span allow. "+
				"The worst is the upper bound. A run on more threads keeps more of the graph.")
	}
	if w.Rough {
		notes = append(notes,
			"These figures are rough: with tasks so small, much of the time is the runtime's and the tracing's, "+
				"and that changes with the number of threads.")
	}
	for _, p := range w.Predictions {
		excess := w.Recorded.Seconds()/p.Greedy.Seconds() - 1
		if p.Workers == w.RecordedWorkers && p.Greedy > 0 && excess > notable {
			notes = append(notes, fmt.Sprintf("The run took %s longer than the greedy schedule on as many threads; "+
				"real runs on other numbers may fall behind too.", textfmt.Percent(excess)))
		}
	}
	if w.OutsideShare > notable {
		notes = append(notes,
			fmt.Sprintf("%s of the work lies outside tasks. The simulation does not divide it further, "+
				"even if it is a worksharing loop.", textfmt.Percent(w.OutsideShare)))
	}
	return notes
}
