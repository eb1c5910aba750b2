package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/hpcimb/hpcimb/internal/cli/output"
	"github.com/hpcimb/hpcimb/internal/demo"
	"github.com/hpcimb/hpcimb/internal/figures"
	"github.com/hpcimb/hpcimb/internal/pipeline"
	"github.com/hpcimb/hpcimb/internal/report"
	"github.com/hpcimb/hpcimb/internal/store/db"
)

func demoCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "demo",
		Short:   "Build, measure and explain a small example",
		Long:    "Build a small threaded program with uneven work, measure it, print the verdict and plot it.",
		Example: "  hpcimb demo\n  hpcimb demo -o first-try",
		Args:    cobra.NoArgs,
	}
	folder := cmd.Flags().StringP("output", "o", "", "a new or empty `folder` for the example and its results "+
		"(default hpcimb-demo, or a temporary one if the current folder is read-only)")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if *folder == "" {
			*folder = demo.Place(output.FreeName("hpcimb-demo", ""))
		}
		measurement, err := demo.Measure(cmd.Context(), *folder, os.Stderr)
		if err != nil {
			return err
		}
		result, err := pipeline.Merge(cmd.Context(), []string{measurement}, pipeline.Defaults())
		if err != nil {
			return err
		}
		defer result.Close()
		database := filepath.Join(*folder, "galaxy"+db.Suffix)
		if err := result.Save(cmd.Context(), database, false); err != nil {
			return err
		}
		return explainDemo(cmd.Context(), result, *folder, database)
	}
	return cmd
}

func explainDemo(ctx context.Context, result *pipeline.Result, folder, database string) error {
	verdict, err := result.Report()
	if err != nil {
		return err
	}
	fmt.Fprintln(os.Stderr)
	if err := report.Text(os.Stdout, verdict, textOptions(os.Stdout, database)); err != nil {
		return err
	}
	fmt.Fprintln(os.Stderr)
	return figures.Order{Format: "png", Say: say}.WriteFolder(ctx, result, folder)
}
