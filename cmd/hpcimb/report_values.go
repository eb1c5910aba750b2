package main

import (
	"errors"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/hpcimb/hpcimb/blame"
	"github.com/hpcimb/hpcimb/internal/pipeline"
	"github.com/hpcimb/hpcimb/internal/report"
	"github.com/hpcimb/hpcimb/internal/values"
)

// valueFlags choose among a program's named values.
type valueFlags struct {
	name      string
	statistic *string
}

func addValueFlags(cmd *cobra.Command, purpose string) *valueFlags {
	f := &valueFlags{statistic: addChoice(cmd, "statistic", "what stands for a worker's records of a value", values.Statistics()...)}
	cmd.Flags().StringVar(&f.name, "value", "", "the `name` of a value that the program recorded, "+purpose)
	return f
}

// limit returns --top, which is a screenful for people unless it is given.
func (r *reporter) limit(usual int) int {
	if format := report.Format(*r.format); !r.rows.given("top") && (format == report.AsText || format == report.AsMarkdown) {
		return usual
	}
	return r.rows.top
}

func (r *reporter) writeValues(w io.Writer, result *pipeline.Result, verdict *blame.Report, o report.Options) error {
	if o.Stretch {
		return usageErrorf("values are totals over the whole run, and take no --from or --to; drop them")
	}
	data, options, err := r.scope.options(result)
	if err != nil {
		return err
	}
	set, err := values.Read(data, options.Workers)
	switch {
	case err != nil:
		return err
	case len(set.Values) == 0 && o.Chosen:
		return errors.New("the chosen workers recorded no values; choose others, or drop --workers")
	case len(set.Values) == 0:
		return values.ErrNone
	}
	request := report.ValueRequest{Run: data.Run(), Values: set.Values, Statistic: *r.values.statistic, Top: r.limit(usualRows)}
	for _, warning := range set.Warnings {
		if !strings.HasSuffix(warning.Code, "_steps") {
			request.Warnings = append(request.Warnings, warning)
		}
	}
	if request.ByWorker = r.values.name != ""; request.ByWorker {
		one, err := set.Named(r.values.name)
		if err != nil {
			return usageErrorf("--value: %w", err)
		}
		request.Values, request.Top = []*values.Value{one}, r.limit(usualWorkers)
	}
	return report.Values(w, request, verdict, report.Format(*r.format), o)
}

func (r *reporter) writeSteps(w io.Writer, result *pipeline.Result, verdict *blame.Report, o report.Options) error {
	const usualSteps = 50
	if verdict.Steps == nil || len(verdict.Steps.Ranges) == 0 {
		if o.Stretch {
			return errors.New("no whole step was marked in that stretch; widen --from and --to, or call hpcimb_step() in the program")
		}
		return values.ErrNoSteps
	}
	data, err := result.Data()
	if err != nil {
		return err
	}
	format := report.Format(*r.format)
	if !data.Run().Traced && (format == report.AsJSON || format == report.AsCSV) {
		say("the waste in each step needs traces, but %v", data.Run().NeedTraces())
	}
	return report.Steps(w, verdict, data.Run(), r.limit(usualSteps), format, o)
}
