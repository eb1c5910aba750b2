package debuginfo

import (
	"path"
	"sync/atomic"

	"github.com/hpcimb/hpcimb/structure/internal/cursor"
	"github.com/hpcimb/hpcimb/structure/internal/lazy"
)

// lineTable is the header of a line program, which is run only if an address
// falls in its unit: most headers are read just to name a file.
type lineTable struct {
	unit    *unit
	dirs    []fileEntry
	files   []fileEntry
	paths   []atomic.Pointer[string] // of files, once asked for
	program lineProgram
	rows    lazy.Value[*rowTable]
}

// fileEntry is a file or a folder.
type fileEntry struct {
	name value
	dir  uint64
}

type linesKey struct {
	offset  uint64
	compDir string
}

// lines returns the line table of an opened unit, or nil.
func (u *unit) lines() *lineTable {
	u = u.linked()
	return u.lineTable.Get(func() *lineTable {
		if u.stmtList.class == absent {
			return nil
		}
		return u.lineTables.Get(linesKey{u.stmtList.n, u.compDir}, u.readLineHeader)
	})
}

func (u *unit) readLineHeader() *lineTable {
	const fileCost = 32
	all := u.cursor(u.line, u.stmtList.n)
	c, offsetSize := all.Enter()
	f := format{version: int(c.Fixed(2)), addressSize: u.addressSize, offsetSize: offsetSize}
	if f.version >= 5 {
		c.Skip(2) // the sizes of addresses and segments
	}
	t := &lineTable{unit: u}
	p := &t.program
	length := c.Fixed(offsetSize)
	p.code = c
	p.code.Skip(length)
	p.step = uint64(c.Byte())
	if f.version >= 4 {
		c.Skip(1) // operations per instruction, for VLIW machines
	}
	p.statement, p.lineBase, p.lineRange, p.opcodeBase = c.Byte() != 0, int8(c.Byte()), c.Byte(), c.Byte()
	p.operands = c.Data[c.Offset:]
	c.Skip(uint64(p.opcodeBase) - 1)
	if f.version >= 5 {
		t.dirs = readFileEntries(&c, f)
		t.files = readFileEntries(&c, f)
	} else {
		t.dirs = readOldFileEntries(&c, false)
		t.files = readOldFileEntries(&c, true)
	}
	if !u.spend(fileCost * (len(t.dirs) + len(t.files))) {
		return nil
	}
	if c.Bad || p.code.Bad || p.lineRange == 0 || f.version < 2 || f.version > 5 {
		u.damaged("the header of a line table")
		return nil
	}
	t.paths = make([]atomic.Pointer[string], len(t.files))
	return t
}

// readFileEntries reads a list of DWARF 5, which describes its own columns.
func readFileEntries(c *cursor.Cursor, f format) []fileEntry {
	const pathColumn, dirColumn = 1, 2
	type column struct {
		content uint64
		spec
	}
	columns := make([]column, c.Byte())
	for i := range columns {
		columns[i].content = c.ULEB()
		columns[i].encoding, columns[i].class = f.form(c.ULEB())
	}
	var entries []fileEntry
	for n := c.ULEB(); n > 0 && !c.Bad; n-- {
		var e fileEntry
		start := c.Offset
		for i := range columns {
			switch v := f.read(c, &columns[i].spec); columns[i].content {
			case pathColumn:
				e.name = v
			case dirColumn:
				e.dir = v.n
			}
		}
		if c.Offset == start {
			c.Fail()
		}
		entries = append(entries, e)
	}
	return entries
}

// readOldFileEntries reads a list of before DWARF 5, which is numbered from 1.
func readOldFileEntries(c *cursor.Cursor, files bool) []fileEntry {
	entries := []fileEntry{{}}
	for {
		e := fileEntry{name: value{uint64(c.Offset), inlineString}}
		if len(c.Text()) == 0 {
			return entries
		}
		if files {
			e.dir, _, _ = c.ULEB(), c.ULEB(), c.ULEB() // then its time and size
		}
		entries = append(entries, e)
	}
}

// path returns the cleaned path of a file by its number, or "". t may be nil.
func (t *lineTable) path(number uint64) string {
	if t == nil || number >= uint64(len(t.files)) {
		return ""
	}
	if known := t.paths[number].Load(); known != nil {
		return *known
	}
	u, file := t.unit, t.files[number]
	name := string(u.text(file.name, u.line))
	if name != "" && !path.IsAbs(name) {
		name = path.Join(t.dir(file.dir), name)
	}
	if name != "" {
		name = path.Clean(name)
	}
	if !u.spend(len(name)) {
		return ""
	}
	t.paths[number].Store(&name)
	return name
}

// dir returns a folder by its number. Folder 0 is that of the compilation.
func (t *lineTable) dir(number uint64) string {
	if number >= uint64(len(t.dirs)) {
		return ""
	}
	name := string(t.unit.text(t.dirs[number].name, t.unit.line))
	switch {
	case path.IsAbs(name):
		return name
	case number != 0:
		return path.Join(t.dir(0), name)
	case t.unit.compDir != "":
		return t.unit.compDir
	}
	return name
}
