package main

import (
	"context"
	"errors"
	"os"
	"runtime/debug"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/hpcimb/hpcimb/cmd/hpcimb/internal/mpimerge"
	"github.com/hpcimb/hpcimb/internal/cli/usage"
	"github.com/hpcimb/hpcimb/internal/launcher"
	"github.com/hpcimb/hpcimb/internal/pipeline"
	"github.com/hpcimb/hpcimb/merge"
)

// forwarding is the time that a launcher gets to pass on our last words, which an abort may drop.
const forwarding = 200 * time.Millisecond

// amongRanks reports whether a launcher may have started others beside this process.
func amongRanks() bool {
	l, launched := launcher.Find()
	return launched && (l.Rank > 0 || l.Size > 1 || l.Size == 0 && mpimerge.Built)
}

func (m *merging) acrossRanks(ctx context.Context, inputs []string) error {
	if !mpimerge.Built {
		return refuseRanks("this hpcimb was built without MPI, so all its ranks would write the same file; " +
			"build it with `CC=mpicc go build -tags mpi ./cmd/hpcimb`, " +
			"or give each rank its own --shard I/N and merge those")
	}
	return together(ctx, func(ctx context.Context, world *mpimerge.World) error {
		across := func(ctx context.Context, inputs []string, o pipeline.Options) (*pipeline.Result, error) {
			return pipeline.MergeAcross(ctx, world, inputs, o)
		}
		if world.Rank() == 0 {
			return m.writeDatabase(ctx, inputs, across)
		}
		o, err := m.flags.options()
		if err == nil && len(inputs) == 0 {
			inputs = make([]string, 1)
			inputs[0], err = pipeline.Newest(false)
		}
		if err != nil {
			return err
		}
		o.Progress = nil
		defer debug.FreeOSMemory() // rank 0 may be on this host, with most of its work to come
		_, err = across(ctx, inputs, o)
		return err
	})
}

// refuseRanks fails on every rank. The others are slower about it, lest their end
// make the launcher kill rank 0 before it has spoken; and one that finds itself
// still alive may be the only one that was called.
func refuseRanks(why string) error {
	if l, _ := launcher.Find(); l.Rank > 0 {
		time.Sleep(5 * forwarding)
	}
	return errors.New(why + "; if only one rank merges, add --no-mpi")
}

// together runs work on all ranks. If any fails, it says why and ends the job.
func together(ctx context.Context, work func(context.Context, *mpimerge.World) error) error {
	world, err := mpimerge.Start()
	if err != nil {
		return err
	}
	if l, _ := launcher.Find(); world.Size() == 1 && (l.Rank > 0 || l.Size > 1) {
		return errors.Join(refuseRanks(
			"MPI sees no other rank, so the launcher is not that of the MPI that hpcimb was built with; "+
				"use its own mpirun or the right `srun --mpi`, or give each rank its own --shard I/N"), world.Close())
	}
	ctx, stop := interruptible(ctx)
	defer stop()
	if err := merge.Together(ctx, world, func(ctx context.Context) error { return work(ctx, world) }); err != nil {
		status := statusOf(err)
		sayError(err)
		time.Sleep(forwarding)
		world.Abort(status)
		return statusError{status, nil} // some libraries leave it to the launcher to end us
	}
	return world.Close()
}

// refuseTogether makes a bad flag a failure of the job. A folder may be absent on
// one host only, and the other ranks would wait for ever for that one to join.
func refuseTogether(cmd *cobra.Command, err error) error {
	apart := slices.ContainsFunc(os.Args, func(arg string) bool { // the flags are only partly read
		return strings.HasPrefix(arg, "--shard") || strings.HasPrefix(arg, "--no-mpi")
	})
	if !mpimerge.Built || apart || !amongRanks() {
		return err
	}
	return together(cmd.Context(), func(context.Context, *mpimerge.World) error { return usage.Errorf("%w", err) })
}
