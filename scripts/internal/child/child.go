//go:build linux

// Package child measures the commands that the benchmarks run.
package child

import (
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"time"
)

// Cost is what a process used.
type Cost struct {
	Wall, CPU float64 // in seconds
	// Memory is the peak resident size in MiB. The kernel starts it at the peak of the
	// parent, which must therefore stay small.
	Memory float64
}

// Run runs a command that must succeed.
func Run(command *exec.Cmd) (Cost, error) {
	start := time.Now()
	if err := command.Run(); err != nil {
		return Cost{}, fmt.Errorf("%s: %w", strings.Join(command.Args, " "), err)
	}
	state := command.ProcessState
	return Cost{
		Wall:   time.Since(start).Seconds(),
		CPU:    (state.UserTime() + state.SystemTime()).Seconds(),
		Memory: float64(state.SysUsage().(*syscall.Rusage).Maxrss) / 1024,
	}, nil
}

// Costs are those of at least one run of the same command.
type Costs []Cost

// Median returns the median of each quantity.
func (all Costs) Median() Cost {
	middle := len(all) / 2
	return Cost{
		Wall:   all.sorted(func(c Cost) float64 { return c.Wall })[middle],
		CPU:    all.sorted(func(c Cost) float64 { return c.CPU })[middle],
		Memory: all.sorted(func(c Cost) float64 { return c.Memory })[middle],
	}
}

// WallRange returns the shortest and the longest wall time.
func (all Costs) WallRange() (least, most float64) {
	walls := all.sorted(func(c Cost) float64 { return c.Wall })
	return walls[0], walls[len(walls)-1]
}

func (all Costs) sorted(quantity func(Cost) float64) []float64 {
	values := make([]float64, len(all))
	for i, c := range all {
		values[i] = quantity(c)
	}
	slices.Sort(values)
	return values
}
