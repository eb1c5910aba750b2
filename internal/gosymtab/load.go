// Package gosymtab reads the tables by which the Go runtime prints its own stacks:
// functions, lines, inlined calls and frame sizes. Stripping leaves them in place.
// It knows 64-bit little-endian ELF files from Go 1.18 on.
package gosymtab

import (
	"debug/elf"
	"encoding/binary"
	"io"
	"slices"
)

// The first words of the two layouts of the tables.
const (
	magic118 = 0xfffffff0
	magic120 = 0xfffffff1
)

// The places of fields in the runtime's moduledata, in words.
const (
	wordNames     = 1
	wordUnits     = 4
	wordFiles     = 7
	wordValues    = 10
	wordRecords   = 13
	wordIndex     = 16
	wordText      = 22
	wordData118   = 38
	wordData120   = 40
	moduleWords   = 41
	longestHeader = 128 // bytes between the tables' header and the names
)

var order = binary.LittleEndian

// IsGo reports whether the Go linker had a part in a file.
func IsGo(f *elf.File) bool {
	return f.Section(".go.buildinfo") != nil || f.Section(".gopclntab") != nil || f.Section(".note.go.buildid") != nil
}

// Load returns the tables of a file of the given size, or nil if it has none that
// are understood. The Table goes on reading inlined calls from the file.
func Load(f *elf.File, size int64) *Table {
	if !IsGo(f) || f.Class != elf.ELFCLASS64 || f.Data != elf.ELFDATA2LSB {
		return nil
	}
	im := image{f, uint64(size)}
	for _, p := range f.Progs {
		if p.Type != elf.PT_LOAD || p.Flags&elf.PF_W == 0 {
			continue
		}
		// No symbol is left to find the moduledata by, but it starts with two pointers into the tables.
		for data := im.relocated(p); len(data) >= 8*moduleWords; data = data[8:] {
			if gap := order.Uint64(data[8:]) - order.Uint64(data); gap > 0 && gap <= longestHeader {
				if t := im.table(data, gap); t != nil {
					return t
				}
			}
		}
	}
	return nil
}

type image struct {
	*elf.File
	size uint64
}

// read returns the bytes at an address, or nil unless the file holds them all.
func (im image) read(address, size uint64) []byte {
	for _, p := range im.Progs {
		offset := address - p.Vaddr
		if p.Type == elf.PT_LOAD && offset < p.Filesz && size <= min(p.Filesz-offset, im.size) {
			data := make([]byte, size)
			if n, _ := p.ReadAt(data, int64(offset)); n == len(data) {
				return data
			}
		}
	}
	return nil
}

// relocated returns a segment with the pointers that some linkers leave to the loader.
func (im image) relocated(p *elf.Prog) []byte {
	const entrySize = 24
	data := im.read(p.Vaddr, p.Filesz)
	for _, s := range im.Sections {
		if s.Type != elf.SHT_RELA || len(data) < 8 {
			continue
		}
		entries, _ := io.ReadAll(io.LimitReader(s.Open(), int64(im.size)))
		for e := range slices.Chunk(entries[:len(entries)/entrySize*entrySize], entrySize) {
			at := order.Uint64(e) - p.Vaddr
			if order.Uint64(e[8:]) == uint64(elf.R_X86_64_RELATIVE) && at <= uint64(len(data)-8) {
				copy(data[at:], e[16:])
			}
		}
	}
	return data[min(int(-p.Vaddr%8), len(data)):]
}

// table returns what a supposed moduledata describes, or nil if it is none.
func (im image) table(module []byte, gap uint64) *Table {
	word := func(i int) uint64 { return order.Uint64(module[8*i:]) }
	header := im.read(word(0), 40)
	if header == nil || order.Uint32(header)|1 != magic120 || header[7] != 8 || order.Uint64(header[32:]) != gap {
		return nil
	}
	slice := func(i int, width uint64) []byte { return im.read(word(i), word(i+1)*width) }
	t := &Table{
		read:    im.read,
		old:     order.Uint32(header) == magic118,
		quantum: uint64(header[6]),
		text:    word(wordText),
		data:    word(wordData120),
		names:   slice(wordNames, 1),
		files:   slice(wordFiles, 1),
		values:  slice(wordValues, 1),
		records: slice(wordRecords, 1),
		units:   im.read(word(wordUnits), word(wordFiles)-word(wordUnits)),
		index:   slice(wordIndex, indexEntry),
	}
	if t.old {
		t.data = word(wordData118)
	}
	if t.Len() <= 0 || t.names == nil || t.records == nil {
		return nil
	}
	return t
}
