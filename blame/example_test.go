package blame_test

import (
	"context"
	"fmt"
	"log"
	"strings"
	"time"

	"github.com/hpcimb/hpcimb/blame"
	"github.com/hpcimb/hpcimb/cct"
	"github.com/hpcimb/hpcimb/merge"
	"github.com/hpcimb/hpcimb/sampler"
	"github.com/hpcimb/hpcimb/structure"
)

// printFindings merges ranks and prints what makes them wait. Only addresses need a symbolizer.
func printFindings[S merge.Source](ranks []S, symbolizer merge.Symbolizer) error {
	rules, err := blame.NewRules()
	if err != nil {
		return err
	}
	options := merge.Options{Classifier: rules, Symbolizer: symbolizer, Threshold: merge.DefaultThreshold}
	data, err := merge.Merge(context.Background(), ranks, options)
	if err != nil {
		return err
	}
	defer data.Close()
	report, err := blame.Analyse(context.Background(), data, blame.Options{Rules: rules})
	if err != nil {
		return err
	}
	for _, f := range report.Findings {
		fmt.Printf("%s wastes %.1f s; late: %s\n", strings.Join(f.Path, " > "), f.WasteSeconds, f.Late)
	}
	return nil
}

// profile describes a rank whose main calls solve and then waits in a barrier.
func profile(rank int, solving, waiting time.Duration) *cct.Profile {
	const period = time.Millisecond
	p := &cct.Profile{Rank: rank, Period: period, Metrics: cct.BaseMetrics(), Nodes: []cct.Node{{}}, Fixed: true}
	call := func(caller cct.ContextID, name string) cct.ContextID {
		p.Nodes = append(p.Nodes,
			cct.Node{Parent: caller, Module: cct.Named, Address: cct.Address{Value: uint64(len(p.Frames))}})
		p.Frames = append(p.Frames, cct.Frame{Kind: cct.Function, Name: name})
		return cct.ContextID(len(p.Nodes) - 1)
	}
	main := call(0, "main")
	thread := cct.Thread{Main: true, End: cct.Time(solving + waiting),
		Nodes: []cct.ContextID{call(main, "solve"), call(main, "MPI_Barrier")}}
	for _, d := range []time.Duration{solving, waiting} {
		thread.Costs = append(thread.Costs, int64(d), int64(d), int64(d/period)) // wall, CPU, samples
	}
	p.Threads = []cct.Thread{thread}
	return p
}

// Profiles from anywhere can be merged and analysed.
func Example() {
	ranks := []*cct.Profile{
		profile(0, 4*time.Second, 6*time.Second),
		profile(1, 10*time.Second, 0),
		profile(2, 4*time.Second, 6*time.Second),
	}
	if err := printFindings(ranks, nil); err != nil {
		log.Fatal(err)
	}
	// Output: main > solve wastes 4.0 s; late: rank 1
}

// The ranks that `hpcimb run` measured hold addresses, which are named from the binaries.
func Example_measurement() {
	measurement, err := sampler.Open("app.measurement")
	if err != nil {
		log.Fatal(err)
	}
	resolver := structure.NewResolver(structure.Options{})
	defer resolver.Close()
	if err := printFindings(measurement.Ranks, resolver); err != nil {
		log.Print(err)
	}
}
