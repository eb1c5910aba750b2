package main

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"strconv"
	"strings"

	"golang.org/x/term"

	"github.com/hpcimb/hpcimb/cct"
	"github.com/hpcimb/hpcimb/internal/cli/output"
	"github.com/hpcimb/hpcimb/internal/cli/progress"
	"github.com/hpcimb/hpcimb/internal/report"
	"github.com/hpcimb/hpcimb/internal/textfmt"
)

func say(format string, args ...any) { fmt.Fprintf(os.Stderr, "hpcimb: "+format+"\n", args...) }

func isTerminal(file *os.File) bool {
	return term.IsTerminal(int(file.Fd())) && os.Getenv("TERM") != "dumb"
}

// display draws progress bars, or is nil where nobody would see them.
func display() *progress.Display {
	if !isTerminal(os.Stderr) {
		return nil
	}
	return progress.New(os.Stderr)
}

// textOptions fits a report to where it is going.
func textOptions(file *os.File, input string) report.Options {
	o := report.Options{Input: input}
	if isTerminal(file) {
		o.Width, _, _ = term.GetSize(int(file.Fd()))
		o.Colour = os.Getenv("NO_COLOR") == ""
	} else if columns, err := strconv.Atoi(os.Getenv("COLUMNS")); err == nil { // as for a pager
		o.Width = max(columns, 0)
	}
	return o
}

// interruptible lets Ctrl-C, a lost terminal or a batch system end a step that must clean up.
func interruptible(ctx context.Context) (context.Context, context.CancelFunc) {
	signals := output.Interrupts()
	if len(signals) == 0 { // which would stand for all
		return context.WithCancel(ctx)
	}
	return signal.NotifyContext(ctx, signals...)
}

// sayWarnings prints the first warning with each code, and all that say what is missing.
func sayWarnings(warnings []cct.Warning) {
	said := map[string]bool{}
	for _, w := range warnings {
		if !said[w.Code] || w.Code == cct.MissingRanks {
			say("warning (%s): %s", w.Code, textfmt.Text(w.Message))
		}
		said[w.Code] = true
	}
}

func sayError(err error) {
	lines := strings.Split(strings.TrimSpace(err.Error()), "\n")
	for i, line := range lines {
		lines[i] = textfmt.Text(strings.ReplaceAll(line, "\t", "  "))
	}
	fmt.Fprintln(os.Stderr, "hpcimb:", strings.Join(lines, "\n"))
}
