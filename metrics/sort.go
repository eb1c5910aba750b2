package metrics

import (
	"math/bits"
	"slices"
	"sync"

	"github.com/hpcimb/hpcimb/cct"
)

// digitBits sorts 100,000 contexts and their states in two passes, with
// counters that stay in the first-level cache.
const (
	digitBits = 11
	digitMask = 1<<digitBits - 1
)

// sorter is the memory of a radix sort.
type sorter struct {
	unsorted     Row
	order, spare []uint64 // a key's digits yet to be sorted, and its index in the low half
	places       [digitMask + 1]uint32
}

var sorters = sync.Pool{New: func() any { return new(sorter) }}

// Sort puts the keys in order, and adds up the values of equal ones, in place.
func (r *Row) Sort() {
	if r.ascends() {
		return
	}
	s := sorters.Get().(*sorter)
	defer sorters.Put(s)
	from, width := &s.unsorted, r.Width
	from.Keys, from.Values = append(from.Keys[:0], r.Keys...), append(from.Values[:0], r.Values...)
	s.sort(from.Keys)
	keys, values, n := r.Keys, r.Values, 0
	for _, entry := range s.order {
		i := int(uint32(entry))
		key, add := from.Keys[i], from.Values[i*width:][:width]
		if n > 0 && key == keys[n-1] {
			addTo(values[(n-1)*width:], add)
			continue
		}
		to := values[n*width:][:width]
		for m, value := range add { //nolint:staticcheck // a call of copy costs more than these few values
			to[m] = value
		}
		keys[n] = key
		n++
	}
	r.Keys, r.Values = keys[:n], values[:n*width]
}

func (r *Row) ascends() bool {
	for i := 1; i < len(r.Keys); i++ {
		if r.Keys[i-1].number(8) >= r.Keys[i].number(8) {
			return false
		}
	}
	return true
}

// number orders keys whose states fit the given bits.
func (k Key) number(stateBits int) uint64 { return uint64(k.Context)<<(stateBits&63) | uint64(k.State) }

// sort leaves the indices of the keys, in their order, in s.order.
func (s *sorter) sort(keys []Key) {
	var contexts cct.ContextID
	var states cct.State
	for _, key := range keys {
		contexts, states = contexts|key.Context, states|key.State
	}
	stateBits := bits.Len8(uint8(states))
	order, spare := slices.Grow(s.order[:0], len(keys))[:len(keys)], slices.Grow(s.spare[:0], len(keys))[:len(keys)]
	clear(s.places[:])
	for _, key := range keys {
		s.places[key.number(stateBits)&digitMask]++
	}
	s.accumulate()
	for i, key := range keys {
		number := key.number(stateBits)
		order[s.next(number)] = number>>digitBits<<32 | uint64(i)
	}
	for shift := 32; shift < 32+bits.Len32(uint32(contexts))+stateBits-digitBits; shift += digitBits {
		clear(s.places[:])
		for _, entry := range order {
			s.places[entry>>(shift&63)&digitMask]++
		}
		s.accumulate()
		for _, entry := range order {
			spare[s.next(entry>>(shift&63))] = entry
		}
		order, spare = spare, order
	}
	s.order, s.spare = order, spare
}

// accumulate turns the count of each digit into its first place.
func (s *sorter) accumulate() {
	var place uint32
	for digit := range s.places {
		s.places[digit], place = place, place+s.places[digit]
	}
}

func (s *sorter) next(digit uint64) uint32 {
	place := s.places[digit&digitMask]
	s.places[digit&digitMask] = place + 1
	return place
}
