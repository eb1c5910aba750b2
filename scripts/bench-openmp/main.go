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
	"log"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/hpcimb/hpcimb/scripts/internal/rounds"
)

type bench struct {
	rounds.Bench
	compilers []string
	rounds    int
}

func main() {
	log.SetFlags(0)
	b := &bench{}
	flag.IntVar(&b.rounds, "rounds", 7, "interleaved runs of each kernel; the examples run half as often")
	compilers := flag.String("compilers", "gcc,clang", "the C compilers; the examples use the first")
	flag.StringVar(&b.Hpcimb, "hpcimb", "", "the binary to measure, instead of building the checkout")
	flag.Parse()
	b.compilers = strings.Split(*compilers, ",")
	if b.rounds < 2 {
		log.Fatal("-rounds must be at least 2")
	}
	if err := b.run(flag.Args()); err != nil {
		log.Fatal(err)
	}
}

func (b *bench) run(chosen []string) error {
	parts := map[string]func() error{"overhead": b.overhead, "examples": b.examples, "replay": b.replay}
	if len(chosen) == 0 {
		chosen = []string{"overhead", "examples"}
	}
	return b.Run(parts, chosen)
}

func (b *bench) compile(compiler, source string) (string, error) {
	program := filepath.Join(b.Work, strings.TrimSuffix(filepath.Base(source), ".c"))
	_, err := rounds.Output(compiler, "-O2", "-g", "-fopenmp", source, "-o", program, "-lm")
	return program, err
}

// seconds runs a command on so many threads, and returns the first number that it prints.
// The programs time their own kernels, so that starting and ending do not count. The threads
// are bound, since the kernel may otherwise leave two on one core for much of a short run.
func (b *bench) seconds(threads int, command []string, settings ...string) (float64, error) {
	if err := os.RemoveAll(b.Folder()); err != nil {
		return 0, err
	}
	out, err := rounds.Output(slices.Concat([]string{"env", "OMP_PROC_BIND=true",
		"OMP_NUM_THREADS=" + strconv.Itoa(threads)}, settings, command)...)
	if err != nil {
		return 0, err
	}
	first, _, _ := strings.Cut(strings.TrimSpace(out), " ")
	return strconv.ParseFloat(first, 64)
}
