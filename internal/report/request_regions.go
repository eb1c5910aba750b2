package report

import (
	"io"

	"github.com/hpcimb/hpcimb/blame"
	"github.com/hpcimb/hpcimb/internal/cli/usage"
	"github.com/hpcimb/hpcimb/internal/journal/regions"
	"github.com/hpcimb/hpcimb/internal/pipeline"
)

func (r *Request) writeRegions(w io.Writer, result *pipeline.Result, verdict *blame.Report, o Options) error {
	if o.Stretch {
		return usage.Errorf("the regions view has totals for the whole run; drop --from and --to, " +
			"or use --view top-down, which shows regions too")
	}
	data, options, err := r.Scope.Options(result)
	if err != nil {
		return err
	}
	found, err := regions.Analyse(data, options.Workers)
	if err != nil {
		return err
	}
	return Regions(w, found, verdict, r.limit(usualRows), r.Format, o)
}
