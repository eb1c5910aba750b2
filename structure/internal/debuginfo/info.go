// Package debuginfo tells, from DWARF, the source line of an address and the
// inlined calls that lead to it.
package debuginfo

import "github.com/hpcimb/hpcimb/cct"

// Scope is a function's own code, or one inlined instance of a function. There
// is one Scope for each, so pointers may be compared. It never changes.
type Scope struct {
	Parent *Scope       // nil for the out-of-line function
	Name   string       // qualified, demangled and short
	Symbol string       // the linkage name, or ""
	Source cct.Position // where the function is declared
	Call   cct.Position // the line of Parent that calls it
}

// Place is what the debug data says of an instruction. Files are named by
// their cleaned absolute paths as compiled.
type Place struct {
	Scope *Scope // the innermost, or nil
	cct.Position
	Column, Discriminator int
	Statement             bool // the compiler recommends the row for a breakpoint
}

// Info is the debug data of one binary. It is safe for concurrent use.
type Info struct{}

// At describes the instruction that holds pc. It never panics.
func (i *Info) At(uint64) Place { return Place{} }
