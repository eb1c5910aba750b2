package main

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/hpcimb/hpcimb/internal/diagrams"
	"github.com/hpcimb/hpcimb/internal/figures"
	"github.com/hpcimb/hpcimb/internal/human"
	"github.com/hpcimb/hpcimb/internal/pipeline"
)

var pictureFormats = []string{"png", "svg", "pdf"}

func plotCommand() *cobra.Command {
	var names []string
	long := "Draw a picture for a paper, as PNG, SVG or PDF. The kinds are:\n\n"
	for _, k := range plotKinds {
		names, long = append(names, k.name), long+fmt.Sprintf("  %-12s %s\n", k.name, k.about)
	}
	cmd := &cobra.Command{
		Use:   "plot [INPUT...]",
		Short: "Plot the ranks and threads, or their time",
		Long: long + "\nName a context by a function, a caller/callee suffix, file:line, or the id that reports print.\n" +
			"With a folder after -o and no --kind, write the set of plots that explains the findings.",
		Example: "  hpcimb plot app.hpcimb -o plots/\n  hpcimb plot app.hpcimb --context step/solve -o solve.pdf\n" +
			"  hpcimb plot app.hpcimb --kind timeline --from 2 --to 2.5",
	}
	var asked figures.Request
	kind := addChoice(cmd, "kind", "the kind of plot", names...)
	format := addChoice(cmd, "format", "the format, where -o names no file", pictureFormats...)
	cmd.Flags().StringVar(&asked.Context, "context", "", "the `name` of the code to plot (default the top finding or the whole program,\nor the OpenMP loop that wastes most)")
	cmd.Flags().StringVar(&asked.Metric, "metric", "", "the `name` of what to plot: work, waiting or another activity, wall, cpu, samples,\nan event or a derived metric (default work; wall for a breakdown);\nfor counters, a list of them or all")
	cmd.Flags().StringArrayVar(&asked.Definitions, "derive", nil, "define a metric by `NAME=FORMULA`, as in 'offcpu=wall-cpu', and plot it; may be repeated")
	value := addValueFlags(cmd, "to plot by worker or, with --kind value, against time")
	output := cmd.Flags().StringP("output", "o", "", "a `file` that ends in .png, .svg or .pdf, or a folder (default PROGRAM.png)")
	scope, flags := addScopeFlags(cmd), addMergeFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		folder, k := isFolder(*output), plotKindNamed(*kind)
		if asked.Value = value.name; cmd.Flags().Changed("statistic") {
			if asked.Statistic = *value.statistic; asked.Value == "" && k.name != "value" {
				return usageErrorf("--statistic applies to a value; name one with --value")
			}
		}
		switch given := pictureFormat(*output); {
		case folder || *output == "":
		case !slices.Contains(pictureFormats, given):
			return usageErrorf("cannot tell the format of %s; end its name in .png, .svg or .pdf, or in / for a folder", *output)
		case cmd.Flags().Changed("format") && given != *format:
			return usageErrorf("%s is no name for --format %s; leave out --format, or end the name in .%[2]s", *output, *format)
		}
		return flags.withResult(cmd, args, func(input string, result *pipeline.Result) error {
			noteIdleFlags(cmd, input)
			set := folder && !cmd.Flags().Changed("kind")
			asked.Progress = flags.Progress
			r, err := plotRequest(asked, result, scope, (k.traced || k.ofOpenMP() || k.name == "counters") && !set)
			switch {
			case err != nil:
				return err
			case set:
				return writePlots(cmd.Context(), plotSet(r), *output, *format)
			case folder:
				return writePlots(cmd.Context(), []plotFile{namedPlot(k, r)}, *output, *format)
			case k.name != names[0]:
				return plot(cmd.Context(), k, r, cmp.Or(*output, freeName(input, "-"+k.name+"."+*format)))
			}
			return plot(cmd.Context(), k, r, cmp.Or(*output, freeName(input, "."+*format)))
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

func pictureFormat(path string) string {
	return strings.ToLower(strings.TrimPrefix(filepath.Ext(path), "."))
}

// plotRequest completes a request from the result and the flags. A zoom keeps the
// verdict on the whole run: it is at hand, and a small part has too few samples for its own.
func plotRequest(r figures.Request, result *pipeline.Result, scope *scopeFlags, zoom bool) (figures.Request, error) {
	data, o, err := scope.options(result)
	if err != nil {
		return r, err
	}
	r.Data, r.Rules, r.Workers, r.From, r.To = data, o.Rules, o.Workers, o.From, o.To
	r.Events = diagrams.NewEvents(data)
	judged := *scope
	if zoom {
		judged = scopeFlags{groups: scope.groups}
	}
	if r.Report, err = judged.verdict(result); err != nil {
		return r, err
	}
	if r.Path = r.Report.CriticalPath; judged.words() == "" && data.Run().Traced {
		r.Path, err = result.CriticalPath()
	}
	return r, err
}

func plot(ctx context.Context, k plotKind, r figures.Request, path string) error {
	finish, err := k.prepare(ctx, r)
	if err != nil {
		return err
	}
	return writePicture(path, finish)
}

// writePicture finishes a figure, writes it, and says so.
func writePicture(path string, finish figures.Later[drawing]) error {
	draw, err := finish()
	if err == nil {
		err = writeOutput(path, func(w io.Writer) error { return draw(w, pictureFormat(path)) })
	}
	if err == nil {
		say("wrote %s", human.Word(path))
	}
	return err
}
