// Package loops finds the loops of a function in its x86-64 code, and the source
// loops that they were made from.
//
// [NewGraph] splits the code into blocks and finds the nest of cycles among
// them, the machine loops. [Graph.Attribute] then gives each machine loop a
// scope and a line; those that agree are copies of one source [Loop]. Time and
// memory are linear in the size of the code, whatever its bytes.
package loops

import (
	"cmp"
	"slices"
	"sort"

	"github.com/hpcimb/hpcimb/structure/internal/ehframe"
	"github.com/hpcimb/hpcimb/structure/internal/x86"
)

const (
	// MaxCode is how many bytes of a function are decoded. Generated code stays
	// below it; a false size in a symbol costs a few seconds at most.
	MaxCode = 4 << 20
	// maxPieces is how many runs of code make up a function. Compilers make two,
	// or a few more when they sort blocks by a profile.
	maxPieces = 16
	// tableReads is how many entries of jump tables are read for each
	// instruction, beyond spareReads. Real tables are far smaller than their
	// function, save a sparse switch in a small one.
	tableReads = 8
	spareReads = 1 << 17
	// tableChunk is how many entries are read from the file at once.
	tableChunk = 64
)

// Program is the binary around a function.
type Program interface {
	// Read returns up to limit bytes at an address.
	Read(address, limit uint64) []byte
	// Piece returns the run of code that holds the target of a jump, if that is
	// a part of the function which was moved away, and not a tail call.
	Piece(target uint64) (ehframe.Range, bool)
	// Returns reports whether control may come back from a Call or CallSlot.
	Returns(call x86.Instruction) bool
}

// Graph is the flow of control in a function.
type Graph struct {
	// Code holds the instructions of all pieces in order of address.
	Code []x86.Instruction

	blocks  []block
	blockOf []int32 // for each instruction
	cycles  []cycle // parents before their children
}

// none is the index of no block, cycle or instruction.
const none = -1

// block is a run of instructions that is entered only at its start.
type block struct {
	first, end int32 // in Code; only the hub of unknown jumps is empty
	next, prev []int32
	cycle      int32 // the innermost that holds it
	order      int32 // in a depth-first search from the entry, from 1
}

// explorer collects the pieces of a function and the targets of its tables.
type explorer struct {
	Program
	pieces  []ehframe.Range
	size    uint64
	reads   int
	targets map[uint64][]uint64 // by the jump's address; empty if they are unknown
}

// NewGraph analyses the function that starts with the given run of code.
func NewGraph(p Program, entry ehframe.Range) *Graph {
	e := &explorer{Program: p, reads: spareReads, targets: map[uint64][]uint64{}}
	e.add(entry)
	g := &Graph{}
	for i := 0; i < len(e.pieces); i++ {
		g.Code = append(g.Code, e.explore(e.pieces[i])...)
	}
	if len(e.pieces) > 1 {
		slices.SortFunc(g.Code, func(a, b x86.Instruction) int { return cmp.Compare(a.Address, b.Address) })
	}
	if start := g.index(entry.Start); start != none {
		g.split(e, start)
		g.connect(e, start)
		g.findCycles(g.blockOf[start])
	} else {
		g.Code = nil
	}
	return g
}

func (e *explorer) add(piece ehframe.Range) bool {
	overlaps := func(r ehframe.Range) bool { return r.Start < piece.End && piece.Start < r.End }
	if len(e.pieces) == maxPieces || e.size == MaxCode || slices.ContainsFunc(e.pieces, overlaps) {
		return false
	}
	size := min(piece.End-piece.Start, MaxCode-e.size)
	e.pieces, e.size = append(e.pieces, ehframe.Range{Start: piece.Start, End: piece.Start + size}), e.size+size
	return true
}

// reach reports whether a target is in the function, adding its piece if new.
func (e *explorer) reach(target uint64) bool {
	if slices.ContainsFunc(e.pieces, func(r ehframe.Range) bool { return r.Start <= target && target < r.End }) {
		return true
	}
	piece, ok := e.Piece(target)
	return ok && e.add(piece)
}

func (e *explorer) explore(piece ehframe.Range) []x86.Instruction {
	bytes := e.Read(piece.Start, piece.End-piece.Start)
	code := x86.DecodeAll(bytes, piece.Start)
	e.reads += tableReads * len(code)
	finder, tables := x86.NewTables(bytes, code), map[uint64]x86.Table{}
	var jumps, starts []uint64
	for i, instruction := range code {
		switch instruction.Kind {
		case x86.Jump, x86.Branch:
			e.reach(instruction.Target)
		case x86.LoadAddress:
			starts = append(starts, instruction.Target)
		case x86.JumpComputed:
			if e.reads <= 0 {
				continue
			}
			e.reads -= tableChunk
			if t, ok := finder.At(i); ok {
				e.reads -= len(t.Starts)
				tables[instruction.Address], jumps = t, append(jumps, instruction.Address)
				starts = append(starts, t.Starts[:min(len(t.Starts), 1)]...)
			}
		}
	}
	slices.Sort(starts)
	for _, jump := range jumps {
		e.targets[jump] = nil
		for _, start := range tables[jump].Starts {
			if found := e.readTable(tables[jump], start, starts, code); len(found) > 0 {
				e.targets[jump] = found
				break
			}
		}
	}
	return code
}

// readTable returns the targets of a table if it lies at start. It ends at its
// bound, at the next data that the code names, or where it stops making sense.
func (e *explorer) readTable(t x86.Table, start uint64, named []uint64, code []x86.Instruction) []uint64 {
	size, count := t.EntrySize(), uint64(t.Entries)
	if i, _ := slices.BinarySearch(named, start+1); i < len(named) && !t.Bounded {
		count = min(count, (named[i]-start)/size)
	}
	var targets []uint64
	var entries []byte
	for n := uint64(0); n < count && e.reads > 0; n, entries = n+1, entries[size:] {
		if uint64(len(entries)) < size {
			entries = e.Read(start+n*size, tableChunk*size)
		}
		e.reads--
		if uint64(len(entries)) < size {
			break
		}
		target := t.Target(start, entries)
		end := code[len(code)-1].End()
		switch inside := code[0].Address <= target && target < end; {
		case target == end: // clang's mark for a case that cannot happen
		case inside && indexIn(code, target) != none, !inside && e.reach(target):
			targets = append(targets, target)
		default:
			return targets
		}
	}
	return targets
}

// index returns the instruction that starts at an address, or none.
func (g *Graph) index(address uint64) int32 { return indexIn(g.Code, address) }

func indexIn(code []x86.Instruction, address uint64) int32 {
	i := sort.Search(len(code), func(i int) bool { return code[i].Address >= address })
	if i == len(code) || code[i].Address != address {
		return none
	}
	return int32(i)
}

// fallsThrough reports whether the next instruction may run after the one at i.
func (g *Graph) fallsThrough(p Program, i int32) bool {
	switch instruction := g.Code[i]; {
	case int(i+1) == len(g.Code) || g.Code[i+1].Address != instruction.End():
		return false
	case instruction.Kind == x86.Call, instruction.Kind == x86.CallSlot:
		return p.Returns(instruction)
	default:
		return !slices.Contains([]x86.Kind{x86.Jump, x86.JumpSlot, x86.JumpComputed, x86.Return, x86.Trap},
			instruction.Kind)
	}
}

// jumps returns the instructions that the one at i jumps to.
func (g *Graph) jumps(e *explorer, i int32) []int32 {
	var targets []uint64
	switch instruction := g.Code[i]; instruction.Kind {
	case x86.Jump, x86.Branch:
		targets = []uint64{instruction.Target}
	case x86.JumpComputed:
		targets = e.targets[instruction.Address]
	}
	var found []int32
	for _, target := range targets {
		if to := g.index(target); to != none {
			found = append(found, to)
		}
	}
	slices.Sort(found)
	return slices.Compact(found)
}

// split makes the blocks.
func (g *Graph) split(e *explorer, entry int32) {
	leads := make([]bool, len(g.Code)+1)
	leads[0], leads[entry] = true, true
	for i := range int32(len(g.Code)) {
		for _, to := range g.jumps(e, i) {
			leads[to] = true
		}
		kind := g.Code[i].Kind
		dead := kind == x86.Padding && leads[i] // padding after a jump is no part of what follows
		if dead && int(i+1) < len(g.Code) && g.Code[i+1].Kind == x86.Padding {
			leads[i+1] = true
		}
		leads[i+1] = leads[i+1] || dead || kind == x86.Branch || !g.fallsThrough(e, i)
	}
	g.blockOf = make([]int32, len(g.Code))
	for i := range int32(len(g.Code)) {
		if leads[i] {
			g.blocks = append(g.blocks, block{first: i, cycle: none})
		}
		g.blockOf[i] = int32(len(g.blocks) - 1)
		g.blocks[len(g.blocks)-1].end = i + 1
	}
}

// connect makes the edges. A jump through a table that could not be read leads
// to all the code that nothing else leads to.
func (g *Graph) connect(e *explorer, entry int32) {
	edge := func(from, to int32) {
		g.blocks[from].next, g.blocks[to].prev = append(g.blocks[from].next, to), append(g.blocks[to].prev, from)
	}
	count := int32(len(g.blocks))
	for b := range count {
		for _, to := range g.jumps(e, g.blocks[b].end-1) {
			edge(b, g.blockOf[to])
		}
	}
	var unknown, orphans []int32
	for b := range count {
		last := g.blocks[b].end - 1
		if len(g.blocks[b].prev) == 0 && g.blocks[b].first != entry {
			if g.Code[g.blocks[b].first].Kind == x86.Padding {
				continue
			}
			orphans = append(orphans, b)
		}
		if g.fallsThrough(e, last) {
			edge(b, b+1)
		}
		if targets, ok := e.targets[g.Code[last].Address]; ok && len(targets) == 0 {
			unknown = append(unknown, b)
		}
	}
	if len(unknown) > 0 {
		g.blocks = append(g.blocks, block{cycle: none})
		for _, b := range unknown {
			edge(b, count)
		}
		for _, b := range orphans {
			edge(count, b)
		}
	}
}
