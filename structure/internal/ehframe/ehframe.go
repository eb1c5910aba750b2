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
	"slices"
	"sort"
	"strings"

	"github.com/hpcimb/hpcimb/structure/internal/cursor"
)

// Section is the contents of an .eh_frame or .eh_frame_hdr section.
type Section struct {
	Data        []byte
	Address     uint64 // of Data[0]
	Order       binary.ByteOrder
	PointerSize int // 4 or 8
}

func (s Section) start() cursor.Cursor {
	return cursor.Cursor{Data: s.Data, BigEndian: s.Order == binary.BigEndian}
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
	c := header.start()
	version, encoding := c.Byte(), c.Byte()
	c.Skip(2) // the encodings of the search table
	address := header.pointer(&c, encoding)
	return address, version == 1 && !c.Bad
}

// Parse returns the ranges of all the FDEs that it understands. The data may
// run past the end of the section, whose size only a section header records:
// parsing ends at the first record that is empty or does not fit.
func Parse(s Section) Table {
	var table Table
	encodings := map[int]byte{} // by the offset of a CIE
	for c := s.start(); ; {
		offset := c.Offset
		record, _ := c.Enter()
		if !record.More() {
			return disjoint(table)
		}
		here := record.Offset
		distance := record.Fixed(4)
		if distance == 0 {
			if encoding, ok := s.readCIE(&record); ok {
				encodings[offset] = encoding
			}
		} else if encoding, ok := encodings[here-int(distance)]; ok {
			start := s.pointer(&record, encoding)
			end := start + s.value(&record, encoding)
			if !record.Bad && end > start {
				table = append(table, Range{start, end})
			}
		}
	}
}

// readCIE returns the encoding of addresses in the FDEs of the CIE at c, which
// stands just after the CIE's id.
func (s Section) readCIE(c *cursor.Cursor) (encoding byte, ok bool) {
	version, augmentation := c.Byte(), string(c.Text())
	if version != 1 && version != 3 {
		return 0, false
	}
	letters, sized := strings.CutPrefix(augmentation, "z")
	if !sized {
		return native, augmentation == "" && !c.Bad
	}
	c.ULEB() // code alignment
	c.SLEB() // data alignment
	if version == 1 {
		c.Byte() // the return address register
	} else {
		c.ULEB()
	}
	c.ULEB() // the size of the augmentation data
	for _, letter := range letters {
		switch letter {
		case 'R':
			encoding = c.Byte()
			return encoding, !c.Bad
		case 'P': // the personality routine
			s.value(c, c.Byte())
		case 'L': // the encoding of exception tables
			c.Byte()
		case 'S', 'B', 'G': // flags without data
		default:
			return 0, false
		}
	}
	return native, !c.Bad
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
