package debuginfo

import (
	"strings"

	"github.com/hpcimb/hpcimb/cct"
	"github.com/hpcimb/hpcimb/structure/internal/names"
)

const (
	// maxHops bounds a chain of origins and specifications, which may be a
	// cycle. With LTO and clones it has five links.
	maxHops = 16
	// maxQualifiers bounds the namespaces, classes and functions in a name.
	maxQualifiers = 32
)

// declaration is what all instances of a function have in common.
type declaration struct {
	name, symbol string
	source       cct.Position
}

// description is what an entry and those it refers to say together.
type description struct {
	name, symbol string
	source       cct.Position
	tag          uint16
	// The last entry of the chain, which stands inside its namespace or class.
	unit   *unit
	offset uint64
}

// describe takes each attribute from the first entry of the chain that has it.
func (u *unit) describe(offset uint64) description {
	var (
		d          description
		e          entry
		file, line value
		fileUnit   = u
	)
	for hop := 0; u != nil && hop < maxHops; hop++ {
		d.tag, d.unit, d.offset = u.entryAt(offset, &e), u, offset
		if d.name == "" {
			d.name = u.string(e[atName])
		}
		if d.symbol == "" {
			d.symbol = u.string(e[atLinkageName])
		}
		if file.class == absent {
			file, fileUnit = e[atDeclFile], u
		}
		if line.class == absent {
			line = e[atDeclLine]
		}
		next := e[atOrigin]
		if next.class == absent {
			next = e[atSpecification]
		}
		u, offset = u.follow(next)
	}
	d.source = fileUnit.position(file, line)
	return d
}

func (u *unit) declare(offset uint64) declaration {
	d := u.describe(offset)
	if d.source.File == "" && strings.HasPrefix(d.name, "operator()") { // gcc places only a lambda's type
		if closure := d.unit.parentOf(d.offset); closure != 0 {
			d.source = d.unit.describe(closure).source
		}
	}
	return declaration{d.display(maxQualifiers), d.symbol, d.source}
}

// display names an entry as its symbol would be named, with at most the given
// number of qualifiers.
func (d description) display(qualifiers int) string {
	u := d.unit
	fortran := isFortran(u.language)
	switch {
	case names.IsMangled(d.symbol):
		return u.owner.names.Display(d.symbol, names.NotFortran)
	case fortran && d.symbol != "":
		return names.Display(d.symbol, names.Fortran)
	case d.name == "" && d.tag == tagSubprogram:
		return d.symbol
	case strings.Contains(d.name, "._omp_fn."): // gcc gives a symbol for the name
		if fortran {
			return names.Display(d.name, names.Fortran)
		}
		return names.Display(d.name, names.NotFortran)
	}
	name := d.name
	switch {
	case name != "":
	case d.tag == tagNamespace:
		name = "(anonymous namespace)"
	case d.tag == tagSubprogram || d.tag == 0:
		return ""
	default:
		name = unnamedType
	}
	if isC(u.language) || qualifiers == 0 {
		return name // a linkage name is an asm label here, such as glibc's __GI_read
	}
	offset := u.parentOf(d.offset)
	if offset == 0 {
		return names.Shorten(name)
	}
	parent := u.describe(offset)
	if parent.tag == tagSubprogram && (fortran || d.tag == tagSubprogram) {
		return name // the symbols of contained procedures do not name their hosts
	}
	prefix := parent.display(qualifiers - 1)
	if outer, ok := strings.CutSuffix(prefix, unnamedType); ok && strings.HasPrefix(name, "operator()") {
		prefix = outer + "{lambda}"
	}
	if prefix != "" {
		name = prefix + "::" + name
	}
	return names.Shorten(name)
}

const unnamedType = "{unnamed type}"

// isFortran reports whether a DW_LANG is Fortran 77, 90, 95, 2003, 2008, 2018 or 2023.
func isFortran(language uint64) bool {
	switch language {
	case 0x07, 0x08, 0x0e, 0x22, 0x23, 0x2d, 0x3f:
		return true
	}
	return false
}

// isC reports whether a DW_LANG is C89, C, C99, C11, C17, C23 or assembly.
func isC(language uint64) bool {
	switch language {
	case 0x01, 0x02, 0x0c, 0x1d, 0x2c, 0x3e, 0x8001:
		return true
	}
	return false
}
