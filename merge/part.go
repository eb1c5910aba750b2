package merge

import (
	"errors"
	"slices"
	"sync"

	"github.com/hpcimb/hpcimb/cct"
)

// Part is the unfiltered merge of some of a run's ranks. It must be closed,
// finished or absorbed.
type Part struct {
	tree    *cct.Tree
	width   int
	sums    []int64 // inclusive over all workers: width for each context
	kept    []bool  // it takes keptShare of some worker's time
	ranks   []*rank
	origins []*origin
	stores  []*store
}

// origin is the job that set some values aside.
type origin struct {
	store *store
	// table says what has become of the context ids of the job's tree. Nil changes nothing.
	table []cct.ContextID
}

func (p *Part) grow() {
	missing := p.tree.Len() - len(p.kept)
	p.kept = append(p.kept, make([]bool, missing)...)
	p.sums = append(p.sums, make([]int64, len(p.kept)*p.width-len(p.sums))...)
}

func (p *Part) sum(id cct.ContextID) []int64 { return p.sums[int(id)*p.width:][:p.width] }

func (p *Part) count(id cct.ContextID, values []int64, keep bool) {
	sum := p.sum(id)
	for m, value := range values {
		sum[m] += value
	}
	p.kept[id] = p.kept[id] || keep
}

func (p *Part) renumber(table []cct.ContextID) {
	for _, o := range p.origins {
		if o.table == nil {
			o.table = slices.Clone(table)
			continue
		}
		for i, id := range o.table {
			o.table[i] = table[id]
		}
	}
}

// reduce merges the parts in pairs, in parallel, into the first.
func reduce(parts []*Part) *Part {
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
func (p *Part) Absorb(o *Part) {
	for _, own := range p.origins { // before the tree grows past what its values can name
		if own.table == nil {
			own.table = identity(p.tree.Len())
		}
	}
	if p.width == 0 {
		p.width = o.width
	}
	table := p.tree.Include(o.tree)
	p.grow()
	for id, keep := range o.kept {
		if o.width == p.width { // else Finish refuses them
			p.count(table[id], o.sum(cct.ContextID(id)), keep)
		}
	}
	o.renumber(table)
	p.ranks, p.origins, p.stores = append(p.ranks, o.ranks...), append(p.origins, o.origins...), append(p.stores, o.stores...)
	*o = Part{}
}

func identity(contexts int) []cct.ContextID {
	table := make([]cct.ContextID, contexts)
	for id := range table {
		table[id] = cct.ContextID(id)
	}
	return table
}

// Close frees the scratch space. It does nothing to a part that was finished or absorbed.
func (p *Part) Close() error {
	stores := p.stores
	*p = Part{}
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
