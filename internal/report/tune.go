package report

import (
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"

	"github.com/hpcimb/hpcimb/internal/textfmt"
	"github.com/hpcimb/hpcimb/internal/tune"
)

const (
	tuneRows, tuneFailures = 8, 5 // JSON has them all
	failureLines           = 3
)

// Tune writes the result of a search, as text or JSON.
func Tune(w io.Writer, r *tune.Result, format Format, o Options) error {
	if format == AsJSON {
		return writeJSON(w, r)
	}
	p := newPage(o)
	p.strong(tuneVerdict(r))
	if r.Recommendation != nil {
		p.blank()
		for _, line := range r.Recommendation.Lines {
			p.WriteString(line + "\n") // never wrapped, so that it can be pasted
		}
	}
	if c := r.Confirmation; c != nil {
		subject := "It"
		if r.Recommendation == nil {
			subject = fmt.Sprintf("The best of the search, %v,", c.Setting)
		}
		p.blank()
		p.paragraph("", "%s took %s against the baseline's %s in %d fresh pairs of runs: "+
			"a gain of %s (95%% interval %s to %s).", subject,
			textfmt.Seconds(c.Seconds), textfmt.Seconds(c.BaselineSeconds), c.Pairs, gainText(c.Gain.Estimate),
			gainText(c.Gain.Low), gainText(c.Gain.High))
	}
	if len(r.Settings) > 1 {
		p.blank()
		p.table(tuneTable(r))
		p.tuneFailures(r)
		p.blank()
		p.paragraph("", "Tried %d of %s settings in %s and %s; strategy %s, seed %d.", len(r.Settings),
			textfmt.Decimal(r.Space, 0), textfmt.Count(r.Spent.Runs, "run"), textfmt.Seconds(r.Spent.Seconds),
			r.Strategy, r.Seed)
	}
	if resume := "hpcimb tune --resume " + textfmt.Word(r.File); r.Interrupted {
		p.command("", "to go on", resume)
	} else if r.Outcome == tune.Undecided {
		p.command("", "to go on", resume+" --budget "+largerBudget(r))
	}
	p.warnings(r.Warnings)
	_, err := io.WriteString(w, p.String())
	return err
}

// largerBudget is in runs, unless nothing says that a run ever ends.
func largerBudget(r *tune.Result) string {
	if r.Settings[0].Runs == 0 && r.Budget.Seconds > 0 {
		return fmt.Sprintf("%.0fm", math.Ceil(30*r.Spent.Seconds/60))
	}
	return strconv.Itoa(max(r.Spent.Runs, 50))
}

func tuneVerdict(r *tune.Result) string {
	switch {
	case r.Outcome == tune.Faster:
		return "This setting saves " + textfmt.Percent(r.Confirmation.Gain.Estimate) + " of the run's time:"
	case r.Outcome == tune.NoKnobs:
		return "There is nothing to tune: no knob is left that could make a difference."
	case r.Outcome == tune.AllFailed:
		return "Nothing is recommended: every setting that was tried failed, but for the baseline."
	case r.Outcome == tune.NoGain && r.Confirmation.Gain.Low > 0:
		return "Keep the baseline: the best setting gains too little to matter."
	case r.Outcome == tune.NoGain:
		return "Keep the baseline: nothing that was tried is measurably faster."
	case r.Interrupted:
		return "Nothing is recommended yet: the search was interrupted before a gain was confirmed."
	case r.Confirmation != nil:
		return "Nothing is recommended: the budget was too small to tell a gain from the noise."
	case r.Settings[0].Runs == 0:
		return "Nothing is recommended: the budget was too small to time even the baseline."
	}
	return "Nothing is recommended: the budget was too small to confirm any setting."
}

func gainText(gain float64) string {
	if gain < 0 {
		return "-" + textfmt.Decimal(100*math.Abs(gain), 1) + "%"
	}
	return textfmt.Decimal(100*gain, 1) + "%"
}

func tuneTable(r *tune.Result) *table {
	t := &table{Columns: []tableColumn{{Title: "median"}, {Title: "runs"}, {Title: "gain in search"},
		{Title: "setting", Left: true, Wide: true}}}
	for i, s := range r.Settings {
		if s.Status != tune.Succeeded || i > tuneRows {
			break
		}
		name, gain := s.Setting.String(), ""
		if i == 0 {
			name = baselineText(r.Knobs)
		} else if s.Gain != nil {
			gain = gainText(*s.Gain)
		}
		t.Rows = append(t.Rows, []tableCell{textCell(textfmt.Seconds(s.Seconds)), textCell(strconv.Itoa(s.Runs)),
			textCell(gain), textCell(name)})
	}
	return t
}

func baselineText(knobs []tune.Knob) string {
	values := tune.Setting{}
	for _, k := range knobs {
		if k.Baseline != nil {
			values[k.Name] = *k.Baseline
		}
	}
	if len(values) == 0 {
		return "baseline"
	}
	return "baseline: " + values.String()
}

func (p *page) tuneFailures(r *tune.Result) {
	failed := slices.DeleteFunc(slices.Clone(r.Settings), func(s tune.Tried) bool { return s.Status == tune.Succeeded })
	if len(failed) == 0 {
		return
	}
	p.blank()
	p.paragraph("", "Skipped %s:", textfmt.Count(len(failed), "setting"))
	for _, s := range failed[:min(len(failed), tuneFailures)] {
		how := "failed"
		if s.Status == tune.TimedOut {
			how = "timed out"
		}
		p.paragraph("  ", "%v %s (%s)", s.Setting, how, s.Failure)
		for _, line := range s.Output[max(len(s.Output)-failureLines, 0):] {
			p.line("    | ", line)
		}
	}
	if len(failed) > tuneFailures {
		p.paragraph("  ", "and %d more, in %s", len(failed)-tuneFailures, textfmt.Word(r.File))
	}
}
