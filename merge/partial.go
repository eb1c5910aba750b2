package merge

import (
	"errors"
	"sync"

	"github.com/hpcimb/hpcimb/cct"
)

// partial is the unfiltered merge of some of a run's ranks. It must be closed,
// finished or absorbed.
type partial struct {
	candidates *cct.Tree // all contexts that may reach the threshold
	threshold  float64
	segments   []*segment
	ranks      []*rank
	stores     []*store
}

// reduce merges the parts in pairs, in parallel, into the first.
func reduce(parts []*partial) *partial {
	if len(parts) == 1 {
		return parts[0]
	}
	var done sync.WaitGroup
	done.Go(func() { reduce(parts[:len(parts)/2]) })
	right := reduce(parts[len(parts)/2:])
	done.Wait()
	parts[0].Absorb(right)
	return parts[0]
}

// Absorb takes over another part of the same run, whose values then follow p's own.
func (p *partial) Absorb(o *partial) {
	p.candidates.Include(o.candidates)
	p.threshold = max(p.threshold, o.threshold)
	p.ranks = append(p.ranks, o.ranks...)
	p.segments = append(p.segments, o.segments...)
	p.stores = append(p.stores, o.stores...)
	*o = partial{}
}

// Close frees the scratch space. It does nothing to a part that was finished or absorbed.
func (p *partial) Close() error {
	stores := p.stores
	*p = partial{}
	return closeAll(stores)
}

func closeAll(stores []*store) (err error) {
	for _, s := range stores {
		if s.closer != nil {
			err = errors.Join(err, s.closer.Close())
		}
	}
	return err
}
