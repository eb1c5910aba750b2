package perfscript

import (
	"path"
	"regexp"
	"strings"

	"github.com/hpcimb/hpcimb/cct"
	"github.com/hpcimb/hpcimb/internal/input/readkit"
	"github.com/hpcimb/hpcimb/internal/rules"
)

const unknown = "[unknown]"

var (
	// A frame is an address, a symbol with its offset, and a binary. Both names may hold spaces and parentheses.
	frameLine = regexp.MustCompile(
		`^([0-9a-f]{1,16})\s+(.+?)(?:\+0x[0-9a-f]+)?(?: \(([/\[].*|inlined|[^\s()]+\.(?:so[.0-9]*|ko|map))\))?$`)
	// With the offset to part them, the binary may have any name.
	offsetLine = regexp.MustCompile(`^([0-9a-f]{1,16})\s+(.+)\+0x[0-9a-f]+ \((.*)\)$`)
	sourceLine = regexp.MustCompile(`^(.*?)(?::(\d{1,9})|\[[0-9a-f]+\])(?: \(discriminator \d+\))?( \(inlined\))?$`)
)

// printedFrame is a frame as perf gives it.
type printedFrame struct {
	*symbol
	inlined bool
	at      cct.Position
}

type symbol struct {
	address string
	frame   cct.Frame
}

// annotate takes in the line that -F +srcline adds below a frame.
func (p *printedFrame) annotate(line string) bool {
	m := sourceLine.FindStringSubmatch(line)
	if m == nil {
		return false
	}
	if n := number(m[2]); n > 0 && m[1] != "??" && m[1] != "" {
		p.at = cct.Position{File: strings.ToValidUTF8(m[1], "\ufffd"), Line: int(n)}
	}
	p.inlined = p.inlined || m[3] != ""
	return true
}

// stacks holds all of a file's.
type stacks struct {
	*cct.Tree
	lines     map[string]printedFrame
	outermost map[cct.Frame]bool // the functions in which stacks ended
	steps     map[step]cct.ContextID
}

// step is a cheaper key than a frame.
type step struct {
	parent  cct.ContextID
	symbol  *symbol
	inlined bool
	call    cct.Position
	at      cct.Position
}

func newStacks() *stacks {
	return &stacks{Tree: cct.NewTree(), lines: map[string]printedFrame{}, outermost: map[cct.Frame]bool{},
		steps: map[step]cct.ContextID{}}
}

func (s *stacks) read(line []byte) (printedFrame, bool) {
	text := strings.ToValidUTF8(string(line), "\ufffd")
	m := offsetLine.FindStringSubmatch(text)
	if m == nil {
		m = frameLine.FindStringSubmatch(text)
		if m == nil || strings.Count(m[2], "(") > strings.Count(m[2], ")") {
			return printedFrame{}, false
		}
	}
	name, module := m[2], strings.TrimSuffix(m[3], " (deleted)")
	p := printedFrame{symbol: &symbol{address: m[1]}, inlined: module == "inlined"}
	if p.inlined || module == unknown {
		module = ""
	}
	p.frame = function(name, module)
	s.lines[string(line)] = p
	return p, true
}

func function(name, module string) cct.Frame {
	if plain, version, ok := strings.Cut(name, "@"); ok && version != "plt" {
		name = plain
	}
	switch {
	case name == unknown && module == "":
		name = ""
	case name == unknown:
		name = unnamed(module)
	case strings.HasPrefix(name, "PMPI_"):
		name = name[1:]
	}
	f := readkit.Function(name)
	f.Module = module
	return f
}

// unnamed stands for all the code of a binary that has no symbol.
func unnamed(module string) string { return "[" + strings.Trim(path.Base(module), "[]") + "]" }

// endsWell reports whether a stack's outermost frame is that of an earlier one.
func (s *stacks) endsWell(frames []printedFrame) bool {
	return s.outermost[frames[len(frames)-1].frame] || len(s.outermost) == 0
}

func isStart(name string) bool {
	return rules.NameIs(name, rules.ProcessStart) || rules.NameIs(name, rules.ThreadStart)
}

// add returns the context of a stack, which is given from the innermost frame outwards.
func (s *stacks) add(frames []printedFrame) (node cct.ContextID) {
	if len(frames) > 0 {
		s.outermost[frames[len(frames)-1].frame] = true
	}
	whole := len(frames)
	for len(frames) > 0 && frames[len(frames)-1].frame.Kind == cct.Marker { // where the unwinder went astray
		frames = frames[:len(frames)-1]
	}
	if len(frames) == 0 {
		return s.Child(0, readkit.Function(""))
	}
	if len(frames) < whole && !isStart(frames[len(frames)-1].frame.Name) {
		node = s.Child(0, readkit.Function(cct.PartialStack))
	}
	var caller printedFrame
	for i := len(frames) - 1; i >= 0; i-- {
		node, caller = s.extend(node, caller, frames[i]), frames[i]
	}
	if at := caller.at; at.Line > 0 {
		node = s.Child(node,
			cct.Frame{Kind: cct.Statement, Name: at.String(), Module: s.Frame(node).Module, Source: at})
	}
	return node
}

func (s *stacks) extend(parent cct.ContextID, caller, p printedFrame) cct.ContextID {
	// perf also calls a function inlined if its symbol and its debug data name it differently.
	key := step{parent, p.symbol, p.inlined && caller.symbol != nil && caller.address == p.address, caller.at, p.at}
	node, known := s.steps[key]
	if !known {
		f := p.frame
		f.Call, f.Source.File = caller.at, p.at.File
		if key.inlined && f.Kind == cct.Function {
			f.Kind, f.Module = cct.Inlined, s.Frame(parent).Module
		}
		node = parent
		if f != s.Frame(parent) || f.Name[0] != '[' { // a run of unnamed frames is one
			node = s.Child(parent, f)
		}
		s.steps[key] = node
	}
	return node
}
