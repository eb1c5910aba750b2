package layout

import (
	"fmt"
	"slices"
	"strings"

	"github.com/hpcimb/hpcimb/blame"
	"github.com/hpcimb/hpcimb/cct"
	"github.com/hpcimb/hpcimb/internal/figures/palette"
	"github.com/hpcimb/hpcimb/internal/report/caption"
	"github.com/hpcimb/hpcimb/internal/textfmt"
	"github.com/hpcimb/hpcimb/plots"
)

// Steps draws the length of each marked step, with its waste at the foot.
func Steps(r *blame.Report, w Window) (*Picture, error) {
	const mostApart = 100
	if r.Steps == nil || len(r.Steps.Ranges) == 0 {
		return nil, EmptyError{"No whole step was marked",
			"call hpcimb_step() once in each step of the program (see hpcimb header)"}
	}
	ranges, setUp := withoutSetUp(r.Steps.Ranges)
	whole := Window{stepExtent(ranges[0]).From, stepExtent(ranges[len(ranges)-1]).To}
	view, err := w.within(whole)
	if err != nil {
		return nil, EmptyError{"There are no such steps", "show all of them"}
	}
	ranges = slices.DeleteFunc(slices.Clone(ranges), func(s blame.StepRange) bool {
		return stepExtent(s).To <= view.From || stepExtent(s).From >= view.To
	})
	p := newPicture("Waste per step: "+r.Program, strings.TrimSuffix(caption.StepsLine(r), "."),
		plots.Axis{Name: "step"}, view, whole, plots.Axis{Name: "time per step", Unit: "s", Max: 1e-9})
	form, restName := plots.Box, "the rest of the step"
	if len(ranges) > mostApart {
		form = plots.Area
	}
	if r.Method == blame.FromProfiles {
		p.Title, restName = "Length of each step: "+r.Program, "length"
	}
	rest := p.group(restName, pale, form, 0)
	waste := p.group("waste: what balancing would save", palette.Outlier, form, 0)
	for _, s := range ranges {
		at, length, hint := stepExtent(s), s.Seconds/s.Count(), describeSteps(s, r)
		lost := min(s.WasteSeconds/s.Count(), length)
		p.Y[0].Max = max(p.Y[0].Max, headroom*length)
		p.add(rest, plots.Shape{X0: at.From, X1: at.To, Y0: lost, Y1: length}, hint)
		if lost > 0 {
			p.add(waste, plots.Shape{X0: at.From, X1: at.To, Y1: lost}, hint)
		}
	}
	if slices.ContainsFunc(ranges, func(s blame.StepRange) bool { return s.Last > s.First }) {
		p.note("A bar that covers several steps shows their mean.")
	}
	p.note(strings.Join(append(setUp, caption.StepsNotes(r)...), " "))
	return p.finish()
}

func stepExtent(s blame.StepRange) Window {
	return Window{float64(s.First) - 0.5, float64(s.Last) + 0.5}
}

// withoutSetUp leaves out step 1 if it would dwarf the others, and says so.
func withoutSetUp(ranges []blame.StepRange) ([]blame.StepRange, []string) {
	first := ranges[0]
	if first.Last > 1 || len(ranges) == 1 || slices.ContainsFunc(ranges[1:], func(s blame.StepRange) bool {
		return 1.5*s.Seconds/s.Count() > first.Seconds
	}) {
		return ranges, nil
	}
	return ranges[1:], []string{"Step 1 includes the set-up, takes " + seconds(first.Seconds) + ", and is not drawn."}
}

func describeSteps(s blame.StepRange, r *blame.Report) Hint {
	name, each := "step ", ""
	if s.Last > s.First {
		name, each = "steps ", " a step"
	}
	lines := []string{name + caption.StepNumbers(s) + ", from " + seconds(s.FromSeconds),
		"length " + seconds(s.Seconds/s.Count()) + each}
	if r.Method != blame.FromProfiles {
		lines = append(lines, "waste "+seconds(s.WasteSeconds/s.Count())+each)
	}
	if s.Paused {
		lines = append(lines, "the measurement was paused")
	}
	if w := s.Heaviest; w != nil {
		lines = append(lines, fmt.Sprint("heaviest: ", cct.Worker{Rank: w.Rank, Thread: w.Thread}))
	}
	if cause := caption.StepCause(s, r); cause != "" {
		lines = append(lines, "in "+textfmt.ShortName(cause, 60))
	}
	return tip(lines...)
}
