package debuginfo

import (
	"slices"
	"sync"

	"github.com/hpcimb/hpcimb/structure/internal/cursor"
)

// lineProgram is the code of a line table, and the parameters of its machine.
type lineProgram struct {
	code                  cursor.Cursor
	operands              []byte // how many each standard opcode has, from 1
	step                  uint64
	lineBase              int8
	lineRange, opcodeBase byte
	statement             bool
}

// row describes the code from its address up to that of the next row.
type row struct {
	address                   uint64
	file, line, discriminator uint32
	column                    uint16
	statement                 bool
}

// rowTable is what a line program yields.
type rowTable struct {
	rows      []row
	starts    []int // of each sequence in rows, and the end of the last
	sequences spans
}

// The DW_LNS opcodes, and the DW_LNE ones that follow lnsExtended.
const (
	lnsExtended     = 0
	lnsCopy         = 1
	lnsAdvancePC    = 2
	lnsAdvanceLine  = 3
	lnsSetFile      = 4
	lnsSetColumn    = 5
	lnsNegateStmt   = 6
	lnsConstAddPC   = 8
	lnsFixedAdvance = 9

	lneEndSequence   = 1
	lneSetAddress    = 2
	lneDiscriminator = 4
)

// rowBuffers lets tables be built without growing each one step by step.
var rowBuffers = sync.Pool{New: func() any { return new([]row) }}

// find returns the row of an address, or nil. t may be nil.
func (t *lineTable) find(pc uint64) *row {
	if t == nil {
		return nil
	}
	table := t.rows.Get(t.run)
	sequence, ok := table.sequences.find(pc)
	if !ok {
		return nil
	}
	low, high := table.starts[sequence], table.starts[sequence+1]
	for high-low > 1 {
		if middle := int(uint(low+high) >> 1); table.rows[middle].address <= pc {
			low = middle
		} else {
			high = middle
		}
	}
	return &table.rows[low]
}

// rowBuilder collects rows into sequences.
type rowBuilder struct {
	rowTable
	owner *Info
	all   []span
	start int // of the open sequence
}

// add keeps only the last row of an address. It is a statement if an earlier
// one of its line was.
func (b *rowBuilder) add(state *row) {
	if n := len(b.rows) - 1; n >= b.start && b.rows[n].address == state.address {
		last := &b.rows[n]
		statement := state.statement || last.statement && last.line == state.line && last.file == state.file
		*last = *state
		last.statement = statement
	} else {
		b.rows = append(b.rows, *state)
	}
	state.discriminator = 0
}

func (b *rowBuilder) end(address uint64) {
	before := len(b.all)
	if len(b.rows) > b.start {
		b.all = b.owner.appendSpan(b.all, b.rows[b.start].address, address, before)
	}
	if len(b.all) == before {
		b.rows = b.rows[:b.start]
		return
	}
	b.starts, b.start = append(b.starts, b.start), len(b.rows)
}

func (t *lineTable) run() *rowTable {
	const rowCost = 24
	p := &t.program
	c := p.code
	if !t.unit.spend(rowCost * (len(c.Data) - c.Offset)) {
		return &rowTable{}
	}
	buffer := rowBuffers.Get().(*[]row)
	b := rowBuilder{owner: t.unit.owner, rowTable: rowTable{rows: (*buffer)[:0]}}
	initial := row{file: 1, line: 1, statement: p.statement}
	for state := initial; c.More(); {
		opcode := c.Byte()
		switch {
		case opcode >= p.opcodeBase:
			opcode -= p.opcodeBase
			state.address += p.step * uint64(opcode/p.lineRange)
			state.line += uint32(int(p.lineBase) + int(opcode%p.lineRange))
			b.add(&state)
		case opcode == lnsCopy:
			b.add(&state)
		case opcode != lnsExtended:
			p.standard(&c, opcode, &state)
		case extended(&c, &state):
			b.end(state.address)
			state = initial
		}
	}
	if c.Bad {
		t.unit.damaged("a line table")
	}
	table := &rowTable{slices.Clone(b.rows[:b.start]), append(b.starts, b.start), flatten(b.all, firstWins)}
	*buffer = b.rows
	rowBuffers.Put(buffer)
	return table
}

func (p *lineProgram) standard(c *cursor.Cursor, opcode byte, state *row) {
	switch opcode {
	case lnsAdvancePC:
		state.address += p.step * c.ULEB()
	case lnsAdvanceLine:
		state.line += uint32(c.SLEB())
	case lnsSetFile:
		state.file = uint32(c.ULEB())
	case lnsSetColumn:
		state.column = uint16(c.ULEB())
	case lnsNegateStmt:
		state.statement = !state.statement
	case lnsConstAddPC:
		state.address += p.step * uint64((255-p.opcodeBase)/p.lineRange)
	case lnsFixedAdvance:
		state.address += c.Fixed(2)
	default:
		for range p.operands[opcode-1] {
			c.ULEB()
		}
	}
}

// extended runs an extended opcode, and reports whether it ends the sequence.
func extended(c *cursor.Cursor, state *row) bool {
	length := c.ULEB()
	operation := *c
	c.Skip(length)
	if c.Bad || length == 0 {
		return false
	}
	switch operation.Byte() {
	case lneEndSequence:
		return true
	case lneSetAddress:
		state.address = operation.Fixed(int(min(length-1, 8)))
	case lneDiscriminator:
		state.discriminator = uint32(operation.ULEB())
	}
	return false
}
