package main

import (
	"context"
	"fmt"
	"io"
	"os"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/hpcimb/hpcimb/blame"
	"github.com/hpcimb/hpcimb/internal/human"
	"github.com/hpcimb/hpcimb/internal/pipeline"
	"github.com/hpcimb/hpcimb/internal/report"
	"github.com/hpcimb/hpcimb/internal/selection"
)

// reporter holds the flags of `report`.
type reporter struct {
	view, format *string
	explain      string
	noSource     bool
	gate         percent
	scope        *scopeFlags
	rows         *viewFlags
	values       *valueFlags
}

func reportCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "report [INPUT...]",
		Short: "Say what balancing would save, and which code is at fault",
		Long: "Print the verdict on a database, a measurement folder or anything else that merge takes,\n" +
			"or on the newest result here. The other views show where the time goes:\n\n" +
			"  top-down   from main to what it calls\n  bottom-up  from the costly functions to their callers\n" +
			"  flat       by function, file or module, whoever called\n  workers    each worker's time by activity\n" +
			"  regions    exact counts and times of the regions that the program names\n" +
			"  values     the numbers that the program recorded\n  steps      the waste in each step that it marked\n" +
			"  counters   memory, CPU use, I/O, energy and where threads ran, after run --counters\n" +
			"  memory     the heap's peak, allocators and leaks, after run --memory\n" +
			"  blame      idleness, blamed on the deepest balanced caller",
		Example: "  hpcimb report app.hpcimb\n  hpcimb report app.hpcimb --from 10s --workers 0-63\n" +
			"  hpcimb report --view top-down --hot-path\n  hpcimb report --view flat --derive 'offcpu=wall-cpu' --format csv\n" +
			"  hpcimb report app.hpcimb --format json --fail-above 10%",
	}
	r := &reporter{
		view:   addChoice(cmd, "view", "what to show", "imbalance", "top-down", "bottom-up", "flat", "workers", "blame", "regions", "values", "steps", "counters", "memory"),
		format: addChoice(cmd, "format", "how to write it", "text", "json", "csv", "markdown"),
		rows:   addViewFlags(cmd),
		values: addValueFlags(cmd, "to list by worker in the values view"),
		scope:  addScopeFlags(cmd),
	}
	cmd.Flags().StringVar(&r.explain, "explain", "", "say which rules told waiting from work in this `context`")
	cmd.Flags().Var(&r.gate, "fail-above", "exit with 3 if balancing would save more than this share of the run")
	cmd.Flags().Lookup("fail-above").DefValue = ""
	for _, other := range []string{"view", "from", "to", "workers", "group"} {
		cmd.MarkFlagsMutuallyExclusive("explain", other)
	}
	flags := addMergeFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if err := r.rows.check(*r.view); err != nil {
			return err
		}
		return flags.withResult(cmd, args, func(input string, result *pipeline.Result) error {
			r.noSource, r.rows.display = flags.NoSource, flags.Progress
			noteIdleFlags(cmd, input)
			o := textOptions(os.Stdout, input)
			if columns, err := strconv.Atoi(os.Getenv("COLUMNS")); err == nil && o.Width == 0 { // as for a pager
				o.Width = max(columns, 0)
			}
			o.Several = len(args) > 1
			var verdict *blame.Report
			err := writeOutput("", func(w io.Writer) (err error) {
				verdict, err = r.write(w, result, o)
				return err
			})
			if err != nil || !cmd.Flags().Changed("fail-above") {
				return err
			}
			return r.enforce(result, verdict)
		})
	}
	return cmd
}

// write prints the chosen view, and returns the verdict if it needed that.
func (r *reporter) write(w io.Writer, result *pipeline.Result, o report.Options) (*blame.Report, error) {
	switch {
	case r.explain != "":
		return nil, r.writeReasons(w, result, o)
	case *r.view == "counters":
		return nil, r.writeCounters(w, result, o)
	case *r.view == "memory":
		return nil, r.writeMemory(w, result, o)
	case *r.view == "blame":
		return nil, r.writeShift(w, result, o)
	}
	verdict, err := r.scope.verdict(result)
	if err != nil {
		return nil, err
	}
	o.Flags, o.Stretch, o.Chosen = r.scope.words(), r.scope.from != 0 || r.scope.to != 0, r.scope.workers != ""
	format := report.Format(*r.format)
	if format == report.AsCSV { // which has no place for them
		sayWarnings(verdict.Warnings)
	}
	for i := 0; r.noSource && i < len(verdict.Findings); i++ {
		verdict.Findings[i].Source = []blame.SourceLine{}
	}
	switch {
	case *r.view == "regions":
		return verdict, r.writeRegions(w, result, verdict, o)
	case *r.view == "values":
		return verdict, r.writeValues(w, result, verdict, o)
	case *r.view == "steps":
		return verdict, r.writeSteps(w, result, verdict, o)
	case *r.view != "imbalance":
		return verdict, r.writeRows(w, result, report.Setting{Verdict: verdict}, o)
	}
	return verdict, report.Verdict(w, verdict, format, o)
}

func (r *reporter) writeShift(w io.Writer, result *pipeline.Result, o report.Options) error {
	data, options, err := r.scope.options(result)
	if err != nil {
		return err
	}
	shares, err := blame.Shift(context.Background(), data, options)
	if err != nil {
		return err
	}
	verdict, err := result.Report()
	if err != nil {
		return err
	}
	return report.Shift(w, shares, report.Setting{Verdict: verdict}, report.Format(*r.format), o)
}

func (r *reporter) writeReasons(w io.Writer, result *pipeline.Result, o report.Options) error {
	data, options, err := r.scope.options(result)
	if err != nil {
		return err
	}
	contexts, err := selection.Everywhere(data.Tree(), r.explain)
	if err != nil {
		return err
	}
	reasons, err := options.Rules.Explain(data, contexts)
	if err != nil {
		return err
	}
	verdict, err := result.Report()
	if err != nil {
		return err
	}
	name, paths := data.Tree().Frame(contexts[0]).Name, map[string]bool{}
	for _, id := range contexts {
		paths[selection.Path(data.Tree(), id)] = true
	}
	if len(paths) > 1 {
		name += ", summed over " + human.Count(len(paths), "path") + " to it"
	}
	return report.Reasons(w, name, reasons, report.Setting{Verdict: verdict}, report.Format(*r.format), o)
}

// enforce applies --fail-above. A run that cannot be judged passes no gate.
func (r *reporter) enforce(result *pipeline.Result, verdict *blame.Report) (err error) {
	if verdict == nil {
		if verdict, err = r.scope.verdict(result); err != nil {
			return err
		}
	}
	share := verdict.WasteSeconds / verdict.ElapsedSeconds
	switch {
	case verdict.TooShort():
		return fmt.Errorf("the run is too short to be held against --fail-above %v; measure a longer one", &r.gate)
	case share > float64(r.gate):
		return statusError{statusGate, fmt.Errorf("balancing would save %s of the run, which is above --fail-above %v", human.Percent(share), &r.gate)}
	}
	return nil
}
