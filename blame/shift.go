package blame

import (
	"cmp"
	"context"
	"slices"

	"github.com/hpcimb/hpcimb/cct"
	"github.com/hpcimb/hpcimb/metrics"
)

// Share is one context's part in the idleness of a run, in mean seconds a worker.
type Share struct {
	Name    string        `json:"name"`
	Depth   int           `json:"depth"`
	Context cct.ContextID `json:"context"`
	File    string        `json:"file,omitempty"`
	Line    int           `json:"line,omitempty"`
	// IdleSeconds is waited here or below.
	IdleSeconds      float64 `json:"idle_seconds"`
	IdleErrorSeconds float64 `json:"idle_error_seconds"`
	// BlameSeconds is blamed on this context or on those below, OwnBlameSeconds on this one.
	BlameSeconds    float64 `json:"blame_seconds"`
	OwnBlameSeconds float64 `json:"own_blame_seconds"`
	// BalancePoint says that the context takes all workers about the same time,
	// and is the deepest such one above some wait.
	BalancePoint bool `json:"balance_point"`
}

// Shift blames each wait on its deepest balanced ancestor, as the published method
// does. It returns the contexts with idleness in preorder, the most idle child
// first. The first is the root, where blame equals idleness. Groups are ignored.
func Shift(ctx context.Context, data metrics.Data, o Options) ([]Share, error) {
	a, err := newAnalysis(ctx, data, o, cct.State.Idle)
	if err == nil {
		_, err = a.begin(false)
	}
	if err != nil {
		return nil, err
	}
	own, err := a.shiftBlame()
	if err != nil {
		return nil, err
	}
	idle, blame := a.scopes.inclusive(a.mean(cct.State.Idle)), a.scopes.inclusive(own)
	var shares []Share
	var visit func(id nodeID, depth int)
	visit = func(id nodeID, depth int) {
		n := a.scopes.nodes[id]
		shares = append(shares, Share{n.Frame.Name, depth, a.contexts(id)[0], n.Frame.Source.File, n.Frame.Source.Line,
			idle[id], margin(a.noise(idle[id])), blame[id], own[id], own[id] > 0})
		for _, child := range slices.SortedStableFunc(slices.Values(n.Children), func(x, y nodeID) int {
			return cmp.Compare(idle[y], idle[x])
		}) {
			if idle[child] > 0 {
				visit(child, depth+1)
			}
		}
	}
	visit(root, 0)
	return shares, nil
}

// shiftBlame takes waits for threads to the balance points of their rank, and all others to those of the ranks.
func (a *analysis) shiftBlame() ([]float64, error) {
	own := a.scopes.vector()
	a.amongRanks.findPoints()
	err := a.eachRank(nil, rereadCost, func(buf *rankBuffer) {
		if len(buf.threads) == 1 {
			return
		}
		if buf.balancer == nil {
			buf.balancer, buf.sums = a.newBalancer(), a.scopes.newSums()
		}
		buf.balancer.gatherAll(buf.threads, buf.sums, forThreads)
	}, func(buf *rankBuffer) {
		for _, cells := range buf.threads {
			for _, c := range cells {
				b := a.amongRanks
				if forThreads(c.state) && len(buf.threads) > 1 {
					b = buf.balancer
				}
				if c.state.Idle() {
					own[b.points[b.point[c.node]].node] += c.seconds / float64(len(a.workers))
				}
			}
		}
	})
	return own, err
}
