package structure

import (
	"regexp"
	"slices"
	"strings"

	"github.com/hpcimb/hpcimb/structure/internal/ehframe"
	"github.com/hpcimb/hpcimb/structure/internal/loops"
	"github.com/hpcimb/hpcimb/structure/internal/x86"
)

// maxFatal is the size of the largest function that is read to see whether it
// ever returns. Those that do not are error handlers, and short.
const maxFatal = 8 << 10

// fatal matches the symbols of library functions that never return.
var fatal = regexp.MustCompile(`^(abort|_?exit|_Exit|quick_exit|pthread_exit|thrd_exit|(_|sig)?longjmp|__longjmp_chk` +
	`|__assert(_fail|_perror_fail)?|__stack_chk_fail(_local)?|__chk_fail|__fortify_fail|__libc_fatal|_Unwind_Resume` +
	`|__cxa_(throw|rethrow|bad_cast|bad_typeid|throw_bad_array_new_length|call_unexpected|call_terminate)` +
	`|_ZSt9terminatev|_ZSt\d+__(throw_|glibcxx_assert_fail).*|_ZNSt3__1\d+__throw_.*` +
	`|_gfortran_((error_)?stop_(string|numeric)|(runtime|os)_error(_at)?|abort|exit_i[48])` +
	`|_FortranA(Stop|ReportFatal).*|_ZN4core9panicking.*)$`)

// fatalImports never return either, but a program may well have an err of its own, which does.
var fatalImports = []string{"err", "errx", "verr", "verrx"}

// x86Flow is the binary as seen from one function.
type x86Flow struct {
	*x86Machine
	entry *function
}

func (m *x86Machine) graph(f *function) *loops.Graph {
	entry := m.hostOf(f)
	g := loops.NewGraph(x86Flow{m, entry}, entry.Range)
	if entry != f && !slices.ContainsFunc(g.Code, func(i x86.Instruction) bool { return i.Address == f.Start }) {
		return loops.NewGraph(x86Flow{m, f}, f.Range) // only exceptions lead to f
	}
	return g
}

// isCold reports whether f is the part of a function that seldom runs.
func isCold(f *function) bool {
	return slices.ContainsFunc(f.aliases, func(name string) bool {
		return strings.HasSuffix(name, ".cold") || strings.Contains(name, ".cold.")
	})
}

// mayBeCold also allows for a piece that has lost its symbol.
func mayBeCold(f *function) bool { return f.frame.Symbol == "" || isCold(f) }

// hostOf returns the function that a cold piece jumps back into, or f itself.
func (m *x86Machine) hostOf(f *function) *function {
	if !mayBeCold(f) {
		return f
	}
	return m.hosts.Get(f, func() *function {
		for _, i := range m.decode(f) {
			if i.Kind != x86.Jump && i.Kind != x86.Branch || f.Start <= i.Target && i.Target < f.End {
				continue
			}
			// Without symbols, what tells the two apart is that cold code is linked first.
			if g := m.functionAt(i.Target); g != nil && g.Start != i.Target &&
				(isCold(f) && g.frame == f.frame || f.frame.Symbol == "" && g.Start > f.Start) {
				return g
			}
		}
		return f
	})
}

func (p x86Flow) Read(address, limit uint64) []byte { return p.image.Read(address, limit) }

func (p x86Flow) Piece(target uint64) (ehframe.Range, bool) {
	f := p.functionAt(target)
	if f == nil || !mayBeCold(f) {
		return ehframe.Range{}, false
	}
	return f.Range, isCold(f) && f.frame == p.entry.frame || p.hostOf(f) == p.entry
}

func (p x86Flow) Returns(call x86.Instruction) bool {
	return p.returning.Get(call.Target, func() bool {
		target := call.Target
		if stub, ok := p.stubStartingAt(target); ok && call.Kind == x86.Call {
			target = stub.Slot
		}
		if symbol := p.slots[target].Import; symbol != "" {
			own := p.symbols.Exported(symbol)
			if own == nil {
				return !fatal.MatchString(symbol) && !slices.Contains(fatalImports, symbol)
			}
			target = own.Start
		}
		f := p.functionAt(target)
		return f == nil || f.Start != target || !slices.ContainsFunc(f.aliases, fatal.MatchString) &&
			!goNeverReturns(f.frame.Symbol) && p.mayReturn(f)
	})
}

// mayReturn reports whether f has a way out other than a call.
func (m *x86Machine) mayReturn(f *function) bool {
	if f.End-f.Start > maxFatal {
		return true
	}
	var last x86.Instruction
	code := m.image.Read(f.Start, f.End-f.Start)
	for address := f.Start; address < f.End; address = last.End() {
		var ok bool
		last, ok = x86.Decode(code[min(address-f.Start, uint64(len(code))):], address)
		if !ok {
			return true
		}
		switch last.Kind {
		case x86.Return, x86.JumpSlot, x86.JumpComputed:
			return true
		case x86.Jump, x86.Branch:
			if last.Target < f.Start || last.Target >= f.End {
				// A tail call goes to the start of a function; cleanups go into a cold piece.
				if g := m.functionAt(last.Target); g == nil || g.Start == last.Target && !isCold(g) || !mayBeCold(g) {
					return true
				}
			}
		}
	}
	return !slices.Contains([]x86.Kind{x86.Call, x86.CallSlot, x86.Jump, x86.Trap}, last.Kind)
}
