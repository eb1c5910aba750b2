package hpctoolkit

import (
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/hpcimb/hpcimb/cct"
	"github.com/hpcimb/hpcimb/internal/input/readkit"
)

// Values in the records of contexts.
const (
	called, inlined                    = 1, 2    // how one relates to its parent, if not as a part of it
	aFunction, aLoop, aLine            = 0, 1, 2 // what it stands for, if not an instruction
	hasFunction, hasSource, hasAddress = 1, 2, 4 // which fields follow it
	unknownEntry                       = 0       // the top of stacks that could not be unwound
	contextSize                        = 0x20    // without those fields
)

// tree holds HPCToolkit's contexts, and where each lies in the model's terms.
// There a line is a leaf, and a call hangs from its caller and notes the line.
type tree struct {
	*cct.Tree
	contexts map[uint32]context // by id; 0 is the whole thread
}

type context struct {
	parent   uint32
	own      cct.ContextID // takes its exclusive costs
	function cct.ContextID // the innermost that has a stack frame
}

// place is what a context hands down to its children.
type place struct {
	id             uint32
	node, function cct.ContextID
	module         string
	line           cct.Position
	partial        bool // the callers are unknown
	depth          int
}

type treeReader struct {
	*tree
	*file
	folder    string
	functions map[uint64]cct.Frame
	sources   map[uint64]string
}

func readTree(f *file, folder string) *tree {
	t := &treeReader{tree: &tree{cct.NewTree(), map[uint32]context{0: {}}}, file: f, folder: folder,
		functions: map[uint64]cct.Frame{}, sources: map[uint64]string{}}
	head := f.section(contextsSection, 0x0b)
	for _, entry := range f.table(head.u64(0), head.u16(8), head[0x0a], 0x16) {
		t.enter(entry, place{partial: entry.u16(0x14) == unknownEntry}, 0)
	}
	return t.tree
}

// enter notes a context, whose place still has its parent's id, and reads its children.
func (t *treeReader) enter(r record, at place, own cct.ContextID) {
	id := uint32(r.u32(0x10))
	if _, again := t.contexts[id]; again {
		t.fail("it lists context %d twice", id)
	}
	const perFrame = 4 // a frame may come with a line and an instruction
	at.depth++
	if at.depth > perFrame*cct.MaxDepth {
		t.fail("it has a stack deeper than the limit of %d frames", cct.MaxDepth)
	}
	const contextBytes = 512 // with a frame of its own
	t.spend(1, contextBytes)
	t.contexts[id], at.id = context{at.id, own, at.function}, id
	for next, left := r.u64(8), r.u64(0); left > 0 && t.err == nil; {
		size := contextSize + 8*uint64(t.record(next, contextSize)[0x17])
		if size > left {
			t.fail("the children of context %d overrun their list", id)
			return
		}
		child := t.record(next, size)
		below, own := t.descend(at, child)
		t.enter(child, below, own)
		next, left = next+size, left-size
	}
}

// descend returns the place of a context, and the node for its own costs.
func (t *treeReader) descend(at place, r record) (place, cct.ContextID) {
	function, source := t.fields(r)
	relation, lexicalType := r[0x15], r[0x16]
	if at.partial && !isPlaceholder(function.Name) {
		at.node = t.Child(at.node, readkit.Function(cct.PartialStack))
	}
	at.partial = false
	if lexicalType == aFunction || relation == called || relation == inlined {
		function.Call = at.line
		if relation == inlined && function.Kind == cct.Function {
			function.Kind = cct.Inlined
		}
		if function.Module == "" && relation == inlined {
			function.Module = at.module
		}
		at.node, at.module, at.line = t.Child(at.node, function), function.Module, (cct.Position{})
		if relation != inlined {
			at.function = at.node
		}
	}
	switch {
	case lexicalType == aLoop && source.Line > 0:
		at.line = cct.Position{}
		at.node = t.Child(at.node,
			cct.Frame{Kind: cct.Loop, Name: cct.LoopName(source.String()), Module: at.module, Source: source})
	case lexicalType == aLine:
		at.line = source
	}
	if at.line.Line == 0 {
		return at, at.node
	}
	return at, t.Child(at.node,
		cct.Frame{Kind: cct.Statement, Name: at.line.String(), Module: at.module, Source: at.line})
}

// fields reads the optional end of a context: the function that it would be, and its line.
func (t *treeReader) fields(r record) (function cct.Frame, source cct.Position) {
	flags, rest := r[0x14], r[contextSize:]
	word := func() uint64 {
		if len(rest) == 0 {
			t.fail("context %d lacks a field that it claims", r.u32(0x10))
			return 0
		}
		value := rest.u64(0)
		rest = rest[8:]
		return value
	}
	function = readkit.Function("")
	if flags&hasFunction != 0 {
		function = t.functionAt(word())
	}
	if flags&hasSource != 0 {
		source = t.position(word(), uint32(word()))
	}
	if flags&hasAddress != 0 && flags&hasFunction == 0 {
		function = unnamed(t.pathAt(word()), word())
	}
	return function, source
}

func (t *treeReader) functionAt(at uint64) cct.Frame {
	f, known := t.functions[at]
	if !known {
		r := t.record(at, 0x24)
		f = functionFrame(t.text(r.u64(0)), t.pathAt(r.u64(8)), r.u64(0x10),
			t.position(r.u64(0x18), uint32(r.u32(0x20))))
		t.functions[at] = f
	}
	return f
}

// pathAt reads the path of a binary or a source file.
func (t *treeReader) pathAt(at uint64) string {
	if at == 0 {
		return ""
	}
	return t.text(t.record(at, 16).u64(8))
}

func (t *treeReader) position(file uint64, line uint32) cct.Position {
	if file == 0 || int32(line) <= 0 { // code without debug data has its binary as a file, and line 0
		return cct.Position{}
	}
	if _, known := t.sources[file]; !known {
		t.sources[file] = t.locate(t.pathAt(file))
	}
	if t.sources[file] == "" {
		return cct.Position{}
	}
	return cct.Position{File: t.sources[file], Line: int(line)}
}

// locate prefers hpcprof's copy of a source file, which has the original's path below src.
func (t *treeReader) locate(name string) string {
	original, copied := strings.CutPrefix(path.Clean(name), "src/")
	if !copied {
		return name
	}
	within := filepath.Join(t.folder, "src", filepath.FromSlash(original))
	if _, err := os.Stat(within); err == nil {
		return within
	}
	return "/" + original
}

// unnamed is the frame of code that is known by its address alone.
func unnamed(module string, offset uint64) cct.Frame {
	if module == "" {
		return readkit.Function("")
	}
	return cct.UnnamedFunction(module, offset)
}
