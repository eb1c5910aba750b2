package debuginfo

import (
	"cmp"
	"slices"
)

// span gives the addresses from low up to high to the owner of that number.
type span struct {
	low, high uint64
	owner     int
}

// spans is sorted and without overlaps.
type spans []span

// find returns the owner of an address.
func (s spans) find(pc uint64) (owner int, ok bool) {
	low, high := 0, len(s)
	for low < high {
		if middle := int(uint(low+high) >> 1); s[middle].high <= pc {
			low = middle + 1
		} else {
			high = middle
		}
	}
	if low == len(s) || s[low].low > pc {
		return 0, false
	}
	return s[low].owner, true
}

// Which of the owners of an address keeps it.
const (
	firstWins = 1
	lastWins  = -1
)

// flatten settles overlaps by the rule firstWins or lastWins. It reorders all.
func flatten(all []span, rule int) spans {
	slices.SortFunc(all, func(a, b span) int { return cmp.Compare(a.low, b.low) })
	flat := make(spans, 0, len(all))
	open := spanHeap{rule: rule}
	for at := uint64(0); len(all) > 0 || len(open.spans) > 0; {
		if len(open.spans) == 0 {
			at = all[0].low
		}
		for ; len(all) > 0 && all[0].low <= at; all = all[1:] {
			open.push(all[0])
		}
		best := open.spans[0]
		if best.high <= at {
			open.pop()
			continue
		}
		best.low = at
		if len(all) > 0 {
			best.high = min(best.high, all[0].low)
		}
		if n := len(flat) - 1; n >= 0 && flat[n].high == at && flat[n].owner == best.owner {
			flat[n].high = best.high
		} else {
			flat = append(flat, best)
		}
		at = best.high
	}
	return flat
}

// spanHeap has the winning span first. container/heap would allocate for each.
type spanHeap struct {
	spans []span
	rule  int
}

// lift swaps a span with its parent if it beats it.
func (h *spanHeap) lift(i int) bool {
	child, parent := &h.spans[i], &h.spans[(i-1)/2]
	if child.owner*h.rule >= parent.owner*h.rule {
		return false
	}
	*child, *parent = *parent, *child
	return true
}

func (h *spanHeap) push(s span) {
	h.spans = append(h.spans, s)
	for i := len(h.spans) - 1; i > 0 && h.lift(i); {
		i = (i - 1) / 2
	}
}

func (h *spanHeap) pop() {
	n := len(h.spans) - 1
	h.spans[0], h.spans = h.spans[n], h.spans[:n]
	for i := 1; i < n; i = 2*i + 1 {
		if i+1 < n && h.spans[i+1].owner*h.rule < h.spans[i].owner*h.rule {
			i++
		}
		if !h.lift(i) {
			return
		}
	}
}
