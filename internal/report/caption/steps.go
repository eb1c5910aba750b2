package caption

import (
	"fmt"

	"github.com/hpcimb/hpcimb/blame"
	"github.com/hpcimb/hpcimb/internal/textfmt"
)

// StepsLine sums up the marked steps in a sentence, or is "" without any.
func StepsLine(r *blame.Report) string {
	s := r.Steps
	if s == nil {
		return ""
	}
	steps := textfmt.Count(int(s.Count), "step") + " of " + textfmt.Seconds(s.MeanSeconds)
	switch {
	case r.Method == blame.FromProfiles:
		return steps + "; the waste in each needs traces: measure and merge without --no-traces."
	case r.TooShort() || r.Workers == 1:
		return steps + "."
	case s.Trend == blame.Growing || s.Trend == blame.Shrinking:
		return fmt.Sprintf("%s on average; waste %s from %s a step at the start to %s at the end.", steps,
			map[string]string{blame.Growing: "grows", blame.Shrinking: "shrinks"}[s.Trend],
			textfmt.Seconds(s.StartWasteSeconds), textfmt.Seconds(s.EndWasteSeconds))
	case s.Trend == blame.Steady:
		return steps + "; waste is " + textfmt.Seconds(s.MeanWasteSeconds) + " a step, with no trend beyond the noise."
	}
	return steps + "; waste is " + textfmt.Seconds(s.MeanWasteSeconds) + " a step."
}

// StepsNotes says how to read the steps of a report that has them.
func StepsNotes(r *blame.Report) (notes []string) {
	if r.Steps.Pooled {
		notes = append(notes,
			fmt.Sprintf("Steps shorter than a sample (%s) are pooled.", textfmt.Seconds(1/r.Quality.RateHz)))
	}
	if r.Method != blame.FromProfiles && r.Workers > 1 {
		where := "These steps hold all the waste of " + textfmt.Seconds(r.WasteSeconds) + "."
		if r.Steps.OutsideWasteSeconds > r.WasteSeconds/1000 {
			where = fmt.Sprintf("Of the waste of %s, %s lies in these steps and %s outside them.",
				textfmt.Seconds(r.WasteSeconds), textfmt.Seconds(r.Steps.WasteSeconds),
				textfmt.Seconds(r.Steps.OutsideWasteSeconds))
		}
		if !r.Steps.Pooled {
			where += " One step's may be off by a sample (" + textfmt.Seconds(1/r.Quality.RateHz) + ")."
		}
		notes = append(notes, where)
	}
	return notes
}

// StepNumbers words a range of steps as "7" or "7-12".
func StepNumbers(part blame.StepRange) string {
	if part.First == part.Last {
		return fmt.Sprint(part.First)
	}
	return fmt.Sprint(part.First, "-", part.Last)
}

// StepCause names the code at fault in a range of steps, or is "".
func StepCause(part blame.StepRange, r *blame.Report) string {
	if part.Finding < 1 || part.Finding > len(r.Findings) {
		return ""
	}
	return Title(r.Findings[part.Finding-1])
}
