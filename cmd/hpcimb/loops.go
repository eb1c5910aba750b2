package main

import (
	"errors"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/hpcimb/hpcimb/internal/cli/usage"
	"github.com/hpcimb/hpcimb/internal/journal/loops"
	"github.com/hpcimb/hpcimb/internal/pipeline"
	"github.com/hpcimb/hpcimb/internal/report"
	"github.com/hpcimb/hpcimb/internal/textfmt"
)

// loopsFlags holds the flags of `loops`.
type loopsFlags struct {
	loops.Options
	out       *documentFlags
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
		Example: "  hpcimb run --trace loops -- ./app\n  hpcimb loops\n" +
			"  hpcimb loops app.hpcimb --threads 16,64 --schedule dynamic,8",
	}
	l := &loopsFlags{out: addDocumentFlags(cmd, tableFormats...), merge: addMergeFlags(cmd)}
	addTop(cmd, &l.top, 5, "show the N worst loops in text and Markdown; 0 shows all")
	cmd.Flags().IntSliceVar(&l.Threads, "threads", nil,
		"predict for teams of these `sizes` (default twice and four times the recorded one)")
	cmd.Flags().StringArrayVar(&l.schedules, "schedule", nil,
		"also predict this `schedule`, such as dynamic,8; may be repeated")
	cmd.Flags().BoolVar(&l.Chunks, "chunks", false, "list every chunk that was kept; needs --format json")
	cmd.RunE = l.run
	return cmd
}

func (l *loopsFlags) check() error {
	if l.Chunks && l.out.format() != report.AsJSON {
		return usage.Errorf("--chunks lists them only in JSON; add --format json")
	}
	if err := checkTeams(l.Threads, loops.MaxThreads); err != nil {
		return err
	}
	for _, text := range l.schedules {
		s, err := loops.ParseSchedule(text)
		if err != nil {
			return usage.Errorf("--schedule: %v", err)
		}
		l.Schedules = append(l.Schedules, s)
	}
	return nil
}

func (l *loopsFlags) run(cmd *cobra.Command, args []string) error {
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
			return fmt.Errorf("%s: %w", textfmt.Word(input), err)
		} else if err != nil {
			return err
		}
		l.out.warn(r.Warnings)
		return l.out.write(input, func(w io.Writer, o report.Options) error {
			return report.Loops(w, r, l.out.format(), l.top, o)
		})
	})
}
