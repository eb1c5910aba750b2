// Command bench-sampler measures what `hpcimb run` costs, beside gperftools and
// perf. Run it from the top of the checkout, on an idle machine:
//
//	go run ./scripts/bench-sampler [-rounds N] [-lammps-time D] [overhead blocked startup regions lammps saving size counters]
//
// It needs the Debian packages google-perftools, linux-perf, lammps and openmpi-bin.
package main

import (
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"gonum.org/v1/gonum/stat"
)

type bench struct {
	work, hpcimb string
	rounds       int
	lammpsTime   time.Duration
}

// variant is one way to run a workload.
type variant struct {
	name    string
	command []string
}

func main() {
	log.SetFlags(0)
	b := &bench{}
	flag.IntVar(&b.rounds, "rounds", 11, "interleaved runs of each variant")
	flag.DurationVar(&b.lammpsTime, "lammps-time", 15*time.Minute, "how long LAMMPS runs for the size of its data")
	flag.Parse()
	if err := b.run(flag.Args()); err != nil {
		log.Fatal(err)
	}
}

func (b *bench) run(chosen []string) (err error) {
	parts := map[string]func() error{"overhead": b.overhead, "blocked": b.blocked, "startup": b.startup,
		"regions": b.regions, "lammps": b.lammps, "saving": b.saving, "size": b.size, "counters": b.counters}
	if len(chosen) == 0 {
		chosen = []string{"overhead", "blocked", "startup", "regions", "lammps", "saving", "size", "counters"}
	}
	if b.work, err = os.MkdirTemp("", "bench-sampler-"); err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(b.work) }()
	b.hpcimb = filepath.Join(b.work, "hpcimb")
	if _, err := output("go", "build", "-o", b.hpcimb, "./cmd/hpcimb"); err != nil {
		return err
	}
	if _, err := output(b.measured("true")...); err != nil { // fills the agent's cache
		return err
	}
	for _, name := range chosen {
		part := parts[name]
		if part == nil {
			return fmt.Errorf("there is no part %q; see `go doc ./scripts/bench-sampler`", name)
		}
		if err := part(); err != nil {
			return err
		}
	}
	return nil
}

func output(command ...string) (string, error) {
	cmd := exec.Command(command[0], command[1:]...)
	var errors strings.Builder
	cmd.Stderr = &errors
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("%s: %w\n%s", strings.Join(command, " "), err, &errors)
	}
	return string(out), nil
}

func (b *bench) folder() string { return filepath.Join(b.work, "measurement") }

func (b *bench) measured(command ...string) []string {
	return slices.Concat([]string{b.hpcimb, "run", "--quiet", "-o", b.folder(), "--"}, command)
}

func (b *bench) compile(name string, flags ...string) (string, error) {
	program := filepath.Join(b.work, name)
	_, err := output(slices.Concat([]string{"cc", "-O2", "-g", "scripts/bench-sampler/testdata/" + name + ".c", "-o", program}, flags)...)
	return program, err
}

// A reading takes a figure from one run.
type reading func(output string, elapsed time.Duration) (float64, error)

func printed(output string, _ time.Duration) (float64, error) {
	return strconv.ParseFloat(strings.TrimSpace(output), 64)
}

// compare runs the variants in turn, again and again. It prints each one's median
// and quartiles, and the same of its difference from the first within a round.
func (b *bench) compare(title string, rounds int, read reading, variants ...variant) error {
	values := make([][]float64, len(variants))
	for range rounds {
		for i, v := range variants {
			if err := os.RemoveAll(b.folder()); err != nil {
				return err
			}
			start := time.Now()
			out, err := output(v.command...)
			if err != nil {
				return err
			}
			value, err := read(out, time.Since(start))
			if err != nil {
				return fmt.Errorf("%s: %w", v.name, err)
			}
			values[i] = append(values[i], value)
		}
	}
	fmt.Printf("%s; median (quartiles) of %d rounds\n", title, rounds)
	for i, v := range variants {
		fmt.Printf("  %-30s %s", v.name, spread(values[i]))
		if i > 0 {
			added := slices.Clone(values[i])
			for round := range added {
				added[round] -= values[0][round]
			}
			fmt.Printf("   added: %s", spread(added))
		}
		fmt.Println()
	}
	return nil
}

func spread(values []float64) string {
	sorted := slices.Sorted(slices.Values(values))
	at := func(p float64) float64 { return stat.Quantile(p, stat.Empirical, sorted, nil) }
	return fmt.Sprintf("%9.3f (%.3f to %.3f)", at(0.5), at(0.25), at(0.75))
}
