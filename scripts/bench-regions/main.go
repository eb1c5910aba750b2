//go:build linux

// Command bench-regions measures what a named region costs, with and without
// `hpcimb run`. Run it from the top of the checkout, on an idle machine:
//
//	go run ./scripts/bench-regions [-cc COMPILER] [-hpcimb FILE]
package main

import (
	"flag"
	"fmt"
	"log"
	"strings"

	"github.com/hpcimb/hpcimb/scripts/internal/rounds"
)

func main() {
	log.SetFlags(0)
	compiler := flag.String("cc", "gcc", "the C compiler")
	b := &rounds.Bench{}
	flag.StringVar(&b.Hpcimb, "hpcimb", "", "the binary to measure, instead of building the checkout")
	flag.Parse()
	err := b.Run(map[string]func() error{"cost": func() error { return cost(b, *compiler) }}, []string{"cost"})
	if err != nil {
		log.Fatal(err)
	}
}

func cost(b *rounds.Bench, compiler string) error {
	program := []string{b.Path("cost")}
	var alone, measured []string // the lines of the last two commands
	for _, command := range [][]string{
		{b.Hpcimb, "header", "-o", b.Path("hpcimb.h")},
		{compiler, "-O2", "-g", "-I", b.Work, "scripts/bench-regions/testdata/cost.c", "-o", program[0]},
		program, b.Measured(program),
	} {
		output, err := rounds.Output(command...)
		if err != nil {
			return err
		}
		alone, measured = measured, strings.Split(strings.TrimSpace(output), "\n")
	}
	fmt.Println("| A start and a stop | Unmeasured | Measured |\n|---|---|---|")
	for i, line := range alone {
		setting, without, _ := strings.Cut(line, "\t")
		_, with, _ := strings.Cut(measured[i], "\t")
		fmt.Printf("| %s | %s ns | %s ns |\n", setting, without, with)
	}
	return nil
}
