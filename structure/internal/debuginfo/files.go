package debuginfo

import (
	"path"
	"sync/atomic"
)

// lineTable is the header of a line program, which is run only if an address
// falls in its unit: most headers are read just to name a file.
type lineTable struct {
	unit    *unit
	dirs    []fileEntry
	files   []fileEntry
	paths   []atomic.Pointer[string] // of files, once asked for
	program lineProgram
	rows    lazy[*rowTable]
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
	return u.lineTable.get(func() *lineTable {
		if u.stmtList.class == absent {
			return nil
		}
		return u.lineTables.get(linesKey{u.stmtList.n, u.compDir}, u.readLineHeader)
	})
}

func (u *unit) readLineHeader() *lineTable {
	const fileCost = 32
	all := u.cursor(u.line, u.stmtList.n)
	c, offsetSize := all.enter()
	f := format{version: int(c.fixed(2)), addressSize: u.addressSize, offsetSize: offsetSize}
	if f.version >= 5 {
		c.skip(2) // the sizes of addresses and segments
	}
	t := &lineTable{unit: u}
	p := &t.program
	length := c.fixed(offsetSize)
	p.code = c
	p.code.skip(length)
	p.step = uint64(c.byte())
	if f.version >= 4 {
		c.skip(1) // operations per instruction, for VLIW machines
	}
	p.statement, p.lineBase, p.lineRange, p.opcodeBase = c.byte() != 0, int8(c.byte()), c.byte(), c.byte()
	p.operands = c.data[c.at:]
	c.skip(uint64(p.opcodeBase) - 1)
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
	if c.bad || p.code.bad || p.lineRange == 0 || f.version < 2 || f.version > 5 {
		u.damaged("the header of a line table")
		return nil
	}
	t.paths = make([]atomic.Pointer[string], len(t.files))
	return t
}

// readFileEntries reads a list of DWARF 5, which describes its own columns.
func readFileEntries(c *cursor, f format) []fileEntry {
	const pathColumn, dirColumn = 1, 2
	type column struct {
		content uint64
		spec
	}
	columns := make([]column, c.byte())
	for i := range columns {
		columns[i].content = c.uleb()
		columns[i].encoding, columns[i].class = f.form(c.uleb())
	}
	var entries []fileEntry
	for n := c.uleb(); n > 0 && !c.bad; n-- {
		var e fileEntry
		start := c.at
		for i := range columns {
			switch v := f.read(c, &columns[i].spec); columns[i].content {
			case pathColumn:
				e.name = v
			case dirColumn:
				e.dir = v.n
			}
		}
		if c.at == start {
			c.fail()
		}
		entries = append(entries, e)
	}
	return entries
}

// readOldFileEntries reads a list of before DWARF 5, which is numbered from 1.
func readOldFileEntries(c *cursor, files bool) []fileEntry {
	entries := []fileEntry{{}}
	for {
		e := fileEntry{name: value{uint64(c.at), inlineString}}
		if len(c.text()) == 0 {
			return entries
		}
		if files {
			e.dir, _, _ = c.uleb(), c.uleb(), c.uleb() // then its time and size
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
