package report

import (
	"errors"
	"fmt"
	"io"

	"github.com/hpcimb/hpcimb/blame"
	"github.com/hpcimb/hpcimb/internal/journal/waits"
	"github.com/hpcimb/hpcimb/internal/pipeline"
)

// usualMessageRows of each list fill about a screen.
const usualMessageRows = 6

func (r *Request) writeMessages(w io.Writer, result *pipeline.Result, verdict *blame.Report, o Options) error {
	data, options, err := r.Scope.Options(result)
	if err != nil {
		return err
	}
	summary, err := waits.Summarise(data, options.Rules, options.Workers)
	switch {
	case errors.Is(err, waits.ErrNoCalls):
		return fmt.Errorf("%w; measure an MPI program with `hpcimb run` and without --no-traces, "+
			"or see the sampled waits with --view bottom-up --metric waiting", err)
	case errors.Is(err, waits.ErrNotUnderstood):
		return fmt.Errorf("%w, so its calls were only counted; see the sampled waits with "+
			"--view bottom-up --metric waiting", err)
	case err != nil:
		return err
	}
	if r.Format == AsCSV { // which has no place for them
		for _, note := range messageCaveats(summary) {
			r.Say("%s", note)
		}
	}
	return Messages(w, summary, verdict, data.Run().Ranks, r.limit(usualMessageRows), r.Format, o)
}
