package report

import (
	"errors"
	"io"

	"github.com/hpcimb/hpcimb/blame"
	"github.com/hpcimb/hpcimb/internal/cli/usage"
	"github.com/hpcimb/hpcimb/internal/journal/values"
	"github.com/hpcimb/hpcimb/internal/pipeline"
)

func (r *Request) writeValues(w io.Writer, result *pipeline.Result, verdict *blame.Report, o Options) error {
	if o.Stretch {
		return usage.Errorf("values are totals over the whole run, and take no --from or --to; drop them")
	}
	data, options, err := r.Scope.Options(result)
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
	request := ValueRequest{Run: data.Run(), Values: set.Values, Statistic: r.Statistic, Top: r.limit(usualRows)}
	for _, warning := range set.Warnings {
		if warning.Code != values.UnevenSteps {
			request.Warnings = append(request.Warnings, warning)
		}
	}
	request.ByWorker = r.Value != ""
	if request.ByWorker {
		one, err := set.Named(r.Value)
		if err != nil {
			return usage.Errorf("--value: %w", err)
		}
		request.Values, request.Top = []*values.Value{one}, r.limit(usualWorkers)
	}
	return Values(w, request, verdict, r.Format, o)
}

func (r *Request) writeSteps(w io.Writer, result *pipeline.Result, verdict *blame.Report, o Options) error {
	const usualSteps = 50
	if verdict.Steps == nil || len(verdict.Steps.Ranges) == 0 {
		if o.Stretch {
			return errors.New("no whole step was marked in that stretch; widen --from and --to, " +
				"or call hpcimb_step() in the program")
		}
		return values.ErrNoSteps
	}
	data, err := result.Data()
	if err != nil {
		return err
	}
	format := r.Format
	if !data.Run().Traced && (format == AsJSON || format == AsCSV) {
		r.Say("the waste in each step needs traces, but %v", data.Run().NeedTraces())
	}
	return Steps(w, verdict, data.Run(), r.limit(usualSteps), format, o)
}
