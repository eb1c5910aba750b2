package structure

import (
	"io"
	"path"
	"sync"

	"github.com/hpcimb/hpcimb/cct"
	"github.com/hpcimb/hpcimb/structure/internal/ehframe"
	"github.com/hpcimb/hpcimb/structure/internal/elfimage"
	"github.com/hpcimb/hpcimb/structure/internal/symtab"
)

// binary is an indexed executable or library. It is safe for concurrent use.
type binary struct {
	path      string
	buildID   string
	codeSum   func() (uint32, error)
	image     *elfimage.Image
	symbols   *symtab.Table
	unwind    ehframe.Table
	machine   machine
	debugData *debugData // nil for code that is not from a file
	functions lazyMap[functionKey, *function]
}

// machine is what depends on the instruction set.
type machine interface {
	// stubAt returns the bounds of the PLT stub that holds an address without
	// a symbol, and the symbol that the stub leads to.
	stubAt(address uint64) (bounds ehframe.Range, symbol string, ok bool)
	// annotate sets the Marks or the Callee of the location of a, in f.
	annotate(l *cct.Location, f *function, a cct.Address)
}

// otherMachine is one whose instructions this package cannot read.
type otherMachine struct{}

func (otherMachine) stubAt(uint64) (ehframe.Range, string, bool)    { return ehframe.Range{}, "", false }
func (otherMachine) annotate(*cct.Location, *function, cct.Address) {}

// newBinary indexes the contents of the named file. It goes on reading code
// from source until its image is detached.
func newBinary(name string, source io.ReaderAt, size int64, debug *debugData) (*binary, error) {
	b := &binary{path: name, machine: otherMachine{}, debugData: debug}
	if err := guard(func() error { return b.index(source, size) }); err != nil {
		return nil, err
	}
	return b, nil
}

func (b *binary) index(source io.ReaderAt, size int64) error {
	image, err := elfimage.New(source, size)
	if err != nil {
		return err
	}
	symbols, err := image.Symbols()
	if err != nil {
		return err
	}
	b.image, b.buildID, b.codeSum = image, image.BuildID(), sync.OnceValues(image.CodeSum)
	b.debugData.find(b.buildID, symbols)
	b.unwind = image.UnwindRanges()
	b.symbols = symtab.New(path.Base(b.path), symbols, b.unwind)
	if image.IsX8664() {
		b.machine = &x86Machine{binary: b, slots: symbols.Slots}
	}
	return nil
}

// locate describes an address, or returns nil if no function is known there.
func (b *binary) locate(a cct.Address) *cct.Location {
	f := b.functionAt(a.Within())
	if f == nil {
		return nil
	}
	l := &cct.Location{Frames: []cct.Frame{f.frame}, Aliases: f.aliases}
	b.machine.annotate(l, f, a)
	return l
}
