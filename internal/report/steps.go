package report

import (
	"io"
	"math"
	"slices"

	"github.com/hpcimb/hpcimb/blame"
	"github.com/hpcimb/hpcimb/cct"
	"github.com/hpcimb/hpcimb/internal/journal/values"
	"github.com/hpcimb/hpcimb/internal/report/caption"
	"github.com/hpcimb/hpcimb/internal/textfmt"
)

// withoutStepRanges returns a verdict without the ranges of its steps, which have a view of their own.
func withoutStepRanges(r *blame.Report) *blame.Report {
	if r.Steps == nil {
		return r
	}
	brief, steps := *r, *r.Steps
	brief.Steps, steps.Ranges = &steps, nil
	return &brief
}

// Steps writes the steps of a verdict that has them, in about top rows unless that is 0.
func Steps(w io.Writer, r *blame.Report, run *cct.Run, top int, format Format, o Options) error {
	steps := *r.Steps
	steps.Ranges = joinSteps(steps.Ranges, top)
	if format == AsJSON {
		return writeJSON(w, struct {
			head
			Method string `json:"method"`
			blame.Steps
		}{newHead("steps", r.Program, r.Warnings), r.Method, steps})
	}
	who := workerTitle(run)
	t := &table{Before: []string{subject(r, o), caption.StepsLine(r)},
		Columns: []tableColumn{{Title: "step"}, {Field: "first"}, {Field: "last"},
			{Title: "from", Field: "from_seconds", Spare: 2}, {Title: "length"}, {Title: "waste", Extra: true},
			{Title: "share", Extra: true}, {Field: "seconds"}, {Field: "waste_seconds"},
			{Title: "heaviest " + who, Extra: true}, {Field: "heaviest_rank"}, {Field: "heaviest_thread"},
			{Title: "cause", Field: "cause", Left: true, Wide: true, Extra: true}}}
	for _, part := range steps.Ranges {
		t.Rows = append(t.Rows, stepRow(part, r, who))
	}
	if slices.ContainsFunc(steps.Ranges, func(part blame.StepRange) bool { return part.Last > part.First }) {
		t.After = []string{"Length and waste are those of one step, on average over a row."}
	}
	if len(steps.Ranges) < len(r.Steps.Ranges) {
		t.After = append(t.After, "--top 0 shows all "+textfmt.Count(len(r.Steps.Ranges), "row")+".")
	}
	if steps.Ranges[0].First == 1 {
		t.After = append(t.After,
			"A mark ends a step, so step 1 includes all before it, and is left out of the means and the trend.")
	}
	uneven := slices.DeleteFunc(slices.Clone(r.Warnings), func(w cct.Warning) bool {
		return w.Code != values.UnevenSteps
	})
	t.After = slices.Concat(t.After, caption.StepsNotes(r), warningLines(uneven))
	return t.write(w, format, o)
}

func stepRow(part blame.StepRange, r *blame.Report, who string) []tableCell {
	row := []tableCell{textCell(caption.StepNumbers(part)), countCell(part.First), countCell(part.Last),
		seconds(part.FromSeconds), seconds(part.Seconds / part.Count()), {}, {}, seconds(part.Seconds),
		figureCell("", math.NaN()), {}, {}, {}, textCell(caption.StepCause(part, r))}
	if part.Paused {
		row[0].Note = " (paused)"
	}
	if r.Method != blame.FromProfiles && r.Workers > 1 {
		row[5], row[8] = seconds(part.WasteSeconds/part.Count()), seconds(part.WasteSeconds)
	}
	if part.WasteSeconds > 0 && part.Seconds > 0 {
		row[6] = textCell(textfmt.Percent(min(part.WasteSeconds/part.Seconds, 1)))
	}
	if w := part.Heaviest; w != nil {
		row[9] = textCell(workerNumber(who, cct.Worker{Rank: w.Rank, Thread: w.Thread}))
		row[10] = whole(w.Rank)
		row[11] = whole(w.Thread)
	}
	return row
}

// joinSteps makes at most so many ranges. Step 1 stays alone if there is room.
func joinSteps(ranges []blame.StepRange, most int) (joined []blame.StepRange) {
	if most == 0 || len(ranges) <= most {
		return ranges
	}
	if ranges[0].Last == 1 && most > 1 {
		joined, ranges, most = []blame.StepRange{ranges[0]}, ranges[1:], most-1
	}
	for parts := range slices.Chunk(ranges, (len(ranges)+most-1)/most) {
		joined = append(joined, sumSteps(parts))
	}
	return joined
}

// sumSteps keeps a heaviest worker and a cause only if they are those of most of the waste.
func sumSteps(parts []blame.StepRange) blame.StepRange {
	sum := blame.StepRange{First: parts[0].First, Last: parts[len(parts)-1].Last, FromSeconds: parts[0].FromSeconds}
	byWorker, byFinding := map[blame.Heaviest]float64{}, map[int]float64{}
	for _, p := range parts {
		sum.Seconds, sum.WasteSeconds, sum.Paused = sum.Seconds+p.Seconds, sum.WasteSeconds+p.WasteSeconds,
			sum.Paused || p.Paused
		byFinding[p.Finding] += p.WasteSeconds
		if p.Heaviest != nil {
			byWorker[*p.Heaviest] += p.WasteSeconds
		}
	}
	const most = 0.75
	for w, waste := range byWorker {
		if waste > most*sum.WasteSeconds {
			sum.Heaviest = &w
		}
	}
	for finding, waste := range byFinding {
		if waste > most*sum.WasteSeconds {
			sum.Finding = finding
		}
	}
	return sum
}
