package blame

import (
	"errors"
	"fmt"

	"github.com/hpcimb/hpcimb/internal/journal/loops"
	"github.com/hpcimb/hpcimb/metrics"
)

// adviseOnLoops quotes the best schedule in each finding that lies between the threads of a traced loop.
func adviseOnLoops(data metrics.Data, report *Report) error {
	if len(report.Findings) == 0 {
		return nil
	}
	traced, err := loops.Analyse(data, loops.Options{Brief: true})
	if errors.Is(err, loops.ErrNoLoops) {
		return nil
	} else if err != nil {
		return err
	}
	quoted := map[*loops.Loop]int{} // by which finding, so that a saving is promised once
	for i, f := range report.Findings {
		l := traced.Around(data.Tree(), f.Context)
		if l == nil || l.Best == nil || !explains(l, f) {
			continue
		}
		if quoted[l] > 0 {
			report.Findings[i].Advice = fmt.Sprintf("the change of schedule in finding %d; this is in the same loop.",
				quoted[l])
			continue
		}
		quoted[l] = i + 1
		advice := l.Advice()
		if report.Ranks > 1 {
			advice = fmt.Sprintf("on rank %d, %s", l.Rank, advice)
		}
		report.Findings[i].Advice = advice + " `hpcimb loops` has the iterations at fault."
	}
	return nil
}

// explains is false for waste that a schedule has no hold on.
func explains(l *loops.Loop, f Finding) bool {
	return f.Kind != Lock && f.WithinRankSeconds >= f.BetweenRanksSeconds &&
		(f.Kind != Serial || l.WasteSeconds >= f.WithinRankSeconds/2)
}
