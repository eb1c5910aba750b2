package main

import (
	"os"

	"github.com/spf13/cobra"

	"github.com/hpcimb/hpcimb/internal/pipeline"
	"github.com/hpcimb/hpcimb/internal/report"
)

func reportCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "report [DB]",
		Short:   "Say what balancing would save, and which code is at fault",
		Long:    "Print the verdict on a database or a measurement folder, or on the newest one here.",
		Example: "  hpcimb report app.hpcimb\n  hpcimb report app.measurement --format json",
		Args:    cobra.MaximumNArgs(1),
	}
	addChoice(cmd, "view", "what to show", "imbalance")
	format := addChoice(cmd, "format", "how to write it", "text", "json")
	flags := addMergeFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		return flags.withResult(cmd, args, func(input string, result *pipeline.Result) error {
			verdict, err := result.Report()
			if err != nil {
				return err
			}
			if *format == "json" {
				return report.JSON(os.Stdout, verdict)
			}
			return report.Text(os.Stdout, verdict, textOptions(os.Stdout, input))
		})
	}
	return cmd
}
