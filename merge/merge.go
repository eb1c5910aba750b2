// Package merge combines the profiles of many ranks into one tree with sparse
// values for each worker. Its memory hardly grows with the ranks, and its result is
// the same for any number of jobs and any order of inputs.
//
// The work is done by internal/merge, which can also divide it among processes.
package merge

import (
	"context"

	"github.com/hpcimb/hpcimb/cct"
	"github.com/hpcimb/hpcimb/internal/merge"
	"github.com/hpcimb/hpcimb/metrics"
)

// Source is one rank's data, in whatever format. A [*cct.Profile] is one.
type Source interface {
	// Load returns a valid profile, which then belongs to the caller. An error ends the merge.
	Load() (*cct.Profile, error)
}

// Symbolizer names addresses. It is called concurrently, and never returns nil.
type Symbolizer interface {
	Resolve(cct.Module, cct.Address) *cct.Location
}

// Classifier says what a thread is doing, from its stack, outermost frame
// first, and the marks of its instruction. It is called concurrently.
type Classifier interface {
	Classify(stack []cct.Frame, marks cct.Marks) cct.State
}

// DefaultThreshold is the Threshold of `hpcimb merge`: 0.001%.
const DefaultThreshold = merge.DefaultThreshold

// Options steer a merge. It needs a Classifier and, unless all nodes of its sources
// are [cct.Named], a Symbolizer.
type Options struct {
	Symbolizer Symbolizer
	Classifier Classifier
	// Threshold folds a context into its caller if its inclusive sum over workers
	// is below this share of the root's in every metric, unless it takes 1% of
	// some worker's time. Totals do not change. Zero keeps everything.
	Threshold float64
	// Jobs is the number of ranks worked on at once; zero means one for each CPU.
	Jobs int
	// NoTraces leaves the traces out of the result.
	NoTraces bool
	// Scratch is the folder for a temporary file; "" means the system's.
	Scratch string
	// Progress, unless nil, is called concurrently as each rank is done.
	Progress func()
}

// Result is a merged measurement. Its tree is numbered in preorder.
type Result struct{ merged *merge.Result }

var _ metrics.Journalled = (*Result)(nil)

// Merge combines the sources, which must be different ranks of one run. The
// caller must close the result.
func Merge[S Source](ctx context.Context, sources []S, o Options) (*Result, error) {
	merged, err := merge.Merge(ctx, sources, merge.Options{Symbolizer: o.Symbolizer, Classifier: o.Classifier,
		Threshold: o.Threshold, Jobs: o.Jobs, NoTraces: o.NoTraces, Scratch: o.Scratch, Progress: o.Progress})
	if err != nil {
		return nil, err
	}
	return &Result{merged}, nil
}

// Run implements [metrics.Data].
func (r *Result) Run() *cct.Run { return r.merged.Run() }

// Tree implements [metrics.Data].
func (r *Result) Tree() *cct.Tree { return r.merged.Tree() }

// Row implements [metrics.Data].
func (r *Result) Row(worker int) (metrics.Row, error) { return r.merged.Row(worker) }

// Trace implements [metrics.Data].
func (r *Result) Trace(worker, block int) ([]cct.Span, error) { return r.merged.Trace(worker, block) }

// Logbook implements [metrics.Journalled].
func (r *Result) Logbook(rank int) (*cct.Logbook, error) { return r.merged.Logbook(rank) }

// Close frees the scratch space. Only Run and Tree may be called afterwards.
func (r *Result) Close() error { return r.merged.Close() }
