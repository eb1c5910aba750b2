package debuginfo

import "github.com/hpcimb/hpcimb/structure/internal/cursor"

// spanCost is the memory of a span, before and after flattening.
const spanCost = 48

// appendSpan leaves out what is empty, and code that the linker discarded: that
// is given an address at or near zero, or one so high that it wraps.
func (i *Info) appendSpan(to []span, low, high uint64, owner int) []span {
	if low >= high || low < max(i.file.CodeStart, 1) {
		return to
	}
	return append(to, span{low, high, owner})
}

// appendRanges appends the addresses of an entry's code.
func (u *unit) appendRanges(to []span, e *entry, owner int) []span {
	switch list, high := e[atRanges], e[atHighPC]; {
	case list.class != absent && u.version >= 5:
		if list.class == listIndex {
			list.n = u.listBase + u.indexed(u.rnglists, u.listBase, list.n, u.offsetSize)
		}
		return u.appendList(to, u.cursor(u.rnglists, list.n), owner)
	case list.class != absent:
		if u.skeleton != nil {
			list.n += u.rangeBase
		}
		return u.appendPairs(to, u.cursor(u.linked().ranges, list.n), owner)
	case high.class == constant:
		low := u.address(e[atLowPC])
		return u.owner.appendSpan(to, low, low+high.n, owner)
	case high.class != absent:
		return u.owner.appendSpan(to, u.address(e[atLowPC]), u.address(high), owner)
	}
	return to
}

// appendPairs reads a list in .debug_ranges.
func (u *unit) appendPairs(to []span, c cursor.Cursor, owner int) []span {
	selectsBase := uint64(1)<<(8*uint(u.addressSize)) - 1
	for base, discarded := u.base, false; u.linked().spend(spanCost); {
		switch low, high := c.Fixed(u.addressSize), c.Fixed(u.addressSize); {
		case c.Bad:
			u.damaged("a list of ranges")
			return to
		case low == 0 && high == 0:
			return to
		case low == selectsBase:
			base, discarded = high, u.owner.discarded(high)
		case !discarded:
			to = u.owner.appendSpan(to, base+low, base+high, owner)
		}
	}
	return to
}

// discarded reports whether a base address is a linker's mark for dropped code.
// Compilers themselves select a base of zero before absolute addresses.
func (i *Info) discarded(base uint64) bool {
	return base != 0 && base < i.file.CodeStart || int64(base) == -1 || int64(base) == -2
}

// The DW_RLE kinds of entry in a range list.
const (
	rleEnd = iota
	rleBaseIndex
	rleIndexIndex
	rleIndexLength
	rleOffsets
	rleBase
	rleStartEnd
	rleStartLength
)

// appendList reads a list in .debug_rnglists.
func (u *unit) appendList(to []span, c cursor.Cursor, owner int) []span {
	byIndex := func() uint64 { return u.address(value{c.ULEB(), addressIndex}) }
	for base, discarded := u.base, false; u.spend(spanCost); {
		var low, high uint64
		kind := c.Byte()
		switch kind {
		case rleEnd:
		case rleBaseIndex:
			base = byIndex()
			discarded = base == 0 || u.owner.discarded(base)
		case rleBase:
			base = c.Fixed(u.addressSize)
			discarded = base == 0 || u.owner.discarded(base)
		case rleIndexIndex:
			low, high = byIndex(), byIndex()
		case rleIndexLength:
			low = byIndex()
			high = low + c.ULEB()
		case rleOffsets:
			low, high = base+c.ULEB(), base+c.ULEB()
			if discarded {
				continue
			}
		case rleStartEnd:
			low, high = c.Fixed(u.addressSize), c.Fixed(u.addressSize)
		case rleStartLength:
			low = c.Fixed(u.addressSize)
			high = low + c.ULEB()
		default:
			c.Fail()
		}
		if c.Bad {
			u.damaged("a list of ranges")
		}
		if c.Bad || kind == rleEnd {
			break
		}
		to = u.owner.appendSpan(to, low, high, owner)
	}
	return to
}
