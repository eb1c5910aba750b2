package elfimage

import (
	"debug/elf"
	"fmt"
	"io"
	"slices"
	"strings"
)

// Symbol is a function that a binary defines.
type Symbol struct {
	Name          string // without a version
	Address, Size uint64
	Exported      bool // other binaries may refer to it
	Superseded    bool // an old version, kept for programs linked long ago
	// Unit numbers, from 1, the source file of a static function, and File
	// names it. They are 0 and "" for one that all the binary's files can see.
	Unit int
	File string
}

// Symbols is what the symbol tables and relocations say about code.
type Symbols struct {
	Functions []Symbol        // of both tables, so possibly twice
	Imports   []string        // the names of undefined symbols
	Files     []string        // the names of source files
	Slots     map[uint64]Slot // by address; x86-64 only
}

// Symbols reads the full and the dynamic symbol table. Either may be absent.
func (m *Image) Symbols() (*Symbols, error) {
	var all Symbols
	full, err := m.fullTable()
	if err != nil {
		return nil, fmt.Errorf("its symbol table is damaged: %w", err)
	}
	all.add(full)
	tags := m.dynamicTags()
	relocations := m.slotRelocations(tags)
	dynamic, err := m.dynamicTable(tags, relocations)
	if err != nil {
		return nil, fmt.Errorf("its dynamic symbol table is damaged: %w", err)
	}
	all.add(dynamic)
	all.Slots = slots(relocations, dynamic)
	return &all, nil
}

func (s *Symbols) add(t table) {
	s.Functions = slices.Grow(s.Functions, t.len())
	unit, file := 0, ""
	for i := range t.len() {
		e := t.entry(i)
		switch kind := elf.ST_TYPE(e.info); {
		case kind == elf.STT_FILE:
			unit, file = i+1, e.name
			s.Files = append(s.Files, file)
		case e.name == "":
		case e.section == elf.SHN_UNDEF:
			s.Imports = append(s.Imports, e.name)
		case kind == elf.STT_FUNC || kind == elf.STT_GNU_IFUNC:
			f := Symbol{Name: e.name, Address: e.value, Size: e.size,
				Exported: elf.ST_BIND(e.info) != elf.STB_LOCAL, Superseded: e.superseded}
			// Linkers make hidden functions local too. GNU ld lists them under
			// a file without a name; the others keep their visibility.
			if !f.Exported && file != "" && elf.ST_VISIBILITY(e.other) == elf.STV_DEFAULT {
				f.Unit, f.File = unit, file
			}
			s.Functions = append(s.Functions, f)
		}
	}
}

func (m *Image) fullTable() (table, error) {
	section := m.file.SectionByType(elf.SHT_SYMTAB)
	if section == nil {
		return table{image: m}, nil
	}
	if int64(section.Link) >= int64(len(m.file.Sections)) {
		return table{}, fmt.Errorf("its names are in section %d, which does not exist", section.Link)
	}
	entries, err := m.readFile(section.Offset, section.FileSize)
	if err != nil {
		return table{}, err
	}
	section = m.file.Sections[section.Link]
	names, err := m.readFile(section.Offset, section.FileSize)
	return table{image: m, entries: entries, names: string(names)}, err
}

// table is an undecoded symbol table. Names share the memory of one string,
// which debug/elf would copy for every symbol.
type table struct {
	image    *Image
	entries  []byte
	names    string
	versions []byte // two bytes for each entry, or nil
}

type entry struct {
	name        string
	value, size uint64
	info, other byte
	section     elf.SectionIndex
	superseded  bool
}

func (m *Image) symbolSize() int {
	if m.wordSize() == 4 {
		return elf.Sym32Size
	}
	return elf.Sym64Size
}

func (t table) len() int { return len(t.entries) / t.image.symbolSize() }

func (t table) entry(i int) entry {
	m, order := t.image, t.image.file.ByteOrder
	b := t.entries[i*m.symbolSize():]
	attributes, extent := b[4:], b[8:]
	if m.wordSize() == 4 {
		attributes, extent = b[12:], b[4:]
	}
	e := entry{value: m.word(extent), size: m.word(extent[m.wordSize():]),
		info: attributes[0], other: attributes[1], section: elf.SectionIndex(order.Uint16(attributes[2:]))}
	if offset := order.Uint32(b); uint64(offset) < uint64(len(t.names)) {
		name, _, _ := strings.Cut(t.names[offset:], "\x00")
		name, version, versioned := strings.Cut(name, "@")
		e.name, e.superseded = name, versioned && !strings.HasPrefix(version, "@")
	}
	if 2*i+2 <= len(t.versions) {
		e.superseded = elf.VersionIndex(order.Uint16(t.versions[2*i:])).IsHidden()
	}
	return e
}

// AddSeparate adds the full symbol table of a separate debug file, whose program
// headers may describe contents that it does not have.
func (s *Symbols) AddSeparate(source io.ReaderAt, size int64) error {
	file, err := elf.NewFile(io.NewSectionReader(source, 0, size))
	if err != nil {
		return err
	}
	full, err := (&Image{file: file, source: source, size: uint64(size)}).fullTable()
	if err != nil {
		return fmt.Errorf("its symbol table is damaged: %w", err)
	}
	s.add(full)
	return nil
}
