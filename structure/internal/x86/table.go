package x86

import (
	"encoding/binary"
	"slices"

	"golang.org/x/arch/x86/x86asm"
)

const (
	// tableReach is how many instructions before a jump are searched for its
	// table and bound. Unoptimised code needs ten; scheduling spreads them.
	tableReach = 32
	// maxEntries is above the largest switch that fits a 16-bit code.
	maxEntries = 1 << 17
	// maxBases is how many earlier addresses are tried as the start of a table
	// whose address was loaded long before the jump, as outside a loop.
	maxBases = 256
)

// Table is a jump table, as far as the code that uses it tells.
type Table struct {
	// Starts are the addresses at which it may lie, the likeliest first.
	Starts []uint64
	// Relative entries are 32-bit offsets from the start; others are addresses.
	Relative bool
	// Entries is at least the number of entries. It is exact if Bounded.
	Entries int
	Bounded bool
}

// EntrySize returns the size of an entry in bytes.
func (t Table) EntrySize() uint64 {
	if t.Relative {
		return 4
	}
	return 8
}

// Target returns where an entry leads if the table lies at start.
func (t Table) Target(start uint64, entry []byte) uint64 {
	if t.Relative {
		return start + uint64(int32(binary.LittleEndian.Uint32(entry)))
	}
	return binary.LittleEndian.Uint64(entry)
}

// Tables finds the jump tables of one run of code.
type Tables struct {
	bytes []byte
	code  []Instruction
	loads map[x86asm.Reg][]int // the LoadAddress instructions of each register
}

// NewTables prepares to search code, which [DecodeAll] made of bytes.
func NewTables(bytes []byte, code []Instruction) *Tables { return &Tables{bytes: bytes, code: code} }

// At describes the table that the JumpComputed at an index goes through. It
// fails if the jump does not have the shape of a switch or of a computed goto.
func (s *Tables) At(jump int) (Table, bool) {
	var t Table
	operand, at := s.inst(jump).Args[0], jump
	for {
		register, ok := operand.(x86asm.Reg)
		if !ok {
			break
		}
		at = s.writer(register, at, jump)
		if at < 0 {
			return t, false
		}
		switch d := s.inst(at); d.Op {
		case x86asm.MOV:
			operand = d.Args[1]
		case x86asm.ADD:
			t.Relative, t.Starts = true, s.sum(d.Args[0], d.Args[1], at)
			operand = nil
		case x86asm.LEA:
			m, _ := d.Args[1].(x86asm.Mem)
			t.Relative, t.Starts = true, s.sum(m.Base, m.Index, at)
			operand = nil
		default:
			return t, false
		}
	}
	if m, ok := operand.(x86asm.Mem); ok {
		switch {
		case m.Scale == 8 && m.Base == 0:
			t.Starts = []uint64{uint64(uint32(m.Disp))}
		case m.Scale == 8 && m.Disp == 0:
			t.Starts = s.addresses(m.Base, at)
		case m.Index == 0 && m.Disp == 0: // unoptimised: the start is added to the index
			w := s.writer(m.Base, at, jump)
			if w < 0 || s.inst(w).Op != x86asm.ADD {
				return t, false
			}
			start, ok := s.inst(w).Args[1].(x86asm.Imm)
			if !ok {
				return t, false
			}
			t.Starts = []uint64{uint64(start)}
		default:
			return t, false
		}
	}
	t.Entries, t.Bounded = s.bound(jump)
	return t, true
}

// inst decodes an instruction in full. The wrapper's own cases give no operands.
func (s *Tables) inst(i int) x86asm.Inst {
	offset := s.code[i].Address - s.code[0].Address
	d, err := x86asm.Decode(s.bytes[offset:offset+uint64(s.code[i].Length)], 64)
	if err != nil {
		return x86asm.Inst{}
	}
	return d
}

// writer returns the last instruction before at, and near the jump, that sets a
// register, or -1.
func (s *Tables) writer(register x86asm.Reg, at, jump int) int {
	for i := at - 1; i >= max(jump-tableReach, 0); i-- {
		if s.code[i].Kind != Other && s.code[i].Kind != LoadAddress {
			continue
		}
		if d := s.inst(i); d.Args[0] == register && d.Op != x86asm.CMP && d.Op != x86asm.TEST && d.Op != x86asm.PUSH {
			return i
		}
	}
	return -1
}

// sum returns the possible starts of a table when the instruction at adds an
// entry and the start, in either order.
func (s *Tables) sum(a, b x86asm.Arg, at int) []uint64 {
	first, _ := a.(x86asm.Reg)
	second, _ := b.(x86asm.Reg)
	if w := s.writer(second, at, at); w >= 0 && s.inst(w).Op == x86asm.MOVSXD {
		return s.addresses(first, at)
	}
	return s.addresses(second, at)
}

// addresses returns what a register is loaded with: first before at, going
// backwards, and then after it.
func (s *Tables) addresses(register x86asm.Reg, at int) []uint64 {
	if s.loads == nil {
		s.loads = map[x86asm.Reg][]int{}
		for i, instruction := range s.code {
			if instruction.Kind == LoadAddress {
				r, _ := s.inst(i).Args[0].(x86asm.Reg)
				s.loads[r] = append(s.loads[r], i)
			}
		}
	}
	loads := s.loads[register]
	next, _ := slices.BinarySearch(loads, at)
	starts := make([]uint64, min(len(loads), maxBases))
	for i := range starts {
		starts[i] = s.code[loads[(next-1-i+len(loads))%len(loads)]].Target
	}
	return starts
}

// bound reads the number of entries from the range check that falls through to
// a jump.
func (s *Tables) bound(jump int) (entries int, exact bool) {
	checked := false
	for i := jump - 1; i >= max(jump-tableReach, 0); i-- {
		switch d := s.inst(i); {
		case d.Op == x86asm.JA && !checked:
			checked = true
		case d.Op == x86asm.CMP && checked, d.Op == x86asm.SUB && checked:
			if last, ok := d.Args[1].(x86asm.Imm); ok && last >= 0 && last < maxEntries {
				return int(last) + 1, true
			}
			return maxEntries, false
		case s.code[i].Kind == Branch, s.code[i].Kind == Jump, s.code[i].Kind == JumpComputed, s.code[i].Kind == Return:
			return maxEntries, false
		}
	}
	return maxEntries, false
}
