package blame

import (
	"cmp"
	"slices"

	"github.com/hpcimb/hpcimb/cct"
	"github.com/hpcimb/hpcimb/metrics"
)

// findGrafts looks for functions that the first thread runs from main while
// other threads run them from their own routine, as in a thread pool whose caller
// joins in. Left apart, each copy would seem to be one worker's alone.
func (a *analysis) findGrafts() (grafts, error) {
	o := a.outline
	if !slices.ContainsFunc(o.nodes, func(n node) bool { return n.threaded && n.library == user }) {
		return nil, nil
	}
	fromMain := o.vector()                 // the most that a worker without threads spends there
	fromThreads := map[[2]string]float64{} // the most that any spends there from a routine
	s := o.newSums()
	for w := range a.workers {
		cells, err := a.cells(w)
		if err != nil {
			return nil, err
		}
		s.load(cells, cct.State.Useful)
		var threaded float64
		for _, id := range s.touched {
			if n := o.nodes[id]; n.threaded && n.library == user {
				key := [2]string{n.frame.Name, n.frame.Symbol}
				fromThreads[key], threaded = max(fromThreads[key], s.values[id]), max(threaded, s.values[id])
			}
		}
		for _, id := range s.touched {
			// A parent that shares its slot with a child took no part in the child's work.
			if n := o.nodes[id]; !n.threaded && n.library == user && threaded < 0.05*s.values[root] {
				fromMain[id] = max(fromMain[id], s.values[id])
			}
		}
	}
	found, best := grafts{}, map[[2]string]float64{}
	for id, n := range o.nodes {
		key := [2]string{n.frame.Name, n.frame.Symbol}
		if n.frame.Kind != cct.Loop && fromThreads[key] > 0 && fromMain[id] > max(best[key], 0.02*fromThreads[key]) {
			found[key], best[key] = o.frames(nodeID(id)), fromMain[id]
		}
	}
	return found, nil
}

// pathOn returns the callers by which one worker reaches a node. After a graft they
// can differ from the node's own, and only they are true of that worker.
func (a *analysis) pathOn(w int, id nodeID) ([]string, error) {
	if a.outline == a.ungrafted || len(a.outline.nodes[id].contexts) == 0 {
		return a.outline.path(id), nil
	}
	row, err := a.data.Row(a.index[w])
	if err != nil {
		return nil, err
	}
	sums := metrics.NewInclusive(a.data.Tree(), row.Width)
	sums.AddRow(row)
	sums.Propagate()
	most := slices.MaxFunc(a.outline.nodes[id].contexts, func(x, y cct.ContextID) int {
		return cmp.Compare(sums.At(x)[cct.Wall], sums.At(y)[cct.Wall])
	})
	return a.ungrafted.path(a.ungrafted.of[most]), nil
}
