package main

import (
	"fmt"
	"os/exec"

	"github.com/spf13/cobra"

	"github.com/hpcimb/hpcimb/internal/cli/usage"
	"github.com/hpcimb/hpcimb/internal/system/inherit"
	"github.com/hpcimb/hpcimb/internal/textfmt"
	"github.com/hpcimb/hpcimb/sampler"
)

func linkCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "link [flags] -- COMPILER...",
		Short: "Put the agent into a static program",
		Long: "Run a link command with the agent added, so that `hpcimb run` can measure a static program.\n" +
			"Without `hpcimb run` the agent does nothing. Commands that only compile are run as they are.",
		Example: "  hpcimb link -- cc -static -O2 -g app.c -o app\n  make CC='hpcimb link -- cc' LDFLAGS=-static",
		RunE: func(_ *cobra.Command, command []string) error {
			if len(command) == 0 {
				return usage.Errorf("there is no command to run; write `hpcimb link -- cc -static app.o -o app`")
			}
			words, err := sampler.LinkCommand(command)
			if err != nil {
				return err
			}
			compiler, err := exec.LookPath(words[0])
			if err == nil {
				err = inherit.Exec(compiler, words, inherit.Environ())
			}
			return fmt.Errorf("cannot run %s: %w; check that it works without hpcimb", words[0], textfmt.Cause(err))
		},
	}
	cmd.Flags().SetInterspersed(false)
	return cmd
}
