package blame

import (
	"cmp"
	"slices"

	"github.com/hpcimb/hpcimb/cct"
	"github.com/hpcimb/hpcimb/internal/rules"
	"github.com/hpcimb/hpcimb/metrics"
)

const (
	// slightlyThreaded is the share of a worker's time under a thread's routine below which it is a first thread.
	slightlyThreaded = 0.05
	// leastFromMain is the share of another thread's time in a function that the first must spend there, for a graft.
	leastFromMain = 0.02
)

// grafter looks for functions that the first thread runs from main while
// other threads run them from their own routine, as in a thread pool whose caller
// joins in. Left apart, each copy would seem to be one worker's alone.
type grafter struct {
	scopes   *scopeTree
	sums     *sums
	threaded []bool    // for each node: it is the user's, and reached from a routine
	most     []float64 // that any worker spends there if so, or else a worker without threads
}

// newGrafter returns nil if no thread runs the user's code.
func newGrafter(o *scopeTree) *grafter {
	threaded := make([]bool, len(o.nodes))
	for id := range o.nodes {
		threaded[id] = o.nodes[id].Threaded && o.nodes[id].Library == rules.User
	}
	if !slices.Contains(threaded, true) {
		return nil
	}
	return &grafter{o, o.newSums(), threaded, o.vector()}
}

// take is a stage of the survey.
func (g *grafter) take(buf *rankBuffer) {
	for _, cells := range buf.threads {
		s := g.sums
		s.load(cells, cct.State.Useful)
		var threaded float64
		for _, id := range s.touched {
			if g.threaded[id] {
				threaded = max(threaded, s.values[id])
			}
		}
		// A parent that shares its slot with a child took no part in the child's work.
		fromMain := threaded < slightlyThreaded*s.values[root]
		for _, id := range s.touched {
			if (fromMain || g.threaded[id]) && s.values[id] > g.most[id] {
				g.most[id] = s.values[id]
			}
		}
	}
}

func (g *grafter) grafts() rules.Grafts {
	fromThreads := map[[2]string]float64{}
	for id, n := range g.scopes.nodes {
		if key := [2]string{n.Frame.Name, n.Frame.Symbol}; g.threaded[id] {
			fromThreads[key] = max(fromThreads[key], g.most[id])
		}
	}
	found, best := rules.Grafts{}, map[[2]string]float64{}
	for id, n := range g.scopes.nodes {
		key := [2]string{n.Frame.Name, n.Frame.Symbol}
		if !n.Threaded && n.Library == rules.User && n.Frame.Kind != cct.Loop && n.Frame.Kind != cct.Region &&
			fromThreads[key] > 0 &&
			g.most[id] > max(best[key], leastFromMain*fromThreads[key]) {
			found[key], best[key] = g.scopes.frames(nodeID(id)), g.most[id]
		}
	}
	return found
}

// pathOn returns the callers by which one worker reaches a node. After a graft they
// can differ from the node's own, and only they are true of that worker.
func (a *analysis) pathOn(w int, id nodeID) (cct.Path, error) {
	if a.scopes == a.ungrafted || len(a.scopes.nodes[id].Contexts) == 0 {
		return a.scopes.path(id), nil
	}
	row, err := a.data.Row(a.index[w])
	if err != nil {
		return nil, err
	}
	sums := metrics.NewInclusive(a.data.Tree(), row.Width)
	sums.AddRow(row)
	sums.Propagate()
	most := slices.MaxFunc(a.scopes.nodes[id].Contexts, func(x, y cct.ContextID) int {
		return cmp.Compare(sums.At(x)[cct.Wall], sums.At(y)[cct.Wall])
	})
	return a.ungrafted.path(a.ungrafted.of[most]), nil
}
