package main

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"

	"github.com/hpcimb/hpcimb/internal/cli/output"
	"github.com/hpcimb/hpcimb/internal/cli/usage"
	"github.com/hpcimb/hpcimb/internal/figures"
	"github.com/hpcimb/hpcimb/internal/pipeline"
)

func plotCommand() *cobra.Command {
	names, about := figures.Kinds()
	long := "Draw a picture for a paper, as PNG, SVG or PDF. The kinds are:\n\n"
	for i, name := range names {
		long += fmt.Sprintf("  %-12s %s\n", name, about[i])
	}
	cmd := &cobra.Command{
		Use:   "plot [INPUT...]",
		Short: "Plot the ranks and threads, or their time",
		Long: long +
			"\nName a context by a function, a caller/callee suffix, file:line, or the id that reports print.\n" +
			"With a folder after -o and no --kind, write the set of plots that explains the findings.",
		Example: "  hpcimb plot app.hpcimb -o plots/\n  hpcimb plot app.hpcimb --context step/solve -o solve.pdf\n" +
			"  hpcimb plot app.hpcimb --kind timeline --from 2 --to 2.5",
	}
	var asked figures.Request
	kind := addChoice(cmd, "kind", "the kind of plot", names...)
	format := addChoice(cmd, "format", "the format, where -o names no file", figures.Formats()...)
	cmd.Flags().StringVar(&asked.Context, "context", "", "the `name` of the code to plot (default the top finding or "+
		"the whole program, or the OpenMP loop that wastes most)")
	cmd.Flags().StringVar(&asked.Metric, "metric", "",
		"the `name` of what to plot: work, waiting or another activity, wall, cpu, samples, "+
			"an event or a derived metric (default work; wall for a breakdown); for counters, a list of them or all")
	cmd.Flags().StringArrayVar(&asked.Definitions, "derive", nil,
		"define a metric by `NAME=FORMULA`, as in 'offcpu=wall-cpu', and plot it; may be repeated")
	completeMetrics(cmd)
	value := addValueFlags(cmd, "to plot by worker or, with --kind value, against time")
	path := addOutput(cmd, "a `file` that ends in .png, .svg or .pdf, or a folder (default PROGRAM.png)",
		figures.Formats()...)
	part, flags := addScopeFlags(cmd), addMergeFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		asked.Value = value.name
		if cmd.Flags().Changed("statistic") {
			asked.Statistic = *value.statistic
			if asked.Value == "" && *kind != "value" {
				return usage.Errorf("--statistic applies to a value; name one with --value")
			}
		}
		folder := isFolder(*path)
		switch given := figures.FormatOf(*path); {
		case folder || *path == "":
		case !slices.Contains(figures.Formats(), given):
			return usage.Errorf(
				"cannot tell the format of %s; end its name in .png, .svg or .pdf, or in / for a folder", *path)
		case cmd.Flags().Changed("format") && given != *format:
			return usage.Errorf("%s is no name for --format %s; leave out --format, or end the name in .%[2]s", *path,
				*format)
		}
		return flags.withResult(cmd, args, func(input string, result *pipeline.Result) error {
			asked.Progress = flags.Progress
			order := figures.Order{Asked: asked, Scope: *part, Kind: *kind, Format: *format, Say: say}
			if folder {
				if !cmd.Flags().Changed("kind") {
					order.Kind = ""
				}
				return order.WriteFolder(cmd.Context(), result, *path)
			}
			ending := "." + *format
			if *kind != names[0] {
				ending = "-" + *kind + ending
			}
			return order.WriteFile(cmd.Context(), result, cmp.Or(*path, output.FreeName(input, ending)))
		})
	}
	return cmd
}

// isFolder takes a new name without an extension for a folder, too.
func isFolder(path string) bool {
	if info, err := os.Stat(path); err == nil {
		return info.IsDir()
	}
	return path != "" && path != "-" && filepath.Ext(path) == ""
}
