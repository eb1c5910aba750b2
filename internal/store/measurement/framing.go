package measurement

// The framing of the agent's files: a header, checksummed chunks, and records.

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"

	"github.com/hpcimb/hpcimb/internal/store/codec"
)

// Magic starts every file, and Version is the newest format that is understood.
const (
	Magic   = "HPCIMB-M"
	Version = 2
)

const (
	headerSize      = len(Magic) + 4
	chunkHeaderSize = 8
)

// errForeign is the error for a file of another kind.
var errForeign = errors.New("it is not an hpcimb measurement file")

// versionError reports a file from a later release.
type versionError struct{ version uint32 }

func (e *versionError) Error() string {
	return fmt.Sprintf("it has format version %d, and this hpcimb reads up to %d; use a newer hpcimb",
		e.version, Version)
}

// checksum covers a chunk's size field and its records.
func checksum(chunk []byte) uint32 {
	table := crc32.MakeTable(crc32.Castagnoli) // computed once by the library
	return crc32.Update(crc32.Checksum(chunk[:4], table), table, chunk[chunkHeaderSize:])
}

// recordReader yields the records of a file's whole chunks.
type recordReader struct {
	version uint32
	rest    []byte
	chunk   codec.Fields
	err     error // why next stopped: nil, codec.ErrCut or codec.ErrCorrupt
}

// openRecords checks the header of a file's contents.
func openRecords(data []byte) (*recordReader, error) {
	if n := min(len(data), len(Magic)); string(data[:n]) != Magic[:n] {
		return nil, errForeign
	}
	if len(data) < headerSize {
		return nil, codec.ErrCut
	}
	version := binary.LittleEndian.Uint32(data[len(Magic):])
	switch {
	case version == 0:
		return nil, codec.ErrCorrupt
	case version > Version:
		return nil, &versionError{version}
	}
	return &recordReader{version: version, rest: data[headerSize:]}, nil
}

// next returns the next record. At the end, or at damage, ok is false.
func (f *recordReader) next() (kind Kind, fields codec.Fields, ok bool) {
	for !f.chunk.More() {
		if f.err != nil || len(f.rest) == 0 {
			return 0, codec.Fields{}, false
		}
		f.err = f.nextChunk()
	}
	kind = Kind(f.chunk.Rest()[0])
	f.chunk.Skip(1)
	fields = codec.NewFields(f.chunk.Bytes())
	if f.chunk.Bad() {
		f.err = codec.ErrCorrupt
	}
	return kind, fields, f.err == nil
}

func (f *recordReader) nextChunk() error {
	if len(f.rest) < chunkHeaderSize {
		return codec.ErrCut
	}
	size := uint64(binary.LittleEndian.Uint32(f.rest)) + chunkHeaderSize
	if size > uint64(len(f.rest)) {
		return codec.ErrCut
	}
	chunk := f.rest[:size]
	if checksum(chunk) != binary.LittleEndian.Uint32(chunk[4:]) {
		return codec.ErrCorrupt
	}
	f.chunk, f.rest = codec.NewFields(chunk[chunkHeaderSize:]), f.rest[size:]
	return nil
}
