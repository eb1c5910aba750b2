package attribute

import (
	"cmp"
	"slices"

	"github.com/hpcimb/hpcimb/blame/internal/survey"
	"github.com/hpcimb/hpcimb/cct"
)

// withoutMatchedJobs drops from a node's recipients the smallest jobs, as far as other slots ran as much in jobs of
// their own. Each job has one slot, so all that precede a long one there have an excess, though none is at fault.
func (d *attributor) withoutMatchedJobs(id survey.Node, recipients []survey.Node) []survey.Node {
	isJob := func(child survey.Node) bool { return d.Scopes.Nodes[child].Frame.Kind == cct.Job }
	var elsewhere float64
	for _, child := range d.Scopes.Nodes[id].Children {
		if isJob(child) {
			elsewhere += max(-d.excess[child], 0)
		}
	}
	jobs := slices.DeleteFunc(slices.Clone(recipients), func(child survey.Node) bool { return !isJob(child) })
	slices.SortStableFunc(jobs, func(a, b survey.Node) int { return cmp.Compare(d.excess[a], d.excess[b]) })
	matched := 0
	for ; matched < len(jobs)-1 && d.excess[jobs[matched]]/2 < elsewhere; matched++ {
		elsewhere -= d.excess[jobs[matched]]
	}
	return slices.DeleteFunc(recipients, func(child survey.Node) bool { return slices.Contains(jobs[:matched], child) })
}
