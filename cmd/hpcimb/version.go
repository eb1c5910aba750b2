package main

import (
	"encoding/json"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/hpcimb/hpcimb/cmd/hpcimb/internal/version"
	"github.com/hpcimb/hpcimb/internal/report"
)

func versionCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "version",
		Short: "Print the version, the commit and the versions of the file formats",
		Long: "Print the version, the commit and how this hpcimb was built, and the versions of the file formats\n" +
			"and the JSON that it writes. It also reads all earlier ones.",
		Example: "  hpcimb version\n  hpcimb version --format json",
		Args:    cobra.NoArgs,
	}
	out := addDocumentFlags(cmd, "text", "json")
	cmd.RunE = func(*cobra.Command, []string) error {
		return out.write("", func(w io.Writer, _ report.Options) error {
			if out.format() == report.AsJSON {
				encoder := json.NewEncoder(w)
				encoder.SetIndent("", "  ")
				return encoder.Encode(version.Current())
			}
			_, err := fmt.Fprint(w, version.Current())
			return err
		})
	}
	return cmd
}
