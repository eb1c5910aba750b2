package main

import (
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/hpcimb/hpcimb/cmd/hpcimb/internal/manpage"
	"github.com/hpcimb/hpcimb/internal/cli/usage"
	"github.com/hpcimb/hpcimb/internal/textfmt"
)

func manCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "man",
		Short: "Write the manual pages",
		Long: "Write a manual page for each command, as hpcimb.1, hpcimb-run.1 and so on, " +
			"in place of any older ones.\n" +
			"For an hpcimb in PREFIX/bin they go to PREFIX/share/man/man1, " +
			"where man looks if PREFIX/bin is on the PATH.",
		Example: "  hpcimb man\n  hpcimb man -o ~/.local/share/man/man1",
		Args:    cobra.NoArgs,
	}
	path := addOutput(cmd, "the `folder` for the pages (default PREFIX/share/man/man1)")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if *path == "" {
			self, err := os.Executable()
			if err != nil || filepath.Base(filepath.Dir(self)) != "bin" {
				return usage.Errorf("this hpcimb is in no folder called bin; name a folder for the pages with -o, " +
					"such as ~/.local/share/man/man1")
			}
			*path = filepath.Join(self, "..", "..", "share", "man", "man1")
		}
		if err := manpage.WriteAll(cmd.Root(), *path); err != nil {
			return err
		}
		say("wrote the pages to %s; next: man hpcimb", textfmt.Word(*path))
		return nil
	}
	return cmd
}
