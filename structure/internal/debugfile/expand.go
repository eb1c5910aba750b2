package debugfile

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/klauspost/compress/zlib"
	"github.com/klauspost/compress/zstd"
)

const (
	// maxExpansion is how many times larger than its whole file a section may
	// become. The most repetitive DWARF shrinks about twenty times.
	maxExpansion = 64
	// maxWindow bounds the history that zstd keeps. It is that of level 22.
	maxWindow = 1 << 27
)

// expand returns the contents of a section, which may be stored compressed,
// unless they are longer than limit.
func expand(file *elf.File, s *elf.Section, raw []byte, limit uint64) ([]byte, error) {
	const gnuHeader, header32, header64 = 12, 12, 24
	method, size, header := elf.COMPRESS_ZLIB, s.Size, header64
	switch {
	case s.Flags&elf.SHF_COMPRESSED != 0:
		if file.Class == elf.ELFCLASS32 {
			header = header32
		}
		if len(raw) < header {
			return nil, io.ErrUnexpectedEOF
		}
		method = elf.CompressionType(file.ByteOrder.Uint32(raw))
	case strings.HasPrefix(s.Name, ".z") && len(raw) >= gnuHeader && string(raw[:4]) == "ZLIB":
		size, header = binary.BigEndian.Uint64(raw[4:]), gnuHeader
	default:
		return raw, nil
	}
	if size > limit {
		return nil, fmt.Errorf("it claims %d bytes, over %d times the size of the file", size, maxExpansion)
	}
	stream, err := decompressor(method, bytes.NewReader(raw[header:]))
	if err != nil {
		return nil, err
	}
	defer stream.Close()
	data := make([]byte, size)
	if _, err := io.ReadFull(stream, data); err != nil {
		return nil, err
	}
	if _, err := io.CopyN(io.Discard, stream, 1); err != nil && !errors.Is(err, io.EOF) { // the checksum comes last
		return nil, err
	}
	return data, nil
}

func decompressor(method elf.CompressionType, from io.Reader) (io.ReadCloser, error) {
	switch method {
	case elf.COMPRESS_ZLIB:
		return zlib.NewReader(from)
	case elf.COMPRESS_ZSTD:
		// Without goroutines of its own, it reads under the caller's Guard.
		d, err := zstd.NewReader(from, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxWindow))
		if err != nil {
			return nil, err
		}
		return d.IOReadCloser(), nil
	}
	return nil, fmt.Errorf("compression method %d is unknown", method)
}
