package survey

import (
	"cmp"
	"slices"

	"github.com/hpcimb/hpcimb/blame/internal/threshold"
	"github.com/hpcimb/hpcimb/cct"
	"github.com/hpcimb/hpcimb/internal/rules"
	"github.com/hpcimb/hpcimb/metrics"
)

// grafter looks for functions that the first thread runs from main while
// other threads run them from their own routine, as in a thread pool whose caller
// joins in. Left apart, each copy would seem to be one worker's alone.
type grafter struct {
	scopes   *Scopes
	threaded []bool    // for each node: it is the user's, and reached from a routine
	most     []float64 // that any worker spends there if so, or else a worker without threads
}

func newGrafter(o *Scopes) *grafter {
	threaded := make([]bool, len(o.Nodes))
	for id := range o.Nodes {
		threaded[id] = o.Nodes[id].Threaded && o.Nodes[id].Library == rules.User
	}
	return &grafter{o, threaded, o.Vector()}
}

// take is a stage of the survey.
func (g *grafter) take(r *plainRank) {
	if !slices.Contains(g.threaded, true) {
		return
	}
	for _, cells := range r.Threads {
		useful := slices.DeleteFunc(slices.Clone(cells), func(c Cell) bool { return !c.State.Useful() })
		var threaded float64
		g.scopes.EachInclusive(useful, func(id Node, seconds float64) {
			if g.threaded[id] {
				threaded = max(threaded, seconds)
			}
		})
		// A parent that shares its slot with a child took no part in the child's work.
		fromMain := threaded < threshold.Slight*Sum(useful, AnyState)
		g.scopes.EachInclusive(useful, func(id Node, seconds float64) {
			if fromMain || g.threaded[id] {
				g.most[id] = max(g.most[id], seconds)
			}
		})
	}
}

func (g *grafter) grafts() rules.Grafts {
	fromThreads := map[[2]string]float64{}
	for id, n := range g.scopes.Nodes {
		if key := [2]string{n.Frame.Name, n.Frame.Symbol}; g.threaded[id] {
			fromThreads[key] = max(fromThreads[key], g.most[id])
		}
	}
	found, best := rules.Grafts{}, map[[2]string]float64{}
	for id, n := range g.scopes.Nodes {
		key := [2]string{n.Frame.Name, n.Frame.Symbol}
		if !n.Threaded && n.Library == rules.User && n.Frame.Kind != cct.Loop && n.Frame.Kind != cct.Region &&
			fromThreads[key] > 0 &&
			g.most[id] > max(best[key], threshold.Negligible*fromThreads[key]) {
			found[key], best[key] = g.scopes.Path(Node(id)), g.most[id]
		}
	}
	return found
}

// PathOn returns the callers by which one worker reaches a node. After a graft they
// can differ from the node's own, and only they are true of that worker.
func (s *Survey) PathOn(w int, id Node) (cct.Path, error) {
	if s.Scopes == s.ungrafted || len(s.Scopes.Nodes[id].Contexts) == 0 {
		return s.Scopes.Path(id), nil
	}
	row, err := s.Data.Row(s.Index[w])
	if err != nil {
		return nil, err
	}
	sums := metrics.NewInclusive(s.Data.Tree(), row.Width)
	sums.AddRow(row)
	sums.Propagate()
	most := slices.MaxFunc(s.Scopes.Nodes[id].Contexts, func(x, y cct.ContextID) int {
		return cmp.Compare(sums.At(x)[cct.Wall], sums.At(y)[cct.Wall])
	})
	return s.ungrafted.Path(s.ungrafted.Of[most]), nil
}
