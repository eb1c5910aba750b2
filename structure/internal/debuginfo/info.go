// Package debuginfo tells, from DWARF 2 to 5, the source line of an address and
// the inlined calls that lead to it.
//
// It reads the sections itself, because debug/dwarf knows neither dwz's
// alternate files nor split units, and allocates for every entry. Work is done
// once, when an address first needs it, and without holding up other addresses:
//
//   - the file: sections are expanded, and addresses mapped to units;
//   - a unit: its line program is run, and one pass finds its functions;
//   - a function: the ranges of its inlined calls are flattened;
//   - a scope: its references are followed, and its name demangled.
//
// Damage is reported and spoils only what depends on it. Tables are charged to a
// budget in proportion to the size of the sections.
package debuginfo

import (
	"runtime"

	"github.com/hpcimb/hpcimb/cct"
	"github.com/hpcimb/hpcimb/structure/internal/debugfile"
	"github.com/hpcimb/hpcimb/structure/internal/lazy"
	"github.com/hpcimb/hpcimb/structure/internal/names"
)

// unnamed is the Name of a scope whose declaration cannot be read.
const unnamed = "[unnamed function]"

// Scope is a function's own code, or one inlined instance of a function. There
// is one Scope for each, so pointers may be compared. It never changes.
type Scope struct {
	Parent *Scope       // nil for the out-of-line function
	Name   string       // qualified, demangled and short; never ""
	Symbol string       // the linkage name, or ""
	Source cct.Position // where the function is declared
	Call   cct.Position // the line of Parent that calls it
}

// Place is what the debug data says of an instruction. Files are named by their
// cleaned paths as compiled, which are absolute unless the build remapped them.
// The line is 0 for code that the compiler attributes to none.
type Place struct {
	Scope *Scope // the innermost, or nil
	cct.Position
	Column, Discriminator int
	Statement             bool // the compiler recommends the row for a breakpoint
}

// Info is the debug data of one binary. It is safe for concurrent use.
type Info struct {
	file   *debugfile.File
	binary string
	search debugfile.Search
	names  *names.Memo
	report func(*debugfile.Error)

	main     *object
	units    lazy.Value[spans]
	alt      lazy.Value[*object]
	packages lazy.Value[[]*object]
}

// New returns the debug data in a file, of which it reads nothing yet. binary is
// the present path of the binary described, beside which split units may be.
// report is told of every problem, perhaps repeatedly and concurrently.
func New(file *debugfile.File, binary string, search debugfile.Search, memo *names.Memo,
	report func(*debugfile.Error)) *Info {
	return &Info{file: file, binary: binary, search: search, names: memo, report: report}
}

// At describes the instruction that holds pc. It never panics.
func (i *Info) At(pc uint64) (place Place) {
	if err := debugfile.Guard(func() error { place = i.at(pc); return nil }); err != nil {
		i.report(&debugfile.Error{Path: i.file.Path, Err: err})
	}
	runtime.KeepAlive(i) // and so the mapped files
	return place
}

func (i *Info) at(pc uint64) Place {
	index, ok := i.units.Get(i.index).find(pc)
	if !ok {
		return Place{}
	}
	u := i.main.units[index].open()
	place := Place{Scope: u.full().scopeAt(pc)}
	lines := u.lines()
	if r := lines.find(pc); r != nil {
		place.Position = position(lines.path(uint64(r.file)), r.line)
		place.Column, place.Discriminator, place.Statement = int(r.column), int(r.discriminator), r.statement
	}
	return place
}

func (i *Info) index() spans {
	if i.main == nil {
		i.main = i.load(i.file, "")
	}
	i.main.listUnits()
	return i.main.indexUnits()
}

// alternate returns the file that dwz made of what several share, or nil.
func (i *Info) alternate() *object {
	return i.alt.Get(func() *object {
		file, problem := i.search.Alternate(i.file)
		if file == nil {
			i.report(problem)
			return nil
		}
		o := i.load(file, "")
		o.listUnits()
		return o
	})
}
