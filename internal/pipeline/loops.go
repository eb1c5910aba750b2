package pipeline

import (
	"errors"
	"fmt"

	"github.com/hpcimb/hpcimb/blame"
	"github.com/hpcimb/hpcimb/internal/loops"
	"github.com/hpcimb/hpcimb/metrics"
)

// adviseOnLoops quotes the best schedule in each finding that lies between the threads of a traced loop.
func adviseOnLoops(data metrics.Data, report *blame.Report) error {
	if len(report.Findings) == 0 {
		return nil
	}
	traced, err := loops.Analyse(data, loops.Options{Brief: true})
	if errors.Is(err, loops.ErrNoLoops) {
		return nil
	} else if err != nil {
		return err
	}
	for i, f := range report.Findings {
		l := traced.Around(data.Tree(), f.Context)
		if l == nil || l.Best == nil || f.Kind == blame.Lock || f.Kind == blame.Serial && l.WasteSeconds < f.WithinRankSeconds/2 || f.WithinRankSeconds < f.BetweenRanksSeconds {
			continue
		}
		advice := l.Advice()
		if report.Ranks > 1 {
			advice = fmt.Sprintf("on rank %d, %s", l.Rank, advice)
		}
		report.Findings[i].Advice = advice + " `hpcimb loops` has the iterations at fault."
	}
	return nil
}
