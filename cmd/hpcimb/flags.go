package main

import (
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/hpcimb/hpcimb/cct"
	"github.com/hpcimb/hpcimb/internal/cli/output"
	"github.com/hpcimb/hpcimb/internal/cli/usage"
	"github.com/hpcimb/hpcimb/internal/query"
	"github.com/hpcimb/hpcimb/internal/report"
)

// The flags that several commands have, each defined once.

func addScopeFlags(cmd *cobra.Command) *query.Scope {
	s := &query.Scope{}
	cmd.Flags().Var((*duration)(&s.From), "from", "analyse from this time after the start, as in 2.5 or 30s")
	cmd.Flags().Var((*duration)(&s.To), "to", "analyse up to this time after the start")
	cmd.Flags().StringVar(&s.Workers, "workers", "", "analyse only this `list`: ranks as in 0-3,8 (threads, "+
		"if there is one rank), RANKS.THREADS as in '*.0', or host:NAME")
	cmd.Flags().StringArrayVar(&s.Groups, "group", nil, "compare these workers, `[NAME=]list`, only with each other; "+
		"may be repeated. '*' compares all, whatever their roles")
	return s
}

// addOutput adds -o, which completes files with the given endings, or any.
func addOutput(cmd *cobra.Command, purpose string, endings ...string) *string {
	path := cmd.Flags().StringP("output", "o", "", purpose)
	_ = cmd.MarkFlagFilename("output", endings...)
	return path
}

func addTop(cmd *cobra.Command, top *int, usual int, purpose string) {
	*top = usual
	cmd.Flags().Var((*count)(top), "top", purpose)
}

func addGate(cmd *cobra.Command, condition string) *percent {
	gate := new(percent)
	cmd.Flags().Var(gate, "fail-above", "exit with 3 if "+condition)
	cmd.Flags().Lookup("fail-above").DefValue = ""
	return gate
}

// checkTeams checks the value of --threads.
func checkTeams(sizes []int, most int) error {
	for _, n := range sizes {
		if n < 1 || n > most {
			return usage.Errorf("--threads has %d; give numbers from 1 to %d", n, most)
		}
	}
	return nil
}

var tableFormats = []string{"text", "json", "csv", "markdown"}

// documentFlags are --format and -o of a command that prints an answer.
type documentFlags struct {
	cmd         *cobra.Command
	formats     []string
	named, path *string
}

func addDocumentFlags(cmd *cobra.Command, formats ...string) *documentFlags {
	return &documentFlags{cmd, formats, addChoice(cmd, "format", "how to write it", formats...),
		addOutput(cmd,
			"the `file` to write, whose ending chooses the format unless --format does (default standard output)")}
}

func (f *documentFlags) format() report.Format {
	ending := strings.ToLower(strings.TrimPrefix(filepath.Ext(*f.path), "."))
	if ending == "md" {
		ending = "markdown"
	}
	if !f.cmd.Flags().Changed("format") && slices.Contains(f.formats, ending) {
		return report.Format(ending)
	}
	return report.Format(*f.named)
}

// write gives fill the options that suit where the answer about input is going.
func (f *documentFlags) write(input string, fill func(io.Writer, report.Options) error) error {
	o := report.Options{Input: input}
	if output.IsStandard(*f.path) {
		o = textOptions(os.Stdout, input)
	}
	return output.Write(*f.path, func(w io.Writer) error { return fill(w, o) })
}

// warn says the warnings if the format has no place for them.
func (f *documentFlags) warn(warnings []cct.Warning) {
	if f.format() == report.AsCSV || f.format() == report.AsDot {
		sayWarnings(warnings)
	}
}
