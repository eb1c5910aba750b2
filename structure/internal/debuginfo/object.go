package debuginfo

import (
	"errors"
	"fmt"
	"sort"
	"sync"
	"sync/atomic"

	"github.com/hpcimb/hpcimb/structure/internal/cursor"
	"github.com/hpcimb/hpcimb/structure/internal/debugfile"
	"github.com/hpcimb/hpcimb/structure/internal/lazy"
)

const (
	// budgetFactor is how many bytes of tables may be made from one of DWARF.
	// A line program comes closest, with rows of 24 bytes from one. Without a
	// bound, entries that all refer to one long list would need its square.
	budgetFactor = 64
	// budgetFloor lets tiny files have their fixed costs.
	budgetFloor = 1 << 20
)

// sections are the contents of the DWARF sections that are used.
type sections struct {
	info, abbrev, str, strOffsets, line, lineStr, addr, ranges, rnglists, aranges, cuIndex []byte
}

func (s *sections) byName() map[string]*[]byte {
	return map[string]*[]byte{"info": &s.info, "abbrev": &s.abbrev, "str": &s.str, "str_offsets": &s.strOffsets,
		"line": &s.line, "line_str": &s.lineStr, "addr": &s.addr, "ranges": &s.ranges, "rnglists": &s.rnglists,
		"aranges": &s.aranges, "cu_index": &s.cuIndex}
}

// object is the DWARF of one file, or of one member of a .dwp file.
type object struct {
	sections
	owner  *Info
	file   *debugfile.File // keeps the sections mapped
	budget *atomic.Int64   // bytes of tables that may still be made
	units  []*unit         // in order of offset

	abbrevs    lazy.Map[abbrevKey, abbrevs]
	lineTables lazy.Map[linesKey, *lineTable]
}

// load expands the sections of a file, in parallel. Those of split DWARF have
// the suffix ".dwo".
func (i *Info) load(file *debugfile.File, suffix string) *object {
	o := &object{owner: i, file: file}
	var group sync.WaitGroup
	for name, data := range o.byName() {
		if name != "cu_index" {
			name += suffix
		}
		if file.Has(name) {
			group.Go(func() {
				var err error
				*data, err = file.Section(name)
				if err != nil {
					o.report(err)
				}
			})
		}
	}
	group.Wait()
	o.setBudget()
	return o
}

func (o *object) setBudget() {
	o.budget = new(atomic.Int64)
	o.budget.Store(budgetFloor)
	for _, data := range o.byName() {
		o.budget.Add(budgetFactor * int64(len(*data)))
	}
}

// spend reports whether size more bytes of tables may be made.
func (o *object) spend(size int) bool {
	if o.budget.Add(-int64(size)) < 0 {
		o.report(errOverBudget)
		return false
	}
	return true
}

var errOverBudget = errors.New("it describes far more than its size can hold")

func (o *object) report(err error) { o.owner.report(&debugfile.Error{Path: o.file.Path, Err: err}) }

func (o *object) damaged(what string) { o.report(fmt.Errorf("%s in it is damaged", what)) }

// cursor starts reading a section at an offset.
func (o *object) cursor(section []byte, offset uint64) cursor.Cursor {
	c := cursor.Cursor{Data: section, BigEndian: o.file.BigEndian}
	c.Skip(offset)
	return c
}

// The DW_UT kinds of unit that have more in their headers.
const (
	unitType      = 2
	unitSkeleton  = 4
	unitSplit     = 5
	unitSplitType = 6
)

// listUnits reads the headers of the units.
func (o *object) listUnits() {
	const unitCost = 400
	for all := o.cursor(o.info, 0); all.More() && o.spend(unitCost); {
		u := &unit{object: o, offset: uint64(all.Offset)}
		var c cursor.Cursor
		c, u.offsetSize = all.Enter()
		if !c.Bad && !c.More() {
			continue // padding
		}
		kind := byte(0)
		u.version = int(c.Fixed(2))
		if u.version >= 5 {
			kind, u.addressSize, u.abbrevOffset = c.Byte(), int(c.Byte()), c.Fixed(u.offsetSize)
		} else {
			u.abbrevOffset, u.addressSize = c.Fixed(u.offsetSize), int(c.Byte())
		}
		switch kind {
		case unitSkeleton, unitSplit:
			u.dwoID = c.Fixed(8)
		case unitType, unitSplitType:
			continue
		}
		if c.Bad || u.version < 2 || u.version > 5 || u.addressSize != 4 && u.addressSize != 8 {
			o.damaged("the header of a unit")
			return
		}
		u.entries = c
		o.units = append(o.units, u)
	}
}

// unitAt returns the index of the unit that holds an offset of .debug_info.
func (o *object) unitAt(offset uint64) (int, bool) {
	i := sort.Search(len(o.units), func(i int) bool { return o.units[i].offset > offset }) - 1
	return i, i >= 0 && offset < uint64(len(o.units[i].entries.Data))
}

// indexUnits maps addresses to units. .debug_aranges saves opening those that it
// lists. Where units share a template's code, the linker kept the first's.
func (o *object) indexUnits() spans {
	var all []span
	listed := make([]bool, len(o.units))
	for sets := o.cursor(o.aranges, 0); sets.More(); {
		start := sets.Offset
		c, offsetSize := sets.Enter()
		c.Skip(2)
		index, ok := o.unitAt(c.Fixed(offsetSize))
		size, segment := int(c.Byte()), c.Byte()
		if !ok || size != o.units[index].addressSize || segment != 0 {
			continue
		}
		c.Skip(uint64((start - c.Offset) & (2*size - 1)))
		for c.More() {
			low, length := c.Fixed(size), c.Fixed(size)
			all = o.owner.appendSpan(all, low, low+length, index)
		}
		listed[index] = !c.Bad
	}
	for index, u := range o.units {
		if !listed[index] {
			var root entry
			u.open().entryAt(uint64(u.entries.Offset), &root)
			all = u.appendRanges(all, &root, index)
		}
	}
	return flatten(all, firstWins)
}
