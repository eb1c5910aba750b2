// Package tune searches for settings under which a program runs faster.
//
// A warm-up shows what the program does with OpenMP. A strategy of package search
// then tries settings, the best few race, and knobs that add nothing are pruned from
// the winner. Having been picked for its luck too, it is judged only by fresh runs,
// paired with the baseline's. Every phase decides from the history of runs, so one
// that is resumed goes on where it was.
package tune

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"github.com/hpcimb/hpcimb/internal/cli/progress"
	"github.com/hpcimb/hpcimb/internal/textfmt"
	"github.com/hpcimb/hpcimb/internal/tune/runner"
	"github.com/hpcimb/hpcimb/metrics"
	"github.com/hpcimb/hpcimb/sampler"
)

const (
	// A run is taken to hang at so many times the baseline's time, and some seconds for a launcher's whims.
	hangFactor, hangSeconds = 3, 2
	// The baseline's own timeout ends the search, so it gets this many times longer.
	baselineHangFactor = 4
	barParts           = 1000
	// noTime is the limit when the budget is gone, as 0 would be none.
	noTime = time.Nanosecond
)

// Options connect a search to the user.
type Options struct {
	Input    *runner.Input
	Progress *progress.Display
	Say      func(message string) // of what is about to happen
}

// machine runs the program. Tests have one that only pretends.
type machine interface {
	run(ctx context.Context, s Setting, limit time.Duration) (runner.Outcome, error)
	// pilotRun runs the baseline, and tells what it does with OpenMP. It asks for
	// the limit when it is ready, which can take seconds.
	pilotRun(ctx context.Context, limit func() time.Duration) (runner.Outcome, openMP, error)
	now() time.Time
}

// Tune carries out a history's plan in the current folder. When ctx ends it returns
// the results so far. A baseline that fails is an error.
func Tune(ctx context.Context, history *History, o Options) (*Result, error) {
	h := &host{plan: history.Plan, input: o.Input}
	defer h.close()
	return tune(ctx, history, o, h)
}

type tuner struct {
	*History
	Options
	ctx      context.Context
	machine  machine
	table    *table
	rand     *rand.Rand
	start    time.Time // of the budget, as if there had been no pause
	bar      *progress.Bar
	barFrom  float64 // the share of the budget that was spent before the bar
	phase    Phase
	reached  Phase // the phases before it ended in an earlier sitting
	reserves map[Phase]int
	err      error
}

func tune(ctx context.Context, history *History, o Options, m machine) (*Result, error) {
	t := &tuner{History: history, Options: o, ctx: ctx, machine: m, table: newTable(history.Runs), phase: warmingUp,
		reached: warmingUp, rand: rand.New(rand.NewPCG(history.Plan.Seed, 0)),
		start: m.now().Add(-duration(history.Spent().Seconds))}
	if len(history.Runs) > 0 {
		t.err = history.savePlan()
		if !history.extended {
			t.reached = history.Runs[len(history.Runs)-1].Phase
		}
	}
	var v decision
	if t.warmUp() && len(history.Plan.Knobs) > 0 {
		t.bar, t.barFrom = t.Progress.Start("tuning", barParts), min(history.Plan.Budget.share(t.spent()), 0.99)
		t.search()
		t.race()
		v = t.judge()
	}
	t.bar.Finish()
	if t.err != nil {
		return nil, t.err
	}
	return t.result(v), nil
}

func duration(seconds float64) time.Duration { return time.Duration(seconds * float64(time.Second)) }

func (t *tuner) spent() Budget { return Budget{len(t.Runs), t.machine.now().Sub(t.start).Seconds()} }

// usual is the baseline's time of late, or 0.
func (t *tuner) usual() float64 {
	times := t.table.baseline().all
	return metrics.Median(times[max(len(times)-nearby, 0):])
}

// left is the number of runs that this phase may still make.
func (t *tuner) left() int {
	if t.err != nil || t.ctx.Err() != nil || t.phase.rank() < t.reached.rank() {
		return 0
	}
	return t.Plan.Budget.left(t.spent(), t.usual()) - t.reserves[t.phase]
}

// limit gives the time that a run may take, and its status if it takes longer.
func (t *tuner) limit(s Setting) (time.Duration, Status) {
	seconds := t.Plan.TimeoutSeconds
	if seconds == 0 && t.usual() > 0 {
		seconds = hangFactor*t.usual() + hangSeconds
		if len(s) == 0 {
			seconds *= baselineHangFactor
		}
	}
	rest := t.Plan.Budget.Seconds - t.spent().Seconds + t.usual()
	exploring := t.phase == searching && len(s) > 0
	if exploring { // a hang must not use up the confirmation's time
		rest -= float64(t.reserves[pruning]) * t.usual()
	}
	switch {
	case t.Plan.Budget.Seconds == 0 || seconds > 0 && seconds <= rest:
		return duration(seconds), TimedOut
	case exploring && rest >= hangFactor*t.usual():
		return duration(rest), TimedOut
	}
	return max(duration(rest), noTime), Cut
}

// run makes one run if the phase can afford it, and reports whether it succeeded.
func (t *tuner) run(s Setting, paired bool) bool {
	if t.left() < 1 && (!paired || t.err != nil || t.ctx.Err() != nil) { // a pair that is begun is finished
		return false
	}
	limit, late := t.limit(s)
	o, err := t.machine.run(t.ctx, s, limit)
	t.err = err
	if err != nil || t.ctx.Err() != nil {
		return false
	}
	r := t.record(Run{Setting: s, Paired: paired}, o, late)
	if len(s) == 0 && (r.Status == Failed || r.Status == TimedOut) {
		t.err = t.baselineError(r)
	}
	return r.Status == Succeeded && t.err == nil
}

func (t *tuner) record(r Run, o runner.Outcome, late Status) Run {
	r.Phase, r.Status, r.Seconds, r.SpentSeconds = t.phase, Succeeded, max(o.Elapsed, 1).Seconds(), t.spent().Seconds
	switch {
	case o.Stopped:
		r.Status, r.Failure, r.Output = late, "ended after "+textfmt.Seconds(r.Seconds), o.Output
	case o.Failure != "":
		r.Status, r.Failure, r.Output, r.ExitStatus = Failed, o.Failure, o.Output, o.Status
	}
	t.table.add(len(t.Runs), r)
	t.err = t.add(r)
	t.bar.Reach(int(barParts * (t.Plan.Budget.share(t.spent()) - t.barFrom) / (1 - t.barFrom)))
	return r
}

func (t *tuner) baselineError(r Run) error {
	if r.Failure == runner.Unstarted {
		return &sampler.StartError{Status: r.ExitStatus,
			Err: fmt.Errorf("cannot run %s: %s; check its path and permissions", t.Plan.command(nil)[0], r.Output[0])}
	}
	remedy := "make it succeed by itself first"
	switch {
	case r.Status == TimedOut:
		remedy = "give a longer --timeout"
	case len(t.table.baseline().all) > 0:
		remedy = "it worked before, so see that a run leaves nothing in the next one's way, and go on with --resume " +
			textfmt.Word(t.name)
	case slices.ContainsFunc(t.Plan.Knobs, func(k Knob) bool { return !k.Default }):
		remedy += ", or choose the knobs' values in it with --baseline NAME=VALUE"
	}
	text := fmt.Sprintf("the baseline, %s, failed (%s); %s", CommandLine(t.Plan.command(nil)), r.Failure, remedy)
	if len(r.Output) > 0 {
		text += ". Its output ends:\n  " + strings.Join(r.Output, "\n  ")
	}
	return errors.New(text)
}

// warmUp makes a run that counts for nothing, as caches are cold. It fits the OpenMP knobs to the program.
func (t *tuner) warmUp() bool {
	if slices.ContainsFunc(t.Runs, func(r Run) bool { return r.Status == Succeeded }) {
		return true
	}
	if !slices.ContainsFunc(t.Plan.Knobs, func(k Knob) bool { return k.Default || k.Name == scheduleVariable }) {
		return t.run(Setting{}, false)
	}
	if t.left() < 1 {
		return false
	}
	var late Status
	o, use, err := t.machine.pilotRun(t.ctx, func() (limit time.Duration) {
		if spent := t.spent().Seconds; t.Plan.Budget.Seconds > 0 && spent > max(t.Plan.Budget.Seconds/4, 1) {
			t.Say("building the sampler took " + textfmt.Seconds(spent) + " of the budget; that happens only once")
		}
		limit, late = t.limit(nil)
		return limit
	})
	t.err = err
	if err != nil || t.ctx.Err() != nil {
		return false
	}
	if t.record(Run{Setting: Setting{}}, o, late).Status != Succeeded {
		// Only a plain run shows whether the program is at fault.
		use = (openMP{doubt: "it failed under the sampler"})
		if !t.run(Setting{}, false) {
			return false
		}
	}
	known := len(t.Plan.Warnings)
	t.Plan.fit(use)
	for _, w := range t.Plan.Warnings[known:] {
		t.Say(w.Message)
	}
	t.err = errors.Join(t.err, t.savePlan())
	return t.err == nil
}
