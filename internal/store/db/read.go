package db

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"os"

	"github.com/klauspost/compress/zstd"

	"github.com/hpcimb/hpcimb/internal/rules"
	"github.com/hpcimb/hpcimb/internal/store/codec"
	"github.com/hpcimb/hpcimb/internal/store/excerpt"
	"github.com/hpcimb/hpcimb/internal/system/memlimit"
)

// File is an open database. Each block is checked as it is read.
type File struct {
	name     string
	in       io.ReaderAt
	size     uint64
	version  uint32
	decoder  *zstd.Decoder
	sections map[string]block
}

// Is reports whether path is a file that starts as a database does.
func Is(path string) bool { return codec.StartsWith(path, magic) }

// Open reads a database's index. The caller must close it.
func Open(path string) (*File, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	info, err := file.Stat()
	var f *File
	if err == nil {
		f, err = newFile(path, file, info.Size())
	}
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return f, nil
}

func newFile(name string, in io.ReaderAt, size int64) (*File, error) {
	f := &File{name: name, in: in, size: uint64(size)}
	header, footer := make([]byte, headerSize), make([]byte, footerSize)
	if n, _ := in.ReadAt(header, 0); n < len(magic) || string(header[:len(magic)]) != magic {
		return nil, fmt.Errorf("%s is not an hpcimb database; name a file that `hpcimb merge` wrote", name)
	}
	version := binary.LittleEndian.Uint32(header[len(magic):])
	f.version = version
	if version > Version {
		return nil, fmt.Errorf("%s has format version %d, and this hpcimb reads up to %d; use a newer hpcimb", name,
			version, Version)
	}
	_, err := in.ReadAt(footer, max(size-int64(footerSize), 0))
	index, ok := readFooter(footer)
	if err != nil || !ok {
		return nil, f.damaged(errors.New("it is cut short"))
	}
	if version == 0 {
		return nil, f.damaged(errors.New("its version is 0"))
	}
	if index.size > maxIndex || index.offset > f.size || index.end() != f.size-uint64(footerSize) {
		return nil, f.damaged(errPlace)
	}
	data, err := f.read(index)
	if err != nil {
		return nil, err
	}
	f.sections, err = readIndex(data, f.size)
	if err != nil {
		return nil, f.damaged(err)
	}
	f.decoder, err = zstd.NewReader(nil, zstd.WithDecoderMaxMemory(maxBlock), zstd.WithDecodeAllCapLimit(true),
		zstd.WithDecoderConcurrency(0))
	return f, err
}

// Close closes the file.
func (f *File) Close() error {
	f.decoder.Close()
	if file, ok := f.in.(io.Closer); ok {
		return file.Close()
	}
	return nil
}

func (f *File) damaged(err error) error {
	if err == nil {
		return nil
	}
	if errors.Is(err, memlimit.ErrExceeded) {
		return fmt.Errorf("cannot read %s: %w", f.name, err)
	}
	return fmt.Errorf("%s is damaged: %w; copy it again, or merge the measurement again", f.name, err)
}

func (f *File) readAt(into []byte, offset uint64) error {
	switch n, err := f.in.ReadAt(into, int64(offset)); {
	case n == len(into):
		return nil
	case errors.Is(err, io.EOF):
		return f.damaged(errors.New("it is cut short"))
	default:
		return fmt.Errorf("cannot read %s: %w", f.name, err)
	}
}

// slack is the spare room with which the decompressor takes its fast path.
const slack = 16

// unpack checks a block's stored bytes and returns its contents, which are
// those bytes, or lie in buffer if that is large enough.
func (f *File) unpack(b block, stored, buffer []byte) ([]byte, error) {
	if checksum(stored) != b.sum {
		return nil, f.damaged(fmt.Errorf("the block at byte %d fails its checksum", b.offset))
	}
	if b.size == b.length {
		return stored, nil
	}
	room := int(b.length) + slack
	if cap(buffer) < room {
		buffer = make([]byte, room)
	}
	data, err := f.decoder.DecodeAll(stored, buffer[:0:room])
	if err != nil || len(data) != int(b.length) {
		return nil, f.damaged(fmt.Errorf("the block at byte %d does not decompress to its stated size", b.offset))
	}
	return data, nil
}

func (f *File) read(b block) ([]byte, error) {
	if err := memlimit.Reserve(int(b.size)+int(b.length), 1); err != nil {
		return nil, f.damaged(err)
	}
	stored := make([]byte, b.size)
	if err := f.readAt(stored, b.offset); err != nil {
		return nil, err
	}
	return f.unpack(b, stored, nil)
}

func (f *File) section(name string) ([]byte, error) {
	b, ok := f.sections[name]
	if !ok {
		return nil, f.damaged(fmt.Errorf("the section %q is missing", name))
	}
	return f.read(b)
}

// numberedList decodes a number, and the list of blocks that follows it.
func (f *File) numberedList(data []byte) (int, []block, error) {
	fields := codec.NewFields(data)
	number := int(fields.Below(math.MaxInt32))
	if fields.Bad() {
		return 0, nil, f.damaged(errMalformed)
	}
	const blockBytes = 8 // of memory, for each byte of the list
	if err := memlimit.Reserve(len(data), blockBytes); err != nil {
		return 0, nil, f.damaged(err)
	}
	blocks, err := readList(data[len(data)-fields.Len():], f.size)
	return number, blocks, f.damaged(err)
}

func (f *File) json(name string, value any) error {
	data, err := f.section(name)
	if err != nil {
		return err
	}
	return f.damaged(new(memlimit.Budget).Unmarshal(data, value))
}

// Rules returns the site's rules that the data was merged with.
func (f *File) Rules() (files []rules.File, err error) {
	err = f.json(rulesSection, &files)
	return files, err
}

// Sources returns the source lines around the hot contexts.
func (f *File) Sources() (sources excerpt.Sources, err error) {
	err = f.json(sourcesSection, &sources)
	return sources, err
}
