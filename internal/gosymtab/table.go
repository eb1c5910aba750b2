package gosymtab

import (
	"bytes"
	"encoding/binary"
	"sort"
)

// Table is the tables of one binary. Addresses are the linker's. It is safe for
// concurrent use, and damage gives empty answers. A nil Table has no functions.
type Table struct {
	read                                        func(address, size uint64) []byte
	old                                         bool // the layout of Go 1.18 and 1.19
	quantum, text, data                         uint64
	names, units, files, values, records, index []byte
}

// indexEntry is the size of a function's start and its record's offset.
const indexEntry = 8

// The offsets of fields in a function's record.
const (
	atName      = 4
	atFrameSize = 16
	atFile      = 20
	atLine      = 24
	atTables    = 28
	atUnit      = 32
	atStartLine = 36
)

// Func is a function that has code of its own, from Start up to End.
type Func struct {
	Start, End uint64
	table      *Table
	record     []byte
}

// Len returns the number of functions.
func (t *Table) Len() int {
	if t == nil {
		return 0
	}
	return len(t.index)/indexEntry - 1
}

func (t *Table) start(i int) uint64 { return t.text + uint64(u32(t.index, i*indexEntry)) }

// Func returns the i-th function in order of address.
func (t *Table) Func(i int) Func {
	return Func{t.start(i), t.start(i + 1), t, from(t.records, u32(t.index, i*indexEntry+4))}
}

// Find returns the function that holds an address.
func (t *Table) Find(address uint64) (Func, bool) {
	i := sort.Search(t.Len(), func(i int) bool { return t.start(i+1) > address })
	if i == t.Len() || address < t.start(i) {
		return Func{}, false
	}
	return t.Func(i), true
}

// Name returns the linker's name for f.
func (f Func) Name() string { return text(f.table.names, u32(f.record, atName)) }

// StartLine returns the line on which f is declared, or before Go 1.20 that of its first instruction.
func (f Func) StartLine() int {
	if f.table.old {
		_, line := f.Line(f.Start)
		return line
	}
	return int(int32(u32(f.record, atStartLine)))
}

// tail returns the record from its flags on.
func (f Func) tail() []byte {
	if f.table.old {
		return from(f.record, atStartLine)
	}
	return from(f.record, atStartLine+4)
}

// FrameSize returns how far above the stack pointer the return address lies at an
// address. That is unknown in a function that changes stacks or has no caller.
func (f Func) FrameSize(address uint64) (size uint64, known bool) {
	const topFrame, writesSP = 1 << 8, 2 << 8
	value := f.value(u32(f.record, atFrameSize), address)
	return uint64(value), value >= 0 && u32(f.tail(), 0)&(topFrame|writesSP) == 0
}

// Line returns the source of an instruction, within the innermost inlined call, or "" and 0.
func (f Func) Line(address uint64) (file string, line int) {
	number, at := f.value(u32(f.record, atFile), address), f.value(u32(f.record, atLine), address)
	entry := from(f.table.units, 4*(u32(f.record, atUnit)+uint32(number)))
	if number < 0 || at < 0 || len(entry) < 4 {
		return "", 0
	}
	return text(f.table.files, u32(entry, 0)), int(at)
}

// Inlined is a call that the compiler has replaced by the callee's code.
type Inlined struct {
	Name      string
	StartLine int    // of the callee's declaration; 0 before Go 1.20
	Site      uint64 // an instruction of the caller that has the line of the call
}

// InlinedAt returns the innermost inlined call that holds an address.
func (f Func) InlinedAt(address uint64) (Inlined, bool) {
	const indexTable, treeData, absent = 2, 3, 1<<32 - 1
	t, tail, tables := f.table, f.tail(), u32(f.record, atTables)
	if tables <= indexTable || u32(tail, 0)>>24 <= treeData {
		return Inlined{}, false
	}
	index, tree := f.value(u32(tail, 4+4*indexTable), address), u32(from(tail, 4+4*tables), 4*treeData)
	if index < 0 || tree == absent {
		return Inlined{}, false
	}
	size, name := uint64(16), 4
	if t.old {
		size, name = 20, 12
	}
	entry := t.read(t.data+uint64(tree)+uint64(index)*size, size)
	call := Inlined{text(t.names, u32(entry, name)), int(int32(u32(entry, name+8))),
		f.Start + uint64(u32(entry, name+4))}
	return call, entry != nil && call.Name != "" && call.Site < f.End
}

// value looks an address up in a list of steps in value and address. It returns -1 if there is none.
func (f Func) value(offset uint32, address uint64) int32 {
	steps, value, end := from(f.table.values, offset), int32(-1), f.Start
	for offset != 0 {
		change, n := binary.Varint(steps)
		if n <= 0 || change == 0 && end != f.Start {
			break
		}
		length, m := binary.Uvarint(steps[n:])
		if m <= 0 {
			break
		}
		steps, value, end = steps[n+m:], value+int32(change), end+length*f.table.quantum
		if address < end {
			return value
		}
	}
	return -1
}

func from(data []byte, offset uint32) []byte { return data[min(uint64(offset), uint64(len(data))):] }

func u32(data []byte, offset int) uint32 {
	if offset+4 > len(data) {
		return 0
	}
	return order.Uint32(data[offset:])
}

func text(data []byte, offset uint32) string {
	name, _, _ := bytes.Cut(from(data, offset), []byte{0})
	return string(name)
}
