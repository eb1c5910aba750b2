package main

import (
	"fmt"
	"os"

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
}

func reportCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "report [DB]",
		Short: "Say what balancing would save, and which code is at fault",
		Long:  "Print the verdict on a database or a measurement folder, or on the newest one here.",
		Example: "  hpcimb report app.hpcimb\n  hpcimb report app.hpcimb --from 10s --workers 0-63\n" +
			"  hpcimb report app.hpcimb --format json --fail-above 10%",
		Args: cobra.MaximumNArgs(1),
	}
	r := &reporter{
		view:   addChoice(cmd, "view", "what to show", "imbalance", "blame"),
		format: addChoice(cmd, "format", "how to write it", "text", "json"),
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
		return flags.withResult(cmd, args, func(input string, result *pipeline.Result) error {
			r.noSource = flags.NoSource
			noteIdleFlags(cmd, input)
			verdict, err := r.write(result, textOptions(os.Stdout, input))
			if err != nil || !cmd.Flags().Changed("fail-above") {
				return err
			}
			return r.enforce(result, verdict)
		})
	}
	return cmd
}

// write prints the chosen view, and returns the verdict if that is what it printed.
func (r *reporter) write(result *pipeline.Result, o report.Options) (*blame.Report, error) {
	switch {
	case r.explain != "":
		return nil, r.writeReasons(result, o)
	case *r.view == "blame":
		return nil, r.writeShift(result, o)
	}
	verdict, err := r.scope.verdict(result)
	if err != nil {
		return nil, err
	}
	for i := 0; r.noSource && i < len(verdict.Findings); i++ {
		verdict.Findings[i].Source = []blame.SourceLine{}
	}
	if *r.format == "json" {
		return verdict, report.JSON(os.Stdout, verdict)
	}
	o.Flags, o.Stretch, o.Chosen = r.scope.words(), r.scope.from != 0 || r.scope.to != 0, r.scope.workers != ""
	return verdict, report.Text(os.Stdout, verdict, o)
}

func (r *reporter) writeShift(result *pipeline.Result, o report.Options) error {
	data, options, err := r.scope.options(result)
	if err != nil {
		return err
	}
	shares, err := blame.Shift(data, options)
	if err != nil {
		return err
	}
	if *r.format == "json" {
		return report.JSON(os.Stdout, map[string]any{"schema": blame.Schema, "contexts": shares})
	}
	return report.Shift(os.Stdout, shares, o)
}

func (r *reporter) writeReasons(result *pipeline.Result, o report.Options) error {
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
	if *r.format == "json" {
		return report.JSON(os.Stdout, map[string]any{"schema": blame.Schema, "reasons": reasons})
	}
	name, paths := data.Tree().Frame(contexts[0]).Name, map[string]bool{}
	for _, id := range contexts {
		paths[selection.Path(data.Tree(), id)] = true
	}
	if len(paths) > 1 {
		name += ", summed over " + human.Count(len(paths), "path") + " to it"
	}
	return report.Reasons(os.Stdout, name, reasons, o)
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
