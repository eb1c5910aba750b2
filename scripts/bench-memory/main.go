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
	"regexp"
	"strconv"
	"time"

	"github.com/hpcimb/hpcimb/scripts/internal/rounds"
)

type bench struct {
	rounds.Bench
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

func (b *bench) run(chosen []string) error {
	parts := map[string]func() error{"allocation": b.allocation, "lammps": b.lammps}
	if len(chosen) == 0 {
		chosen = []string{"allocation", "lammps"}
	}
	return b.Run(parts, chosen)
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
	_, err := rounds.Output("cc", "-O2", "-g", "scripts/bench-memory/testdata/churn.c", "-o", b.Path("churn"))
	if err != nil {
		return err
	}
	many, few := []string{b.Path("churn"), "30000000"}, []string{b.Path("churn"), "200000"}
	return rounds.Compare(b.Folder(), "One malloc and one free, in ns", b.rounds, nanoseconds,
		rounds.Variant{Name: "unprofiled", Command: many},
		rounds.Variant{Name: "hpcimb --memory", Command: b.Measured(many, "--memory")},
		rounds.Variant{Name: "hpcimb --memory-period 1", Command: b.Measured(few, "--memory-period=1")},
		rounds.Variant{Name: "heaptrack", Command: append([]string{"heaptrack", "-o", b.Path("heaptrack")}, few...)})
}

func (b *bench) lammps() error {
	for _, steps := range []int{0, 400} { // it allocates mostly while it starts
		err := rounds.Compare(b.Folder(), fmt.Sprintf("%d steps of LAMMPS on 2 ranks from launch to exit, in s", steps),
			b.rounds, rounds.Elapsed,
			rounds.Variant{Name: "unprofiled", Command: rounds.LAMMPS(steps)},
			rounds.Variant{Name: "hpcimb --memory", Command: b.Measured(rounds.LAMMPS(steps), "--memory")})
		if err != nil {
			return err
		}
	}
	return nil
}
