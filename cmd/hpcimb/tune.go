package main

import (
	"cmp"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/hpcimb/hpcimb/internal/cli/output"
	"github.com/hpcimb/hpcimb/internal/cli/usage"
	"github.com/hpcimb/hpcimb/internal/launcher"
	"github.com/hpcimb/hpcimb/internal/report"
	"github.com/hpcimb/hpcimb/internal/textfmt"
	"github.com/hpcimb/hpcimb/internal/tune"
	"github.com/hpcimb/hpcimb/internal/tune/runner"
	"github.com/hpcimb/hpcimb/internal/tune/search"
)

// tuneFlags holds the flags of `tune`.
type tuneFlags struct {
	knobs, baselines []string
	noDefaults       bool
	budget           tune.Budget
	timeout          duration
	seed             uint64
	output, resume   string
	strategy, format *string
}

func tuneCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "tune [flags] -- COMMAND...",
		Short: "Search for faster settings by running a program many times",
		Long: "Run a program many times under different settings, and recommend one if fresh runs confirm its gain.\n" +
			"By default the knobs are OMP_SCHEDULE with its chunk size, OMP_PROC_BIND and OMP_WAIT_POLICY.",
		Example: "  hpcimb tune --budget 5m -- ./app input.dat\n  hpcimb tune --knob OMP_NUM_THREADS=1..64 -- ./app\n" +
			"  hpcimb tune --no-default-knobs --knob BLOCK=8..512:x2 -- mpirun -n 4 ./app --block {BLOCK}\n" +
			"  hpcimb tune --resume app.tune.jsonl",
	}
	var strategies []string
	for _, s := range search.Strategies() {
		strategies = append(strategies, string(s))
	}
	t := &tuneFlags{budget: tune.DefaultBudget(),
		format:   addChoice(cmd, "format", "how to write the result", "text", "json"),
		strategy: addChoice(cmd, "strategy", "how to search", strategies...)}
	flags := cmd.Flags()
	flags.SetInterspersed(false)
	flags.StringArrayVar(&t.knobs, "knob", nil,
		"also vary a variable, or {NAME} in the command: `NAME=VALUES`, as in a,b,c or 1..64 or "+
			`0..100:5 or 1..4096:x2; \, is a comma within a value; may be repeated`)
	flags.BoolVar(&t.noDefaults, "no-default-knobs", false, "vary only what --knob names")
	flags.StringArrayVar(&t.baselines, "baseline", nil,
		"a knob's `NAME=VALUE` in the runs to beat (default the variable as it is, or the first value of a {NAME})")
	flags.Var(&t.budget, "budget",
		"a time such as 30s, a number of runs, or both as in 50,10m; with --resume, so much more")
	flags.Var(&t.timeout, "timeout", "end a run after this time (default 3 times the baseline's, and 2 s)")
	flags.Uint64Var(&t.seed, "seed", 0, "the `number` from which random choices follow (default a new one)")
	flags.StringVarP(&t.output, "output", "o", "",
		"a new `file` in which each run is saved (default PROGRAM"+tune.Suffix+")")
	flags.StringVar(&t.resume, "resume", "", "go on with the search in this `file`")
	cmd.RunE = t.run
	return cmd
}

func (t *tuneFlags) run(cmd *cobra.Command, command []string) error {
	if l, _ := launcher.Find(); l.Size > 1 {
		return usage.Errorf(
			"each rank would search by itself; put the launcher last, as in `hpcimb tune -- mpirun -n 4 ./app`")
	}
	input, err := runner.NewInput(os.Stdin)
	if err != nil {
		return err
	}
	defer input.Close()
	open := t.create
	if t.resume != "" {
		open = t.reopen
	}
	history, err := open(cmd, command, input != nil)
	if err != nil {
		return err
	}
	return errors.Join(t.search(cmd, history, input), history.Close())
}

func (t *tuneFlags) create(cmd *cobra.Command, command []string, hasInput bool) (*tune.History, error) {
	if len(command) == 0 {
		return nil, usage.Errorf("there is no command to tune; write `hpcimb tune -- ./program`")
	}
	plan, err := tune.NewPlan(command, t.knobs, t.baselines, !t.noDefaults)
	if err != nil {
		return nil, usage.Errorf("%w", err)
	}
	plan.Folder, err = os.Getwd()
	if err != nil {
		return nil, err
	}
	if !cmd.Flags().Changed("seed") {
		t.seed = rand.Uint64N(1e6) // short enough to type
	}
	plan.Strategy, plan.Seed, plan.Budget, plan.Input = search.Strategy(*t.strategy), t.seed, t.budget, hasInput
	plan.TimeoutSeconds = time.Duration(t.timeout).Seconds()
	if t.output == "" {
		t.output = output.FreeName(launcher.Program(command), tune.Suffix)
	}
	return tune.Create(t.output, plan)
}

func (t *tuneFlags) reopen(cmd *cobra.Command, command []string, hasInput bool) (*tune.History, error) {
	for _, name := range []string{"knob", "no-default-knobs", "baseline", "seed", "output"} {
		if cmd.Flags().Changed(name) {
			return nil, usage.Errorf("--resume takes --%s from its file; leave that flag out", name)
		}
	}
	history, err := tune.Resume(t.resume)
	if err != nil {
		return nil, err
	}
	plan := history.Plan
	if len(command) > 0 && !slices.Equal(command, plan.Command) {
		return nil, usage.Errorf("%s is a search for another command, %s; leave the command out",
			textfmt.Word(t.resume), tune.CommandLine(plan.Command))
	}
	here, _ := os.Stat(".")
	if there, err := os.Stat(plan.Folder); err == nil && !os.SameFile(here, there) {
		return nil, fmt.Errorf("%s is a search that ran in %s; resume it there", textfmt.Word(t.resume),
			textfmt.Word(plan.Folder))
	}
	if plan.Input && !hasInput {
		say("warning: the earlier runs had a file or pipe for standard input, and these have none")
	}
	if cmd.Flags().Changed("budget") {
		history.Extend(t.budget)
	}
	if cmd.Flags().Changed("strategy") {
		plan.Strategy = search.Strategy(*t.strategy)
	}
	plan.TimeoutSeconds = cmp.Or(time.Duration(t.timeout).Seconds(), plan.TimeoutSeconds)
	t.output = t.resume
	return history, nil
}

func (t *tuneFlags) search(cmd *cobra.Command, history *tune.History, input *runner.Input) error {
	ctx, stop := interruptible(cmd.Context())
	defer stop()
	if !signal.Ignored(syscall.SIGHUP) { // the program is in a group of its own, which the terminal does not tell
		ctx, stop = signal.NotifyContext(ctx, syscall.SIGHUP)
		defer stop()
	}
	t.announce(history)
	o := tune.Options{Input: input, Progress: display(), Say: func(message string) { say("%s", textfmt.Text(message)) }}
	result, err := tune.Tune(ctx, history, o)
	if err != nil {
		if t.resume == "" && !slices.ContainsFunc(history.Runs, func(r tune.Run) bool {
			return r.Status == tune.Succeeded
		}) {
			history.Discard()
		}
		return err
	}
	if err := report.Tune(os.Stdout, result, report.Format(*t.format), textOptions(os.Stdout, t.output)); err != nil {
		return err
	}
	if result.Interrupted {
		return fmt.Errorf("interrupted; the runs so far are in %s", textfmt.Word(t.output))
	}
	return nil
}

func (t *tuneFlags) announce(history *tune.History) {
	plan, spent := history.Plan, history.Spent()
	limit := "at most " + plan.Budget.String()
	if plan.Budget.Runs > 0 && plan.Budget.Seconds > 0 {
		limit += ", whichever comes first"
	}
	if spent.Runs > 0 {
		limit += fmt.Sprintf(", counting the %s and %s so far", textfmt.Count(spent.Runs, "run"),
			textfmt.Seconds(spent.Seconds))
	}
	var names []string
	for _, k := range plan.Knobs {
		names = append(names, k.Name)
	}
	say("will run this command many times, for %s: %s", limit, tune.CommandLine(plan.Command))
	say("knobs: %s; each run is saved in %s, and Ctrl-C keeps the results", cmp.Or(strings.Join(names, ", "), "none"),
		textfmt.Word(t.output))
}
