package hpctoolkit

import (
	"encoding/binary"
	"fmt"
	"os"
	"path/filepath"

	"github.com/hpcimb/hpcimb/internal/system/memlimit"
	"github.com/hpcimb/hpcimb/internal/textfmt"
)

const (
	magic       = "HPCTOOLKIT"
	version     = 4
	headerSize  = 16 // before the table of sections
	footerSize  = 8
	newerAdvice = "run the hpcprof of a current HPCToolkit on the measurements, or measure with `hpcimb run`"
)

// kind is one of a database's files.
type kind struct{ name, tag, footer, remedy string }

const copyAdvice = "copy the database again, or run hpcprof again"

var (
	metaFile    = kind{"meta.db", "meta", "_meta.db", copyAdvice}
	profileFile = kind{"profile.db", "prof", "_prof.db", copyAdvice}
	traceFile   = kind{"trace.db", "trce", "trace.db", "copy it again, or move it away to do without traces"}
)

// file reads by offset, within bounds. It keeps its first fault, which names it,
// and from then on gives zeros and empty arrays.
type file struct {
	kind
	path   string
	in     *os.File
	size   uint64
	held   string // all of the file, if it is held in memory
	budget memlimit.Budget
	err    error
}

// record is a structure of a file, whose fields are little-endian.
type record []byte

func (r record) u16(at int) uint64 { return uint64(binary.LittleEndian.Uint16(r[at:])) }
func (r record) u32(at int) uint64 { return uint64(binary.LittleEndian.Uint32(r[at:])) }
func (r record) u64(at int) uint64 { return binary.LittleEndian.Uint64(r[at:]) }

// openFile checks a file's header and footer. The caller must close it, even after a fault.
func openFile(folder string, k kind) *file {
	f := &file{kind: k, path: filepath.Join(folder, k.name)}
	info, err := os.Stat(f.path)
	if err == nil && info.Mode().IsRegular() {
		f.size = uint64(info.Size())
		f.in, err = os.Open(f.path)
	}
	if err != nil {
		f.fail("%v", textfmt.Cause(err))
	}
	switch head := f.record(0, headerSize); {
	case f.err != nil:
	case head[0] == 0x1f && head[1] == 0x8b:
		f.err = fmt.Errorf("cannot read %s: it is compressed; expand it with gunzip", f.path)
	case string(head[:len(magic)+len(k.tag)]) != magic+k.tag:
		f.fail("it does not start as HPCToolkit's %s does", k.name)
	case head[14] != version:
		remedy := newerAdvice
		if head[14] > version {
			remedy = "use a newer hpcimb or an older hpcprof, or measure with `hpcimb run`"
		}
		f.err = fmt.Errorf("%s is of version %d.%d of HPCToolkit's format, and hpcimb reads version %d; %s", f.path,
			head[14], head[15], version, remedy)
	case string(f.record(f.size-footerSize, footerSize)) != k.footer:
		f.fail("it is cut short, after %d bytes", f.size)
	}
	return f
}

func (f *file) close() {
	if f.in != nil {
		_ = f.in.Close() // nothing was written
	}
}

func (f *file) fail(cause string, args ...any) {
	if f.err == nil {
		f.err = fmt.Errorf("cannot read %s: %s; %s", f.path, fmt.Sprintf(cause, args...), f.remedy)
	}
}

// spend reports whether there is memory for count things of a size, and no earlier fault.
func (f *file) spend(count uint64, size int) bool {
	if err := f.budget.Spend(int(count), size); err != nil && f.err == nil {
		f.err = fmt.Errorf("cannot read %s: %w", f.path, err)
	}
	return f.err == nil
}

// holds reports whether count records lie within the file, and fails if not.
func (f *file) holds(at, count, size uint64) bool {
	if f.err == nil && count > 0 && (at > f.size || count > (f.size-at)/size) {
		f.fail("it is cut short or damaged: it has %d bytes, too few for the data at offset %d", f.size, at)
	}
	return f.err == nil
}

// array reads count records of a size. After a fault it is empty.
func (f *file) array(at, count, size uint64) record {
	if count == 0 || !f.holds(at, count, size) || !f.spend(count, int(size)) {
		return nil
	}
	if f.held != "" {
		return record(f.held[at : at+count*size])
	}
	data := make(record, count*size)
	if _, err := f.in.ReadAt(data, int64(at)); err != nil {
		f.fail("%v", textfmt.Cause(err))
		return nil
	}
	return data
}

// record reads a structure of a known size. After a fault it is all zeros.
func (f *file) record(at, size uint64) record {
	if r := f.array(at, 1, size); r != nil {
		return r
	}
	return make(record, size)
}

// table reads records of the size that the file gives, which grows with its minor version.
func (f *file) table(at, count uint64, stored byte, least int) []record {
	if count > 0 && int(stored) < least {
		f.fail("it has records of %d bytes where %d are needed", stored, least)
	}
	const rowBytes = 256 // with what is made of it
	if !f.holds(at, count, uint64(max(stored, 1))) || !f.spend(count, rowBytes) {
		return nil
	}
	var rows []record
	for data := f.array(at, count, uint64(stored)); len(data) > 0; data = data[stored:] {
		rows = append(rows, data[:stored])
	}
	return rows
}

// section reads the header of a section, by its place in the file's header.
func (f *file) section(index, size uint64) record {
	return f.record(f.record(headerSize+16*index, 16).u64(8), size)
}
