package loops

import (
	"cmp"
	"math"
	"slices"

	"github.com/hpcimb/hpcimb/cct"
	"github.com/hpcimb/hpcimb/internal/report/advice"
)

// Change returns the facts of the best what-if, which must exist.
func (l *Loop) Change() advice.ScheduleChange {
	return advice.ScheduleChange{Schedule: l.Best.Schedule.String(), AtRuntime: l.AtRuntime, Place: l.Place(),
		Seconds: l.Seconds, SavingSeconds: l.Best.SavingSeconds, Interpolated: l.Best.Interpolated}
}

// Around returns the loop whose iterations most likely run a context or, failing
// that, the worst one inside it. Among ranks it takes the worst. It may return nil.
func (r *Report) Around(tree *cct.Tree, id cct.ContextID) *Loop {
	for at, line := id, 0; at > 0; at = tree.Parent(at) {
		here := slices.DeleteFunc(slices.Clone(r.Loops), func(l *Loop) bool { return l.Context != at })
		if len(here) > 0 && line == 0 {
			return here[0]
		} else if len(here) > 0 {
			away := func(l *Loop) float64 { return math.Abs(float64(l.Line - line)) }
			return slices.MinFunc(here, func(a, b *Loop) int { return cmp.Compare(away(a), away(b)) })
		}
		// A loop that surrounds the worksharing one says nothing of which that is; an inner one does.
		if f := tree.Frame(at); f.Kind != cct.Loop && f.Kind != cct.Statement && f.Kind != cct.Region {
			line = f.Call.Line
		} else if line == 0 {
			line = f.Source.Line
		}
	}
	if i := slices.IndexFunc(r.Loops, func(l *Loop) bool { return tree.Contains(id, l.Context) }); i >= 0 {
		return r.Loops[i]
	}
	return nil
}
