//go:build linux

package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime"
	"runtime/pprof"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/hpcimb/hpcimb/cct"
	"github.com/hpcimb/hpcimb/internal/rules"
	"github.com/hpcimb/hpcimb/merge"
	"github.com/hpcimb/hpcimb/sampler"
	"github.com/hpcimb/hpcimb/structure"
)

// child does the work of one run.
func (b *bench) child(work string) (err error) {
	if b.profile != "" {
		file, err := os.Create(b.profile)
		if err != nil {
			return err
		}
		defer file.Close()
		if err := pprof.StartCPUProfile(file); err != nil {
			return err
		}
		defer pprof.StopCPUProfile()
	}
	resolver := structure.NewResolver(structure.Options{CacheDir: b.cache})
	switch work {
	case "resolve":
		err = b.resolve(resolver)
	case "merge":
		err = b.merge(resolver)
	case "merge-bare":
		err = b.merge(bare{})
	default:
		err = fmt.Errorf("there is no work %q; see -help", work)
	}
	return errors.Join(err, resolver.Close())
}

// resolve prints the frames of each address. Like a merge, it uses every processor.
func (b *bench) resolve(resolver *structure.Resolver) error {
	input, err := io.ReadAll(os.Stdin)
	if err != nil {
		return err
	}
	words := strings.Fields(string(input))
	locations := make([]*cct.Location, len(words))
	var group errgroup.Group
	for jobs, job := runtime.GOMAXPROCS(0), 0; job < jobs; job++ {
		group.Go(func() error {
			for i := job; i < len(words); i += jobs {
				value, err := strconv.ParseUint(words[i], 0, 64)
				if err != nil {
					return err
				}
				locations[i] = resolver.Resolve(cct.Module{Path: b.binary}, cct.Address{Value: value})
			}
			return nil
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	if !slices.ContainsFunc(locations, func(l *cct.Location) bool { return l.Position.Line != 0 }) {
		return fmt.Errorf("no line was found in %s; choose a binary with debug data", b.binary)
	}
	out := bufio.NewWriter(os.Stdout)
	for _, l := range locations {
		for _, frame := range l.Frames {
			fmt.Fprintln(out, frame.Name, frame.Call.File, frame.Call.Line)
		}
		fmt.Fprintln(out, l.Position.File, l.Position.Line)
	}
	return out.Flush()
}

func (b *bench) merge(symbolizer merge.Symbolizer) error {
	ruleSet, err := rules.New()
	if err != nil {
		return err
	}
	measurement, err := sampler.Open(b.measurement)
	if err != nil {
		return err
	}
	var sources []merge.Source
	for _, rank := range measurement.Ranks {
		sources = append(sources, rank)
	}
	result, err := merge.Merge(context.Background(), sources,
		merge.Options{Symbolizer: symbolizer, Classifier: ruleSet, Threshold: merge.DefaultThreshold})
	if err != nil {
		return err
	}
	return result.Close()
}

// bare names code by its address, and reads no binary.
type bare struct{}

func (bare) Resolve(m cct.Module, a cct.Address) *cct.Location {
	return &cct.Location{
		Frames: []cct.Frame{{Kind: cct.Function, Name: strconv.FormatUint(a.Value, 16), Module: m.Path}}}
}
