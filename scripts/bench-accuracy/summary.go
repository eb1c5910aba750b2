package main

import (
	"cmp"
	"fmt"
	"math"
	"text/tabwriter"

	"github.com/hpcimb/hpcimb/internal/testkit/simulate"
)

// medianTarget is the share of the true waste that the median error may reach.
const medianTarget = 0.02

// summarise prints a line for each batch and kind of evidence.
func (b *bench) summarise(batches []*batch) error {
	w := tabwriter.NewWriter(b.out, 0, 0, 2, ' ', 0)
	fmt.Fprintf(w, "\nSummary. The target: every error within %.0f%%, their median within %.0f%%, every cause right, "+
		"and no finding in a balanced run\n", 100*simulate.Tolerance, 100*medianTarget)
	fmt.Fprintln(w, "runs\tfrom\ttarget\tmedian\tworst\tclose\tright\tcovered\tbalanced, no finding\tthe worst run")
	for _, runs := range batches {
		for _, evidence := range b.evidence {
			uneven := cmp.Or(runs.tallies[row{everything, evidence, false}], &tally{})
			balanced := cmp.Or(runs.tallies[row{everything, evidence, true}], &tally{})
			right, verdict := uneven.Outcomes[simulate.Right], "missed"
			if math.Abs(uneven.Worst) <= simulate.Tolerance && uneven.Median() <= medianTarget &&
				right == uneven.Runs && balanced.WithFinding() == 0 {
				verdict = "met"
			}
			of := func(count int) string { return fmt.Sprintf("%d/%d", count, uneven.Runs) }
			fmt.Fprintf(w, "%v\t%v\t%s\t%.1f%%\t%+.1f%%\t%s\t%s\t%s\t%d/%d\t", runs, evidence, verdict,
				100*uneven.Median(), 100*uneven.Worst, of(uneven.Close), of(right), of(uneven.Covered),
				balanced.Outcomes[simulate.None], balanced.Runs)
			if s := uneven.worst; s.Model != nil {
				fmt.Fprintf(w, "%s, %d workers, seed %d", s.Model.Name, s.Workers, s.Seed)
			}
			fmt.Fprintln(w)
		}
	}
	return w.Flush()
}
