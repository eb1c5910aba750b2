package main

import (
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/hpcimb/hpcimb/internal/db"
	"github.com/hpcimb/hpcimb/internal/human"
	"github.com/hpcimb/hpcimb/internal/pipeline"
)

func mergeCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "merge [MEASUREMENT...]",
		Short: "Combine a measurement into one database",
		Long: "Name the sampled code, combine all ranks and threads, and store them with the verdict in one\n" +
			"file that opens anywhere. The measured binaries must still be where they were.",
		Example: "  hpcimb merge app.measurement -o app.hpcimb",
	}
	output := cmd.Flags().StringP("output", "o", "", "the database `file` (default PROGRAM.hpcimb); an older database there is replaced")
	flags := addMergeFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, inputs []string) error {
		o, err := flags.options()
		if err != nil {
			return err
		}
		if inputs, err = orNewest(inputs, false); err != nil {
			return err
		}
		if *output == "" {
			*output = freeName(inputs[0], db.Suffix)
		}
		info, err := os.Stat(*output)
		if err == nil && (info.IsDir() || info.Size() > 0 && !db.Is(*output)) {
			return fmt.Errorf("%s exists and is no hpcimb database, so it is not replaced; name another file with -o", *output)
		}
		return mergeInto(cmd, inputs, o, *output, err == nil)
	}
	return cmd
}

func mergeInto(cmd *cobra.Command, inputs []string, o pipeline.Options, output string, replace bool) error {
	result, err := pipeline.Merge(cmd.Context(), inputs, o)
	if err != nil {
		return err
	}
	defer result.Close()
	verdict, err := result.Report()
	if err != nil {
		return err
	}
	ctx, stop := interruptible(cmd.Context())
	defer stop()
	if err := result.Save(ctx, output, replace); err != nil {
		return err
	}
	said := map[string]bool{}
	for _, w := range verdict.Warnings {
		if !said[w.Code] {
			say("warning (%s): %s", w.Code, human.Text(w.Message))
		}
		said[w.Code] = true
	}
	say("merged %s; next: hpcimb report %s", human.Count(verdict.Workers, "worker"), human.Word(output))
	return nil
}
