package merge

// Ranks that are missing, or whose records end early.

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/hpcimb/hpcimb/cct"
	"github.com/hpcimb/hpcimb/internal/numlist"
	"github.com/hpcimb/hpcimb/internal/textfmt"
	"github.com/hpcimb/hpcimb/metrics"
)

const (
	// shortfall is the share of the run that a cut record may lack and still be compared.
	shortfall = 0.01
	// unwritten is what a killed process may not have written yet.
	unwritten = 1200 * time.Millisecond
)

// leaveOutShort forgets the ranks whose records were cut well before the others'
// end. What they did afterwards is unknown, and would be taken for idleness.
func leaveOutShort(ranks []*rank, size int) []cct.Warning {
	var whole, all []cct.Time
	for _, k := range ranks {
		if len(k.Workers) > 0 {
			all = append(all, k.Workers[0].Worker.End)
			if k.Cut == "" {
				whole = append(whole, k.Workers[0].Worker.End)
			}
		}
	}
	if len(all) == 0 {
		return nil
	}
	end := slices.Max(all)
	if len(whole) > 0 {
		_, end = metrics.Middles(whole)
	}
	short := map[string][]int{}
	for _, k := range ranks {
		if k.Cut == "" || len(k.Workers) == 0 {
			continue
		}
		w := k.Workers[0].Worker
		tolerated := time.Duration(shortfall*float64(end.Sub(w.Start))) + 2*k.Period
		if len(whole) == 0 && !slices.ContainsFunc(k.Warnings, cct.HasCode(cct.Truncated)) {
			tolerated += unwritten // the job was killed as a whole
		}
		if end.Sub(w.End) > tolerated {
			short[k.Cut] = append(short[k.Cut], k.Rank)
			k.Workers, k.Helpers, k.Quality, k.Cut = nil, nil, cct.Quality{}, ""
		}
	}
	return warnByReason(short, size, "the measurement of %s ends well before the others', and is left out: %s")
}

func jobSize(ranks []*rank) (size int) {
	for _, k := range ranks {
		size = max(size, k.Ranks, k.Rank+1)
	}
	return size
}

func missingRanks(ranks []*rank, size int) []cct.Warning {
	present := make([]bool, size)
	for _, k := range ranks {
		present[k.Rank] = len(k.Workers) > 0
	}
	var missing []int
	for number, there := range present {
		if !there {
			missing = append(missing, number)
		}
	}
	if len(missing) == 0 {
		return nil
	}
	return []cct.Warning{{Code: cct.MissingRanks, Message: fmt.Sprintf(
		"there is no data for %s of %d, so the figures describe the others alone; "+
			"check that all hosts can read and write the measurement folder",
		textfmt.Numbers("rank", missing, size), size)}}
}

// explainSelection rewords the warning of missing ranks if all that `run --ranks` selected are there, and
// reports whether it did.
func explainSelection(run *cct.Run, selection string) bool {
	chosen, err := numlist.Parse(selection)
	i := slices.IndexFunc(run.Warnings, cct.HasCode(cct.MissingRanks))
	if selection == "" || err != nil || i < 0 {
		return false
	}
	present := map[int]bool{}
	for _, w := range run.Workers {
		present[w.Rank] = true
	}
	for rank := range chosen.Below(run.Ranks) {
		if !present[rank] {
			return false
		}
	}
	run.Warnings[i].Message = fmt.Sprintf("only some of the %d ranks were measured (--ranks %s); "+
		"the figures compare those alone, and a slower rank may be among the others", run.Ranks, selection)
	return true
}

func cutRanks(ranks []*rank, size int) []cct.Warning {
	byReason := map[string][]int{}
	for _, k := range ranks {
		if k.Cut != "" {
			byReason[k.Cut] = append(byReason[k.Cut], k.Rank)
		}
	}
	return warnByReason(byReason, size, "the measurement of %s ends early: %s")
}

func warnByReason(byReason map[string][]int, size int, format string) (warnings []cct.Warning) {
	for _, reason := range slices.Sorted(maps.Keys(byReason)) {
		who := "the program"
		if size > 1 {
			who = textfmt.Numbers("rank", byReason[reason], size)
		}
		warnings = append(warnings, cct.Warning{Code: cct.Truncated, Message: fmt.Sprintf(format, who, reason)})
	}
	return warnings
}
