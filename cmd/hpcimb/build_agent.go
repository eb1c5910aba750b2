package main

import (
	"fmt"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/hpcimb/hpcimb/internal/textfmt"
	"github.com/hpcimb/hpcimb/sampler"
)

func buildAgentCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "build-agent",
		Short: "Build the sampling agent ahead of time, for nodes without a compiler",
		Long: "Build every form of the sampling agent into a folder that all users and nodes can read, and list\n" +
			"the files. Without -o that is PREFIX/lib/hpcimb for an hpcimb in PREFIX/bin, where it is found\n" +
			"with no setting. For any other folder, set HPCIMB_AGENTS.\n\n" +
			"A build serves systems with the same or a later glibc, so run this on the oldest. One folder\n" +
			"can hold the builds of several systems and versions. Run it again after each upgrade of hpcimb.",
		Example: "  hpcimb build-agent\n  hpcimb build-agent -o /shared/hpcimb-agents",
		Args:    cobra.NoArgs,
	}
	path := addOutput(cmd, "the shared `folder` (default $HPCIMB_AGENTS, or the one that belongs to this hpcimb)")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		ctx, stop := interruptible(cmd.Context())
		defer stop()
		files, found, err := sampler.InstallAgents(ctx, *path)
		if err != nil {
			return err
		}
		for _, file := range files {
			fmt.Println(file)
		}
		if found {
			say("nodes that see this folder now measure without a compiler; check one with `hpcimb doctor`")
		} else {
			say("next, in your job scripts or module file: export HPCIMB_AGENTS=%s",
				textfmt.Word(filepath.Dir(files[0])))
		}
		return nil
	}
	return cmd
}
