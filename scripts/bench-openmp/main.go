//go:build linux

// Command bench-openmp measures what `hpcimb run --trace` costs, and holds the
// predictions of `hpcimb loops` and `hpcimb tasks` against real runs. Run it from the top
// of the checkout, on an idle machine with two cores or more:
//
//	go run ./scripts/bench-openmp [-rounds N] [-compilers gcc,clang] [-hpcimb FILE] [overhead examples replay]
//
// It needs gcc with libgomp, and clang with libomp. The part "replay" runs only if named.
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

	"gonum.org/v1/gonum/stat"

	"github.com/hpcimb/hpcimb/scripts/internal/child"
)

type bench struct {
	work, hpcimb string
	compilers    []string
	rounds       int
}

func main() {
	log.SetFlags(0)
	b := &bench{}
	flag.IntVar(&b.rounds, "rounds", 7, "interleaved runs of each kernel; the examples run half as often")
	compilers := flag.String("compilers", "gcc,clang", "the C compilers; the examples use the first")
	flag.StringVar(&b.hpcimb, "hpcimb", "", "the binary to measure, instead of building the checkout")
	flag.Parse()
	b.compilers = strings.Split(*compilers, ",")
	if b.rounds < 2 {
		log.Fatal("-rounds must be at least 2")
	}
	if err := b.run(flag.Args()); err != nil {
		log.Fatal(err)
	}
}

func (b *bench) run(chosen []string) (err error) {
	parts := map[string]func() error{"overhead": b.overhead, "examples": b.examples, "replay": b.replay}
	if len(chosen) == 0 {
		chosen = []string{"overhead", "examples"}
	}
	for _, name := range chosen {
		if parts[name] == nil {
			return fmt.Errorf("there is no part %q; see `go doc ./scripts/bench-openmp`", name)
		}
	}
	if b.work, err = os.MkdirTemp("", "bench-openmp-"); err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(b.work) }()
	if b.hpcimb == "" {
		b.hpcimb = filepath.Join(b.work, "hpcimb")
		if _, err := output("go", "build", "-o", b.hpcimb, "./cmd/hpcimb"); err != nil {
			return err
		}
	}
	for _, name := range chosen {
		if err := parts[name](); err != nil {
			return err
		}
	}
	return nil
}

func output(command ...string) (string, error) {
	var out, complaints strings.Builder
	cmd := exec.Command(command[0], command[1:]...)
	cmd.Stdout, cmd.Stderr = &out, &complaints
	if _, err := child.Run(cmd); err != nil {
		return "", fmt.Errorf("%w\n%s", err, &complaints)
	}
	return out.String(), nil
}

func (b *bench) compile(compiler, source string) (string, error) {
	program := filepath.Join(b.work, strings.TrimSuffix(filepath.Base(source), ".c"))
	_, err := output(compiler, "-O2", "-g", "-fopenmp", source, "-o", program, "-lm")
	return program, err
}

func (b *bench) folder() string { return filepath.Join(b.work, "measurement") }

// measured returns the command under `hpcimb run` with the flags.
func (b *bench) measured(command []string, flags ...string) []string {
	return slices.Concat([]string{b.hpcimb, "run", "--quiet", "-o", b.folder()}, flags, []string{"--"}, command)
}

// seconds runs a command on so many threads, and returns the first number that it prints.
// The programs time their own kernels, so that starting and ending do not count. The threads
// are bound, since the kernel may otherwise leave two on one core for much of a short run.
func (b *bench) seconds(threads int, command []string, settings ...string) (float64, error) {
	if err := os.RemoveAll(b.folder()); err != nil {
		return 0, err
	}
	out, err := output(slices.Concat([]string{"env", "OMP_PROC_BIND=true", "OMP_NUM_THREADS=" + strconv.Itoa(threads)}, settings, command)...)
	if err != nil {
		return 0, err
	}
	first, _, _ := strings.Cut(strings.TrimSpace(out), " ")
	return strconv.ParseFloat(first, 64)
}

// series holds one figure for each round.
type series []float64

func (s series) quantile(p float64) float64 {
	return stat.Quantile(p, stat.Empirical, slices.Sorted(slices.Values(s)), nil)
}

// spread gives the median and the quartiles.
func (s series) spread(decimals int) string {
	return fmt.Sprintf("%.*f (%.*f to %.*f)", decimals, s.quantile(0.5), decimals, s.quantile(0.25), decimals, s.quantile(0.75))
}
