package report

import (
	"cmp"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"

	"github.com/hpcimb/hpcimb/blame"
	"github.com/hpcimb/hpcimb/internal/journal/regions"
	"github.com/hpcimb/hpcimb/internal/report/caption"
	"github.com/hpcimb/hpcimb/internal/textfmt"
)

// Regions writes the `top` longest named regions and those around them, or all for 0.
func Regions(w io.Writer, r *regions.Report, verdict *blame.Report, top int, format Format, o Options) error {
	shown := *r
	shown.Regions = longestRegions(r.Regions, top)
	if format == AsJSON {
		type body struct{ regions.Report }
		return writeJSON(w, struct {
			head
			body
		}{newHead("regions", verdict.Program, verdict.Warnings, r.Warnings), body{shown}})
	}
	t := &table{Before: []string{subject(verdict, o), regionVerdict(r, verdict)}, Columns: []tableColumn{
		{Title: "region", Left: true, Wide: true}, {Field: "path"}, {Title: "count", Field: "count"},
		{Title: "workers", Field: "workers", Spare: 1},
		{Title: "mean", Field: "mean_seconds"}, {Title: "min", Field: "min_seconds", Spare: 2},
		{Title: "max", Field: "max_seconds"},
		{Title: "excess", Field: "excess_seconds"}, {Title: "heaviest", Left: true}, {Field: "heaviest_rank"},
		{Field: "heaviest_thread"}}}
	for _, region := range shown.Regions {
		t.Rows = append(t.Rows, regionRow(region, verdict))
	}
	t.After = []string{"Times are exact, over the workers that ran a region, " +
		"and include waiting and the regions within it. Excess is the max less the mean."}
	if left := len(r.Regions) - len(shown.Regions); left > 0 {
		t.After = append(t.After, "Left out: "+textfmt.Count(left, "shorter region")+"; see --top 0.")
	}
	if r.HelperCount > 0 {
		t.After = append(t.After,
			"Left out: "+textfmt.Count(int(r.HelperCount), "instance")+" on threads that are no workers.")
	}
	t.After = append(t.After, warningLines(r.Warnings)...)
	return t.write(w, format, o)
}

func longestRegions(all []*regions.Region, top int) []*regions.Region {
	if top == 0 || top >= len(all) {
		return all
	}
	keep := map[*regions.Region]bool{}
	for _, r := range slices.SortedStableFunc(slices.Values(all), func(a, b *regions.Region) int {
		return cmp.Compare(b.MaxSeconds, a.MaxSeconds)
	})[:top] {
		keep[r] = true
	}
	var shown []*regions.Region
	depth := 0 // of the next that is shown
	for _, r := range slices.Backward(all) {
		if keep[r] || len(r.Path) < depth {
			shown, depth = append(shown, r), len(r.Path)
		}
	}
	slices.Reverse(shown)
	return shown
}

func regionVerdict(r *regions.Report, verdict *blame.Report) string {
	const notable, nearlyAll = 0.01, 0.9
	if len(r.Regions) == 0 {
		return "None of these workers ran a named region."
	}
	causes := slices.DeleteFunc(slices.Clone(r.Regions), func(region *regions.Region) bool {
		return holdsOnlyWaits(region, verdict)
	})
	if len(causes) == 0 {
		return "These regions hold the waiting; its cause lies outside them, and `hpcimb report` names it."
	}
	worst := slices.MaxFunc(causes, func(a, b *regions.Region) int {
		return cmp.Compare(a.ExcessSeconds, b.ExcessSeconds)
	})
	most := worst.ExcessSeconds
	if most <= notable*verdict.ElapsedSeconds && len(causes) < len(r.Regions) {
		return "Only the regions that hold the waiting are uneven; `hpcimb report` names its cause."
	} else if most <= notable*verdict.ElapsedSeconds {
		return "No region's excess is above " + textfmt.Percent(notable) + " of the run."
	}
	for _, inner := range causes {
		n := len(worst.Path)
		if len(inner.Path) > n && slices.Equal(inner.Path[:n], worst.Path) && inner.ExcessSeconds >= nearlyAll*most {
			worst = inner
		}
	}
	return fmt.Sprintf("The most uneven region is %s: %s spends %s in it, against a mean of %s.",
		textfmt.Shorten(worst.Name(), usualWidth), shareOwner(worst.Heaviest, verdict),
		textfmt.Seconds(worst.MaxSeconds), textfmt.Seconds(worst.MeanSeconds))
}

// holdsOnlyWaits reports whether workers wait in a region for findings that lie elsewhere. It is then as uneven as they
// are.
func holdsOnlyWaits(region *regions.Region, verdict *blame.Report) (waits bool) {
	within := func(path []string) bool { return slices.Contains(path, region.Name()) }
	for _, f := range verdict.Findings {
		if within(f.Path) {
			return false
		}
		waits = waits || slices.ContainsFunc(f.WaitsIn, within)
	}
	return waits
}

func shareOwner(s *regions.Share, verdict *blame.Report) string {
	switch {
	case caption.IsHybrid(verdict):
		return fmt.Sprintf("rank %d thread %d", s.Rank, s.Thread)
	case verdict.Ranks > 1:
		return fmt.Sprintf("rank %d", s.Rank)
	}
	return fmt.Sprintf("thread %d", s.Thread)
}

func regionRow(r *regions.Region, verdict *blame.Report) []tableCell {
	row := []tableCell{{Text: r.Name(), Lead: strings.Repeat("  ", len(r.Path)-1)}, pathCell(r.Path),
		countCell(r.Count), countCell(len(r.Workers))}
	if len(r.Workers) == 0 { // only the regions within it ran on these
		return append(row, slices.Repeat([]tableCell{figureCell("", math.NaN())}, 7)...)
	}
	for _, seconds := range []float64{r.MeanSeconds, r.MinSeconds, r.MaxSeconds, r.ExcessSeconds} {
		row = append(row, duration(seconds))
	}
	return append(row, textCell(shareOwner(r.Heaviest, verdict)), whole(r.Heaviest.Rank), whole(r.Heaviest.Thread))
}
