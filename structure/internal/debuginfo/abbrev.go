package debuginfo

import (
	"cmp"
	"slices"

	"github.com/hpcimb/hpcimb/structure/internal/cursor"
)

// maxAttributes bounds those of one entry. Compilers give about twenty, and
// without a bound an entry of one byte could take any time to read.
const maxAttributes = 128

// The DW_TAGs that matter here.
const (
	tagClass      = 0x02
	tagEnum       = 0x04
	tagStruct     = 0x13
	tagUnion      = 0x17
	tagInlined    = 0x1d
	tagModule     = 0x1e
	tagSubprogram = 0x2e
	tagNamespace  = 0x39
)

// attribute is a place in an entry for one of the DW_ATs that matter here.
type attribute uint8

const (
	atOther attribute = iota
	atName
	atLinkageName
	atLowPC
	atHighPC
	atRanges
	atOrigin
	atSpecification
	atDeclFile
	atDeclLine
	atCallFile
	atCallLine
	atStmtList
	atLanguage
	atCompDir
	atStrOffsetsBase
	atAddrBase
	atRnglistsBase
	atGNURangesBase
	atDwoName
	atDwoID
	attributes
)

var standardAttributes = [...]attribute{0x03: atName, 0x10: atStmtList, 0x11: atLowPC, 0x12: atHighPC,
	0x13: atLanguage, 0x1b: atCompDir, 0x31: atOrigin, 0x3a: atDeclFile, 0x3b: atDeclLine, 0x47: atSpecification,
	0x55: atRanges, 0x58: atCallFile, 0x59: atCallLine, 0x6e: atLinkageName, 0x72: atStrOffsetsBase,
	0x73: atAddrBase, 0x74: atRnglistsBase, 0x76: atDwoName}

func attributeOf(code uint64) attribute {
	switch code {
	case 0x2007:
		return atLinkageName
	case 0x2130:
		return atDwoName
	case 0x2131:
		return atDwoID
	case 0x2132:
		return atGNURangesBase
	case 0x2133:
		return atAddrBase
	}
	if code < uint64(len(standardAttributes)) {
		return standardAttributes[code]
	}
	return atOther
}

// entry holds the attributes of a debugging information entry.
type entry [attributes]value

// spec describes one attribute of an abbreviation.
type spec struct {
	implicit  int32 // wide enough for the files and lines that are used
	attribute attribute
	encoding  encoding
	class     class
}

// abbrev is the layout that a group of entries shares.
type abbrev struct {
	code     uint64
	specs    []spec
	present  uint32 // a bit for each attribute
	size     int16  // of the attributes together, or -1 if it varies
	tag      uint16
	children bool
}

func (a *abbrev) has(at attribute) bool { return a.present&(1<<at) != 0 }

func (a *abbrev) hasCode() bool { return a.has(atHighPC) || a.has(atRanges) }

// abbrevs is a table of abbreviations, sorted by code.
type abbrevs []abbrev

func (t abbrevs) find(code uint64) *abbrev {
	if i := code - 1; i < uint64(len(t)) && t[i].code == code {
		return &t[i]
	}
	byCode := func(a abbrev, code uint64) int { return cmp.Compare(a.code, code) }
	if i, ok := slices.BinarySearchFunc(t, code, byCode); ok {
		return &t[i]
	}
	return nil
}

// abbrevsAt returns the table at an offset of .debug_abbrev.
func (o *object) abbrevsAt(offset uint64, f format) abbrevs {
	return o.abbrevs.Get(abbrevKey{offset, f}, func() abbrevs {
		const abbrevCost, specCost, usualCount = 48, 8, 64
		c := o.cursor(o.abbrev, offset)
		table := make(abbrevs, 0, usualCount)
		var specs []spec
		for code := c.ULEB(); code != 0 && !c.Bad; code = c.ULEB() {
			if cap(specs) < maxAttributes { // one allocation serves many abbreviations
				specs = make([]spec, 0, 4*maxAttributes)
			}
			a := readAbbrev(&c, f, specs)
			a.code, specs = code, a.specs[len(a.specs):]
			table = append(table, a)
		}
		if !o.spend(cap(table)*abbrevCost + (c.Offset-int(min(offset, uint64(c.Offset))))*specCost/2) {
			return nil
		}
		if c.Bad {
			o.damaged("a table of abbreviations")
			return nil
		}
		slices.SortStableFunc(table, func(a, b abbrev) int { return cmp.Compare(a.code, b.code) })
		return table
	})
}

type abbrevKey struct {
	offset uint64
	format format
}

// readAbbrev reads what follows a code, and appends its attributes to specs.
func readAbbrev(c *cursor.Cursor, f format, specs []spec) abbrev {
	a := abbrev{tag: uint16(c.ULEB()), children: c.Byte() != 0, specs: specs}
	for {
		name, form := c.ULEB(), c.ULEB()
		if name == 0 && form == 0 {
			return a
		}
		if len(a.specs) == maxAttributes {
			c.Fail()
			return a
		}
		s := spec{attribute: attributeOf(name)}
		s.encoding, s.class = f.form(form)
		switch {
		case s.encoding == asImplicit:
			s.implicit = int32(c.SLEB())
		case s.encoding < 0:
			a.size = -1
		case a.size >= 0:
			a.size += int16(s.encoding)
		}
		a.present |= 1 << s.attribute
		a.specs = append(a.specs, s)
	}
}
