package main

import (
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/hpcimb/hpcimb/internal/human"
	"github.com/hpcimb/hpcimb/internal/loops"
	"github.com/hpcimb/hpcimb/internal/pipeline"
	"github.com/hpcimb/hpcimb/internal/report"
)

// loopLister holds the flags of `loops`.
type loopLister struct {
	loops.Options
	format    *string
	top       int
	schedules []string
	merge     *mergeFlags
}

func loopsCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "loops [INPUT...]",
		Short: "Say which iterations of OpenMP loops are slow, and which schedule is better",
		Long: "Describe the OpenMP loops of a run that was measured with --trace loops, worst first: their\n" +
			"waste, their slowest chunks, and their predicted time under other schedules and teams.",
		Example: "  hpcimb run --trace loops -- ./app\n  hpcimb loops\n  hpcimb loops app.hpcimb --threads 16,64 --schedule dynamic,8",
	}
	l := &loopLister{format: addChoice(cmd, "format", "how to write it", "text", "json", "markdown", "csv"), merge: addMergeFlags(cmd)}
	cmd.Flags().IntVar(&l.top, "top", 5, "loops to show in text and Markdown; 0 for all")
	cmd.Flags().IntSliceVar(&l.Threads, "threads", nil, "predict for teams of these `sizes` (default twice and four times the recorded one)")
	cmd.Flags().StringArrayVar(&l.schedules, "schedule", nil, "also predict this `schedule`, such as dynamic,8; may be repeated")
	cmd.Flags().BoolVar(&l.Chunks, "chunks", false, "list every chunk that was kept; needs --format json")
	cmd.RunE = l.run
	return cmd
}

func (l *loopLister) check() error {
	if l.top < 0 {
		return usageErrorf("--top is %d; give a positive number, or 0 for all", l.top)
	}
	if l.Chunks && report.Format(*l.format) != report.AsJSON {
		return usageErrorf("--chunks lists them only in JSON; add --format json")
	}
	for _, n := range l.Threads {
		if n < 1 || n > loops.MaxThreads {
			return usageErrorf("--threads has %d; give numbers from 1 to %d", n, loops.MaxThreads)
		}
	}
	for _, text := range l.schedules {
		s, err := loops.ParseSchedule(text)
		if err != nil {
			return usageErrorf("--schedule: %v", err)
		}
		l.Schedules = append(l.Schedules, s)
	}
	return nil
}

func (l *loopLister) run(cmd *cobra.Command, args []string) error {
	if err := l.check(); err != nil {
		return err
	}
	return l.merge.withResult(cmd, args, func(input string, result *pipeline.Result) error {
		data, err := result.Data()
		if err != nil {
			return err
		}
		r, err := loops.Analyse(data, l.Options)
		if errors.Is(err, loops.ErrNoLoops) {
			return fmt.Errorf("%s: %w", human.Word(input), err)
		} else if err != nil {
			return err
		}
		return report.Loops(os.Stdout, r, report.Format(*l.format), l.top, textOptions(os.Stdout, input))
	})
}
