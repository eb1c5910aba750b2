package blame

import (
	"cmp"
	"context"
	"slices"

	"github.com/hpcimb/hpcimb/blame/internal/infer"
	"github.com/hpcimb/hpcimb/blame/internal/survey"
	"github.com/hpcimb/hpcimb/blame/internal/threshold"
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
	a, err := takeSurvey(ctx, data, o, false)
	if err != nil {
		return nil, err
	}
	own, err := infer.Shift(a)
	if err != nil {
		return nil, err
	}
	idle, blame := a.Scopes.Inclusive(a.Mean(cct.State.Idle)), a.Scopes.Inclusive(own)
	var shares []Share
	var visit func(id survey.Node, depth int)
	visit = func(id survey.Node, depth int) {
		n := a.Scopes.Nodes[id]
		shares = append(shares, Share{n.Frame.Name, depth, a.Scopes.Contexts(id)[0], n.Frame.Source.File,
			n.Frame.Source.Line, idle[id], threshold.Margin(a.Noise(idle[id])), blame[id], own[id], own[id] > 0})
		for _, child := range slices.SortedStableFunc(slices.Values(n.Children), func(x, y survey.Node) int {
			return cmp.Compare(idle[y], idle[x])
		}) {
			if idle[child] > 0 {
				visit(child, depth+1)
			}
		}
	}
	visit(survey.Root, 0)
	return shares, nil
}
