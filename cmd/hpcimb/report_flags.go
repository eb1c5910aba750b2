package main

import (
	"strings"

	"github.com/spf13/cobra"

	"github.com/hpcimb/hpcimb/internal/journal/values"
	"github.com/hpcimb/hpcimb/internal/query/views"
	"github.com/hpcimb/hpcimb/internal/report"
)

// addRowFlags adds the flags of the views that list rows.
func addRowFlags(cmd *cobra.Command, r *report.Request) {
	flags := cmd.Flags()
	choiceVar(cmd, &r.By, "by", "what a row of the flat view is", "function", "file", "module")
	flags.StringVar(&r.Metric, "metric", "",
		"the `name` of what to show: wall, cpu, work, waiting and so on (default the last derived one, or wall)")
	flags.StringArrayVar(&r.Definitions, "derive", nil,
		"define a metric, `NAME=FORMULA`, as in 'offcpu=wall-cpu' or 'excess=max(work)-mean(work)'; may be repeated")
	flags.StringVar(&r.Sort, "sort", "", "the `column` to sort by: "+strings.Join(views.Orders(), ", ")+
		"; for the workers: worker, an activity or a metric")
	flags.IntVar(&r.Depth, "depth", 0,
		"show `N` levels; 0 shows all (default all from the top down, 3 from the bottom up, else 1)")
	addTop(cmd, &r.Top, 0, "show the `N` largest rows; 0 shows all (default a screenful, but all in JSON and CSV)")
	flags.StringArrayVar(&r.Focus, "focus", nil,
		"show only this `context` and what it calls: a name, caller/callee, file:line or id; may be repeated")
	flags.StringArrayVar(&r.Hide, "hide", nil, "count this `function` or loop as part of its caller; may be repeated")
	flags.BoolVar(&r.HotPath, "hot-path", false, "show only the chain of largest rows")
	flags.BoolVar(&r.Internals, "internals", false, "unfold runtimes, system libraries, start-up code and recursion")
	_ = cmd.RegisterFlagCompletionFunc("sort", completeWords(views.Orders()...))
}

// valueFlags choose among a program's named values.
type valueFlags struct {
	name      string
	statistic *string
}

func addValueFlags(cmd *cobra.Command, purpose string) *valueFlags {
	f := &valueFlags{statistic: addChoice(cmd, "statistic", "what stands for a worker's records of a value",
		values.Statistics()...)}
	cmd.Flags().StringVar(&f.name, "value", "", "the `name` of a value that the program recorded, "+purpose)
	return f
}
