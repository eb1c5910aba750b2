package main

import (
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/hpcimb/hpcimb/internal/cli/output"
	"github.com/hpcimb/hpcimb/internal/cli/usage"
	"github.com/hpcimb/hpcimb/internal/export"
	"github.com/hpcimb/hpcimb/internal/pipeline"
	"github.com/hpcimb/hpcimb/internal/query"
	"github.com/hpcimb/hpcimb/internal/textfmt"
)

const exportHelp = `Write a measurement in a format that another tool reads.

  csv         a row for each worker, calling context and activity
  pprof       all values, with rank, thread and activity as labels
  folded      stacks for a flame graph; into a FOLDER/, a file for each worker
  speedscope  a profile for each worker
  perfetto    a timeline with a track for each worker, and the critical path
  hatchet     statistics over the workers, for GraphFrame.from_literal
  dot         a pruned call graph that shows the waste, for Graphviz
  tau         a folder of TAU profiles

Without --format, the name after -o chooses, as in app.pprof or app.speedscope.json.`

type exportFlags struct {
	name    *string // of the format
	output  string
	helpers bool
	scope   *query.Scope
}

func exportCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "export [INPUT...]",
		Short: "Write the values for other tools",
		Long:  exportHelp,
		Example: "  hpcimb export app.hpcimb -o app.csv\n" +
			"  hpcimb export app.hpcimb --format perfetto --workers 0-7 --from 30s --to 40s -o app.json\n" +
			"  hpcimb export app.hpcimb --format dot | dot -Tsvg > calls.svg",
	}
	var names []string
	for _, format := range export.Formats() {
		names = append(names, format.Name)
	}
	f := &exportFlags{name: addChoice(cmd, "format", "how to write it", names...), scope: addScopeFlags(cmd)}
	cmd.Flags().StringVarP(&f.output, "output", "o", "", "the `file` or folder to write (default standard output)")
	cmd.Flags().BoolVar(&f.helpers, "helpers", false,
		"add the threads that are no workers, as one more thread of each rank")
	flags := addMergeFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		format, err := f.format(cmd.Flags().Changed("format"))
		if err != nil {
			return err
		}
		if err := f.check(format); err != nil {
			return err
		}
		return flags.withResult(cmd, args, func(_ string, result *pipeline.Result) error {
			r, err := f.request(format, result)
			if err != nil {
				return err
			}
			if !output.IsStandard(f.output) || isFile(os.Stdout) { // a terminal or a pager shows the output itself
				r.Progress = flags.Progress
			}
			if !f.wantsFolder(format) {
				return output.Write(f.output, func(w io.Writer) error { return format.Write(w, r) })
			}
			ctx, stop := interruptible(cmd.Context())
			defer stop()
			return format.WriteFolder(ctx, f.output, r)
		})
	}
	return cmd
}

func isFile(out *os.File) bool {
	info, err := out.Stat()
	return err == nil && info.Mode().IsRegular()
}

// format goes by --format if that was given, and otherwise by the output's name.
func (f *exportFlags) format(given bool) (export.Format, error) {
	formats := export.Formats()
	i := slices.IndexFunc(formats, func(format export.Format) bool { return format.Suits(f.output) })
	if i >= 0 && !given {
		return formats[i], nil
	}
	misleading := []string{".json", ".gz", ".svg", ".png", ".pdf", ".html"}
	if !given && slices.Contains(misleading, strings.ToLower(filepath.Ext(f.output))) {
		return export.Format{},
			usage.Errorf("cannot tell the format from the name %s; give --format", textfmt.Word(f.output))
	}
	return formats[slices.IndexFunc(formats, func(format export.Format) bool { return format.Name == *f.name })], nil
}

func (f *exportFlags) check(format export.Format) error {
	standard := output.IsStandard(f.output)
	switch {
	case standard && !format.HasFile():
		return usage.Errorf("%s is a folder of files; name a new one with -o", format.Name)
	case standard && format.Binary && term.IsTerminal(int(os.Stdout.Fd())):
		return usage.Errorf("%s is binary, and is not written to a terminal; name a file with -o", format.Name)
	case f.helpers && format.Judged:
		return usage.Errorf("%s shows the workers alone; leave out --helpers, or choose another format", format.Name)
	case f.helpers && !f.scope.IsWhole():
		return usage.Errorf("--helpers is for the whole run; leave out either it or%s", f.scope.Flags())
	}
	return nil
}

func (f *exportFlags) wantsFolder(format export.Format) bool {
	if !format.HasFile() || !format.HasFolder() || output.IsStandard(f.output) {
		return !format.HasFile()
	}
	info, err := os.Stat(f.output)
	return os.IsPathSeparator(f.output[len(f.output)-1]) || err == nil && info.IsDir()
}

func (f *exportFlags) request(format export.Format, result *pipeline.Result) (r export.Request, err error) {
	r = export.Request{Helpers: f.helpers, WallOnly: f.scope.IsStretch(), Note: func(note string) { say("%s", note) }}
	r.Data, err = f.scope.Narrowed(result)
	if err != nil || !format.Judged {
		return r, err
	}
	judged := *f.scope
	if format.Timed { // a part of the timeline still shows the path through the whole run
		judged = judged.Widened()
	}
	whole, o, err := judged.Options(result)
	if err != nil {
		return r, err
	}
	r.Whole, r.Rules = whole.Run(), o.Rules
	r.Report, err = judged.Verdict(result)
	if err != nil {
		return r, err
	}
	r.Path = r.Report.CriticalPath
	if format.Timed && r.Whole.Traced && judged.IsWhole() {
		r.Path, err = result.CriticalPath()
	}
	return r, err
}
