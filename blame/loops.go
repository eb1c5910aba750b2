package blame

import (
	"cmp"
	"errors"

	"github.com/hpcimb/hpcimb/internal/journal/loops"
	"github.com/hpcimb/hpcimb/internal/report/advice"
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
	quoted := map[*loops.Loop]int{} // the first finding in each, counted from 1
	for i, f := range report.Findings {
		l := traced.Around(data.Tree(), f.Context)
		if l == nil || l.Best == nil || !explains(l, f) {
			continue
		}
		report.Findings[i].Advice = advice.Schedule{Change: l.Change(), Rank: l.Rank, ManyRanks: report.Ranks > 1,
			GivenIn: quoted[l]}.Advice()
		quoted[l] = cmp.Or(quoted[l], i+1)
	}
	return nil
}

// explains is false for waste that a schedule has no hold on.
func explains(l *loops.Loop, f Finding) bool {
	return f.Kind != Lock && f.WithinRankSeconds >= f.BetweenRanksSeconds &&
		(f.Kind != Serial || l.WasteSeconds >= f.WithinRankSeconds/2)
}
