// Command bench-memory measures what `hpcimb run --memory` costs, beside heaptrack.
// Run it from the top of the checkout, on an idle machine:
//
//	go run ./scripts/bench-memory [-rounds N] [allocation lammps]
//
// It needs the Debian packages heaptrack, lammps and openmpi-bin.
package main

import (
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"time"

	"github.com/hpcimb/hpcimb/scripts/internal/rounds"
)

type bench struct {
	work   string
	rounds int
}

func main() {
	log.SetFlags(0)
	b := &bench{}
	flag.IntVar(&b.rounds, "rounds", 7, "interleaved runs of each variant")
	flag.Parse()
	if err := b.run(flag.Args()); err != nil {
		log.Fatal(err)
	}
}

func (b *bench) run(chosen []string) (err error) {
	parts := map[string]func() error{"allocation": b.allocation, "lammps": b.lammps}
	if len(chosen) == 0 {
		chosen = []string{"allocation", "lammps"}
	}
	if b.work, err = os.MkdirTemp("", "bench-memory-"); err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(b.work) }()
	for _, command := range [][]string{
		{"go", "build", "-o", b.path("hpcimb"), "./cmd/hpcimb"},
		{"cc", "-O2", "-g", "scripts/bench-memory/testdata/churn.c", "-o", b.path("churn")},
		b.measured("--memory", "true"), // fills the agent's cache
	} {
		if _, err := rounds.Output(command...); err != nil {
			return err
		}
	}
	for _, name := range chosen {
		if parts[name] == nil {
			return fmt.Errorf("there is no part %q; see `go doc ./scripts/bench-memory`", name)
		}
		if err := parts[name](); err != nil {
			return err
		}
	}
	return nil
}

func (b *bench) path(name string) string { return filepath.Join(b.work, name) }

func (b *bench) measured(option string, command ...string) []string {
	return slices.Concat([]string{b.path("hpcimb"), "run", "--quiet", "-o", b.path("measurement"), option, "--"}, command)
}

func nanoseconds(output string, _ time.Duration) (float64, error) {
	match := regexp.MustCompile(`(?m)^ns: (\S+)`).FindStringSubmatch(output)
	if match == nil {
		return 0, errors.New("the program printed no time")
	}
	return strconv.ParseFloat(match[1], 64)
}

// allocation gives those that record every block fewer of them, to take about as long.
func (b *bench) allocation() error {
	many, few := []string{b.path("churn"), "30000000"}, []string{b.path("churn"), "200000"}
	return rounds.Compare(b.path("measurement"), "One malloc and one free, in ns", b.rounds, nanoseconds,
		rounds.Variant{Name: "unprofiled", Command: many},
		rounds.Variant{Name: "hpcimb --memory", Command: b.measured("--memory", many...)},
		rounds.Variant{Name: "hpcimb --memory-period 1", Command: b.measured("--memory-period=1", few...)},
		rounds.Variant{Name: "heaptrack", Command: append([]string{"heaptrack", "-o", b.path("heaptrack")}, few...)})
}

func (b *bench) lammps() error {
	seconds := func(_ string, elapsed time.Duration) (float64, error) { return elapsed.Seconds(), nil }
	for _, steps := range []int{0, 400} { // it allocates mostly while it starts
		err := rounds.Compare(b.path("measurement"), fmt.Sprintf("%d steps of LAMMPS on 2 ranks from launch to exit, in s", steps), b.rounds, seconds,
			rounds.Variant{Name: "unprofiled", Command: rounds.LAMMPS(steps)},
			rounds.Variant{Name: "hpcimb --memory", Command: b.measured("--memory", rounds.LAMMPS(steps)...)})
		if err != nil {
			return err
		}
	}
	return nil
}
