package main

import (
	"os"

	"github.com/spf13/cobra"

	"github.com/hpcimb/hpcimb/internal/doctor"
)

func doctorCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "doctor",
		Short: "Check that this machine can be measured on",
		Long: "Try the compiler, the agent's cache, timers, perf events and the MPI launcher, and give a remedy\n" +
			"for each failure. It exits with 1 if measuring would fail. Run it on a compute node.",
		Example: "  hpcimb doctor\n  srun -n 1 hpcimb doctor",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			self, err := os.Executable()
			if err != nil {
				return err
			}
			ctx, stop := interruptible(cmd.Context())
			defer stop()
			if !doctor.Examine(ctx, self, os.Stdout) && ctx.Err() == nil {
				return statusError{status: statusFailure}
			}
			return ctx.Err()
		},
	}
}
