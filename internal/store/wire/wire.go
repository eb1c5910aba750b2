// Package wire reads and writes the framing of the agent's files: a header,
// checksummed chunks, and records of numbers and strings. docs/formats.md is
// the specification; what the records mean is the sampler's business.
package wire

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
	Version = 1
)

const (
	headerSize      = len(Magic) + 4
	chunkHeaderSize = 8
)

// Kind is the type of a record.
type Kind uint8

// The kinds of record. A reader skips those that it does not know.
const (
	Process Kind = iota + 1
	Module
	Nodes
	Thread
	Placement
	Entries
	ThreadEnd
	Losses
	End
	Waking
	Journal
	Site
	Slot
	RegionName
	Children
)

// The kinds of record that describe the heap.
const (
	HeapSite Kind = iota + 20
	HeapSums
	Heap
)

// The module numbers of frames that are no code.
const (
	MarkerModule = iota
	SyscallModule
	FirstModule
)

// The markers that are written from Go. docs/formats.md lists them all.
const (
	MarkerPartialStack = 0
	MarkerOmittedCalls = 1
	MarkerUnknownCode  = 2
	MarkerNotSampled   = 3
	MarkerEmptySlot    = 6
	MarkerLeftover     = 7
)

// The causes of loss that are written from Go.
const (
	LossNoFramePointer = iota + 2
	LossTooDeep
	LossUnknownCode
	LossBufferFull
)

// The tags of entries that are more than one regular sample.
const (
	TagRunning = iota
	TagInKernel
	TagBlocked
	TagEvent
	TagRepeat // and above: two regular samples, and one more for each step
)

// The ways in which a process image ends.
const (
	EndExit = iota + 1
	EndExec
	EndQuickExit
	EndWindow
	EndSuspended
)

// ErrForeign is the error of [Open] for a file of another kind.
var ErrForeign = errors.New("it is not an hpcimb measurement file")

// VersionError reports a file from a later release.
type VersionError struct{ Version uint32 }

func (e *VersionError) Error() string {
	return fmt.Sprintf("it has format version %d, and this hpcimb reads up to %d; use a newer hpcimb",
		e.Version, Version)
}

// checksum covers a chunk's size field and its records.
func checksum(chunk []byte) uint32 {
	table := crc32.MakeTable(crc32.Castagnoli) // computed once by the library
	return crc32.Update(crc32.Checksum(chunk[:4], table), table, chunk[chunkHeaderSize:])
}

// File yields the records of a file's whole chunks.
type File struct {
	rest  []byte
	chunk codec.Fields
	err   error
}

// Open checks the header of a file's contents.
func Open(data []byte) (*File, error) {
	if n := min(len(data), len(Magic)); string(data[:n]) != Magic[:n] {
		return nil, ErrForeign
	}
	if len(data) < headerSize {
		return nil, codec.ErrCut
	}
	switch version := binary.LittleEndian.Uint32(data[len(Magic):]); {
	case version == 0:
		return nil, codec.ErrCorrupt
	case version > Version:
		return nil, &VersionError{version}
	}
	return &File{rest: data[headerSize:]}, nil
}

// Next returns the next record. At the end, or at damage, ok is false.
func (f *File) Next() (kind Kind, fields codec.Fields, ok bool) {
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

func (f *File) nextChunk() error {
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

// Err says why Next stopped: nil, [codec.ErrCut] or [codec.ErrCorrupt].
func (f *File) Err() error { return f.err }
