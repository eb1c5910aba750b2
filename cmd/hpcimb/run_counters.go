package main

import (
	"os/exec"

	"github.com/spf13/cobra"

	"github.com/hpcimb/hpcimb/internal/cli/usage"
	"github.com/hpcimb/hpcimb/sampler"
)

func addCountersFlag(cmd *cobra.Command, options *sampler.Options) {
	cmd.Flags().Var((*duration)(&options.Counters), "counters",
		"also record memory, CPU use, I/O, load, energy and where threads run, at this interval to begin with")
	cmd.Flags().Lookup("counters").NoOptDefVal = sampler.UsualCounterInterval.String()
}

// checkCountersFlag catches an interval after a space, which would pass for the program.
func checkCountersFlag(cmd *cobra.Command, options sampler.Options, command []string) error {
	if !cmd.Flags().Changed("counters") {
		return nil
	}
	if options.Counters == 0 {
		return usage.Errorf("--counters is 0; give an interval from 10ms to 1h, or leave the flag out")
	}
	if _, err := exec.LookPath(command[0]); err != nil && new(duration).Set(command[0]) == nil {
		return usage.Errorf("%s is no program; join an interval to its flag, as in --counters=%[1]s", command[0])
	}
	return nil
}
