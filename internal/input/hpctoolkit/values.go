package hpctoolkit

import (
	"maps"
	"math"
	"slices"

	"github.com/hpcimb/hpcimb/internal/input/readkit"
)

// Sizes of a value with its metric, and of a context with the index of its first value.
const valueSize, indexSize = 10, 12

// block is where a profile's values are in profile.db.
type block struct{ values, valuesAt, contexts, contextsAt uint64 }

// each visits a block's values, those of its first few contexts at most.
func (b block) each(f *file, few uint64, visit func(context uint32, metric uint16, value float64)) {
	if !f.holds(b.valuesAt, b.values, valueSize) || !f.holds(b.contextsAt, b.contexts, indexSize) {
		return
	}
	few = min(few, b.contexts)
	index := f.array(b.contextsAt, min(few+1, b.contexts), indexSize)
	start := func(i uint64) uint64 {
		if i*indexSize >= uint64(len(index)) {
			return b.values
		}
		return index.u64(int(i*indexSize + 4))
	}
	values := f.array(b.valuesAt, min(start(few), b.values), valueSize)
	for i := uint64(0); i < few && f.err == nil; i++ {
		id := index.u32(int(i * indexSize))
		inBounds := start(0) == 0 && start(i) <= start(i+1) && start(i+1) <= uint64(len(values)/valueSize)
		ascending := i == 0 || id > index.u32(int((i-1)*indexSize))
		if !inBounds || !ascending {
			f.fail("the values at offset %d are out of order", b.valuesAt)
			return
		}
		for v := values[start(i)*valueSize : start(i+1)*valueSize]; len(v) > 0; v = v[valueSize:] {
			visit(uint32(id), uint16(v.u16(0)), math.Float64frombits(v.u64(2)))
		}
	}
}

// totals returns a profile's values for the whole thread, by the ids of their metrics.
func (b block) totals(f *file) map[uint16]float64 {
	totals := map[uint16]float64{}
	b.each(f, 1, func(context uint32, metric uint16, value float64) {
		if context == 0 {
			totals[metric] = value
		}
	})
	return totals
}

// cost is what a context has by itself, in each of a database's metrics.
type cost struct {
	context uint32
	values  []int64
}

// exclusive reads a thread's inclusive values, and takes from each context what its children have.
func (d *database) exclusive(f *file, t *thread) []cost {
	inclusive := map[uint32][]int64{}
	t.each(f, t.contexts, func(id uint32, metric uint16, value float64) {
		column, wanted := d.columns[metric]
		if _, listed := d.contexts[id]; !wanted || !listed {
			return
		}
		value *= d.metrics[column].scale
		if value < 0 || value > readkit.MaxCost || math.IsNaN(value) {
			f.fail("profile %d has the impossible value %g for %s", t.index, value, d.metrics[column].Name)
			return
		}
		if inclusive[id] == nil {
			const contextBytes = 128 // besides its values
			if !f.spend(1, contextBytes+8*len(d.metrics)) {
				return
			}
			inclusive[id] = make([]int64, len(d.metrics))
		}
		inclusive[id][column] = readkit.Cost(value)
	})
	if !f.spend(uint64(len(inclusive)), 8*len(d.metrics)) {
		return nil
	}
	ids := slices.Sorted(maps.Keys(inclusive))
	costs := make([]cost, len(ids))
	for i, id := range ids {
		costs[i] = cost{id, slices.Clone(inclusive[id])}
	}
	for _, id := range ids {
		if id == 0 {
			continue
		}
		parent := d.contexts[id].parent
		i, found := slices.BinarySearch(ids, parent)
		for m, value := range inclusive[id] {
			if found {
				costs[i].values[m] -= value
			}
			// Each child may have been rounded up.
			if !found && value > 0 || found && -costs[i].values[m] > int64(len(ids))+inclusive[parent][m]>>30 {
				f.fail("in profile %d, context %d has less %s than its parts in meta.db", t.index, parent,
					d.metrics[m].Name)
				return nil
			}
		}
	}
	for _, c := range costs {
		for m := range c.values {
			c.values[m] = max(c.values[m], 0)
		}
	}
	return costs
}
