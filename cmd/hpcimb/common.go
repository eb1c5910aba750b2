package main

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/hpcimb/hpcimb/blame"
	"github.com/hpcimb/hpcimb/internal/atomicfile"
	"github.com/hpcimb/hpcimb/internal/db"
	"github.com/hpcimb/hpcimb/internal/human"
	"github.com/hpcimb/hpcimb/internal/measurement"
	"github.com/hpcimb/hpcimb/internal/pipeline"
	"github.com/hpcimb/hpcimb/internal/progress"
	"github.com/hpcimb/hpcimb/internal/report"
)

func say(format string, args ...any) { fmt.Fprintf(os.Stderr, "hpcimb: "+format+"\n", args...) }

func isTerminal(file *os.File) bool {
	return term.IsTerminal(int(file.Fd())) && os.Getenv("TERM") != "dumb"
}

// textOptions fits a report to where it is going.
func textOptions(file *os.File, input string) report.Options {
	o := report.Options{Input: input}
	if isTerminal(file) {
		o.Width, _, _ = term.GetSize(int(file.Fd()))
		o.Colour = os.Getenv("NO_COLOR") == ""
	}
	return o
}

// interruptible lets Ctrl-C or a batch system end a step that must clean up.
func interruptible(ctx context.Context) (context.Context, context.CancelFunc) {
	return signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM)
}

// mergeFlags are taken by every command that may have to merge.
type mergeFlags struct {
	pipeline.Options
	ruleFiles []string
}

func addMergeFlags(cmd *cobra.Command) *mergeFlags {
	f := &mergeFlags{Options: pipeline.Defaults()}
	cmd.Flags().Var((*percent)(&f.Threshold), "threshold", "fold contexts below this share of the total into their callers; 0 keeps all")
	cmd.Flags().IntVar(&f.Jobs, "jobs", 0, "ranks to merge at once (default one for each CPU)")
	cmd.Flags().BoolVar(&f.NoTraces, "no-traces", false, "leave the traces out when merging")
	cmd.Flags().BoolVar(&f.NoSource, "no-source", false, "leave the source text out")
	cmd.Flags().StringArrayVar(&f.ruleFiles, "rules", nil, "a `file` of your own rules for what counts as waiting; may be repeated")
	cmd.Flags().BoolVar(&f.Strict, "strict", false, "fail if a file is damaged or a rank is missing")
	cmd.Flags().StringVar(&f.Input.RankPattern, "rank-pattern", "", "a `regexp` whose group finds the rank in the names of pprof or folded files")
	cmd.Flags().Float64Var(&f.Input.Rate, "rate", 0, "the samples a second, in `Hz`, that counts without a unit stand for (default 100)")
	addStructureFlags(cmd, &f.Structure)
	return f
}

func (f *mergeFlags) options() (pipeline.Options, error) {
	if f.Jobs < 0 {
		return f.Options, usageErrorf("--jobs is %d; give a positive number", f.Jobs)
	}
	if err := f.Input.Check(); err != nil {
		return f.Options, usageErrorf("%v", err)
	}
	for _, name := range f.ruleFiles {
		text, err := os.ReadFile(name)
		if err != nil {
			return f.Options, fmt.Errorf("cannot read the rules: %w; check the path after --rules", err)
		}
		f.Rules = append(f.Rules, blame.RuleFile{Name: name, Text: string(text)})
	}
	if isTerminal(os.Stderr) {
		f.Progress = progress.New(os.Stderr)
	}
	return f.Options, nil
}

// withResult opens the result that args name, or the newest, and calls use.
func (f *mergeFlags) withResult(cmd *cobra.Command, args []string, use func(input string, r *pipeline.Result) error) error {
	o, err := f.options()
	if err != nil {
		return err
	}
	if args, err = orNewest(args, true); err != nil {
		return err
	}
	result, err := pipeline.Open(cmd.Context(), args, o)
	if err != nil {
		return err
	}
	defer result.Close()
	return use(args[0], result)
}

func orNewest(args []string, databases bool) ([]string, error) {
	if len(args) > 0 {
		return args, nil
	}
	name, err := pipeline.Newest(databases)
	if err == nil {
		say("using %s", human.Word(name))
	}
	return []string{name}, err
}

// freeName returns a name in the current folder for what is made from input.
func freeName(input, suffix string) string {
	if absolute, err := filepath.Abs(input); err == nil {
		input = absolute
	}
	stem := strings.TrimSuffix(strings.TrimSuffix(filepath.Base(input), measurement.FolderSuffix), db.Suffix)
	name := stem + suffix
	for n := 2; ; n++ {
		if _, err := os.Lstat(name); err != nil {
			return name
		}
		name = fmt.Sprintf("%s-%d%s", stem, n, suffix)
	}
}

// writeOutput writes to the file that the user named, or to standard output.
func writeOutput(path string, fill func(io.Writer) error) error {
	if path == "" || path == "-" {
		out := bufio.NewWriter(os.Stdout)
		if err := fill(out); err != nil {
			return err
		}
		return out.Flush()
	}
	if _, err := os.Stat(path); err == nil && (db.Is(path) || measurement.Is(filepath.Dir(path)) && filepath.Ext(path) == ".samples") {
		return fmt.Errorf("%s holds measured data, and is not overwritten; name another file with -o", path)
	}
	return atomicfile.Write(path, true, fill)
}
