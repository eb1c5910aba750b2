package main

import (
	"context"
	"io"
	"os/exec"

	"github.com/spf13/cobra"

	"github.com/hpcimb/hpcimb/internal/counters"
	"github.com/hpcimb/hpcimb/internal/pipeline"
	"github.com/hpcimb/hpcimb/internal/report"
	"github.com/hpcimb/hpcimb/sampler"
)

func addCountersFlag(cmd *cobra.Command, options *sampler.Options) {
	cmd.Flags().Var((*duration)(&options.Counters), "counters", "also record memory, CPU use, I/O, load, energy and where threads run,\nat this interval to begin with")
	cmd.Flags().Lookup("counters").NoOptDefVal = sampler.UsualCounterInterval.String()
}

// checkCountersFlag catches an interval after a space, which would pass for the program.
func checkCountersFlag(cmd *cobra.Command, options sampler.Options, command []string) error {
	if !cmd.Flags().Changed("counters") {
		return nil
	}
	if options.Counters == 0 {
		return usageErrorf("--counters is 0; give an interval from 10ms to 1h, or leave the flag out")
	}
	if _, err := exec.LookPath(command[0]); err != nil && new(duration).Set(command[0]) == nil {
		return usageErrorf("%s is no program; join an interval to its flag, as in --counters=%[1]s", command[0])
	}
	return nil
}

// writeCounters prints the counters view, which needs no traces even for a stretch of time.
func (r *reporter) writeCounters(w io.Writer, result *pipeline.Result, o report.Options) error {
	data, scope, err := r.scope.options(result)
	if err != nil {
		return err
	}
	summary, err := counters.Analyse(context.Background(), data, counters.Options{Workers: scope.Workers, From: scope.From, To: scope.To, Progress: r.rows.display})
	if err != nil {
		return err
	}
	verdict, err := result.Report()
	if err != nil {
		return err
	}
	format, top := report.Format(*r.format), r.rows.top
	if format == report.AsCSV {
		sayWarnings(verdict.Warnings)
	}
	if !r.rows.given("top") {
		top = usualWorkers / 2 // there are two such tables
	}
	o.Stretch, o.Chosen = scope.From != 0 || scope.To != 0, scope.Workers != nil
	return report.Counters(w, summary, top, report.Setting{Verdict: verdict}, format, o)
}
