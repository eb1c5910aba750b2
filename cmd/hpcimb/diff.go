package main

import (
	"fmt"
	"io"
	"slices"

	"github.com/spf13/cobra"

	"github.com/hpcimb/hpcimb/cct"
	"github.com/hpcimb/hpcimb/internal/cli/usage"
	"github.com/hpcimb/hpcimb/internal/diff"
	"github.com/hpcimb/hpcimb/internal/journal/heap"
	"github.com/hpcimb/hpcimb/internal/pipeline"
	"github.com/hpcimb/hpcimb/internal/report"
	"github.com/hpcimb/hpcimb/internal/textfmt"
)

// diffFlags holds the flags of `diff`.
type diffFlags struct {
	out     *documentFlags
	scaling *string
	gate    *percent
	merge   *mergeFlags
}

func diffCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "diff BEFORE AFTER",
		Short: "Say whether a change worked, or which code fails to scale",
		Long: "Compare two runs: their time, waste and efficiencies, and what became of each finding.\n" +
			"Each is a database, a measurement folder or another tool's profile.\n\n" +
			"--fail-above is a regression gate. It exits with 3 if AFTER takes more than P% longer than\n" +
			"BEFORE, or if the waste grew, beyond its noise, by more than P% of BEFORE's time. With\n" +
			"--scaling it exits with 3 if the scaling efficiency is more than P% short of 100%.\n" +
			"It exits with 1 if a run is too short to judge, or if so much could hide in what is unknown.",
		Example: "  hpcimb diff before.hpcimb after.hpcimb\n" +
			"  hpcimb diff main.hpcimb branch.hpcimb --format markdown --fail-above 5%\n" +
			"  hpcimb diff 64-ranks.hpcimb 512-ranks.hpcimb --scaling strong",
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) != 2 {
				return usage.Errorf("diff compares two runs, and was given %d; name BEFORE and AFTER", len(args))
			}
			return nil
		},
	}
	d := &diffFlags{
		out:  addDocumentFlags(cmd, tableFormats...),
		gate: addGate(cmd, "AFTER is worse by more than this share; see above"),
		scaling: addChoice(cmd, "scaling", "name the code that fails to scale, "+
			"for one problem (strong) or one that grows with the workers (weak)", "none", diff.Strong, diff.Weak),
		merge: addMergeFlags(cmd),
	}
	cmd.RunE = d.run
	return cmd
}

func (d *diffFlags) run(cmd *cobra.Command, args []string) error {
	o, err := d.merge.options()
	if err != nil {
		return err
	}
	var inputs [2]diff.Input
	heaps := map[string]*heap.Report{}
	for i, name := range args {
		result, err := openResult(cmd, []string{name}, o)
		if err != nil {
			return err
		}
		defer result.Close()
		inputs[i], err = diffInput(name, result)
		if err != nil {
			return err
		}
		if slices.Contains(inputs[i].Data.Run().Streams, cct.MemoryStream) {
			heaps[name], err = report.HeapOf(result)
			if err != nil {
				return err
			}
		}
	}
	c, err := d.compare(inputs[0], inputs[1])
	if err != nil {
		return err
	}
	c.Memory = heap.Compare(heaps[c.Before.Input], heaps[c.After.Input])
	d.out.warn(c.Warnings)
	err = d.out.write("", func(w io.Writer, o report.Options) error { return report.Diff(w, c, d.out.format(), o) })
	if err != nil || !cmd.Flags().Changed("fail-above") {
		return err
	}
	return d.enforce(c)
}

func diffInput(name string, result *pipeline.Result) (in diff.Input, err error) {
	in.Name = name
	in.Report, err = result.Report()
	if err != nil {
		return in, err
	}
	in.Data, err = result.Data()
	if err != nil {
		return in, err
	}
	in.Rules, err = result.Rules()
	return in, err
}

func (d *diffFlags) compare(before, after diff.Input) (*diff.Comparison, error) {
	if *d.scaling == "none" {
		return diff.Compare(before, after, "")
	}
	if before.Report.Workers > after.Report.Workers {
		say("%s has fewer workers, so it is taken as BEFORE", textfmt.Word(after.Name))
		before, after = after, before
	}
	return diff.Compare(before, after, *d.scaling)
}

func (d *diffFlags) enforce(c *diff.Comparison) error {
	if c.Verdict == diff.TooShort {
		return fmt.Errorf("a run is too short to be held against --fail-above %v; measure a longer one", d.gate)
	}
	if share, what := c.Regression(); share > float64(*d.gate) {
		return statusError{statusGate, fmt.Errorf("%s, which is above --fail-above %v", what, d.gate)}
	}
	most := (c.WasteChangeSeconds + c.HiddenGrowth()) / c.Before.ReplayedSeconds
	if c.After.CannotTell && c.Scaling == nil && most > float64(*d.gate) {
		return fmt.Errorf("cannot tell whether the waste grew by more than --fail-above %v, since more of the second "+
			"run is unknown; `hpcimb report` says what to do", d.gate)
	}
	return nil
}
