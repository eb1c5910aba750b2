package main

import (
	"io"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/hpcimb/hpcimb/internal/annotations"
	"github.com/hpcimb/hpcimb/internal/cli/output"
)

func headerCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "header",
		Short: "Print the header with which a program names regions, values and steps",
		Long: "Print hpcimb.h, for C and C++, or the Fortran module hpcimb. With either, " +
			"a program can name its regions,\n" +
			"record values, mark its steps and pause measurement. There is nothing to link, " +
			"and without `hpcimb run`\n" +
			"the calls do nothing. Without --language, a name such as hpcimb.f90 after -o chooses Fortran.",
		Example: "  hpcimb header -o hpcimb.h\n  hpcimb header --language fortran -o hpcimb.f90",
		Args:    cobra.NoArgs,
	}
	language := addChoice(cmd, "language", "which to print; c also serves C++", "c", "fortran")
	path := addOutput(cmd, "the `file` to write (default standard output)")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		text := annotations.C
		if *language == "fortran" ||
			!cmd.Flags().Changed("language") && strings.HasPrefix(strings.ToLower(filepath.Ext(*path)), ".f") {
			text = annotations.Fortran
		}
		return output.WritePublic(*path, func(w io.Writer) error {
			_, err := io.WriteString(w, text)
			return err
		})
	}
	return cmd
}
