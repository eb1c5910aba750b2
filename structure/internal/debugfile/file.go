// Package debugfile finds the ELF files that hold a binary's debug data, and
// gives their sections. It reads local files only.
package debugfile

import (
	"bytes"
	"debug/elf"
	"encoding/hex"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"os"
	"runtime"
	"runtime/debug"
	"strings"
	"sync"
	"time"
)

const (
	// maxLink bounds a section that names a file: PATH_MAX, and an id.
	maxLink = 4096 + 256
	// noteHeader is the length of a GNU note before its contents.
	noteHeader = 16
)

// File is an ELF file mapped into memory, so it holds no descriptor and only
// the pages that are read cost anything. It is safe for concurrent use.
//
// The bytes of its sections are valid while the File is reachable, and must be
// read under [Guard]: the file may shrink at any time.
type File struct {
	Path      string
	Modified  time.Time
	BuildID   string // in hexadecimal, or ""
	BigEndian bool
	CodeStart uint64 // the lowest address of any code
	HasSymtab bool

	data     []byte
	sections map[string]func() ([]byte, error)
	link     link // .gnu_debuglink
	alt      link // .gnu_debugaltlink or .debug_sup
	// supplementID is the checksum by which others refer to this file in .debug_sup.
	supplementID string
}

// link names another file, and tells how to recognise it.
type link struct {
	name string
	id   string
	crc  uint32
}

// Guard runs f, and turns a panic or a fault in mapped memory into an error.
func Guard(f func() error) (err error) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("it is malformed, or changed while it was read: %v", cause)
		}
	}()
	return f()
}

// Open maps the regular file at a path, and reads its section headers.
func Open(path string) (*File, error) {
	f, err := Map(path)
	if err == nil {
		err = f.ReadSections()
	}
	if err != nil {
		return nil, err
	}
	return f, nil
}

// Map maps the regular file at a path, whatever it holds.
func Map(path string) (*File, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	if !info.Mode().IsRegular() { // opening a pipe would block
		return nil, errors.New("it is not a regular file")
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	if info, err = file.Stat(); err != nil {
		return nil, err
	}
	f := &File{Path: path, Modified: info.ModTime()}
	if err := f.mapContents(file, int(info.Size())); err != nil {
		return nil, err
	}
	return f, nil
}

// ReadSections sets all that depends on the section headers. It must be called
// once, before the file is shared.
func (f *File) ReadSections() error { return Guard(f.parse) }

func (f *File) parse() error {
	defer runtime.KeepAlive(f)
	file, err := elf.NewFile(bytes.NewReader(f.data))
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return errors.New("it is cut short")
	} else if err != nil {
		return err
	}
	f.BigEndian, f.sections = file.Data == elf.ELFDATA2MSB, map[string]func() ([]byte, error){}
	for _, s := range file.Sections {
		if s.Flags&elf.SHF_EXECINSTR != 0 && (f.CodeStart == 0 || s.Addr < f.CodeStart) {
			f.CodeStart = s.Addr
		}
		if s.Type == elf.SHT_NOBITS || s.FileSize == 0 || s.Flags&elf.SHF_GROUP != 0 {
			continue // groups hold type units
		}
		if size := uint64(len(f.data)); s.Offset > size || s.FileSize > size-s.Offset {
			return errors.New("it is cut short")
		}
		f.addSection(file, s, f.data[s.Offset:s.Offset+s.FileSize])
	}
	return nil
}

func (f *File) addSection(file *elf.File, s *elf.Section, raw []byte) {
	cutName := func() (string, []byte) {
		name, rest, _ := bytes.Cut(raw[:min(len(raw), maxLink)], []byte{0})
		return string(name), rest
	}
	switch {
	case s.Type == elf.SHT_SYMTAB:
		f.HasSymtab = true
	case s.Name == ".note.gnu.build-id" && len(raw) > noteHeader:
		size := min(uint64(file.ByteOrder.Uint32(raw[4:])), uint64(len(raw)-noteHeader), maxLink)
		f.BuildID = hex.EncodeToString(raw[noteHeader:][:size])
	case s.Name == ".gnu_debuglink":
		if name, rest := cutName(); len(rest) >= 4 {
			f.link = link{name: name, crc: file.ByteOrder.Uint32(rest[len(rest)-4:])}
		}
	case s.Name == ".gnu_debugaltlink":
		name, id := cutName()
		f.alt = link{name: name, id: hex.EncodeToString(id)}
	case s.Name == ".debug_sup":
		f.addSupplement(raw)
	case strings.HasPrefix(s.Name, ".debug_"), strings.HasPrefix(s.Name, ".zdebug_"):
		_, name, _ := strings.Cut(s.Name, "_")
		limit := maxExpansion * uint64(len(f.data))
		f.sections[name] = sync.OnceValues(func() (data []byte, err error) {
			err = Guard(func() error {
				data, err = expand(file, s, raw, limit)
				return err
			})
			if err != nil {
				return nil, fmt.Errorf("its section %s cannot be expanded: %w", s.Name, err)
			}
			return data, nil
		})
	}
}

// addSupplement reads DWARF 5's form of the link to an alternate file: a
// version, whether this is that file, a name, and a checksum after its length.
func (f *File) addSupplement(raw []byte) {
	const header = 3
	name, rest, _ := bytes.Cut(raw[min(header, len(raw)):min(len(raw), maxLink)], []byte{0})
	switch {
	case len(rest) == 0:
	case raw[header-1] != 0:
		f.supplementID = hex.EncodeToString(rest[1:])
	default:
		f.alt = link{name: string(name), id: hex.EncodeToString(rest[1:])}
	}
}

// Has reports whether there is a DWARF section, named without ".debug_".
func (f *File) Has(section string) bool { return f.sections[section] != nil }

// Section returns the expanded contents of a DWARF section, named without
// ".debug_", or nil if there is none.
func (f *File) Section(name string) ([]byte, error) {
	defer runtime.KeepAlive(f)
	if read := f.sections[name]; read != nil {
		return read()
	}
	return nil, nil
}

// Size returns the length of the file.
func (f *File) Size() int64 { return int64(len(f.data)) }

// ReadAt reads the file as it is stored.
func (f *File) ReadAt(to []byte, offset int64) (n int, err error) {
	defer runtime.KeepAlive(f)
	err = Guard(func() error {
		n, err = bytes.NewReader(f.data).ReadAt(to, offset)
		return err
	})
	return n, err
}

// hasCRC reports whether the contents have the checksum of a debug link.
func (f *File) hasCRC(want uint32) bool {
	sum := crc32.NewIEEE()
	_, err := io.Copy(sum, io.NewSectionReader(f, 0, f.Size()))
	return err == nil && sum.Sum32() == want
}

func (f *File) readContents(file *os.File, size int) error {
	f.data = make([]byte, size)
	_, err := file.ReadAt(f.data, 0)
	return err
}

// Unchanged reports whether the file at Path still has its size and time.
func (f *File) Unchanged() bool {
	info, err := os.Stat(f.Path)
	return err == nil && info.Size() == f.Size() && info.ModTime().Equal(f.Modified)
}
