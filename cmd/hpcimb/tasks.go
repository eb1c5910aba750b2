package main

import (
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"github.com/hpcimb/hpcimb/internal/human"
	"github.com/hpcimb/hpcimb/internal/pipeline"
	"github.com/hpcimb/hpcimb/internal/report"
	"github.com/hpcimb/hpcimb/internal/tasks"
	"github.com/hpcimb/hpcimb/metrics"
)

// taskReporter holds the flags of `tasks`.
type taskReporter struct {
	format    *string
	rank, top int
	whatIf    *replayFlags
	merge     *mergeFlags
}

func tasksCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "tasks [DB]",
		Short: "Say whether the program or the scheduler starves OpenMP tasks' workers",
		Long: "Analyse the OpenMP tasks of a run that was measured with `hpcimb run --trace tasks`: work, span\n" +
			"and scheduler delay, the critical path, the tasks' sizes, and who stole what from whom.",
		Example: "  hpcimb run --trace tasks -- ./solver\n  hpcimb tasks\n  hpcimb tasks solver.hpcimb --format dot | dot -Tsvg > tasks.svg",
		Args:    cobra.MaximumNArgs(1),
	}
	t := &taskReporter{format: addChoice(cmd, "format", "how to write it", "text", "json", "markdown", "csv", "dot"), merge: addMergeFlags(cmd)}
	cmd.Flags().IntVar(&t.rank, "rank", 0, "analyse rank `N` alone (default: sum all, and describe the slowest)")
	cmd.Flags().IntVar(&t.top, "top", 8, "show `N` rows of each table")
	t.whatIf = addReplayFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if err := t.whatIf.check(); err != nil {
			return err
		}
		if t.top < 1 {
			return usageErrorf("--top is %d; it must be at least 1", t.top)
		}
		return t.merge.withResult(cmd, args, func(input string, r *pipeline.Result) error { return t.run(cmd, input, r) })
	}
	return cmd
}

func (t *taskReporter) run(cmd *cobra.Command, input string, result *pipeline.Result) error {
	data, err := result.Data()
	if err != nil {
		return err
	}
	ranks, err := t.ranks(cmd, data)
	if err != nil {
		return err
	}
	journalled, ok := data.(metrics.Journalled)
	if !ok {
		ranks = nil
	}
	analysis, graph, err := tasks.Analyse(journalled, ranks)
	if err != nil {
		return fmt.Errorf("%s: %w", human.Word(input), err)
	}
	return writeOutput("", func(w io.Writer) error {
		return report.Tasks(w, analysis, t.whatIf.predict(graph), report.Format(*t.format), t.top, textOptions(os.Stdout, input))
	})
}

func (t *taskReporter) ranks(cmd *cobra.Command, data metrics.Data) ([]int, error) {
	var ranks []int
	for _, w := range data.Run().Workers {
		ranks = append(ranks, w.Rank)
	}
	if ranks = slices.Compact(ranks); !cmd.Flags().Changed("rank") {
		return ranks, nil
	}
	if !slices.Contains(ranks, t.rank) {
		return nil, usageErrorf("--rank is %d, but the run has %s", t.rank, human.Numbers("rank", ranks, 0))
	}
	return []int{t.rank}, nil
}
