package main

import (
	"github.com/spf13/cobra"

	"github.com/hpcimb/hpcimb/internal/tasks"
	"github.com/hpcimb/hpcimb/internal/tasks/replay"
)

// replayFlags are those of the what-if of `tasks`.
type replayFlags struct {
	threads []int
	seed    uint64
}

func addReplayFlags(cmd *cobra.Command) *replayFlags {
	f := &replayFlags{}
	cmd.Flags().IntSliceVar(&f.threads, "threads", nil, "predict for teams of these `sizes` (default the recorded one, and some powers of two)")
	cmd.Flags().Uint64Var(&f.seed, "seed", 1, "the `number` that chooses the victims of simulated steals")
	return f
}

func (f *replayFlags) check() error {
	for _, n := range f.threads {
		if n < 1 || n > replay.MaxWorkers {
			return usageErrorf("--threads has %d; give numbers from 1 to %d", n, replay.MaxWorkers)
		}
	}
	return nil
}

func (f *replayFlags) predict(g *tasks.Graph) replay.WhatIf {
	return replay.Predict(g, f.threads, f.seed)
}
