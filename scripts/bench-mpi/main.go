//go:build linux

// Command bench-mpi measures what recording the calls of MPI costs. Run it from the top of the checkout, on an idle
// machine:
//
//	go run ./scripts/bench-mpi [-rounds N] [-seconds N] [-steps N] [-hpcimb FILE] [calls] [size] [lammps]
package main

import (
	"flag"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/hpcimb/hpcimb/cct"
	"github.com/hpcimb/hpcimb/internal/journal/waits"
	"github.com/hpcimb/hpcimb/sampler"
	"github.com/hpcimb/hpcimb/scripts/internal/rounds"
)

type bench struct {
	rounds.Bench
	rounds, seconds, steps int
}

// launchers start one rank, by the suffix of Debian's commands.
var launchers = map[string][]string{
	"openmpi": {"mpirun.openmpi", "--allow-run-as-root", "--mca", "btl", "self", "--mca", "oob_tcp_if_include", "lo",
		"-n", "1"},
	"mpich": {"env", "UCX_TLS=self,sm", "mpirun.mpich", "-n", "1"},
}

func main() {
	log.SetFlags(0)
	b := &bench{}
	flag.IntVar(&b.rounds, "rounds", 15, "how often to run each variant")
	flag.IntVar(&b.seconds, "seconds", 60, "the length of the run of a million calls a second")
	flag.IntVar(&b.steps, "steps", 1000, "of LAMMPS")
	flag.StringVar(&b.Hpcimb, "hpcimb", "", "the binary to measure, instead of building the checkout")
	flag.Parse()
	chosen := flag.Args()
	if len(chosen) == 0 {
		chosen = []string{"calls", "size", "lammps"}
	}
	if err := b.Run(map[string]func() error{"calls": b.calls, "size": b.size, "lammps": b.lammps}, chosen); err != nil {
		log.Fatal(err)
	}
}

// build returns the command that runs testdata/calls.c with one MPI.
func (b *bench) build(name string) ([]string, error) {
	program := b.Path("calls." + name)
	_, err := rounds.Output("mpicc."+name, "-O2", "-g", "scripts/bench-mpi/testdata/calls.c", "-o", program)
	return append(slices.Clone(launchers[name]), program), err
}

// costs runs the program once, and returns the ns of an early call and of a late one.
func (b *bench) costs(command []string) (early, late float64, err error) {
	if err := os.RemoveAll(b.Folder()); err != nil {
		return 0, 0, err
	}
	output, err := rounds.Output(command...)
	if err == nil {
		_, err = fmt.Sscan(output, &early, &late)
	}
	return early, late, err
}

func (b *bench) calls() error {
	fmt.Printf("ns a call, in the quickest of %d rounds: whatever shares the core only adds to it\n", b.rounds)
	fmt.Println("| MPI | Alone | Added in a window | Added outside |\n|---|---|---|---|")
	for _, name := range []string{"openmpi", "mpich"} {
		command, err := b.build(name)
		if err != nil {
			return err
		}
		var alone, within, outside []float64
		for range b.rounds {
			_, late, err := b.costs(command)
			if err != nil {
				return err
			}
			recorded, counted, err := b.costs(b.Measured(command))
			if err != nil {
				return err
			}
			alone, within, outside = append(alone, late), append(within, recorded), append(outside, counted)
		}
		base := slices.Min(alone)
		fmt.Printf("| %s | %.1f | %.1f | %.1f |\n", name, base, slices.Min(within)-base, slices.Min(outside)-base)
	}
	return nil
}

func (b *bench) size() error {
	command, err := b.build("openmpi")
	if err != nil {
		return err
	}
	return b.printSizes(fmt.Sprintf("a million calls a second for %d s", b.seconds),
		append(command, strconv.Itoa(b.seconds)))
}

// lammps compares with a run without traces, which is sampled alike but records no calls.
func (b *bench) lammps() error {
	command := rounds.LAMMPS(b.steps)
	if err := b.printSizes(fmt.Sprintf("LAMMPS for %d steps", b.steps), command); err != nil {
		return err
	}
	return rounds.Compare(b.Folder(), "LAMMPS, seconds", b.rounds, rounds.Elapsed,
		rounds.Variant{Name: "alone", Command: command},
		rounds.Variant{Name: "sampled", Command: b.Measured(command, "--no-traces")},
		rounds.Variant{Name: "sampled and recorded", Command: b.Measured(command)})
}

// printSizes measures a command, and describes the file of its first rank.
func (b *bench) printSizes(title string, command []string) error {
	if err := os.RemoveAll(b.Folder()); err != nil {
		return err
	}
	if _, err := rounds.Output(b.Measured(command)...); err != nil {
		return err
	}
	file, err := os.Stat(filepath.Join(b.Folder(), "rank-0.samples"))
	if err != nil {
		return err
	}
	measured, err := sampler.Open(b.Folder())
	if err != nil {
		return err
	}
	profile, err := measured.Ranks[0].Load()
	if err != nil {
		return err
	}
	var bytes, windows, recorded int
	var made int64
	for _, thread := range profile.Threads {
		for _, j := range thread.Journals {
			if j.Stream != cct.MPIStream {
				continue
			}
			calls, whole := waits.Decode(j)
			if !whole {
				return fmt.Errorf("%s: the calls are damaged", title)
			}
			bytes, windows = bytes+len(j.Data), windows+len(calls.Windows)
			for _, window := range calls.Windows {
				recorded += len(window.Calls)
			}
			for _, total := range calls.Totals {
				made += total.Calls
			}
		}
	}
	fmt.Printf("%s: a file of %d kB, with %d kB for %d of %d calls in %d windows, or %.1f bytes a call\n",
		title, file.Size()/1000, bytes/1000, recorded, made, windows, float64(bytes)/float64(recorded))
	return nil
}
