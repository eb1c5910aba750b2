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
	both := func(program string, before ...string) []variant {
		plain := b.measured(program)
		return []variant{{"hpcimb", slices.Concat(before, plain)}, {"hpcimb --counters", slices.Concat(before, plain[:2], []string{"--counters"}, plain[2:])}}
	}
	err = b.compare("Time taken from a busy thread, all on one core, in %", b.rounds, printed, both(busy, "taskset", "-c", strconv.Itoa(runtime.NumCPU()-1))...)
	if err != nil {
		return err
	}
	return b.compare("CPU used with 256 blocked threads, in % of one core", min(b.rounds, 5), printed, both(blocked)...)
}
