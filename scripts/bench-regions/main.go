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
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

func main() {
	log.SetFlags(0)
	compiler := flag.String("cc", "gcc", "the C compiler")
	hpcimb := flag.String("hpcimb", "", "the binary to measure, instead of building the checkout")
	flag.Parse()
	if err := run(*compiler, *hpcimb); err != nil {
		log.Fatal(err)
	}
}

func run(compiler, hpcimb string) error {
	work, err := os.MkdirTemp("", "bench-regions-")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(work) }()
	var commands [][]string
	if hpcimb == "" {
		hpcimb = filepath.Join(work, "hpcimb")
		commands = append(commands, []string{"go", "build", "-o", hpcimb, "./cmd/hpcimb"})
	}
	program := filepath.Join(work, "cost")
	commands = append(commands,
		[]string{hpcimb, "header", "-o", filepath.Join(work, "hpcimb.h")},
		[]string{compiler, "-O2", "-g", "-I", work, "scripts/bench-regions/testdata/cost.c", "-o", program},
		[]string{program},
		[]string{hpcimb, "run", "--quiet", "-o", filepath.Join(work, "measurement"), "--", program})
	var alone, measured []string // the lines of the last two
	for _, words := range commands {
		command := exec.Command(words[0], words[1:]...)
		command.Stderr = os.Stderr
		output, err := command.Output()
		if err != nil {
			return fmt.Errorf("%s: %w", strings.Join(words, " "), err)
		}
		alone, measured = measured, strings.Split(strings.TrimSpace(string(output)), "\n")
	}
	fmt.Println("| A start and a stop | Unmeasured | Measured |\n|---|---|---|")
	for i, line := range alone {
		setting, without, _ := strings.Cut(line, "\t")
		_, with, _ := strings.Cut(measured[i], "\t")
		fmt.Printf("| %s | %s ns | %s ns |\n", setting, without, with)
	}
	return nil
}
