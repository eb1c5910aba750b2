package main

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/hpcimb/hpcimb/internal/human"
	"github.com/hpcimb/hpcimb/internal/pipeline"
	"github.com/hpcimb/hpcimb/internal/selection"
	"github.com/hpcimb/hpcimb/plots"
)

func plotCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "plot [DB]",
		Short: "Plot a context's value on each rank or thread",
		Long: "Plot one context across the workers, with their mean. Name it by a function, a caller/callee\n" +
			"suffix, file:line, or the id that reports print.",
		Example: "  hpcimb plot app.hpcimb\n  hpcimb plot app.hpcimb --context step/solve -o solve.pdf",
		Args:    cobra.MaximumNArgs(1),
	}
	addChoice(cmd, "kind", "the kind of plot", "scatter")
	context := cmd.Flags().String("context", "", "the `name` of the code to plot (default the top finding)")
	metric := cmd.Flags().String("metric", "", "the `name` of what to plot: work, waiting, wall, cpu, samples or an event (default work)")
	output := cmd.Flags().StringP("output", "o", "", "a `file` that ends in .png, .svg or .pdf, or a folder (default PROGRAM.png)")
	scope, flags := addScopeFlags(cmd), addMergeFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if info, err := os.Stat(*output); err == nil && info.IsDir() || strings.HasSuffix(*output, "/") {
			if err := os.MkdirAll(*output, 0o777); err != nil {
				return fmt.Errorf("%w; name a writable folder with -o", err)
			}
			*output = filepath.Join(*output, "scatter.png")
		}
		if *output != "" && !slices.Contains([]string{"png", "svg", "pdf"}, pictureFormat(*output)) {
			return usageErrorf("cannot tell the format of %s; end its name in .png, .svg or .pdf", *output)
		}
		if (scope.from != 0 || scope.to != 0) && !slices.Contains([]string{"", "work", "waiting", "wall"}, *metric) {
			return usageErrorf("traces hold no %s; with --from or --to, plot work, waiting or wall", *metric)
		}
		return flags.withResult(cmd, args, func(input string, result *pipeline.Result) error {
			noteIdleFlags(cmd, input)
			if *output == "" {
				*output = freeName(input, ".png")
			}
			return plot(result, scope, *context, *metric, *output)
		})
	}
	return cmd
}

func pictureFormat(path string) string {
	return strings.ToLower(strings.TrimPrefix(filepath.Ext(path), "."))
}

func plot(result *pipeline.Result, scope *scopeFlags, context, metric, path string) error {
	verdict, err := scope.verdict(result)
	if err != nil {
		return err
	}
	data, err := scope.narrowed(result)
	if err != nil {
		return err
	}
	series, err := selection.Series(data, verdict, context, metric)
	if err != nil {
		return err
	}
	if err := writeOutput(path, func(w io.Writer) error { return plots.Scatter(w, pictureFormat(path), series) }); err != nil {
		return err
	}
	say("wrote %s", human.Word(path))
	return nil
}
