package main

import (
	"cmp"
	"fmt"
	"io"
	"math"
	"slices"

	"github.com/spf13/cobra"

	"github.com/hpcimb/hpcimb/internal/cli/usage"
	"github.com/hpcimb/hpcimb/internal/journal/tasks"
	"github.com/hpcimb/hpcimb/internal/journal/tasks/replay"
	"github.com/hpcimb/hpcimb/internal/numlist"
	"github.com/hpcimb/hpcimb/internal/pipeline"
	"github.com/hpcimb/hpcimb/internal/report"
	"github.com/hpcimb/hpcimb/internal/textfmt"
	"github.com/hpcimb/hpcimb/metrics"
)

// tasksFlags holds the flags of `tasks`.
type tasksFlags struct {
	out     *documentFlags
	ranks   string
	top     int
	threads []int
	seed    uint64
	merge   *mergeFlags
}

func tasksCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "tasks [INPUT...]",
		Short: "Say whether the program or the scheduler starves OpenMP tasks' workers",
		Long: "Analyse the OpenMP tasks of a run that was measured with `hpcimb run --trace tasks`: work, span\n" +
			"and scheduler delay, the critical path, the tasks' sizes, and who stole what from whom.",
		Example: "  hpcimb run --trace tasks -- ./solver\n  hpcimb tasks\n" +
			"  hpcimb tasks solver.hpcimb --format dot | dot -Tsvg > tasks.svg",
	}
	t := &tasksFlags{out: addDocumentFlags(cmd, append(slices.Clone(tableFormats), "dot")...),
		merge: addMergeFlags(cmd)}
	cmd.Flags().StringVar(&t.ranks, "ranks", "",
		"analyse only this `list` of ranks, as in 3 or 0-3,8; they are summed, and the slowest is described")
	addTop(cmd, &t.top, 8, "show N rows of each table; 0 shows all")
	cmd.Flags().IntSliceVar(&t.threads, "threads", nil,
		"predict for teams of these `sizes` (default the recorded one, and some powers of two)")
	cmd.Flags().Uint64Var(&t.seed, "seed", 1, "the `number` that chooses the victims of simulated steals")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if err := checkTeams(t.threads, replay.MaxWorkers); err != nil {
			return err
		}
		return t.merge.withResult(cmd, args, t.run)
	}
	return cmd
}

func (t *tasksFlags) run(input string, result *pipeline.Result) error {
	data, err := result.Data()
	if err != nil {
		return err
	}
	ranks, err := t.chooseRanks(data)
	if err != nil {
		return err
	}
	journalled, ok := data.(metrics.Journalled)
	if !ok {
		ranks = nil
	}
	analysis, graph, err := tasks.Analyse(journalled, ranks)
	if err != nil {
		return fmt.Errorf("%s: %w", textfmt.Word(input), err)
	}
	t.out.warn(analysis.Warnings)
	return t.out.write(input, func(w io.Writer, o report.Options) error {
		return report.Tasks(w, analysis, replay.Predict(graph, t.threads, t.seed), t.out.format(),
			cmp.Or(t.top, math.MaxInt), o)
	})
}

func (t *tasksFlags) chooseRanks(data metrics.Data) ([]int, error) {
	var all []int
	for _, w := range data.Run().Workers {
		all = append(all, w.Rank)
	}
	all = slices.Compact(all)
	if t.ranks == "" {
		return all, nil
	}
	list, err := numlist.Parse(t.ranks)
	if err != nil {
		return nil, usage.Errorf("--ranks: %w", err)
	}
	chosen := slices.DeleteFunc(slices.Clone(all), func(rank int) bool { return !list.Contains(rank) })
	if len(chosen) == 0 {
		return nil, usage.Errorf("--ranks is %s, but the run has %s", t.ranks, textfmt.Numbers("rank", all, 0))
	}
	return chosen, nil
}
