// Command bench-accuracy measures how often the analysis is right about simulated
// programs, with traces and with profiles alone:
//
//	go run ./scripts/bench-accuracy [-seeds N] [-seed FIRST] [-sizes 4,64,1024] [-steps long,short]
//	    [-evidence traces,profiles] [-model REGEXP] [-misses | -v | -json]
//
// The figures depend on the flags alone, not on the machine. A run that a test or
// -misses names is repeated by its -model, -sizes, -steps and -seed, with -seeds 1.
package main

import (
	"encoding/json"
	"flag"
	"fmt"
	"io"
	"log"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/hpcimb/hpcimb/blame"
	"github.com/hpcimb/hpcimb/internal/rules"
	"github.com/hpcimb/hpcimb/internal/testkit/simulate"
)

type bench struct {
	out                   io.Writer
	rules                 *rules.Rules
	models                []*simulate.Model
	sizes                 []int
	paces                 []simulate.Pace
	evidence              []simulate.Evidence
	first, seeds          uint64
	misses, verbose, json bool
}

func main() {
	log.SetFlags(0)
	b := &bench{out: os.Stdout}
	flag.Uint64Var(&b.seeds, "seeds", 10, "runs of each model at each size")
	flag.Uint64Var(&b.first, "seed", 1, "the first seed")
	flag.BoolVar(&b.misses, "misses", false, "print a line for each run that misses a target")
	flag.BoolVar(&b.verbose, "v", false, "print a line for each run")
	flag.BoolVar(&b.json, "json", false, "print each run's line and its whole report")
	sizes := flag.String("sizes", "4,64,1024", "numbers of workers: 4, or multiples of 8")
	steps := flag.String("steps", "long,short", "long steps have 10 to 40 samples, short ones less than 1")
	evidence := flag.String("evidence", "traces,profiles", "what the analysis is given")
	model := flag.String("model", ".*", "run only the models whose whole name matches")
	flag.Parse()
	err := b.choose(*model, *sizes, *steps, *evidence)
	if err == nil {
		err = b.run()
	}
	if err != nil {
		log.Fatal(err)
	}
}

func (b *bench) choose(model, sizes, steps, evidence string) error {
	pattern, err := regexp.Compile("^(?:" + model + ")$")
	if err != nil {
		return fmt.Errorf("-model: %w", err)
	}
	var names []string
	for _, m := range simulate.Models() {
		names = append(names, m.Name)
		if pattern.MatchString(m.Name) {
			b.models = append(b.models, m)
		}
	}
	if len(b.models) == 0 {
		return fmt.Errorf("no model matches %q; there are %s", model, strings.Join(names, ", "))
	}
	for text := range strings.SplitSeq(sizes, ",") {
		n, err := strconv.Atoi(text)
		if err != nil || n != 4 && (n < 8 || n%8 != 0) {
			return fmt.Errorf("-sizes has %q; give 4 or multiples of 8", text)
		}
		b.sizes = append(b.sizes, n)
	}
	b.paces, err = either("-steps", steps, "long", "short", simulate.LongSteps)
	if err != nil {
		return err
	}
	b.evidence, err = either("-evidence", evidence, "traces", "profiles", simulate.Traces)
	if err != nil {
		return err
	}
	b.rules, err = rules.New()
	return err
}

// either parses a list of two possible words, of which the first stands for value.
func either[T ~bool](name, list, first, second string, value T) (chosen []T, _ error) {
	for word := range strings.SplitSeq(list, ",") {
		i := slices.Index([]string{first, second}, word)
		if i < 0 {
			return nil, fmt.Errorf("%s has %q; give %s, %s or both", name, word, first, second)
		}
		chosen = append(chosen, []T{value, !value}[i])
	}
	return chosen, nil
}

func (b *bench) run() error {
	for _, pace := range b.paces {
		results := results{}
		for _, model := range b.models {
			for _, size := range b.sizes {
				for i := range b.seeds {
					if err := b.try(simulate.Trial(model, size, pace, b.first+i), pace, results); err != nil {
						return err
					}
				}
			}
		}
		if err := b.print(pace, results); err != nil {
			return err
		}
	}
	return nil
}

func (b *bench) try(setup simulate.Setup, pace simulate.Pace, results results) error {
	run := setup.Run()
	for _, evidence := range b.evidence {
		report, err := run.Analyse(evidence, blame.Options{Rules: b.rules})
		if err != nil {
			return fmt.Errorf("%v: %w", setup, err)
		}
		score := run.Score(report)
		results.add(setup, evidence, score)
		if b.verbose || b.json || b.misses && missed(score, pace) {
			fmt.Fprintf(b.out, "%v: %s\n", evidence, score.Summary)
		}
		if b.json {
			encoder := json.NewEncoder(b.out)
			encoder.SetIndent("", "  ")
			if err := encoder.Encode(report); err != nil {
				return fmt.Errorf("%v: %w", setup, err)
			}
		}
	}
	return nil
}

func missed(s simulate.Score, pace simulate.Pace) bool {
	switch {
	case s.Balanced:
		return s.Outcome != simulate.None
	case pace == simulate.ShortSteps:
		return s.Outcome != simulate.Right && s.Outcome != simulate.Unresolved
	}
	return s.Outcome != simulate.Right || !s.Close() || !s.Covered
}
