//go:build linux

// Package rusage measures the commands that the benchmarks run.
package rusage

import (
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/hpcimb/hpcimb/metrics"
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
	return Cost{
		Wall:   metrics.Median(all.each(func(c Cost) float64 { return c.Wall })),
		CPU:    metrics.Median(all.each(func(c Cost) float64 { return c.CPU })),
		Memory: metrics.Median(all.each(func(c Cost) float64 { return c.Memory })),
	}
}

// WallRange returns the shortest and the longest wall time.
func (all Costs) WallRange() (least, most float64) {
	walls := all.each(func(c Cost) float64 { return c.Wall })
	return slices.Min(walls), slices.Max(walls)
}

func (all Costs) each(quantity func(Cost) float64) []float64 {
	values := make([]float64, len(all))
	for i, c := range all {
		values[i] = quantity(c)
	}
	return values
}
