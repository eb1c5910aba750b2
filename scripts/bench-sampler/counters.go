package main

import (
	"runtime"
	"slices"
	"strconv"

	"github.com/hpcimb/hpcimb/scripts/internal/rounds"
)

// counters gives what --counters adds to a measured run.
func (b *bench) counters() error {
	busy, err := b.compile("stolen")
	if err != nil {
		return err
	}
	blocked, err := b.compile("blocked", "-pthread")
	if err != nil {
		return err
	}
	both := func(before []string, command ...string) []rounds.Variant {
		plain := b.measured(command...)
		return []rounds.Variant{{Name: "hpcimb", Command: slices.Concat(before, plain)},
			{Name: "hpcimb --counters", Command: slices.Concat(before, plain[:2], []string{"--counters"}, plain[2:])}}
	}
	err = rounds.Compare(b.Folder(), "Time taken from a busy thread, all on one core, in %", b.rounds, rounds.Printed,
		both([]string{"taskset", "-c", strconv.Itoa(runtime.NumCPU() - 1)}, busy)...)
	for _, threads := range []string{"1", "256"} {
		if err == nil {
			err = rounds.Compare(b.Folder(), "CPU used with "+threads+" blocked, in % of one core", min(b.rounds, 5),
				rounds.Printed, both(nil, blocked, threads)...)
		}
	}
	return err
}
