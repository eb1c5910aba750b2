package loops

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/hpcimb/hpcimb/cct"
	"github.com/hpcimb/hpcimb/internal/textfmt"
)

// Advice is a sentence on the best what-if, or "" if there is none.
func (l *Loop) Advice() string {
	if l.Best == nil {
		return ""
	}
	change := fmt.Sprintf("schedule(%v)", l.Best.Schedule)
	if l.AtRuntime {
		change = fmt.Sprintf("OMP_SCHEDULE=%v", l.Best.Schedule)
	}
	guess := ""
	if l.Best.Interpolated {
		guess = " (interpolated from coarse chunks)"
	}
	return fmt.Sprintf("%s for the loop at %s is predicted to save %s of its %s%s.",
		change, l.Place(), textfmt.Seconds(l.Best.SavingSeconds), textfmt.Seconds(l.Seconds), guess)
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
