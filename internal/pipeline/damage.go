package pipeline

import (
	"fmt"
	"slices"

	"github.com/hpcimb/hpcimb/cct"
	"github.com/hpcimb/hpcimb/internal/input/readkit"
	"github.com/hpcimb/hpcimb/merge"
)

// refuseIncomplete fails a strict merge that lacks data.
func (o Options) refuseIncomplete(merged *merge.Result) error {
	warnings := merged.Run().Warnings
	if merged.AsSelected() {
		warnings = slices.DeleteFunc(slices.Clone(warnings), cct.HasCode(cct.MissingRanks))
	}
	return o.refuseDamage(warnings)
}

// refuseDamage fails a strict merge, by preference with a warning that names a file.
func (o Options) refuseDamage(warnings []cct.Warning) error {
	for _, code := range []string{cct.Truncated, readkit.CodeMixedRuns, cct.MissingRanks} {
		if i := slices.IndexFunc(warnings, cct.HasCode(code)); o.Strict && i >= 0 {
			return fmt.Errorf("--strict stops the merge, which would warn (%s): %s", code, warnings[i].Message)
		}
	}
	return nil
}
