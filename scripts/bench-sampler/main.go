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
	"path/filepath"
	"slices"
	"time"

	"github.com/hpcimb/hpcimb/scripts/internal/rounds"
)

type bench struct {
	work, hpcimb string
	rounds       int
	lammpsTime   time.Duration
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
	if _, err := rounds.Output("go", "build", "-o", b.hpcimb, "./cmd/hpcimb"); err != nil {
		return err
	}
	if _, err := rounds.Output(b.measured("true")...); err != nil { // fills the agent's cache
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

func (b *bench) folder() string { return filepath.Join(b.work, "measurement") }

func (b *bench) measured(command ...string) []string {
	return slices.Concat([]string{b.hpcimb, "run", "--quiet", "-o", b.folder(), "--"}, command)
}

func (b *bench) compile(name string, flags ...string) (string, error) {
	program := filepath.Join(b.work, name)
	_, err := rounds.Output(slices.Concat([]string{"cc", "-O2", "-g", "scripts/bench-sampler/testdata/" + name + ".c", "-o", program}, flags)...)
	return program, err
}
