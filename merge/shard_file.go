package merge

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"math"

	"github.com/hpcimb/hpcimb/internal/store/codec"
	"github.com/hpcimb/hpcimb/internal/system/memlimit"
)

// Suffix ends the name of a shard's file that the user did not name.
const Suffix = ".hpcimb-part"

// docs/formats.md is the specification.
const (
	Magic = "HPCIMB-P"
	// Version is that of the files written, and the latest that is read.
	Version = 2
)

// header starts a file. The label, the part's head and its values follow.
type header struct {
	Magic               [len(Magic)]byte
	Version             uint32
	Label, Head, Values uint64 // their sizes
	Checksum            uint32 // of the three sizes and the label; the rest has its own
}

const headerSize = len(Magic) + 4 + 3*8 + 4

func (h *header) checksum(label []byte) uint32 {
	// cannot fail for this type
	sizes, _ := binary.Append(nil, binary.LittleEndian, []uint64{h.Label, h.Head, h.Values})
	return crc32.Checksum(append(sizes, label...), crc32.MakeTable(crc32.Castagnoli))
}

var errNewer = errors.New("it was written by a later hpcimb")

// IsPartial reports whether a file starts as a shard's does.
func IsPartial(path string) bool { return codec.StartsWith(path, Magic) }

// Write writes the shard as a file that [Combine] reads.
func (s *Shard) Write(ctx context.Context, w io.Writer) error {
	label, head := s.encode(), s.partial.Head()
	h := header{Magic: [len(Magic)]byte([]byte(Magic)), Version: Version,
		Label: uint64(len(label)), Head: uint64(len(head)), Values: uint64(s.partial.ValuesSize())}
	h.Checksum = h.checksum(label)
	if err := binary.Write(w, binary.LittleEndian, h); err != nil {
		return err
	}
	if _, err := io.Copy(w, io.MultiReader(bytes.NewReader(label), bytes.NewReader(head))); err != nil {
		return err
	}
	return s.partial.WriteValues(cancellable{ctx, w})
}

type cancellable struct {
	ctx context.Context
	io.Writer
}

func (c cancellable) Write(data []byte) (int, error) {
	if err := c.ctx.Err(); err != nil {
		return 0, err
	}
	return c.Writer.Write(data)
}

// file is a shard's file of which only the label has been read.
type file struct {
	Shard        // without a part
	head, values *io.SectionReader
}

// readLabel returns errors that do not name the file.
func readLabel(name string, r io.ReaderAt, size int64) (*file, error) {
	var h header
	if size == 0 {
		return nil, errors.New("it is empty")
	}
	if size < int64(headerSize) {
		return nil, codec.ErrCut
	}
	if err := binary.Read(io.NewSectionReader(r, 0, size), binary.LittleEndian, &h); err != nil {
		return nil, err
	}
	rest := uint64(size) - uint64(headerSize)
	switch {
	case string(h.Magic[:]) != Magic || h.Version == 0 || max(h.Label, h.Head, h.Values) > math.MaxInt64/4:
		return nil, codec.ErrCorrupt
	case h.Version > Version:
		return nil, fmt.Errorf("%w (its format is version %d, and this one reads up to %d)", errNewer,
			h.Version, Version)
	case h.Label+h.Head+h.Values > rest:
		return nil, codec.ErrCut
	case h.Label+h.Head+h.Values < rest:
		return nil, codec.ErrCorrupt
	}
	const labelBytes = 32 // of memory, for each byte of a list of empty notes
	if err := memlimit.Reserve(int(h.Label), labelBytes); err != nil {
		return nil, err
	}
	data := make([]byte, h.Label)
	if _, err := r.ReadAt(data, int64(headerSize)); err != nil {
		return nil, err
	}
	label, ok := decodeLabel(data)
	if !ok || h.checksum(data) != h.Checksum {
		return nil, codec.ErrCorrupt
	}
	at := int64(headerSize) + int64(h.Label)
	return &file{Shard{Label: label, Name: name},
		io.NewSectionReader(r, at, int64(h.Head)), io.NewSectionReader(r, at+int64(h.Head), int64(h.Values))}, nil
}

// open reads the tree. The values stay in the file.
func (f *file) open() (*Shard, error) {
	if err := memlimit.Reserve(int(f.head.Size()), 1); err != nil {
		return nil, err
	}
	head := make([]byte, f.head.Size())
	if _, err := io.ReadFull(f.head, head); err != nil {
		return nil, err
	}
	part, err := openPartial(f.Name, head, f.values)
	if errors.Is(err, memlimit.ErrExceeded) {
		return nil, errors.Unwrap(err)
	}
	if err != nil || part.ValuesSize() != f.values.Size() {
		return nil, codec.ErrCorrupt
	}
	return &Shard{Label: f.Label, partial: part, Name: f.Name}, nil
}
