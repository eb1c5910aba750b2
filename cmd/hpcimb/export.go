package main

import (
	"io"

	"github.com/spf13/cobra"

	"github.com/hpcimb/hpcimb/internal/export"
	"github.com/hpcimb/hpcimb/internal/pipeline"
)

func exportCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "export [DB]",
		Short:   "Write the values for other tools",
		Long:    "Write one row of exclusive values for each worker, calling context and activity.",
		Example: "  hpcimb export app.hpcimb --format csv -o app.csv",
		Args:    cobra.MaximumNArgs(1),
	}
	addChoice(cmd, "format", "what to write", "csv")
	output := cmd.Flags().StringP("output", "o", "", "the `file` to write (default standard output)")
	helpers := cmd.Flags().Bool("helpers", false, "add the threads that are no workers, as one more thread of each rank")
	flags := addMergeFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		return flags.withResult(cmd, args, func(_ string, result *pipeline.Result) error {
			data, err := result.Data()
			if err != nil {
				return err
			}
			return writeOutput(*output, func(w io.Writer) error { return export.CSV(w, data, *helpers) })
		})
	}
	return cmd
}
