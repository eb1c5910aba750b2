package main

import (
	"runtime"
	"slices"
	"strconv"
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
	both := func(before []string, command ...string) []variant {
		plain := b.measured(command...)
		return []variant{{"hpcimb", slices.Concat(before, plain)}, {"hpcimb --counters", slices.Concat(before, plain[:2], []string{"--counters"}, plain[2:])}}
	}
	err = b.compare("Time taken from a busy thread, all on one core, in %", b.rounds, printed, both([]string{"taskset", "-c", strconv.Itoa(runtime.NumCPU() - 1)}, busy)...)
	for _, threads := range []string{"1", "256"} {
		if err == nil {
			err = b.compare("CPU used with "+threads+" blocked, in % of one core", min(b.rounds, 5), printed, both(nil, blocked, threads)...)
		}
	}
	return err
}
