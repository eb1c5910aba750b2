package structure

// Go code is described by the runtime's own tables, with or without symbols and DWARF.

import (
	"strings"

	"github.com/hpcimb/hpcimb/cct"
	"github.com/hpcimb/hpcimb/internal/gosymtab"
	"github.com/hpcimb/hpcimb/structure/internal/debuginfo"
	"github.com/hpcimb/hpcimb/structure/internal/ehframe"
)

// goFunctionAt returns the Go function that holds an address, or nil.
func (b *binaryFile) goFunctionAt(address uint64) *function {
	f, ok := b.goTable.Find(address)
	if !ok {
		return nil
	}
	return b.functions.Get(functionKey{f.Start, true}, func() *function {
		return &function{Range: ehframe.Range{Start: f.Start, End: f.End},
			frame: cct.Frame{Kind: cct.Function, Name: goName(f.Name()), Symbol: f.Name(), Module: b.path}}
	})
}

// goName leaves out type arguments, as Go's own tracebacks do.
func goName(symbol string) string {
	first, last := strings.IndexByte(symbol, '['), strings.LastIndexByte(symbol, ']')
	if first < 0 || last < first {
		return symbol
	}
	return symbol[:first] + "[...]" + symbol[last+1:]
}

// goNeverReturns reports whether control does not go on from a call to a function.
// After growing the stack a function starts again, which is no loop.
func goNeverReturns(name string) bool {
	name, ok := strings.CutPrefix(name, "runtime.")
	return ok && (strings.HasPrefix(name, "morestack") ||
		strings.HasPrefix(name, "panic") && !strings.HasPrefix(name, "panicCheck") ||
		name == "gopanic" || name == "throw" || name == "fatal")
}

// goPlace describes an instruction of f.
func (b *binaryFile) goPlace(f gosymtab.Func, address uint64) debuginfo.Place {
	return debuginfo.Place{Scope: b.goScope(f, address, 0), Position: goPosition(f, address), Statement: true}
}

func goPosition(f gosymtab.Func, address uint64) cct.Position {
	file, line := f.Line(address)
	return cct.Position{File: file, Line: line}
}

// goScope returns the innermost scope of an address. The tables do not name the file
// in which a function is declared, but its instructions do.
func (b *binaryFile) goScope(f gosymtab.Func, address uint64, depth int) *debuginfo.Scope {
	scope := debuginfo.Scope{Symbol: f.Name(),
		Source: cct.Position{File: goPosition(f, f.Start).File, Line: f.StartLine()}}
	if call, ok := f.InlinedAt(address); ok && depth < maxInlining {
		scope = debuginfo.Scope{Parent: b.goScope(f, call.Site, depth+1), Symbol: call.Name,
			Call:   goPosition(f, call.Site),
			Source: cct.Position{File: goPosition(f, address).File, Line: call.StartLine}}
	}
	scope.Name = goName(scope.Symbol)
	return b.goScopes.Get(scope, func() *debuginfo.Scope { return &scope })
}
