package main

import (
	"io"

	"github.com/hpcimb/hpcimb/blame"
	"github.com/hpcimb/hpcimb/internal/pipeline"
	"github.com/hpcimb/hpcimb/internal/regions"
	"github.com/hpcimb/hpcimb/internal/report"
)

func (r *reporter) writeRegions(w io.Writer, result *pipeline.Result, verdict *blame.Report, o report.Options) error {
	if o.Stretch {
		return usageErrorf("the regions view has totals for the whole run; drop --from and --to, or use --view top-down, which shows regions too")
	}
	data, options, err := r.scope.options(result)
	if err != nil {
		return err
	}
	found, err := regions.Analyse(data, options.Workers)
	if err != nil {
		return err
	}
	format, top := report.Format(*r.format), r.rows.top
	if (format == report.AsText || format == report.AsMarkdown) && !r.rows.given("top") {
		top = usualRows
	}
	return report.Regions(w, found, verdict, top, format, o)
}
