package report

import (
	"context"
	"io"

	"github.com/hpcimb/hpcimb/internal/journal/counters"
	"github.com/hpcimb/hpcimb/internal/pipeline"
)

// writeCounters prints the counters view, which needs no traces even for a stretch of time.
func (r *Request) writeCounters(w io.Writer, result *pipeline.Result, o Options) error {
	data, narrow, err := r.Scope.Options(result)
	if err != nil {
		return err
	}
	summary, err := counters.Analyse(context.Background(), data,
		counters.Options{Workers: narrow.Workers, From: narrow.From, To: narrow.To, Progress: r.Progress})
	if err != nil {
		return err
	}
	verdict, err := result.Report()
	if err != nil {
		return err
	}
	format, top := r.Format, r.Top
	if format == AsCSV {
		r.Warn(verdict.Warnings)
	}
	if !r.Given("top") {
		top = usualWorkers / 2 // there are two such tables
	}
	o.Stretch, o.Chosen = narrow.From != 0 || narrow.To != 0, narrow.Workers != nil
	return Counters(w, summary, top, Setting{Verdict: verdict}, format, o)
}
