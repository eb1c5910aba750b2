// Package ehframe finds the bounds of functions in an .eh_frame section, which
// survives stripping.
//
// The section is a sequence of records. An FDE gives the range of one function,
// in an encoding chosen by the earlier CIE that it points to. The unwinding
// instructions are not read.
package ehframe

import (
	"cmp"
	"encoding/binary"
	"math"
	"slices"
	"sort"
	"strings"
)

// Section is the contents of an .eh_frame or .eh_frame_hdr section.
type Section struct {
	Data        []byte
	Address     uint64 // of Data[0]
	Order       binary.ByteOrder
	PointerSize int // 4 or 8
}

// Range is the addresses from Start up to, but without, End.
type Range struct{ Start, End uint64 }

// Table is a list of ranges that are sorted, disjoint and not empty.
type Table []Range

// Find returns the range that holds an address.
func (t Table) Find(address uint64) (Range, bool) {
	i := sort.Search(len(t), func(i int) bool { return t[i].End > address })
	if i == len(t) || t[i].Start > address {
		return Range{}, false
	}
	return t[i], true
}

// Locate returns the address of .eh_frame, given .eh_frame_hdr.
func Locate(header Section) (uint64, bool) {
	c := cursor{Section: header}
	version, encoding := c.byte(), c.byte()
	c.take(2) // the encodings of the search table
	address := c.pointer(encoding)
	return address, version == 1 && !c.failed
}

// Parse returns the ranges of all the FDEs that it understands. The data may
// run past the end of the section, whose size only a section header records:
// parsing ends at the first record that is empty or does not fit.
func Parse(s Section) Table {
	var table Table
	encodings := map[int]byte{} // by the offset of a CIE
	for c := (cursor{Section: s}); ; {
		offset := c.offset
		length := c.fixed(4)
		if length == math.MaxUint32 {
			length = c.fixed(8)
		}
		record := c
		c.take(length)
		if c.failed || length == 0 {
			return disjoint(table)
		}
		record.Data = s.Data[:c.offset]
		here := record.offset
		distance := record.fixed(4)
		if distance == 0 {
			if encoding, ok := readCIE(record); ok {
				encodings[offset] = encoding
			}
		} else if encoding, ok := encodings[here-int(distance)]; ok {
			start := record.pointer(encoding)
			end := start + record.value(encoding)
			if !record.failed && end > start {
				table = append(table, Range{start, end})
			}
		}
	}
}

// readCIE returns the encoding of addresses in the FDEs of the CIE at c, which
// stands just after the CIE's id.
func readCIE(c cursor) (encoding byte, ok bool) {
	version, augmentation := c.byte(), c.text()
	if version != 1 && version != 3 {
		return 0, false
	}
	letters, sized := strings.CutPrefix(augmentation, "z")
	if !sized {
		return native, augmentation == "" && !c.failed
	}
	c.leb128(false) // code alignment
	c.leb128(true)  // data alignment
	if version == 1 {
		c.byte() // the return address register
	} else {
		c.leb128(false)
	}
	c.leb128(false) // the size of the augmentation data
	for _, letter := range letters {
		switch letter {
		case 'R':
			encoding = c.byte()
			return encoding, !c.failed
		case 'P': // the personality routine
			c.value(c.byte())
		case 'L': // the encoding of exception tables
			c.byte()
		case 'S', 'B', 'G': // flags without data
		default:
			return 0, false
		}
	}
	return native, !c.failed
}

// disjoint sorts the ranges and drops each that overlaps an earlier one.
func disjoint(ranges Table) Table {
	slices.SortFunc(ranges, func(a, b Range) int {
		return cmp.Or(cmp.Compare(a.Start, b.Start), cmp.Compare(b.End, a.End))
	})
	kept := ranges[:0]
	for _, r := range ranges {
		if len(kept) == 0 || r.Start >= kept[len(kept)-1].End {
			kept = append(kept, r)
		}
	}
	return kept
}
