package debuginfo

import (
	"errors"
	"io/fs"
	"path"

	"github.com/hpcimb/hpcimb/structure/internal/debugfile"
)

// full returns the opened unit that holds u's functions: its split unit if it
// has one that can be found, or else u itself.
func (u *unit) full() *unit {
	if u.dwoName == "" {
		return u
	}
	return u.split.Get(func() *unit {
		for _, p := range u.owner.packages.Get(u.owner.loadPackages) {
			if member := p.member(u.dwoID); member != nil {
				if split := u.adopt(member); split != nil {
					return split
				}
			}
		}
		return u.findObject()
	})
}

// findObject looks for u's .dwo file.
func (u *unit) findObject() *unit {
	name := u.dwoName
	if !path.IsAbs(name) {
		name = path.Join(u.compDir, name)
	}
	problem := &debugfile.Error{Path: name, Err: debugfile.ErrMissing}
	for _, candidate := range u.owner.search.Objects(u.owner.binary, name) {
		file, err := debugfile.Open(candidate)
		if err == nil {
			if split := u.adopt(u.owner.load(file, ".dwo")); split != nil {
				return split
			}
			err = debugfile.ErrStale
		}
		if !errors.Is(err, fs.ErrNotExist) && errors.Is(problem, debugfile.ErrMissing) {
			problem = &debugfile.Error{Path: candidate, Err: err}
		}
	}
	u.owner.report(problem)
	return u
}

// adopt returns the unit of o that was split off u, or nil.
func (u *unit) adopt(o *object) *unit {
	o.listUnits()
	for _, split := range o.units {
		split.skeleton = u
	}
	for _, split := range o.units {
		if split.open().dwoID == u.dwoID {
			return split
		}
	}
	return nil
}

// loadPackages returns the .dwp files that may belong to the binary.
func (i *Info) loadPackages() []*object {
	var found []*object
	for _, candidate := range i.search.Packages(i.binary) {
		if file, err := debugfile.Open(candidate); err == nil {
			found = append(found, i.load(file, ".dwo"))
		}
	}
	return found
}

// The DW_SECT columns of a package's index. The last is DWARF 5's alone.
const (
	sectInfo       = 1
	sectAbbrev     = 3
	sectStrOffsets = 6
	sectRnglists   = 8
)

// member returns the parts of a package that came from one .dwo file, or nil.
// The index is a header, a hash table of ids, the row of each, the section of
// each column, and then rows of offsets and rows of sizes.
func (o *object) member(id uint64) *object {
	const header = 16
	number := func(offset uint64, size int) uint64 {
		c := o.cursor(o.cuIndex, offset)
		return c.Fixed(size)
	}
	columns, rows, slots := number(4, 4), number(8, 4), number(12, 4)
	if size := uint64(len(o.cuIndex)); columns > size || slots > size {
		o.damaged("the index")
		return nil
	}
	row := uint64(0)
	for probe := range slots {
		slot := (id + probe*(id>>32|1)) & (slots - 1)
		if at := number(header+8*slots+4*slot, 4); at == 0 || number(header+8*slot, 8) == id {
			row = at
			break
		}
	}
	if row == 0 {
		return nil
	}
	m := &object{owner: o.owner, file: o.file, budget: o.budget, sections: o.sections}
	parts := map[uint64]*[]byte{sectInfo: &m.info, sectAbbrev: &m.abbrev, sectStrOffsets: &m.strOffsets}
	if number(0, 2) == 5 {
		parts[sectRnglists] = &m.rnglists
	}
	for column := range columns {
		cell := func(row uint64) uint64 { return number(header+12*slots+4*(row*columns+column), 4) }
		if part := parts[cell(0)]; part != nil {
			start := cell(row)
			end := start + cell(row+rows)
			if end > uint64(len(*part)) {
				o.damaged("the index")
				return nil
			}
			*part = (*part)[start:end]
		}
	}
	return m
}
