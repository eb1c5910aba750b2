package debuginfo

import (
	"sync"

	"github.com/hpcimb/hpcimb/structure/internal/cursor"
	"github.com/hpcimb/hpcimb/structure/internal/lazy"
)

// unit is a compilation unit, or one that holds what others share.
type unit struct {
	*object
	format
	offset       uint64        // of its header in .debug_info
	entries      cursor.Cursor // at its first entry
	abbrevOffset uint64
	dwoID        uint64
	skeleton     *unit // for a split unit: its part in the binary

	opened sync.Once
	rootEntry

	index        lazy.Value[*unitIndex]
	split        lazy.Value[*unit]
	lineTable    lazy.Value[*lineTable]
	declarations lazy.Map[uint64, declaration]
}

// rootEntry is what the first entry says of a whole unit.
type rootEntry struct {
	layouts                                abbrevs
	stmtList                               value
	language, base                         uint64
	compDir, dwoName                       string
	strBase, addrBase, listBase, rangeBase uint64
}

// open makes the entries readable, and returns u.
func (u *unit) open() *unit {
	u.opened.Do(func() {
		u.layouts = u.abbrevsAt(u.abbrevOffset, u.format)
		var e entry
		u.entryAt(uint64(u.entries.Offset), &e)
		u.stmtList, u.language = e[atStmtList], e[atLanguage].n
		if e[atDwoID].class != absent {
			u.dwoID = e[atDwoID].n
		}
		if s := u.skeleton; s != nil {
			u.base, u.addrBase, u.rangeBase = s.base, s.addrBase, s.rangeBase
			if u.version >= 5 { // its tables start after their headers
				length := uint64(2*u.offsetSize - 4)
				u.strBase, u.listBase = length+4, length+8
			}
			return
		}
		u.strBase, u.addrBase = e[atStrOffsetsBase].n, e[atAddrBase].n
		u.listBase, u.rangeBase = e[atRnglistsBase].n, e[atGNURangesBase].n
		u.base, u.compDir, u.dwoName = u.address(e[atLowPC]), u.string(e[atCompDir]), u.string(e[atDwoName])
	})
	return u
}

// linked returns the unit that has u's addresses and lines.
func (u *unit) linked() *unit {
	if u.skeleton != nil {
		return u.skeleton
	}
	return u
}

// next reads the code that starts an entry. It returns nil at the end of a list
// of children, and for an unknown code, which makes c bad.
func (u *unit) next(c *cursor.Cursor) *abbrev {
	code := c.ULEB()
	if code == 0 {
		return nil
	}
	a := u.layouts.find(code)
	if a == nil {
		c.Fail()
	}
	return a
}

// readEntry reads the attributes that follow a code.
func (u *unit) readEntry(c *cursor.Cursor, a *abbrev, e *entry) {
	*e = entry{}
	for i := range a.specs {
		s := &a.specs[i]
		e[s.attribute] = u.read(c, s)
	}
}

// skipEntry moves past the attributes that follow a code.
func (u *unit) skipEntry(c *cursor.Cursor, a *abbrev) {
	if a.size >= 0 {
		c.Skip(uint64(a.size))
		return
	}
	for i := range a.specs {
		if s := &a.specs[i]; s.encoding >= 0 {
			c.Skip(uint64(s.encoding))
		} else {
			u.read(c, s)
		}
	}
}

// entryAt reads the entry at an offset of .debug_info, and returns its tag or 0.
func (u *unit) entryAt(offset uint64, e *entry) uint16 {
	c := u.cursor(u.entries.Data, offset)
	a := u.next(&c)
	if a != nil {
		u.readEntry(&c, a, e)
	}
	if a == nil || c.Bad {
		*e = entry{}
		u.damaged("an entry")
		return 0
	}
	return a.tag
}

// follow returns the opened unit and the offset that a reference leads to. The
// unit is nil if it leads nowhere.
func (u *unit) follow(v value) (*unit, uint64) {
	o := u.object
	switch v.class {
	case unitReference:
		return u, u.offset + v.n
	case infoReference:
	case altReference:
		o = u.owner.alternate()
		if o == nil {
			return nil, 0
		}
	default:
		return nil, 0
	}
	index, ok := o.unitAt(v.n)
	if !ok {
		u.damaged("a reference")
		return nil, 0
	}
	return o.units[index].open(), v.n
}

// indexed reads a number of a table that starts at base.
func (u *unit) indexed(section []byte, base, index uint64, size int) uint64 {
	c := u.cursor(section, base+index*uint64(size))
	n := c.Fixed(size)
	if c.Bad {
		u.damaged("an index")
	}
	return n
}

func (u *unit) address(v value) uint64 {
	if v.class == addressIndex {
		return u.indexed(u.linked().addr, u.addrBase, v.n, u.addressSize)
	}
	return v.n
}

// string returns a copy of the text of an entry's attribute, or "".
func (u *unit) string(v value) string {
	text := u.text(v, u.info)
	if len(text) == 0 || !u.spend(len(text)) {
		return ""
	}
	return string(text)
}

// text finds the text of a value that was read from the given section.
func (u *unit) text(v value, section []byte) []byte {
	switch v.class {
	case inlineString:
	case stringOffset:
		section = u.str
	case lineStringOffset:
		section = u.lineStr
	case stringIndex:
		section, v.n = u.str, u.indexed(u.strOffsets, u.strBase, v.n, u.offsetSize)
	case altStringOffset:
		alt := u.owner.alternate()
		if alt == nil {
			return nil
		}
		section = alt.str
	default:
		return nil
	}
	c := u.cursor(section, v.n)
	text := c.Text()
	if c.Bad {
		u.damaged("a string")
	}
	return text
}
