package main

import (
	"io"

	"github.com/spf13/cobra"

	"github.com/hpcimb/hpcimb/internal/cli/output"
	"github.com/hpcimb/hpcimb/internal/report"
	"github.com/hpcimb/hpcimb/internal/textfmt"
	"github.com/hpcimb/hpcimb/structure"
)

func structCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "struct BINARY",
		Short: "Print the functions, inlined calls and loops of a binary",
		Long: "Print the functions, inlined calls and loops of a program or shared library, with their\n" +
			"lines and address ranges. Merging finds the same by itself for the code that was sampled.",
		Example: "  hpcimb struct ./app --function solve\n  hpcimb struct libsolver.so --format json -o solver.json",
		Args:    cobra.ExactArgs(1),
	}
	out := addDocumentFlags(cmd, "text", "json")
	function := cmd.Flags().String("function", "",
		"only the functions with this `name` or symbol, and their OpenMP regions")
	var options structure.Options
	addStructureFlags(cmd, &options)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if err := spareInputs(cmd, args); err != nil {
			return err
		}
		resolver := structure.NewResolver(options)
		defer resolver.Close()
		description, err := resolver.Describe(args[0], *function)
		if err != nil {
			return err
		}
		write := report.StructureText
		if out.format() == report.AsJSON {
			write = report.StructureJSON
		}
		ctx, stop := interruptible(cmd.Context())
		defer stop()
		err = output.Write(*out.path, func(w io.Writer) error { return write(ctx, w, description) })
		for _, warning := range resolver.Warnings() {
			say("%s", textfmt.Text(warning.Message))
		}
		return err
	}
	return cmd
}
