package pipeline

import (
	"fmt"
	"slices"

	"github.com/hpcimb/hpcimb/cct"
	"github.com/hpcimb/hpcimb/internal/input/readkit"
	"github.com/hpcimb/hpcimb/internal/ranges"
)

func hasCode(code string) func(cct.Warning) bool {
	return func(w cct.Warning) bool { return w.Code == code }
}

// review settles the warnings of a finished merge, and fails a strict one that lacks data.
func (o Options) review(run *cct.Run, selection string) error {
	seen := map[cct.Warning]bool{} // many ranks may give the same one
	run.Warnings = slices.DeleteFunc(run.Warnings, func(w cct.Warning) bool {
		again := seen[w]
		seen[w] = true
		return again
	})
	i := slices.IndexFunc(run.Warnings, hasCode("missing_ranks"))
	if i < 0 || !holdsAll(run, selection) {
		return o.refuseDamage(run.Warnings)
	}
	run.Warnings[i].Message = fmt.Sprintf("only some of the %d ranks were measured (--ranks %s); "+
		"the figures compare those alone, and a slower rank may be among the others", run.Ranks, selection)
	return o.refuseDamage(slices.Concat(run.Warnings[:i], run.Warnings[i+1:]))
}

// holdsAll reports whether ranks were selected, and all of those are there.
func holdsAll(run *cct.Run, selection string) bool {
	chosen, err := ranges.Parse(selection)
	if selection == "" || err != nil {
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
	return true
}

// refuseDamage fails a strict merge, by preference with a warning that names a file.
func (o Options) refuseDamage(warnings []cct.Warning) error {
	for _, code := range []string{"truncated", readkit.CodeMixedRuns, "missing_ranks"} {
		if i := slices.IndexFunc(warnings, hasCode(code)); o.Strict && i >= 0 {
			return fmt.Errorf("--strict stops the merge, which would warn (%s): %s", code, warnings[i].Message)
		}
	}
	return nil
}
