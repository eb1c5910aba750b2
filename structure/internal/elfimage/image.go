// Package elfimage reads what is needed of an executable or shared library.
//
// It goes by program headers, as the loader does, so a file without section
// headers loses only its full symbol table. No read is larger than the file.
package elfimage

import (
	"debug/elf"
	"encoding/hex"
	"errors"
	"fmt"
	"hash/crc32"
	"io"

	"github.com/hpcimb/hpcimb/internal/gosymtab"
	"github.com/hpcimb/hpcimb/structure/internal/ehframe"
)

// Image is an ELF file. Addresses are the linker's. Its methods are safe for
// concurrent use.
type Image struct {
	file     *elf.File
	source   io.ReaderAt
	size     uint64
	segments []segment
}

// segment is the part of a loadable segment that the file holds.
type segment struct {
	address, size uint64
	executable    bool
	data          io.ReaderAt
}

// New reads the headers of the file of the given size in source.
func New(source io.ReaderAt, size int64) (*Image, error) {
	magic := make([]byte, len(elf.ELFMAG))
	if _, err := source.ReadAt(magic, 0); err != nil || string(magic) != elf.ELFMAG {
		return nil, errors.New("it is not an ELF file")
	}
	file, err := elf.NewFile(io.NewSectionReader(source, 0, size))
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return nil, errors.New("it is cut short")
	} else if err != nil {
		return nil, err
	}
	if file.Type != elf.ET_EXEC && file.Type != elf.ET_DYN {
		return nil, fmt.Errorf("it is of type %v, not a program or shared library", file.Type)
	}
	m := &Image{file: file, source: source, size: uint64(size)}
	var code uint64
	for _, p := range file.Progs {
		if p.Type != elf.PT_LOAD || p.Filesz == 0 {
			continue
		}
		if !m.holds(p.Off, p.Filesz) {
			return nil, errors.New("it is cut short")
		}
		s := segment{p.Vaddr, p.Filesz, p.Flags&elf.PF_X != 0, p}
		if s.executable {
			code += s.size
		}
		if code > m.size {
			return nil, errors.New("its code segments overlap")
		}
		m.segments = append(m.segments, s)
	}
	return m, nil
}

// IsX8664 reports whether the code is for x86-64 with 64-bit pointers.
func (m *Image) IsX8664() bool { return m.file.Machine == elf.EM_X86_64 && m.wordSize() == 8 }

// GoTable returns the tables of the Go code, or nil.
func (m *Image) GoTable() *gosymtab.Table { return gosymtab.Load(m.file, int64(m.size)) }

// BuildID returns the GNU build id in hexadecimal, or "".
func (m *Image) BuildID() string {
	const headerSize, buildIDType = 12, 3
	order := m.file.ByteOrder
	for _, p := range m.file.Progs {
		if p.Type != elf.PT_NOTE {
			continue
		}
		alignment := uint64(4)
		if p.Align == 8 {
			alignment = 8
		}
		align := func(n uint64) uint64 { return (n + alignment - 1) &^ (alignment - 1) }
		notes, _ := m.readFile(p.Off, p.Filesz) // notes outside the file hold no id
		for len(notes) >= headerSize {
			nameEnd := headerSize + uint64(order.Uint32(notes))
			end := align(nameEnd) + uint64(order.Uint32(notes[4:]))
			if end > uint64(len(notes)) {
				break
			}
			if order.Uint32(notes[8:]) == buildIDType && string(notes[headerSize:nameEnd]) == "GNU\x00" {
				return hex.EncodeToString(notes[align(nameEnd):end])
			}
			notes = notes[min(align(end), uint64(len(notes))):]
		}
	}
	return ""
}

// CodeSum returns the CRC-32C of the executable segments, in order.
func (m *Image) CodeSum() (uint32, error) {
	sum := crc32.New(crc32.MakeTable(crc32.Castagnoli))
	for _, s := range m.segments {
		if s.executable {
			if _, err := io.Copy(sum, io.NewSectionReader(s.data, 0, int64(s.size))); err != nil {
				return 0, err
			}
		}
	}
	return sum.Sum32(), nil
}

// Read returns the bytes at an address, at most limit of them and none past
// the end of their segment. It returns nil if there are none to be read.
func (m *Image) Read(address, limit uint64) []byte {
	for _, s := range m.segments {
		if offset := address - s.address; offset < s.size {
			data := make([]byte, min(limit, s.size-offset))
			if n, _ := s.data.ReadAt(data, int64(offset)); n < len(data) {
				return nil
			}
			return data
		}
	}
	return nil
}

// UnwindRanges returns the bounds of the functions that have unwind data.
func (m *Image) UnwindRanges() ehframe.Table {
	section := func(address, limit uint64) ehframe.Section {
		return ehframe.Section{Data: m.Read(address, limit), Address: address,
			Order: m.file.ByteOrder, PointerSize: int(m.wordSize())}
	}
	if s := m.file.Section(".eh_frame"); s != nil {
		return ehframe.Parse(section(s.Addr, s.Size))
	}
	if p := m.program(elf.PT_GNU_EH_FRAME); p != nil {
		if address, ok := ehframe.Locate(section(p.Vaddr, p.Filesz)); ok {
			return ehframe.Parse(section(address, m.size))
		}
	}
	return nil
}

func (m *Image) program(kind elf.ProgType) *elf.Prog {
	for _, p := range m.file.Progs {
		if p.Type == kind {
			return p
		}
	}
	return nil
}

func (m *Image) holds(offset, size uint64) bool { return offset <= m.size && size <= m.size-offset }

func (m *Image) readFile(offset, size uint64) ([]byte, error) {
	if !m.holds(offset, size) {
		return nil, errors.New("it lies outside the file")
	}
	data := make([]byte, size)
	if n, err := m.source.ReadAt(data, int64(offset)); n < len(data) {
		return nil, err
	}
	return data, nil
}

func (m *Image) wordSize() uint64 {
	if m.file.Class == elf.ELFCLASS32 {
		return 4
	}
	return 8
}

func (m *Image) word(b []byte) uint64 {
	if m.wordSize() == 4 {
		return uint64(m.file.ByteOrder.Uint32(b))
	}
	return m.file.ByteOrder.Uint64(b)
}
